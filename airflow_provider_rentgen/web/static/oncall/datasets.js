// Naming datasets in a form.
import { Combobox, get, html } from "../shell/index.js";
import { shortName } from "./words.js";

export const adding = (list, item) => (item && !list.includes(item) ? [...list, item] : list);

async function searchDatasets(text, signal) {
  if (!text) return [];
  const { items } = await get("api/lineage/search", { q: text, type: "dataset", limit: 12 }, signal);
  return items.map((node) => ({ label: node.name, hint: node.namespace, id: node.id }));
}

export function Chips({ items, show = (item) => item, onChange }) {
  if (!items.length) return null;
  return html`<div class="row">${items.map((item) => html`<span class="chip" title=${item}>${show(item)}
    <button type="button" class="plain" aria-label="Remove ${show(item)}"
      onClick=${() => onChange(items.filter((other) => other !== item))}>✕</button></span>`)}</div>`;
}

/** `onTyping` gets the text that is still in the search box. Other properties go to the combobox. */
export function DatasetPicker({ names, onChange, onTyping, ...rest }) {
  const add = (name) => onChange(adding(names, name));
  return html`
    <${Combobox} search=${searchDatasets} onText=${add} onPick=${(option) => add(`${option.hint}/${option.label}`)}
      placeholder=${names.length ? "Add another" : "Search tables, files and topics, such as raw.orders"}
      onInput=${(words) => onTyping(words.trim())} ...${rest} />
    <${Chips} items=${names} show=${shortName} onChange=${onChange} />`;
}
