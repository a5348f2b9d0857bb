// Chooses which part of the loaded lineage is on the screen: what was opened, with large fan-outs folded.
import { plural } from "../shell/index.js";
import { nounOf } from "./drawing/present.js";

const FAN_OUT = 7;
const UNFOLD_STEP = 25;
export const SIDES = ["upstream", "downstream"];

/** Names one side of a node, in the address. */
export const sideKey = (id, side) => `${side}:${id}`;
export const parseSideKey = (key) => ({ side: key.slice(0, key.indexOf(":")), id: key.slice(key.indexOf(":") + 1) });

const byName = new Intl.Collator("en", { numeric: true }).compare;
const urgentFirst = (a, b) =>
  byName(a.priority ?? "ZZ", b.priority ?? "ZZ") || (b.state === "failed") - (a.state === "failed")
  || byName(b.started_at ?? "", a.started_at ?? "") || byName(a.name, b.name);

// Columns are drawn in their table, and fold with it.
const boxOf = (node) => node.dataset ?? node.id;

/** Joins several answers into one, with each node's neighbours. */
export function pool(graphs) {
  const nodes = new Map(graphs.toReversed().flatMap((graph) => graph.nodes.map((node) => [node.id, node])));
  const edges = new Map(graphs.flatMap((graph) => graph.edges.map((edge) => [`${edge.source} ${edge.target} ${edge.kind}`, edge])));
  const next = new Map([...nodes.keys()].map((id) => [id, { upstream: new Set(), downstream: new Set() }]));
  for (const { source, target } of edges.values()) {
    if (source === target) continue;
    next.get(source).downstream.add(nodes.get(target));
    next.get(target).upstream.add(nodes.get(source));
  }
  return { nodes, edges: [...edges.values()], next };
}

function foldNode(key, hidden, count) {
  const kinds = new Set(hidden.map(nounOf));
  const noun = kinds.size === 1 ? [...kinds][0] : "node";
  return { id: `fold:${key}`, type: "fold", name: plural(count, `more ${noun}`), hint: "Click to unfold" };
}

/**
 * `roots`: `[{id, side, depth}]`. `opened` holds side keys, and `unfolded` holds one for each click on a fold.
 * Returns the nodes and edges to draw, and `handles(node)` for `present`.
 */
export function unfold({ nodes, edges, next }, { roots, opened, unfolded, folds }) {
  const shown = new Set();
  const walked = new Map();
  const todo = roots.filter(({ id }) => nodes.has(id));
  const show = (id) => {
    if (shown.has(id)) return;
    shown.add(id);
    for (const side of SIDES) if (opened.includes(sideKey(id, side))) todo.push({ id, side, depth: 1 });
  };
  for (const { id } of [...todo]) show(id);
  for (const { id, side, depth } of todo) {
    const key = sideKey(id, side);
    if (depth <= (walked.get(key) ?? 0)) continue;
    walked.set(key, depth);
    const all = [...Map.groupBy([...next.get(id)[side]].sort(urgentFirst), boxOf).values()];
    const room = folds ? FAN_OUT + UNFOLD_STEP * unfolded.filter((each) => each === key).length : Infinity;
    // A fold of one would take as much room as the node itself.
    for (const node of (all.length > room + 1 ? all.slice(0, room) : all).flat()) {
      show(node.id);
      todo.push({ id: node.id, side, depth: depth - 1 });
    }
  }

  const hiddenBeside = (id, side) => [...next.get(id)[side]].filter((node) => !shown.has(node.id));
  const unloaded = (id, side) => Math.max(0, (nodes.get(id)[side] ?? 0) - next.get(id)[side].size);
  const drawn = { nodes: [...shown].map((id) => nodes.get(id)), edges: edges.filter((edge) => shown.has(edge.source) && shown.has(edge.target)) };
  const folded = new Set();
  for (const key of walked.keys()) {
    const { id, side } = parseSideKey(key);
    const hidden = hiddenBeside(id, side);
    if (!hidden.length) continue;
    const fold = foldNode(key, hidden, hidden.length + unloaded(id, side));
    folded.add(key);
    drawn.nodes.push(fold);
    drawn.edges.push(side === "downstream" ? { source: id, target: fold.id } : { source: fold.id, target: id });
  }

  function handle(id, side) {
    if (opened.includes(sideKey(id, side))) return { label: "−", title: `Collapse ${side}` };
    const count = folded.has(sideKey(id, side)) ? 0 : hiddenBeside(id, side).length + unloaded(id, side);
    return count ? { label: count > 99 ? "99+" : `+${count}`, title: `Show ${count} more ${side}` } : undefined;
  }
  const handles = ({ id }) => (nodes.has(id) ? Object.fromEntries(SIDES.map((side) => [side, handle(id, side)])) : {});
  return { ...drawn, handles };
}
