// Thousands of vehicles at once. Filling that many paths takes a canvas several frames, so each
// vehicle is copied into an array of pixels from a stamp that was drawn once for its heading.

import type { Pen } from "./pen";
import type { Colour } from "./scene";

const HEADINGS = 32;
const ARROW = "M0 -1 .62 .8 0 .45 -.62 .8z";
const DOT = "M-.55 0a.55 .55 0 0 0 1.1 0 .55 .55 0 0 0 -1.1 0";

/** For each pixel that it touches: how far right and down of the middle, and how opaque. */
type Stamp = Int16Array;

/** `size` is from the middle to the tip, in pixels. */
function drawStamp(heading: number | null, size: number): Stamp {
  const reach = Math.ceil(size) + 1;
  const side = 2 * reach;
  const context = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
  if (!context) return new Int16Array();
  context.translate(reach, reach);
  context.rotate(((heading ?? 0) * Math.PI) / 180);
  context.scale(size, size);
  context.fill(new Path2D(heading === null ? DOT : ARROW));
  const opacities = context.getImageData(0, 0, side, side).data.filter((_, at) => at % 4 === 3);
  const pixel = (opacity: number, at: number) =>
    opacity > 16 ? [(at % side) - reach, Math.floor(at / side) - reach, opacity] : [];
  return Int16Array.from([...opacities].flatMap(pixel));
}

let image: ImageData | null = null;
const stampsBySize = new Map<number, Stamp[]>();

export class Crowd {
  private readonly image: ImageData;
  private readonly ratio: number;
  /** By heading, and last for none. */
  private readonly stamps: Stamp[];
  private readonly inks = new Map<Colour, number[]>();

  constructor(
    private readonly pen: Pen,
    size: number,
  ) {
    const { width, height } = pen.context.canvas;
    if (image?.width === width && image.height === height) image.data.fill(0);
    else image = new ImageData(width, height);
    [this.image, this.ratio] = [image, pen.context.getTransform().a];
    const pixels = size * this.ratio;
    const draw = (_: unknown, it: number) =>
      drawStamp(it < HEADINGS ? (360 * it) / HEADINGS : null, pixels);
    this.stamps = stampsBySize.get(pixels) ?? Array.from({ length: HEADINGS + 1 }, draw);
    stampsBySize.set(pixels, this.stamps);
  }

  add(x: number, y: number, heading: number | null, colour: Colour): void {
    const { data, width, height } = this.image;
    const [column, row] = [Math.round(x * this.ratio), Math.round(y * this.ratio)];
    const stamp =
      this.stamps[
        heading === null ? HEADINGS : Math.round((heading / 360) * HEADINGS) & (HEADINGS - 1)
      ];
    const ink = this.inks.get(colour) ?? this.mix(colour);
    for (let index = 0; stamp && index < stamp.length; index += 3) {
      const across = column + (stamp[index] ?? 0);
      const down = row + (stamp[index + 1] ?? 0);
      const opacity = stamp[index + 2] ?? 0;
      const at = 4 * (down * width + across);
      if (across < 0 || across >= width || down < 0 || down >= height) continue;
      if (opacity <= (data[at + 3] ?? 0)) continue;
      data[at] = ink[0] ?? 0;
      data[at + 1] = ink[1] ?? 0;
      data[at + 2] = ink[2] ?? 0;
      data[at + 3] = opacity;
    }
  }

  /** Replaces all that is on the canvas. */
  finish(): void {
    this.pen.context.putImageData(this.image, 0, 0);
  }

  /** Its red, green and blue. */
  private mix(colour: Colour): number[] {
    const ink = this.pen.palette.get(colour).match(/\d+/g)?.map(Number) ?? [];
    this.inks.set(colour, ink);
    return ink;
  }
}
