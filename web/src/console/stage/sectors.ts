// The 14 sectors around a vehicle, which turn and move with it.

import type { Pen } from "../../map/pen";
import type { Position } from "../../map/scene";
import type { Neighbours } from "../api/types";

/** The far sectors reach as far as partners are seen. They fade out before that, by these metres. */
const FADES_BY = 130;

export function drawSectors(
  pen: Pen,
  [[x, y], heading]: [Position, number | null],
  around: Neighbours | null,
) {
  if (heading === null || !around) return;
  const { context, pixelsPerMetre: scale } = pen;
  const { sectors, neighbours } = around;
  const taken = new Set(neighbours.map((it) => it.sector));
  const fading = (colour: string) => {
    const gradient = context.createLinearGradient(0, -FADES_BY * scale, 0, FADES_BY * scale);
    const solid = pen.palette.get(colour);
    const clear = solid.replace(/^rgb\((.*)\)$/, "rgba($1, 0)");
    [clear, solid, solid, solid, clear].forEach((it, index) =>
      gradient.addColorStop(index / 4, it),
    );
    return gradient;
  };
  context.save();
  context.translate(pen.x(x), pen.y(y));
  context.rotate((heading * Math.PI) / 180);

  // Ahead is up, and left is left.
  const corner = (ahead: number, aside: number) => [-aside * scale, -ahead * scale] as const;
  for (const isTaken of [false, true]) {
    context.beginPath();
    for (const { ahead, aside } of sectors.filter((it) => taken.has(it.sector) === isTaken)) {
      context.rect(
        ...corner(ahead[1], aside[1]),
        (aside[1] - aside[0]) * scale,
        (ahead[1] - ahead[0]) * scale,
      );
    }
    context.globalAlpha = isTaken ? 0.22 : 0.05;
    context.fillStyle = fading(isTaken ? "series-4" : "accent");
    context.fill();
  }

  // A sector may come in several parts, and no line is drawn between those.
  const sides = new Map<string, [readonly [number, number], readonly [number, number]]>();
  for (const {
    sector,
    ahead: [back, front],
    aside: [right, left],
  } of sectors) {
    const [a, b, c, d] = [
      corner(back, right),
      corner(back, left),
      corner(front, right),
      corner(front, left),
    ];
    for (const side of [
      [a, b],
      [c, d],
      [a, c],
      [b, d],
    ] as const) {
      const key = `${sector} ${side.join()}`;
      if (!sides.delete(key)) sides.set(key, [...side]);
    }
  }
  context.beginPath();
  for (const [from, to] of sides.values()) {
    context.moveTo(...from);
    context.lineTo(...to);
  }
  [context.globalAlpha, context.lineWidth, context.strokeStyle] = [0.45, 1, fading("accent")];
  context.stroke();
  context.restore();
}
