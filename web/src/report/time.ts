// Times as the output has them, in UTC, so that a report reads the same wherever it is opened.

import { facts, type Span } from "./data";

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const STEPS = [
  ...[1, 10, 100, 500],
  ...[1, 2, 5, 10, 15, 30].map((it) => it * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((it) => it * MINUTE),
  ...[1, 2, 3, 6, 12].map((it) => it * HOUR),
  ...Array.from({ length: 32 }, (_, power) => 2 ** power * DAY),
];
const PLAIN_STEPS = Array.from({ length: 17 }, (_, power) =>
  [1, 2, 5].map((it) => it * 10 ** power),
).flat();

export const ZONE = facts.time === "calendar" ? " UTC" : "";
const isOneDay = facts.span !== null && dateText(facts.span[0]) === dateText(facts.span[1]);

/** The least round length of time that is at least `least`, and a whole number of `unit`s. */
export function roundStep(least: number, unit = 1): number {
  const steps = facts.time === "seconds" && unit <= SECOND ? PLAIN_STEPS : STEPS;
  return steps.find((it) => it >= least && it % unit === 0) ?? Math.ceil(least / unit) * unit;
}

function dateText(time: number): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? "" : date.toISOString().replace(/T.*/, "");
}

function clockText(time: number): string {
  const within = facts.time === "clock" && time >= 0 ? time : ((time % DAY) + DAY) % DAY;
  const parts = [within / HOUR, (within / MINUTE) % 60, (within / SECOND) % 60];
  const fraction = String((within % SECOND) / SECOND).slice(1);
  return parts.map((it) => String(Math.floor(it)).padStart(2, "0")).join(":") + fraction;
}

export function timeText(time: number, withDate = !isOneDay): string {
  if (facts.time === "seconds") return `${time / SECOND} s`;
  return facts.time === "calendar" && withDate
    ? `${dateText(time)} ${clockText(time)}`
    : clockText(time);
}

export function spanText([from, to]: Span, withDate = !isOneDay): string {
  return `${timeText(from, withDate)} to ${timeText(to, dateText(from) !== dateText(to))}`;
}

export function tickText(time: number, step: number): string {
  if (facts.time === "calendar" && time % DAY === 0) return dateText(time);
  const text = timeText(time, false);
  return step % MINUTE === 0 ? text.replace(/:00$/, "") : text;
}
