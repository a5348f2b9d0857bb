// A lasting answer for one task or many: what they read, what they write, and whether they are safe to rerun.
import { Dialog, ErrorNotice, Notice, html, plural, send, useAction, useId, useRef, useState } from "../shell/index.js";
import { DatasetPicker, adding } from "./datasets.js";
import { Names, shortName } from "./words.js";

export const TOPICS = ["reads", "writes", "rerun"];

const QUESTIONS = { reads: "What does it read?", writes: "What does it write?", rerun: "Is it safe to rerun?" };
const DATASET_CHOICES = [["some", "These datasets"], ["none", "No dataset that Rentgen knows"]];
const RERUN_CHOICES = [
  ["safe", "Yes. A rerun replaces what it wrote, and sends or adds nothing twice. It will rerun unasked."],
  ["unsafe", "No. A person must prepare each rerun."],
];

export const taskKey = (task) => `${task.dag_id}/${task.task_id}`;

export function answerInWords({ topic, datasets, is_safe }) {
  if (topic === "rerun") return is_safe ? "safe to rerun" : "not safe to rerun";
  return datasets.map(shortName).join(", ") || "no dataset that Rentgen knows";
}

function Topic({ topic, earlier, choice, onChoice, children }) {
  const name = useId();
  const silence = earlier ? `Leave it as it is: ${answerInWords(earlier)}${earlier.has_lapsed ? " (lapsed)" : ""}` : "No answer for now";
  const choices = [[undefined, silence], ...(topic === "rerun" ? RERUN_CHOICES : DATASET_CHOICES)];
  return html`<fieldset class="stack tight"><legend>${QUESTIONS[topic]}</legend>
    ${choices.map(([value, text]) => html`
      <label class="choice"><input type="radio" name=${name} checked=${choice === value} onChange=${() => onChoice(value)} />${text}</label>
      ${value === "some" && choice === "some" && html`<div class="stack tight indented">${children}</div>`}`)}
  </fieldset>`;
}

/** What the person is about to contradict or replace. */
function Cautions({ tasks, choices }) {
  const mentioning = choices.reads === "none" ? tasks.filter((task) => task.mentions?.length) : [];
  const answered = tasks.length > 1 ? tasks.filter((task) => task.answers?.some((answer) => choices[answer.topic])) : [];
  const caution = (title, found) => found.length > 0 && html`<${Notice} tone="warning" title=${title}>
    <${Names} names=${found.map((task) => task.name)} /><//>`;
  return html`${caution(`Bad data is mentioned in the code or arguments of ${plural(mentioning.length, "task")}`, mentioning)}
    ${caution(`This replaces earlier answers for ${plural(answered.length, "task")}`, answered)}`;
}

/**
 * Each task has a `dag_id`, `task_id` and `name`, and may have earlier `answers` and the bad datasets that it `mentions`.
 * Every question starts unanswered, so that Enter alone says nothing.
 */
export function AnswerDialog({ tasks, topics = TOPICS, onSaved, onClose }) {
  const only = tasks.length === 1 ? tasks[0] : undefined;
  const earlier = (topic) => only?.answers?.find((answer) => answer.topic === topic);
  const [choices, setChoices] = useState({});
  const [named, setNamed] = useState({ reads: earlier("reads")?.datasets ?? [], writes: earlier("writes")?.datasets ?? [] });
  const [note, setNote] = useState("");
  const typing = useRef({}).current;
  const action = useAction();

  function datasetsOf(topic) {
    if (choices[topic] !== "some") return choices[topic] && [];
    const names = adding(named[topic], typing[topic]);
    if (!names.length) throw new Error(`Name a dataset that it ${topic}, or choose "No dataset that Rentgen knows".`);
    return names;
  }
  function onSubmit(event) {
    event.preventDefault();
    action.run(async () => {
      const given = { reads: datasetsOf("reads"), writes: datasetsOf("writes"), safe_to_rerun: { safe: true, unsafe: false }[choices.rerun] };
      await send("POST", "api/coverage/answers", { tasks: [...new Set(tasks.map(taskKey))], ...given, note });
      onClose();
      onSaved();
    });
  }
  function choose(topic, choice) {
    typing[topic] = "";
    setChoices({ ...choices, [topic]: choice });
  }
  const name = (topic, names) => setNamed({ ...named, [topic]: names });
  const suggested = (only?.mentions ?? []).filter((each) => !named.reads.includes(each));
  return html`<${Dialog} title="Answer for ${only?.name ?? plural(tasks.length, "task")}" onClose=${onClose}>
    <form class="stack" onSubmit=${onSubmit}>
      ${!only && html`<div>The same answer is given for each of them: <${Names} names=${tasks.map((task) => task.name)} /></div>`}
      <p class="muted">It is kept under your name, and every incident relies on it until the task's code changes.</p>
      ${topics.map((topic) => html`<${Topic} topic=${topic} earlier=${earlier(topic)} choice=${choices[topic]}
        onChoice=${(choice) => choose(topic, choice)}>
        <${DatasetPicker} label="Datasets that it ${topic}" names=${named[topic]} onChange=${(names) => name(topic, names)}
          onTyping=${(words) => (typing[topic] = words)} />
        ${topic === "reads" && suggested.length > 0 && html`<div class="row small muted">It mentions
          ${suggested.map((each) => html`<button type="button" class="small" title=${each}
            onClick=${() => name(topic, [...named.reads, each])}>Add ${shortName(each)}</button>`)}</div>`}
      <//>`)}
      <${Cautions} tasks=${tasks} choices=${choices} />
      <label class="field"><span>Note</span><input maxlength="20000" placeholder="Optional: how you know" value=${note}
        onInput=${(event) => setNote(event.target.value)} /></label>
      <footer class="stack tight"><${ErrorNotice} error=${action.error} />
        <div class="row end"><button type="button" onClick=${onClose}>Back</button>
          <button class="primary" disabled=${action.busy || !Object.values(choices).some(Boolean)}>Save the answer</button></div>
      </footer>
    </form>
  <//>`;
}
