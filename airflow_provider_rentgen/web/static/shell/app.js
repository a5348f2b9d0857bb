// Puts the areas together. Each exports `pages` (`{path, component}`) and `menu` (`{label, path, order, covers}`).
import { html, render, useEffect, useErrorBoundary } from "../vendor/preact.js";
import { followTheme, session } from "./airflow.js";
import { get } from "./api.js";
import { Empty, ErrorNotice, Link } from "./components.js";
import { isTab, match, mirrorAddress, useRoute } from "./router.js";

function Page({ pages, route }) {
  const [error] = useErrorBoundary((failure) => console.error(failure));
  if (error) return html`<${ErrorNotice} error=${error} onRetry=${() => location.reload()} />`;
  for (const { path, component } of pages) {
    const params = match(path, route.path);
    if (params) return html`<${component} params=${params} query=${route.query} />`;
  }
  return html`<${Empty} title="No such page"><${Link} to="/">Go to the incidents<//><//>`;
}

function App({ pages, menu }) {
  const route = useRoute();
  useEffect(() => void scrollTo(0, 0), [route.path]);
  const isCurrent = ({ path, covers = [] }) => route.path === path || covers.some((start) => route.path.startsWith(start));
  return html`
    ${!isTab && html`<nav class="top" aria-label="Rentgen">
      <b>Rentgen</b>
      ${menu.map((item) => html`<${Link} to=${item.path} aria-current=${isCurrent(item) ? "page" : undefined}>${item.label}<//>`)}
    </nav>`}
    <main class="stack"><${Page} key=${route.path} pages=${pages} route=${route} /></main>
  `;
}

export async function start(areas) {
  const root = document.getElementById("app");
  followTheme();
  mirrorAddress(); // before the frame has loaded, when Airflow 3 would overwrite its own address with ours
  try {
    Object.assign(session, await get("api/session"));
  } catch (error) {
    render(html`<main><${ErrorNotice} error=${error} onRetry=${() => location.reload()} /></main>`, root);
    return;
  }
  const menu = areas.flatMap((area) => area.menu).sort((a, b) => a.order - b.order);
  render(html`<${App} pages=${areas.flatMap((area) => area.pages)} menu=${menu} />`, root);
}
