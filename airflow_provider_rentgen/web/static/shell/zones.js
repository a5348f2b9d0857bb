// From what a clock in some zone showed to the moment that it stands for.
import { wallClock } from "./format.js";

const DAY_MS = 86_400_000;

/** The value of a `datetime-local` field. */
export function toField(time, zone) {
  return time ? wallClock(time, zone).replace(" ", "T").replace(/:00$/, "") : "";
}

/**
 * When clocks change, a reading can stand for two moments. `widen` is `Math.min` for a window's start and `Math.max`
 * for its end, so that no run is missed.
 */
export function fromField(text, zone, widen) {
  if (!text) return null;
  const reading = Date.parse(`${text}Z`);
  const offset = (time) => Date.parse(`${wallClock(time, zone).replace(" ", "T")}Z`) - time;
  const candidates = [reading - offset(reading - DAY_MS), reading - offset(reading + DAY_MS)];
  const exact = candidates.filter((time) => time + offset(time) === reading);
  const moment = widen(...(exact.length ? exact : candidates));
  return Number.isNaN(moment) ? null : new Date(moment).toISOString();
}
