// The timeline's bars. They begin and end where the bins of unlisted matches do, so that the counts
// for any stretch of whole bars are exact.

import type { Colour } from "../map/scene";
import { colourOf, facts, rows, type Span } from "./data";
import { chosenRules, eachCount, isAmong, zoom } from "./state";
import { roundStep } from "./time";

export interface Bars {
  from: number;
  step: number;
  /** For each bar, its matches by colour. */
  stacks: Map<Colour, number>[];
  totals: number[];
  /** For each bar, the input's events. */
  events: number[];
}

/** The least time from one of the input's instants to the next. */
const pace = facts.activity.bins.reduce(
  (least, [, bin], index, bins) =>
    Math.min(least, (bin - (bins[index - 1]?.[1] ?? -Infinity)) * facts.activity.width),
  Infinity,
);

function wholeRun(): Span {
  const [first, last] = facts.span ?? [0, 0];
  return [Math.min(first, rows[0]?.at ?? first), Math.max(last, rows.at(-1)?.at ?? last) + 1];
}

export function barsOf(most: number): Bars {
  const [start, end] = zoom.value ?? wholeRun();
  const unit = facts.left_out.bins.length > 0 ? facts.left_out.width : 1;
  // Bars that are finer than the input would show it as a comb.
  const least = Math.max((end - start) / most, Math.min(pace, (end - start) / 20));
  const step = roundStep(least, unit);
  const from = Math.floor(start / step) * step;
  const stacks = Array.from(
    { length: Math.ceil((end - from) / step) },
    () => new Map<Colour, number>(),
  );
  const [totals, events, rules] = [stacks.map(() => 0), stacks.map(() => 0), chosenRules.value];
  eachCount((rule, time, count) => {
    const bar = Math.floor((time - from) / step);
    const [stack, colour] = [stacks[bar], colourOf(rule)];
    if (!stack || !isAmong(rules, rule)) return;
    stack.set(colour, (stack.get(colour) ?? 0) + count);
    totals[bar] = (totals[bar] ?? 0) + count;
  });
  const { width, bins } = facts.activity;
  for (const [, bin, count] of bins) {
    // A bin's events are shared among the bars that it overlaps.
    const [low, high] = [(bin * width - from) / step, ((bin + 1) * width - from) / step];
    for (let bar = Math.max(0, Math.floor(low)); bar < Math.min(events.length, high); bar++) {
      const share = (Math.min(high, bar + 1) - Math.max(low, bar)) / (high - low);
      events[bar] = (events[bar] ?? 0) + count * share;
    }
  }
  return { from, step, stacks, totals, events };
}
