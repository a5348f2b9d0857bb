// A recovery as it runs: progress, controls, what needs a person, and the proof at the end.
import {
  Badge, Card, Dialog, ErrorNotice, Link, Loaded, Notice, PageHeader, Sentence, Table, Time, formatNumber, html, plural,
  send, useAction, useApi, useCallback, useEffect, useMemo, useState,
} from "../shell/index.js";
import { BlindSpots, PlanView } from "./plan.js";
import { DatasetLinks, InstanceName, Owners, RECOVERY_STATES, RecoveryBadge, STEP_STATES, StepBadge } from "./words.js";

const POLL_MS = 2000;
const POLL_MS_PER_STEP = 1; // a large recovery's reply is large too
const BY_URGENCY = Object.keys(STEP_STATES);

// A run outside Airflow must not be repeated before the steps that repair its inputs.
const isNotDue = (step) => step.state === "needs_person" && step.actions.includes("skip") && !step.actions.includes("confirm");

function Progress({ counts }) {
  const states = [...new Set(["done", "running", ...Object.keys(STEP_STATES)])].filter((state) => counts[state]);
  const total = states.reduce((sum, state) => sum + counts[state], 0);
  if (!total) return null;
  return html`
    <div class="progress" role="progressbar" aria-label="Steps done" aria-valuemax=${total} aria-valuenow=${counts.done ?? 0}>
      ${states.map((state) => html`<span class=${state} style=${{ flexGrow: counts[state] }} />`)}
    </div>
    <div class="row legend">${states.map((state) => html`<span><b>${formatNumber(counts[state])}</b><${StepBadge} state=${state} /></span>`)}</div>`;
}

function Result({ recovery }) {
  const { proof, state } = recovery;
  return html`<${Notice} tone=${RECOVERY_STATES[state][1]} title=${state === "clean" ? "Nothing is left to rerun" : RECOVERY_STATES[state][0]}>
      <div>${proof?.message ?? recovery.message}</div>
      ${proof?.stained.length > 0 && html`<div>Still bad: <${DatasetLinks} names=${proof.stained} /></div>`}
      ${state !== "clean" && html`<div><${Link} to="/incidents/${recovery.incident_id}">Review the plan as it is now<//></div>`}
    <//>
    <${BlindSpots} spots=${proof?.blind_spots ?? []} title="What this check cannot know" />`;
}

/** Skipping, confirming and cancelling cannot be taken back, so each asks first. */
function Question({ asked: { verb, steps }, action, onYes, onClose }) {
  const [title, text, yes] = {
    cancel: ["Cancel the recovery?", "No further step will be cleared. Tasks that are already running go on, and what was not rerun stays bad.", "Cancel the recovery"],
    skip: ["Skip this step?", "What it wrote stays bad, and the steps after it go ahead without it. Earlier steps that would do harm without it are skipped too, unless they have started. The final check shows what is left.", "Skip the step"],
    confirm: ["Confirm this step?", steps?.[0].note, "Yes, confirm"],
  }[verb];
  return html`<${Dialog} title=${title} onClose=${onClose}>
    ${steps && html`<b class="prose">${steps[0].label}</b>`}<p>${text}</p>
    <${ErrorNotice} error=${action.error} />
    <div class="row end"><button onClick=${onClose}>Back</button>
      <button class="primary" disabled=${action.busy} onClick=${onYes}>${yes}</button></div>
  <//>`;
}

function StepTable({ steps, plan, StepActions }) {
  const planned = useMemo(() => new Map(plan?.steps.map((step) => [step.id, step])), [plan]);
  const columns = [
    ["Step", (step) => (planned.has(step.id) ? html`<${InstanceName} step=${planned.get(step.id)} />` : step.label)],
    ["State", (step) => (isNotDue(step) ? html`<${Badge}>not yet due<//>` : html`<${StepBadge} state=${step.state} />`)],
    ["Note", (step) => step.note, "wraps"],
    ["Owners", (step) => html`<${Owners} of=${step} />`],
    ["", (step) => html`<div class="row end nowrap"><${StepActions} step=${step} /></div>`],
  ];
  return html`<${Table} columns=${columns} rows=${steps} pageSize=${10} />`;
}

function RecoveryView({ path, recovery, reload, query }) {
  const preview = useApi(`${path}/plan`);
  const incident = useApi(`api/incidents/${recovery.incident_id}`);
  const progress = useMemo(() => new Map(recovery.steps.map((step) => [step.id, step])), [recovery]);
  const [asked, setAsked] = useState();
  const action = useAction();
  const act = ({ verb, steps }) => action.run(async () => {
    await send("POST", steps ? `${path}/steps/${verb}` : `${path}/${verb}`, steps && { steps: steps.map((step) => step.key) });
    setAsked(undefined);
    reload();
  });
  // One component for the page's life, so that a button keeps the focus from one poll to the next.
  const StepActions = useCallback(({ step }) => step.actions.map((verb) => {
    const text = { confirm: step.outside_airflow ? "Mark as done…" : "Confirm…", retry: "Retry", skip: "Skip…" }[verb];
    return html`<button key=${verb} class="small" onClick=${() => (verb === "retry" ? act : setAsked)({ verb, steps: [step] })}>${text}</button>`;
  }), [path]);

  const pressing = recovery.steps.filter((step) => !step.outside_airflow && (step.needs_attention || step.state === "needs_person"))
    .sort((a, b) => b.needs_attention - a.needs_attention || BY_URGENCY.indexOf(a.state) - BY_URGENCY.indexOf(b.state));
  const retriable = pressing.filter((step) => step.actions.includes("retry"));
  const checklist = recovery.steps.filter((step) => step.outside_airflow);
  const table = (steps) => html`<${StepTable} steps=${steps} plan=${preview.data?.plan} StepActions=${StepActions} />`;
  const control = (verb, text, kind, onClick = () => act({ verb })) =>
    recovery.actions.includes(verb) && html`<button class=${kind} disabled=${action.busy} onClick=${onClick}>${text}</button>`;
  const subtitle = html`<${Link} to="/incidents/${recovery.incident_id}">#${recovery.incident_id} ${incident.data?.title}<//>
    ${" · "}approved by ${recovery.approved_by}, <${Time} value=${recovery.approved_at} />
    ${" · "}${plural(recovery.concurrency, "step")} at a time${recovery.latest_version && " · latest DAG versions"}
    ${recovery.hidden_steps > 0 && ` · ${plural(recovery.hidden_steps, "step")} hidden from you`}`;

  return html`
    <${PageHeader} title=${html`Recovery ${recovery.id} <${RecoveryBadge} recovery=${recovery} />`} subtitle=${subtitle}>
      <a class="button" href="api/incidents/${recovery.incident_id}/report" download>Export the report</a>
      ${control("cancel", "Cancel…", "danger", () => setAsked({ verb: "cancel" }))}
      ${control("pause", "Pause", "")}${control("resume", "Resume", "primary")}
    <//>
    ${!asked && html`<${ErrorNotice} error=${action.error} />`}
    ${recovery.problem && html`<${Notice} tone="danger" title="Nothing is moving"><div><${Sentence} text=${recovery.problem} /></div><//>`}
    ${recovery.finished_at
      ? html`<${Result} recovery=${recovery} />`
      : html`<${BlindSpots} spots=${preview.data?.plan.blind_spots ?? []} title="What the approved plan could not know" />`}
    <div class="stack tight" data-recovery-state=${recovery.state}>
      ${!recovery.finished_at && html`<p role="status">${recovery.message} <span class="muted">Closing this page does not stop it.</span></p>`}
      <${Progress} counts=${recovery.counts} />
    </div>
    ${pressing.length > 0 && html`<${Card} title=${recovery.finished_at ? "Not done" : "Needs you"}
      actions=${retriable.length > 1 && html`<button class="small" onClick=${() => act({ verb: "retry", steps: retriable })}>Retry all ${retriable.length}</button>`}>
      ${table(pressing)}<//>`}
    ${checklist.length > 0 && html`<${Card} title="Checklist: to rerun outside Airflow">${table(checklist)}<//>`}
    <${Loaded} state=${preview}>${({ plan, hidden_steps }) => plan.steps.length > 0 && html`<${PlanView} plan=${plan}
      hidden=${hidden_steps} query=${query} progress=${progress} StepActions=${StepActions} />`}<//>
    ${asked && html`<${Question} asked=${asked} action=${action} onYes=${() => act(asked)} onClose=${() => setAsked(undefined)} />`}
  `;
}

export function RecoveryPage({ params, query }) {
  const path = `api/recoveries/${encodeURIComponent(params.id)}`;
  const [every, setEvery] = useState(POLL_MS);
  const state = useApi(path, {}, { every });
  const { data } = state;
  useEffect(() => data && setEvery(data.finished_at ? 0 : Math.max(POLL_MS, data.steps.length * POLL_MS_PER_STEP)), [data]);
  return html`<${Loaded} state=${state}>
    ${(recovery) => html`<${RecoveryView} path=${path} recovery=${recovery} reload=${state.reload} query=${query} />`}
  <//>`;
}
