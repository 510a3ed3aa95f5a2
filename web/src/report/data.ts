// What the program put in the page, as `report/mod.rs` spells it.

import type { Match, TimeForm } from "../console/api/types";
import {
  type Colour,
  type Grid,
  type Place,
  type Position,
  positionOf,
  series,
  type Zone,
} from "../map/scene";

export interface Rule {
  name: string;
  is_hidden: boolean;
  count: number;
  /** By the name of a value. */
  units: Record<string, string>;
}

export interface Tally {
  /** In milliseconds. */
  width: number;
  bins: [series: number, bin: number, count: number][];
}

/** In milliseconds. It includes its start but not its end. */
export type Span = readonly [from: number, to: number];

export interface Facts {
  version: string;
  rules_file: string;
  source: string;
  is_source_cut: boolean;
  inputs: string[];
  columns: string | null;
  time: TimeForm;
  place: Place | null;
  events: number;
  was_sorted: boolean;
  /** The first event and the last. */
  span: [number, number] | null;
  warnings: string[];
  notes: string[];
  rules: Rule[];
  map: { zones: Zone[]; grid: Grid | null; left_out: number };
  /** For each square, how far north and east of the one before, and its events. */
  backdrop: { side: number; squares: number[] };
  activity: Tally;
  /** The matches that are not listed, by rule. */
  left_out: Tally;
  /** For each line, its rule and then its `at`. */
  listed: number[];
}

export interface Row {
  rule: number;
  at: number;
  match: Match;
  line: string;
  position: Position | null;
  /** What a search looks in, once there has been one. */
  words?: string;
}

const textOf = (id: string) => document.getElementById(id)?.textContent ?? "";

export const facts = JSON.parse(textOf("facts")) as Facts;

/** The rules that give output, by their positions. */
export const rules = facts.rules.flatMap((it, index) => (it.is_hidden ? [] : [{ ...it, index }]));
export const total = rules.reduce((sum, it) => sum + it.count, 0);

/** There are few colours, so they go first to the rules that have matches. */
const colours = new Map(
  rules
    .filter((it) => it.count > 0)
    .map((it, rank) => [it.index, series([6, 2, 3, 1, 4, 5, 7, 0][rank % 8] ?? 0)]),
);

export function colourOf(rule: number): Colour {
  return colours.get(rule) ?? "line-strong";
}

export const rows = textOf("matches")
  .split("\n")
  .filter((line) => line !== "")
  .map((line, index): Row => {
    const [rule = 0, at = 0] = facts.listed.slice(2 * index, 2 * index + 2);
    const match = JSON.parse(line) as Match;
    return { rule, at, match, line, position: positionOf(match.location) };
  });

/** With its values as they are spelt, if a number would lose digits of them. */
export function exactly({ match, line }: Row): Match {
  const isLong = (it: unknown) => typeof it === "number" && Math.abs(it) > Number.MAX_SAFE_INTEGER;
  if (!Object.values(match.values).some(isLong)) return match;
  const quoted = line.replace(
    /"(?:[^"\\]|\\.)*"|(?<=:)(-?\d{16,})(?=[,}])/g,
    (all, digits?: string) => (digits ? `"${digits}"` : all),
  );
  return JSON.parse(quoted) as Match;
}
