// Tasks by run, one block for each DAG. Only what is in view is drawn, so a plan's size does not matter.
import { Priority, formatTime, html, shortTime, useId, useLayoutEffect, useMemo, useRef, useState, zoneLabel } from "../shell/index.js";
import { STEP_STATES, fullTaskName, needsPerson, runName } from "./words.js";

const ROW = 28;
const NAMES = 250;
const [NARROWEST, WIDEST] = [26, 104];
const DATE_WIDTH = 86;
const MARGIN = 6; // rows and columns drawn beyond the edges
const STATE_ORDER = Object.keys(STEP_STATES);

/** Rows, each a DAG's heading with its runs or a task with its cells. A cell holds all instances of a mapped task. */
function layOut(steps) {
  const ordered = steps.toSorted((a, b) => a.wave - b.wave || a.urgency - b.urgency);
  return [...Map.groupBy(ordered, (step) => step.dag_id ?? `/${step.job.name}`).values()].flatMap((group) => {
    const runs = [...Map.groupBy(group, runName).values()].map(([step]) => step);
    runs.sort((a, b) => Date.parse(a.run_at) - Date.parse(b.run_at));
    const columns = new Map(runs.map((step, column) => [runName(step), column]));
    const tasks = [...Map.groupBy(group, (step) => step.task_id ?? "outside Airflow")].map(([name, instances]) => {
      const cells = [...Map.groupBy(instances, runName)].map(([run, inCell]) => ({ column: columns.get(run), steps: inCell }));
      return { name, cells: cells.sort((a, b) => a.column - b.column) };
    });
    return [{ name: group[0].dag_id ?? group[0].job.name, priority: group[0].own_priority, runs }, ...tasks];
  });
}

function looks(steps, { progress, leftOut, stayWrong }, wide) {
  if (progress) {
    const state = STATE_ORDER[steps.reduce((first, step) => Math.min(first, STATE_ORDER.indexOf(progress.get(step.id).state)), Infinity)];
    const [words, tone, sign] = STEP_STATES[state];
    return { kind: `state ${tone} ${state}`, text: wide ? words : sign, words };
  }
  const certainty = steps.some((step) => step.certainty === "certain") ? "certain" : "possible";
  const marks = [
    [steps.every((step) => leftOut.has(step.id)), "left-out", "left out"],
    [steps.some((step) => stayWrong.has(step.id)), "stays-wrong", "stays wrong"],
    [steps.some((step) => step.hazards.length), "hazard", "has a hazard"],
    [steps.some(needsPerson), "person", "waits for a person"],
  ].filter(([applies]) => applies);
  const { wave } = steps[0];
  return {
    kind: [certainty, ...marks.map(([, kind]) => kind)].join(" "),
    text: wide ? `wave ${wave}` : wave < 1000 && wave,
    words: [`wave ${wave}`, certainty, ...marks.map(([, , words]) => words)].join(", "),
  };
}

function Legend({ context, zone }) {
  const kinds = context.progress
    ? ["waiting", "running", "done", "needs_person", "failed", "blocked"].map((state) => [`state ${STEP_STATES[state][1]} ${state}`, STEP_STATES[state][0]])
    : [["certain", "certain"], ["possible", "possible"], ["possible hazard", "hazard"], ["possible hazard person", "waits for a person"]];
  if (context.leftOut.size) kinds.push(["left-out", "left out"], ["stays-wrong", "stays wrong"]);
  return html`<div class="row legend small muted">
    ${kinds.map(([kind, text]) => html`<span><span class="cell ${kind}" />${text}</span>`)}
    <span>Columns are runs, in ${zone}. ${!context.progress && "Lower waves run first. "}Select a step to see why it is here.</span>
  </div>`;
}

function neighbour(rows, { row, column }, key) {
  const { cells } = rows[row];
  if (key === "ArrowRight") return cells.find((cell) => cell.column > column);
  if (key === "ArrowLeft") return cells.findLast((cell) => cell.column < column);
  if (key === "Home" || key === "End") return cells.at(key === "Home" ? 0 : -1);
  const next = key === "ArrowDown" ? rows.find((each, at) => at > row && each.cells) : rows.findLast((each, at) => at < row && each.cells);
  return next?.cells.reduce((best, cell) => (Math.abs(cell.column - column) < Math.abs(best.column - column) ? cell : best));
}

export function Grid({ steps, context, selected, onSelect }) {
  const rows = useMemo(() => layOut(steps), [steps]);
  const places = useMemo(
    () => new Map(rows.flatMap(({ cells = [] }, row) => cells.flatMap(({ column, steps: inCell }) => inCell.map((step) => [step, { row, column }])))),
    [rows],
  );
  const scroller = useRef();
  const id = useId();
  const [port, setPort] = useState({ top: 0, left: 0, width: 0, height: 0 });
  function measure() {
    const { scrollTop, scrollLeft, clientWidth, clientHeight } = scroller.current;
    setPort({ top: scrollTop, left: scrollLeft, width: clientWidth, height: clientHeight });
  }
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    observer.observe(scroller.current);
    measure();
    return () => observer.disconnect();
  }, []);

  const columnCount = rows.reduce((most, { runs = [] }) => Math.max(most, runs.length), 1);
  const width = Math.max(NARROWEST, Math.min(WIDEST, Math.floor((port.width - NAMES - 8) / columnCount)));
  const place = places.get(selected);
  useLayoutEffect(() => {
    if (!place) return;
    const box = scroller.current;
    const within = (now, start, size, room) => Math.min(start, Math.max(now, start + size - room));
    box.scrollTop = within(box.scrollTop, (place.row - 1) * ROW, 2 * ROW, box.clientHeight);
    box.scrollLeft = within(box.scrollLeft, place.column * width, width, box.clientWidth - NAMES);
  }, [place, width]);

  function onKeyDown(event) {
    if (!/^(Arrow|Home$|End$)/.test(event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const cell = place ? neighbour(rows, place, event.key) : rows[1].cells[0];
    if (cell) onSelect(cell.steps[0].key);
  }
  const firstRow = Math.max(0, Math.floor(port.top / ROW) - MARGIN);
  const inView = (column) => column >= port.left / width - MARGIN && column <= (port.left + port.width) / width;
  const dateEvery = Math.ceil(DATE_WIDTH / width);
  const x = (column) => `${NAMES + column * width}px`;

  const drawDate = (step, column) => inView(column) && column % dateEvery === 0 && html`<span class="run" key=${column}
    style=${{ left: x(column) }} title="${runName(step)}\n${formatTime(step.run_at)}">${shortTime(step.run_at)}</span>`;
  function drawCell({ column, steps: inCell }, row) {
    if (!inView(column)) return null;
    const { kind, text, words } = looks(inCell, context, width >= (context.progress ? WIDEST : DATE_WIDTH));
    const [step] = inCell;
    const many = inCell.length > 1;
    const label = `${many ? `${step.dag_id}.${step.task_id}, ${inCell.length} instances` : fullTaskName(step)}, ${runName(step)}: ${words}`;
    return html`<div key=${column} id="${id}-${row}-${column}" role="gridcell" class="cell ${kind} ${many ? "many" : ""}" title=${label}
      aria-label=${label} aria-selected=${place?.row === row && place.column === column}
      style=${{ left: x(column), width: `${width - 4}px` }} onClick=${() => onSelect(step.key)}>
      ${text}${many && width >= DATE_WIDTH && html`<small>×${inCell.length}</small>`}</div>`;
  }
  return html`<div class="stack tight">
    <div class="grid" ref=${scroller} role="grid" tabindex="0" aria-label="Tasks by run" aria-rowcount=${rows.length}
      aria-activedescendant=${place && `${id}-${place.row}-${place.column}`} onScroll=${measure} onKeyDown=${onKeyDown}>
      <div role="rowgroup" style=${{ height: `${rows.length * ROW}px`, width: x(columnCount) }}>
        ${rows.slice(firstRow, firstRow + Math.ceil(port.height / ROW) + 2 * MARGIN).map((each, offset) => {
          const row = firstRow + offset;
          return html`<div key=${row} role="row" aria-rowindex=${row + 1} class=${each.runs ? "dag" : "task"} style=${{ top: `${row * ROW}px` }}>
            <div role="rowheader" title=${each.name} style=${{ width: `${NAMES}px` }}><span>${each.name}</span><${Priority} value=${each.priority} /></div>
            ${each.runs ? each.runs.map(drawDate) : each.cells.map((cell) => drawCell(cell, row))}
          </div>`;
        })}
      </div>
    </div>
    <${Legend} context=${context} zone=${zoneLabel(steps[0].run_at)} />
  </div>`;
}
