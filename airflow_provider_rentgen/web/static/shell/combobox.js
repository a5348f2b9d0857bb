// Search as you type, by mouse or keyboard.
import { html, useEffect, useId, useState } from "../vendor/preact.js";

const PAUSE_MS = 120;

/**
 * `search(text, signal)` resolves to `[{label, hint?, …}]`, and `onPick` gets one of those.
 * With `onText`, Enter on text that no option was chosen for hands over the text itself.
 */
export function Combobox({ label, placeholder, search, onPick, onText, onInput, inputRef, id }) {
  const [text, setText] = useState("");
  const [open, setOpen] = useState(false);
  const [found, setFound] = useState({ options: [] });
  const [active, setActive] = useState(-1);
  const list = useId();
  useEffect(() => {
    if (!open) return undefined;
    const abort = new AbortController();
    const show = (result) => abort.signal.aborted || (setFound({ text, ...result }), setActive(-1));
    const ask = () => search(text.trim(), abort.signal).then((options) => show({ options }), (error) => show({ options: [], error }));
    const timer = setTimeout(ask, PAUSE_MS);
    return () => (clearTimeout(timer), abort.abort());
  }, [text, open]);
  useEffect(() => void document.getElementById(`${list}-${active}`)?.scrollIntoView({ block: "nearest" }), [active]);

  function change(value) {
    setText(value);
    setOpen(value !== "");
    setActive(-1);
    onInput?.(value);
  }
  function pick(option) {
    change("");
    onPick(option);
  }
  function onKeyDown(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const fresh = open && found.text === text ? found.options : [];
    if (move) {
      setOpen(true);
      setActive(Math.max(0, Math.min(found.options.length - 1, active + move)));
    } else if (event.key === "Escape" && open) setOpen(false);
    else if (event.key !== "Enter") return;
    else if (open && found.options[active]) pick(found.options[active]);
    else if (!text.trim()) return;
    else if (onText) (change(""), onText(text.trim()));
    else if (fresh.length) pick(fresh[0]);
    event.preventDefault();
  }
  const note = found.error?.message ?? (found.text === text && text.trim() && !found.options.length && "Nothing matches.");
  const shown = open && Boolean(found.options.length || note);
  return html`<div class="combobox">
    <input id=${id} ref=${inputRef} type="text" role="combobox" aria-label=${label} placeholder=${placeholder} value=${text}
      autocomplete="off" spellcheck=${false} aria-autocomplete="list" aria-expanded=${shown} aria-controls=${list}
      aria-activedescendant=${shown && active >= 0 ? `${list}-${active}` : undefined}
      onInput=${(event) => change(event.target.value)} onClick=${() => setOpen(true)} onBlur=${() => setOpen(false)}
      onKeyDown=${onKeyDown} />
    ${shown && html`<ul id=${list} role="listbox" onMouseDown=${(event) => event.preventDefault()}>
      ${found.options.map((option, index) => html`<li id="${list}-${index}" role="option" aria-selected=${index === active}
        onClick=${() => pick(option)}><span>${option.label}</span><span class="muted small">${option.hint}</span></li>`)}
      ${note && html`<li class="muted" role="presentation">${note}</li>`}
    </ul>`}
  </div>`;
}
