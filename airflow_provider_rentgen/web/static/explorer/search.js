// Finds datasets, jobs and runs by name. With no text it lists what there is.
import { Empty, html, Link, PageHeader, Priority, setQuery, Tabs, Time, useApi, useEffect, useState } from "../shell/index.js";
import { fullName, kindOf } from "./drawing/present.js";
import { NodeLink, Paged, State } from "./nodes.js";

const PAUSE_MS = 150;
const TYPES = [["", "All"], ["dataset", "Datasets"], ["job", "DAGs, tasks and jobs"], ["run", "Runs"]];
const COLUMNS = [
  ["Name", (node) => html`<${NodeLink} node=${node} /> <${Priority} value=${node.priority} /> <${State} node=${node} />`, "breaks"],
  ["Kind", kindOf],
  ["Where", (node) => (node.type === "run" ? html`${node.dag_run_id && `${node.dag_run_id} · `}<${Time} value=${node.started_at} />` : node.namespace), "muted breaks"],
  ["", (node) => html`<${Link} to="/lineage" query=${{ start: node.type === "dataset" ? fullName(node) : node.id }}>Show lineage<//>`, "number"],
];

export function Page({ query }) {
  const [q, type] = [query.get("q") ?? "", query.get("type") ?? ""];
  const [text, setText] = useState(q);
  useEffect(() => setText(q), [q]);
  useEffect(() => {
    const timer = text !== q && setTimeout(() => setQuery({ q: text }), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const any = useApi("api/lineage/search", { limit: 1 });
  const empty = q.trim() ? "No name has this text. Try a shorter part of it." : "Type a run's id, or a part of a name.";
  return html`
    <${PageHeader} title="Lineage" subtitle="Where data comes from, and where it goes. Start at a dataset, a DAG, a task or a run." />
    ${any.data?.items.length === 0
      ? html`<${Empty} title="No lineage yet">It appears when the first events have been ingested. <${Link} to="/health">Check the ingest<//><//>`
      : html`
        <input type="search" class="search-field" aria-label="Search" placeholder="Search by name, URI or run id" spellcheck=${false}
          autofocus value=${text} onInput=${(event) => setText(event.target.value)} />
        <${Tabs} label="Kind" tabs=${TYPES} value=${type} onChange=${(value) => setQuery({ type: value })} />
        <${Paged} path="api/lineage/search" query=${{ q: q.trim(), type }} size=${25} columns=${COLUMNS} empty=${empty} />`}`;
}
