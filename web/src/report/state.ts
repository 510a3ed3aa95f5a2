// What the reader has chosen, and the matches and counts that follow from it.

import { computed, signal } from "@preact/signals";
import { exactly, facts, type Row, rows, type Span } from "./data";

/** None stands for all. */
export const chosenRules = signal<ReadonlySet<number>>(new Set());
export const brush = signal<Span | null>(null);
/** The part of the timeline that is in sight, if not all. */
export const zoom = signal<Span | null>(null);
export const search = signal("");
export const chosen = signal<Row | null>(null);

export const terms = computed(() => search.value.toLowerCase().split(/\s+/).filter(Boolean));
export const isFiltered = computed(
  () => chosenRules.value.size > 0 || brush.value !== null || terms.value.length > 0,
);

export function clearFilters(): void {
  [chosenRules.value, brush.value, zoom.value, search.value] = [new Set(), null, null, ""];
}

export function toggleRule(rule: number): void {
  const next = new Set(chosenRules.value);
  if (!next.delete(rule)) next.add(rule);
  chosenRules.value = next;
}

const found = computed(() => {
  const wanted = terms.value;
  if (wanted.length === 0) return rows;
  return rows.filter((row) => {
    const { rule, subjects, values, id } = exactly(row);
    const words = (row.words ??= [rule, ...Object.values(subjects), ...Object.values(values)]
      .join("\n")
      .toLowerCase());
    // A match's own id is a hash, in which any short number would be found by chance.
    return wanted.every((term) => term === id || words.includes(term));
  });
});

/** Visits all that the search finds. Without one, that includes the matches that are not listed. */
export function eachCount(visit: (rule: number, time: number, count: number) => void): void {
  for (const { rule, at } of found.value) visit(rule, at, 1);
  if (terms.value.length > 0) return;
  const { width, bins } = facts.left_out;
  for (const [rule, bin, count] of bins) visit(rule, bin * width, count);
}

export function isAmong(chosen: ReadonlySet<number>, rule: number): boolean {
  return chosen.size === 0 || chosen.has(rule);
}

export function isWithin(span: Span | null, time: number): boolean {
  return span === null || (time >= span[0] && time < span[1]);
}

/** By rule, whether or not it is chosen. */
export const counts = computed(() => {
  const [span, counts] = [brush.value, facts.rules.map(() => 0)];
  eachCount((rule, time, count) => {
    if (isWithin(span, time)) counts[rule] = (counts[rule] ?? 0) + count;
  });
  return counts;
});

export const shown = computed(() => {
  const [span, rules] = [brush.value, chosenRules.value];
  return found.value.filter((it) => isAmong(rules, it.rule) && isWithin(span, it.at));
});

/** The match that is open, unless a filter hides it. */
export const opened = computed(() => shown.value.find((it) => it === chosen.value) ?? null);
