// How the damage spread: from the bad datasets, through the tasks that read them, to what those wrote.
import { LayeredGraph } from "../explorer/canvas.js";
import { html, plural, setQuery, useMemo } from "../shell/index.js";
import { fullTaskName, shortName } from "./words.js";

const MAX_TASKS = 120; // beyond this, a node stands for a whole DAG
const FEW_NODES = 20;

const dagOf = (step) => step.dag_id ?? step.job.name;
const taskId = (step) => JSON.stringify([dagOf(step), step.task_id]);
const dagId = (step) => JSON.stringify([dagOf(step)]);

function build(steps, { plan, affected }) {
  const byDag = new Set(steps.map(taskId)).size > MAX_TASKS;
  const idOf = byDag ? dagId : taskId;
  const groups = Map.groupBy(steps, idOf);
  const origins = new Set(plan.question.datasets);
  const bad = new Set([...origins, ...plan.stained.map((stain) => stain.name), ...plan.steps.flatMap((step) => step.writes)]);
  const nodes = new Map();
  const edges = new Map();
  const link = (source, target, dashed) => {
    const key = `${source}\n${target}`;
    if (source !== target) edges.set(key, { source, target, dashed: dashed && (edges.get(key)?.dashed ?? true) });
  };
  function dataset(name) {
    const id = `dataset:${name}`;
    const start = origins.has(name);
    nodes.set(id, { id, label: shortName(name), title: name, kind: "dataset", start, tone: start ? "danger" : undefined, sublabel: start ? "the bad data" : undefined });
    return id;
  }

  origins.forEach(dataset);
  for (const [id, group] of groups) {
    const [first] = group;
    const count = plural(group.length, "step");
    nodes.set(id, {
      id,
      label: byDag ? dagOf(first) : (first.task_id ?? first.job.name),
      sublabel: byDag ? count : `${first.dag_id ?? "outside Airflow"} · ${count}`,
      title: byDag ? dagOf(first) : fullTaskName({ ...first, map_index: -1 }),
      kind: first.dag_id ? (byDag ? "dag" : "task") : "job",
      tone: "info",
      badge: first.own_priority ?? undefined,
      badgeTone: { P0: "danger", P1: "warning" }[first.own_priority],
    });
    for (const step of group) {
      const possible = step.certainty === "possible";
      const source = affected.get(step.reason.source);
      for (const name of step.reads) if (byDag ? origins.has(name) : bad.has(name)) link(dataset(name), id, possible);
      if (!byDag) for (const name of step.writes) link(id, dataset(name), possible);
      if (source && groups.has(idOf(source)) && (byDag || !step.reason.dataset)) link(idOf(source), id, possible);
    }
  }
  for (const { job, kind, datasets } of byDag ? [] : plan.consumers) {
    const id = `consumer:${job.namespace}/${job.name}`;
    for (const name of datasets.filter((each) => nodes.has(`dataset:${each}`))) {
      nodes.set(id, { id, label: job.name, sublabel: kind, kind, tone: "warning" });
      link(dataset(name), id, false);
    }
  }
  return { nodes: [...nodes.values()], edges: [...edges.values()], groups, idOf, byDag };
}

export function Spread({ steps, context, selected, onSelect }) {
  const { nodes, edges, groups, idOf, byDag } = useMemo(() => build(steps, context), [steps]);
  const open = (id) => byDag && groups.has(id) && setQuery({ dag: dagOf(groups.get(id)[0]) });
  return html`<div class="stack tight">
    <${LayeredGraph} nodes=${nodes} edges=${edges} label="How the damage spread" exportAs="spread" height=${nodes.length > FEW_NODES ? "480px" : "280px"} fitKey=${nodes}
      selected=${selected && groups.has(idOf(selected)) ? idOf(selected) : undefined}
      onSelect=${(id) => onSelect(groups.get(id)?.[0].key ?? null)} onOpen=${open} />
    <p class="muted small">Drag to move along it. A dashed line is possible, not certain. ${byDag && "Each node is a DAG: double-click one to see its tasks."}</p>
  </div>`;
}
