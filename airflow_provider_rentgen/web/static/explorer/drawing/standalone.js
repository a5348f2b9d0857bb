// The script of an HTML export.
import { viewport } from "./viewport.js";

const [svg, form, input, button] = ["svg", "form", "input", "button"].map((tag) => document.querySelector(tag));
if (matchMedia("(prefers-color-scheme: dark)").matches) document.documentElement.dataset.theme = "dark";
svg.removeAttribute("viewBox");
form.hidden = false;

const view = viewport(svg, { select: (id) => view.trace(id) });
view.fit(svg.querySelector(".start")?.dataset.id);
button.addEventListener("click", () => view.fit());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const found = view.find(input.value);
  if (found) view.trace(found);
});
