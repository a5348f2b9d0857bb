// The last look before anything is cleared.
import {
  Dialog, ErrorNotice, Loading, Notice, formatDuration, html, navigate, plural, send, session, useAction, useEffect, useState,
} from "../shell/index.js";
import { BlindSpots } from "./plan.js";
import { HAZARDS, fullTaskName, needsPerson, runName } from "./words.js";

const DEFAULT_CONCURRENCY = 8;
const MAX_CONCURRENCY = 256;
const CONFLICT = 409;
const MAX_CONFIRMATIONS_SHOWN = 200;

function Changes({ before, after, refused }) {
  const known = new Set(before.plan.steps.map((step) => step.key));
  const added = after.plan.steps.filter((step) => !known.has(step.key)).length;
  const gone = known.size - (after.plan.steps.length - added);
  if (!added && !gone && !refused) return null;
  return html`<${Notice} tone="warning" title="The plan has changed since you looked${refused ? ", so nothing was started" : ""}">
    ${plural(added, "step")} added, ${gone} no longer needed. This is the new plan: approve it, or go back and review it.
  <//>`;
}

function Confirmations({ steps, confirmed, onChange }) {
  if (!steps.length) return null;
  const toggle = (key) => onChange(confirmed.includes(key) ? confirmed.filter((other) => other !== key) : [...confirmed, key]);
  return html`<fieldset class="stack tight">
    <legend>Waiting for a person: ${plural(steps.length, "step")}</legend>
    <p class="muted">Tick a step only when you have done what it asks. The others wait, and can be confirmed later.</p>
    <div class="confirmations">${steps.slice(0, MAX_CONFIRMATIONS_SHOWN).map((step) => html`<label>
      <input type="checkbox" checked=${confirmed.includes(step.key)} onChange=${() => toggle(step.key)} />
      <span><b>${fullTaskName(step)}</b> <span class="muted">${runName(step)}</span>
        ${step.hazards.filter((hazard) => hazard.needs_person).map((hazard) => html`<div>${hazard.message}</div>`)}</span>
    </label>`)}</div>
    ${steps.length > MAX_CONFIRMATIONS_SHOWN && html`<p class="muted">The first ${MAX_CONFIRMATIONS_SHOWN} are shown. Confirm the rest on the recovery's page.</p>`}
  </fieldset>`;
}

function Outline({ plan, steps }) {
  const inAirflow = steps.filter((step) => step.dag_id);
  const dags = [...new Set(inAirflow.map((step) => step.dag_id))];
  const outside = steps.length - inAirflow.length;
  const hazards = Object.entries(HAZARDS)
    .map(([kind, text]) => [text, steps.filter((step) => step.hazards.some((hazard) => hazard.kind === kind)).length])
    .filter(([, count]) => count);
  return html`
    <p>${steps.length
      ? html`This clears <b>${plural(inAirflow.length, "task instance")}</b> in <b>${plural(dags.length, "DAG")}</b>, in order,
          whatever the filters show. Estimated time: ${formatDuration(plan.estimated_seconds)}.`
      : "Nothing will be cleared. Rentgen collects the newest events and plans again."}</p>
    <dl class="facts">
      ${dags.length > 0 && html`<dt>DAGs</dt><dd class="scrolls">${dags.join(", ")}</dd>`}
      ${outside > 0 && html`<dt>Outside Airflow</dt><dd>${plural(outside, "run")}, as a checklist for their owners</dd>`}
      ${hazards.map(([text, count]) => html`<dt>${text}</dt><dd>${plural(count, "step")}</dd>`)}
    </dl>
    <${BlindSpots} spots=${plan.blind_spots} />`;
}

/** `preview` is the state of the request for the plan. The digest sent is always that of the plan on the screen. */
export function Approval({ path, preview, waiting, exclusion, onClose, children }) {
  const [concurrency, setConcurrency] = useState(DEFAULT_CONCURRENCY);
  const [latest, setLatest] = useState(false);
  const [confirmed, setConfirmed] = useState([]);
  const [refused, setRefused] = useState();
  const action = useAction();
  const shown = preview.data;
  const [reviewed] = useState(shown);
  useEffect(() => setConfirmed([]), [shown.digest]);
  const leftOut = new Set(exclusion.left_out);
  const steps = shown.plan.steps.filter((step) => !leftOut.has(step.id));
  const changed = refused && refused.digest !== shown.digest;

  function onSubmit(event) {
    event.preventDefault();
    const approval = { digest: shown.digest, excluded: exclusion.keys, confirmed, concurrency: Number(concurrency), latest_version: latest };
    action.run(async () => {
      try {
        navigate(`/recoveries/${(await send("POST", `${path}/recoveries`, approval)).id}`);
      } catch (error) {
        if (error.status === CONFLICT) preview.reload();
        setRefused(error.status === CONFLICT ? shown : undefined);
        throw error;
      }
    });
  }
  const version = (value, text) => html`<label class="row"><input type="radio" name="version" checked=${latest === value}
    onChange=${() => setLatest(value)} />${text}</label>`;
  const blocked = action.busy || exclusion.busy || Boolean(shown.cannot_approve || preview.error);
  return html`<${Dialog} title="Approve the recovery" onClose=${onClose}>
    ${waiting || preview.loading ? html`<${Loading}>Checking the plan…<//><div class="row end"><button onClick=${onClose}>Back</button></div>` : html`<form class="stack" onSubmit=${onSubmit}>
      <${Changes} before=${refused ?? reviewed} after=${shown} refused=${changed} />
      ${!changed && html`<${ErrorNotice} error=${action.error} />`}
      <${ErrorNotice} error=${preview.error ?? exclusion.error} onRetry=${preview.reload} />
      ${shown.cannot_approve && html`<${Notice} tone="warning">${shown.cannot_approve}<//>`}
      <${Outline} plan=${shown.plan} steps=${steps} />
      ${children}
      <${Confirmations} steps=${steps.filter((step) => step.dag_id && needsPerson(step))} confirmed=${confirmed} onChange=${setConfirmed} />
      ${steps.length > 0 && html`<div class="window">
        <label class="field"><span>Steps at a time</span><input type="number" min="1" max=${MAX_CONCURRENCY} required
          value=${concurrency} onInput=${(event) => setConcurrency(event.target.value)} /></label>
        ${session.airflow_major >= 3 && html`<div class="field" role="radiogroup" aria-label="DAG version"><span>DAG version</span>
          ${version(false, "The one that each run used")}${version(true, "The latest, after a code fix")}</div>`}
      </div>`}
      <div class="row end"><button type="button" onClick=${onClose}>Back</button>
        <button class="primary" disabled=${blocked}>Approve and start</button></div>
    </form>`}
  <//>`;
}
