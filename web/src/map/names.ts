// The names of streets, parks and water, each once and where there is room.

import type { Pen } from "./pen";
import type { Landmark, Position } from "./scene";

const MOST_NAMES = 100;
/** Pixels, about. */
const LETTER = 6.5;
/** Places along a line or across an area, from the best. */
const SHARES = [0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9];

export function nameLandmarks(pen: Pen, landmarks: readonly Landmark[]): void {
  const done = new Set<string>();
  for (const { name, kind, lines = [], polygons = [] } of landmarks) {
    if (!name || done.has(name) || done.size > MOST_NAMES) continue;
    const halo = `map-${kind}`;
    const isNamed =
      polygons.some((rings) => nameArea(pen, name, rings, halo)) ||
      lines.some((line) => nameLine(pen, name, line, halo));
    if (isNamed) done.add(name);
  }
}

function nameArea(pen: Pen, name: string, rings: readonly (readonly Position[])[], halo: string) {
  const [box, half] = [pen.extent(rings.flat()), (name.length * LETTER) / 2];
  if (box.width < 1.6 * half || !pen.sees(box.x, box.y, Math.max(box.width, box.height)))
    return false;
  pen.context.beginPath();
  rings.forEach((ring) => pen.trace(ring, true));
  const ratio = pen.context.getTransform().a;
  const holds = (x: number, y: number) =>
    pen.context.isPointInPath(x * ratio, y * ratio, "evenodd");
  // A long area, such as a river, is likely to be crossed by something in its middle.
  const columns = box.width > 12 * half ? SHARES.slice(1) : SHARES;
  return columns.some((across) =>
    SHARES.some((down) => {
      const [x, y] = [box.x + (across - 0.5) * box.width, box.y + (down - 0.5) * box.height];
      const isInside = [-0.6, 0.6].every(
        (side) => holds(x + side * half, y - 5) && holds(x + side * half, y + 5),
      );
      return isInside && pen.sees(x, y, -30) && pen.label(name, x, y, "map-label", 0, halo);
    }),
  );
}

/** On a stretch that is nearly straight. */
function nameLine(pen: Pen, name: string, line: readonly Position[], halo: string) {
  const points = line.map(([x, y]) => ({ x: pen.x(x), y: pen.y(y), along: 0 }));
  points.forEach((it, index) => {
    const before = points[index - 1] ?? it;
    it.along = before.along + Math.hypot(it.x - before.x, it.y - before.y);
  });
  const [length, half] = [points.at(-1)?.along ?? 0, (name.length * LETTER) / 2];
  const at = (along: number) => {
    const index = points.findIndex((it) => it.along > along);
    const [from, to] = [points[index - 1], points[index]];
    if (!from || !to) return null;
    const share = (along - from.along) / (to.along - from.along);
    return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
  };
  return (
    length > 3 * half &&
    SHARES.some((share) => {
      const [from, middle, to] = [-half, 0, half].map((it) => at(share * length + it));
      if (!from || !middle || !to || !pen.sees(middle.x, middle.y, -half)) return false;
      const bend = Math.hypot((from.x + to.x) / 2 - middle.x, (from.y + to.y) / 2 - middle.y);
      const angle = Math.atan((to.y - from.y) / (to.x - from.x));
      return bend < 2 && pen.label(name, middle.x, middle.y, "map-label", angle, halo);
    })
  );
}
