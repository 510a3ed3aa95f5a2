// The matches on the map. Rare rules are drawn larger and on top, so that a common one hides none.

import { computed } from "@preact/signals";
import type { Pen } from "../map/pen";
import { cellsOf, type Position } from "../map/scene";
import { colourOf, type Row } from "./data";
import { shown } from "./state";

const PICK_PIXELS = 14;

/** The rows of each rule, from the commonest. */
const layers = computed(() => {
  const byRule = new Map<number, Row[]>();
  for (const row of shown.value) {
    if (!byRule.get(row.rule)?.push(row)) byRule.set(row.rule, [row]);
  }
  return [...byRule].sort((a, b) => b[1].length - a[1].length);
});

export function drawMarks(pen: Pen): void {
  const isFew = shown.value.length <= 400;
  for (const [rule, rows] of layers.value) {
    // Of marks that would cover each other, one is enough.
    const spots = new Map<number, [number, number]>();
    for (const { position } of rows) {
      if (!position) continue;
      const [x, y] = [pen.x(position[0]), pen.y(position[1])];
      if (pen.sees(x, y, 8)) spots.set((x >> 1) * 10_000 + (y >> 1), [x, y]);
    }
    const isCrowd = spots.size > 400;
    const radius = isFew ? 5 : isCrowd ? Math.min(3, 1.2 + 3 * Math.sqrt(pen.pixelsPerMetre)) : 3.5;
    for (const [x, y] of spots.values()) {
      pen.circle(x, y, radius);
      if (radius > 3) pen.stroke("panel", 2, 0.9);
      pen.fill(colourOf(rule), 0.85);
    }
  }
}

export function drawOpened(pen: Pen, { match, rule, position }: Row): void {
  if (!position) return;
  const [x, y, size] = [pen.x(position[0]), pen.y(position[1]), pen.pixelsPerMetre];
  const colour = colourOf(rule);
  pen.context.beginPath();
  for (const [row, column] of cellsOf(match.location) ?? [])
    pen.context.rect(pen.x(column), pen.y(-row), size, size);
  pen.fill(colour, 0.3);
  pen.circle(x, y, 7);
  pen.stroke("text", 8);
  pen.stroke("panel", 5);
  pen.fill(colour);
  pen.tag(match.rule, x, y - 26, colour);
}

/** The nearest match, if it is near enough. One that is drawn on top counts as a little nearer. */
export function rowAt(pen: Pen, at: Position): Row | null {
  const [x, y] = [pen.x(at[0]), pen.y(at[1])];
  let [best, least]: [Row | null, number] = [null, PICK_PIXELS];
  for (const [, rows] of layers.value) {
    least = Math.min(PICK_PIXELS, least + 3);
    for (const row of rows) {
      const pixels = row.position
        ? Math.hypot(pen.x(row.position[0]) - x, pen.y(row.position[1]) - y)
        : Infinity;
      if (pixels < least) [best, least] = [row, pixels];
    }
  }
  return best;
}
