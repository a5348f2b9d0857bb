// The explorer's graph: one answer for the start, and one more for each side of a node that was opened.
import {
  ErrorNotice, formatNumber, formatTime, get, html, navigate, Notice, plural, setQuery, useApi, useEffect, useMemo, useRef, useState,
  withQuery,
} from "../shell/index.js";
import { LayeredGraph } from "./canvas.js";
import { drawGraph } from "./drawing/graph.js";
import { caption, describeWindow, nounOf, present } from "./drawing/present.js";
import { ExportMenu } from "./export-menu.js";
import { Found, NodeLink, pageOf } from "./nodes.js";
import { Panel } from "./panel.js";
import { parseSideKey, pool, sideKey, SIDES, unfold } from "./unfold.js";

const PATH = "api/lineage/graph";
const NODES_PER_ANSWER = 10_000;
const MANY_NODES = 25;

/** The answers that have come for a list of addresses. They are kept for as long as `scope` stays the same. */
function useAnswers(urls, scope) {
  const known = useMemo(() => new Map(), [scope]);
  const [round, setRound] = useState(0);
  const again = () => setRound((count) => count + 1);
  useEffect(() => {
    for (const url of urls.filter((each) => !known.has(each))) {
      known.set(url, {});
      get(url).then((data) => known.set(url, { data }), (error) => known.set(url, { error })).then(again);
    }
  });
  const answers = urls.map((url) => known.get(url) ?? {});
  return {
    graphs: useMemo(() => answers.flatMap(({ data }) => data ?? []), [known, round, urls.join()]),
    error: answers.find(({ error }) => error)?.error,
    loading: answers.some(({ data, error }) => !data && !error),
    retry: () => (urls.forEach((url) => known.get(url)?.error && known.delete(url)), again()),
  };
}

/** A level is one step of work: from a dataset, through a task, to the next dataset. */
function edgesPerLevel({ start, column, grain }, { datasets }) {
  const ofColumns = grain ? grain === "column" : column || start.startsWith("column:");
  return ofColumns || grain === "dataset" || !datasets ? 1 : 2;
}

function Heading({ graph }) {
  const starts = graph.nodes.filter((node) => graph.start.includes(node.id));
  const { name } = caption(graph);
  return starts.length && (starts.length === 1 || starts[0].type === "column") ? html`<${NodeLink} node=${starts[0]}>${name}<//>` : name;
}

export function GraphView({ query, question, options: { folds, ...options }, levels, header, ask, startAt }) {
  const flags = { ...Object.fromEntries(Object.entries(options).map(([name, value]) => [name, String(value)])), counts: true, limit: NODES_PER_ANSWER };
  const depth = levels * edgesPerLevel(question, options);
  const asked = { ...question, ...flags, depth: depth === Infinity ? null : depth };
  const state = useApi(PATH, asked);
  const first = state.data;
  const [opened, unfolded, traced, selected] = [query.getAll("open"), query.getAll("more"), query.get("trace"), query.get("selected")];
  const further = (more) => withQuery(PATH, { ...flags, grain: first.grain, since: first.since, until: first.until, ...more });
  const urls = !first ? [] : [
    ...opened.map(parseSideKey).map(({ id, side }) => further({ start: id, direction: side, depth: 1 })),
    ...(traced ? [further({ start: traced })] : []),
  ];
  const answers = useAnswers(urls, first);

  const view = useMemo(() => {
    if (!first) return undefined;
    const all = pool([first, ...answers.graphs]);
    const sides = SIDES.filter((side) => !SIDES.includes(question.direction) || side === question.direction);
    const roots = [
      ...first.start.flatMap((id) => sides.map((side) => ({ id, side, depth }))),
      ...SIDES.map((side) => ({ id: traced, side, depth: Infinity })),
    ];
    const { nodes, edges, handles } = unfold(all, { roots, opened, unfolded, folds });
    const graph = { ...first, nodes, edges };
    return { all, graph, ...present(graph, { formatTime, handles }) };
  }, [first, answers.graphs, unfolded.join(), folds]);

  const controls = useRef();
  function expand(id, side) {
    const key = sideKey(id, side);
    setQuery({ open: opened.includes(key) ? opened.filter((each) => each !== key) : [...opened, key] });
  }
  function select(id) {
    if (id?.startsWith("fold:")) setQuery({ more: [...unfolded, id.slice("fold:".length)] });
    else setQuery({ selected: id, ...(id?.startsWith("column:") && { trace: id }) });
  }
  function find(event) {
    event.preventDefault();
    const id = controls.current.find(event.target.elements.text.value);
    if (id && !id.startsWith("fold:")) setQuery({ selected: id });
  }
  // At the grain of columns a table is no node of the answer: its columns name it.
  function nodeOf(id) {
    const column = view.graph.nodes.find((node) => node.dataset === id);
    return column ? { id, type: "dataset", name: column.dataset_name, namespace: column.namespace } : view.graph.nodes.find((node) => node.id === id && node.type !== "fold");
  }

  const real = view?.graph.nodes.filter((node) => node.type !== "fold");
  const exportMenu = view && html`<${ExportMenu} ...${caption(view.graph)}
    draw=${() => drawGraph(present(view.graph, { formatTime }))}
    data=${{ ...view.graph, nodes: real, edges: view.graph.edges.filter((edge) => edge.kind) }} />`;
  const chosen = view && selected && nodeOf(selected);
  const kinds = view && Object.entries(Object.groupBy(real, nounOf)).map(([kind, nodes]) => plural(nodes.length, kind));
  return html`
    ${header({
      title: first && html`<${Heading} graph=${first} />`,
      subtitle: view && [kinds.join(", "), describeWindow(first, formatTime)].filter(Boolean).join(" · "),
      grain: first?.grain,
      exportMenu,
    })}
    <${ErrorNotice} error=${answers.error} onRetry=${answers.retry} />
    <${Found} state=${state} param="start" name=${question.start}>${() => html`
      ${[first, ...answers.graphs].some((graph) => graph.next_offset) && html`<${Notice} tone="warning">
        This lineage is larger than one answer holds, so only its nearest ${formatNumber(NODES_PER_ANSWER)} nodes were loaded. Choose one direction,
        fewer levels or a shorter window. A dataset's page lists all its readers.<//>`}
      ${!view.edges.length && html`<${Notice}>${first.grain === "column"
        ? "No column lineage was reported here. It comes from SQL operators, Spark and dbt; the grain of tasks may show more."
        : "Nothing was read or written here in this window and direction."}<//>`}
      <div class="beside">
        <${LayeredGraph} nodes=${view.nodes} edges=${view.edges} label="Lineage graph" selected=${chosen?.id} fitKey=${first}
          controls=${controls} onSelect=${select} onExpand=${expand} onOpen=${(id) => nodeOf(id) && navigate(...pageOf(nodeOf(id)))}>
          <div class="corner row">
            ${answers.loading && html`<span class="spinner" role="status" aria-label="Loading" />`}
            ${real.length > MANY_NODES && html`<form onSubmit=${find}><input name="text" type="search" aria-label="Find in this graph" placeholder="Find in this graph" /></form>`}
          </div>
          <div class="hint">${first.grain === "column"
            ? "Click a column to trace it. Dashed: it only joins, filters, groups or sorts."
            : "Click a node for details, or a + to open the next level."}</div>
        <//>
        ${chosen && html`<${Panel} key=${chosen.id} node=${chosen} all=${view.all} onClose=${() => select(null)} onStart=${() => startAt(chosen)}
          onTrace=${(column) => ask({ start: chosen.id, column, grain: "column", direction: null, levels: "all" })} />`}
      </div>`}<//>`;
}
