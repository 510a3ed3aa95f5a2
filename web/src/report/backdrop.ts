// Where the input's events were, drawn as a faint stain that is darker where there were more.

import type { Pen } from "../map/pen";
import type { Position } from "../map/scene";
import { facts } from "./data";

interface Square {
  x: number;
  y: number;
  count: number;
}

const { side, squares: steps } = facts.backdrop;
const squares: Square[] = [];
for (let [index, north, east] = [0, 0, 0]; index < steps.length; index += 3) {
  north += steps[index] ?? 0;
  east += steps[index + 1] ?? 0;
  squares.push({ x: (east + 0.5) * side, y: (north + 0.5) * side, count: steps[index + 2] ?? 0 });
}

export const someSquares: Position[] = squares
  .filter((_, index) => index % Math.ceil(squares.length / 5000) === 0)
  .map(({ x, y }) => [x, y]);

const stain = document.createElement("canvas");
let drawnFor = "";

export function drawBackdrop(pen: Pen): void {
  const [{ context, view }, colour] = [pen, pen.palette.get("map-vehicle")];
  const key = JSON.stringify([view, colour]);
  if (key !== drawnFor) paint(pen, colour);
  drawnFor = key;
  context.globalAlpha = 1;
  context.drawImage(stain, 0, 0);
}

/** By pixels, since a canvas is slow to fill a hundred thousand small shapes. */
function paint(pen: Pen, colour: string) {
  const [width, height] = [Math.ceil(pen.view.width), Math.ceil(pen.view.height)];
  const [x, y] = pen.view.centre;
  // A few events get larger dots, or they would be lost.
  const least = squares.length < 2000 ? 4 : 2;
  const across = Math.max(least, pen.x(x + side) - pen.x(x));
  const down = Math.max(least, pen.y(y) - pen.y(y + side));
  const events = new Float32Array(width * height);
  const clamp = (value: number, most: number) => Math.max(0, Math.min(most, Math.round(value)));
  for (const square of squares) {
    const [left, top] = [pen.x(square.x) - across / 2, pen.y(square.y) - down / 2];
    const [first, end, bottom] = [
      clamp(left, width),
      clamp(left + across, width),
      clamp(top + down, height),
    ];
    for (let row = clamp(top, height); row < bottom; row++) {
      for (let at = row * width + first; at < row * width + end; at++)
        events[at] = (events[at] ?? 0) + square.count;
    }
  }
  const most = Math.log(events.reduce((most, it) => Math.max(most, it), 8));
  // Large squares would outweigh the zones beneath them.
  const strength = Math.max(0.35, Math.min(1, 6 / across));
  const image = new ImageData(width, height);
  events.forEach((count, at) => {
    if (count > 0) image.data[4 * at + 3] = strength * (48 + (110 * Math.log(count)) / most);
  });
  const context = Object.assign(stain, { width, height }).getContext("2d");
  if (!context) return;
  context.putImageData(image, 0, 0);
  Object.assign(context, { globalCompositeOperation: "source-in", fillStyle: colour });
  context.fillRect(0, 0, width, height);
}
