// Times, numbers and values as people read them.

import type { Location } from "../map/scene";
import type { Time, TimeForm, Value } from "./api/types";

const DATE = /^-?\d{4,}-\d\d-\d\dT/;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const FULL_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function formOf(time: Time): TimeForm {
  return typeof time === "number" ? "seconds" : DATE.test(time) ? "calendar" : "clock";
}

/** From the epoch, from midnight or from zero. */
export function secondsOf(time: Time): number {
  if (typeof time === "number") return time;
  if (DATE.test(time)) return Date.parse(time) / 1000;
  return time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
}

/** A date is in the browser's time zone, and names its day unless that is today. */
export function timeText(time: Time | null): string {
  if (time === null) return "–";
  if (typeof time === "number") return `${numberText(time, 3)} s`;
  if (!DATE.test(time)) return time;
  const [date, today] = [new Date(time), new Date()];
  if (Number.isNaN(date.getTime())) return time;
  if (date.toDateString() === today.toDateString()) return CLOCK.format(date);
  const day = date.getFullYear() === today.getFullYear() ? DAY : FULL_DAY;
  return `${day.format(date)}, ${CLOCK.format(date)}`;
}

export function durationText(seconds: number): string {
  const size = Math.abs(seconds);
  if (size < 120) return `${numberText(seconds, 1)} s`;
  if (size < 7200) return `${numberText(seconds / 60, 0)} min`;
  return size < 172_800
    ? `${numberText(seconds / 3600, 1)} h`
    : `${numberText(seconds / 86_400, 0)} d`;
}

/** To so many decimals, or to two digits if it is small. */
export function numberText(value: number, decimals = 2): string {
  const isSmall = decimals > 1 && Math.abs(value) < 0.1;
  return String(Number(isSmall ? value.toPrecision(2) : value.toFixed(decimals)));
}

export function countText(count: number): string {
  return count.toLocaleString("en");
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${countText(count)} ${count === 1 ? one : many}`;
}

export function valueText(value: Value): string {
  if (typeof value === "string" && DATE.test(value)) return timeText(value);
  return typeof value === "number" ? numberText(value) : String(value ?? "–");
}

export function measureText(value: number | null | undefined, unit: string, decimals = 1): string {
  return value === null || value === undefined ? "–" : `${numberText(value, decimals)}${unit}`;
}

export function speedText(metresPerSecond: number | null | undefined): string {
  return measureText(
    typeof metresPerSecond === "number" ? metresPerSecond * 3.6 : null,
    " km/h",
    0,
  );
}

export function locationText(location: Location): string {
  if (location === null) return "–";
  if (!("cells" in location)) return location.map((it) => Number(it.toFixed(5))).join(", ");
  const shown = location.cells.slice(0, 3).map(([row, column]) => `(${row}, ${column})`);
  return shown.join(" ") + (location.cells.length > 3 ? " …" : "");
}

export function bytesText(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${numberText(bytes / 1e3, 1)} kB` : `${numberText(bytes / 1e6, 1)} MB`;
}
