// A list that may hold thousands of tasks: filter it, and tick one row or all that match.
import { Select, Table, formatNumber, html, useMemo, useState } from "../shell/index.js";
import { distinct } from "./words.js";

const MOST_WITHOUT_FILTERS = 3;
const NO_FILTER = { text: "", dag: "", owner: "" };

function useMatching(items, { text, dag, owner }) {
  return useMemo(() => {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    const hasWords = (item) => words.every((word) => `${item.name} ${item.text ?? ""}`.toLowerCase().includes(word));
    return items.filter((item) => (!dag || item.dag_id === dag) && (!owner || item.owners?.includes(owner)) && hasWords(item));
  }, [items, text, dag, owner]);
}

function Filters({ items, filter, onChange }) {
  const dags = useMemo(() => distinct(items, (item) => item.dag_id ?? []), [items]);
  const owners = useMemo(() => distinct(items, (item) => item.owners ?? []), [items]);
  const select = (label, key, values) => (values.length > 1 || filter[key]) && html`<${Select} label=${label} value=${filter[key]}
    options=${[...new Set(["", ...values, filter[key]])].map((each) => [each, each || "All"])}
    onChange=${(value) => onChange({ ...filter, [key]: value })} />`;
  return html`<input type="search" aria-label="Filter by text" placeholder="Filter by text" value=${filter.text}
      onInput=${(event) => onChange({ ...filter, text: event.target.value })} />
    ${select("DAG", "dag", dags)}${select("Owner", "owner", owners)}`;
}

/** The ticked ones among `items`, and a function that sets them. One that leaves the list no longer counts. */
export function useChosen(items) {
  const [ids, setIds] = useState(() => new Set());
  const chosen = useMemo(() => items.filter((item) => ids.has(item.id)), [items, ids]);
  return [chosen, (next) => setIds(new Set(next.map((item) => item.id)))];
}

/**
 * Each item has an `id` and a `name`, and may have a `dag_id`, `owners`, and `text` to search.
 * `mayChoose(item)` says which rows have a box. Children are the buttons that act on the `chosen`.
 * With `keptFilter` (`[filter, setFilter]`) the caller holds the filters, and `controls` stand beside them.
 */
export function Chooser({ items, columns, chosen, onChoose, mayChoose = () => true, pageSize, keptFilter, controls, children }) {
  const ownFilter = useState(NO_FILTER);
  const [filter, setFilter] = keptFilter ?? ownFilter;
  const matching = useMatching(items, filter);
  const isFiltered = Object.values(filter).some(Boolean);
  const isLong = items.length > MOST_WITHOUT_FILTERS || isFiltered || Boolean(keptFilter);
  const ticked = new Set(chosen);
  const choosable = matching.filter(mayChoose);
  const outOfSight = chosen.length - matching.filter((item) => ticked.has(item)).length;
  const toggle = (item) => onChoose(ticked.has(item) ? chosen.filter((other) => other !== item) : [...chosen, item]);
  const box = (item) => mayChoose(item) && html`<label class="tick"><input type="checkbox" aria-label=${item.name}
    checked=${ticked.has(item)} onChange=${() => toggle(item)} /></label>`;
  return html`
    ${isLong && html`<div class="row filters"><${Filters} items=${items} filter=${filter} onChange=${setFilter} />${controls}
      ${isFiltered && html`<button type="button" class="plain" onClick=${() => setFilter(NO_FILTER)}>Clear the filters</button>`}
      ${choosable.length > 1 && html`<button type="button" class="plain" onClick=${() => onChoose(choosable)}>
        Select all ${formatNumber(choosable.length)}${isFiltered && " that match"}</button>`}
    </div>`}
    <${Table} columns=${items.some(mayChoose) ? [["", box, "narrow"], ...columns] : columns} rows=${matching} pageSize=${pageSize}
      empty="Nothing fits these filters." />
    ${chosen.length > 0 && (isLong || children) && html`<div class="row chosen">
      <b role="status">${formatNumber(chosen.length)} selected${outOfSight > 0 && `, ${formatNumber(outOfSight)} of them outside the filters`}</b>
      ${children}<button type="button" class="plain" onClick=${() => onChoose([])}>Select none</button>
    </div>`}`;
}
