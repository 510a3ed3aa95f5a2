// Thousands of vehicles at once. Filling that many paths takes a canvas several frames, so each
// vehicle is copied into an array of pixels from a stamp that was drawn once for its heading.

import type { Pen } from "./pen";
import type { Colour } from "./scene";

const HEADINGS = 32;
const ARROW = "M0 -1 .62 .8 0 .45 -.62 .8z";
const DOT = "M-.55 0a.55 .55 0 0 0 1.1 0 .55 .55 0 0 0 -1.1 0";

/** For each pixel that it touches: how far on in the image it is from the middle, and how opaque. */
type Stamp = Int32Array;

/** An image and its stamps, which last while the canvas and the vehicles keep their size. */
class Sheet {
  readonly image: ImageData;
  /** From the lowest byte: red, green, blue and opacity. */
  readonly pixels: Uint32Array;
  /** No stamp reaches farther from its middle. The image has twice this as a border. */
  readonly reach: number;
  /** By heading, and last for none. */
  readonly stamps: Stamp[];

  /** `size` is from a vehicle's middle to its tip. All are in the canvas's pixels. */
  constructor(
    readonly width: number,
    readonly height: number,
    readonly size: number,
  ) {
    this.reach = Math.ceil(size) + 1;
    this.image = new ImageData(width + 4 * this.reach, height + 4 * this.reach);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.stamps = Array.from({ length: HEADINGS + 1 }, (_, it) =>
      this.stamp(it < HEADINGS ? ARROW : DOT, it / HEADINGS),
    );
  }

  private stamp(outline: string, turns: number): Stamp {
    const [{ reach, size, image }, side] = [this, 2 * this.reach];
    const context = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
    if (!context) return new Int32Array();
    context.translate(reach, reach);
    context.rotate(turns * 2 * Math.PI);
    context.scale(size, size);
    context.fill(new Path2D(outline));
    const opacities = context.getImageData(0, 0, side, side).data.filter((_, at) => at % 4 === 3);
    const offset = (at: number) =>
      (Math.floor(at / side) - reach) * image.width + (at % side) - reach;
    return Int32Array.from([...opacities].flatMap((it, at) => (it > 16 ? [offset(at), it] : [])));
  }
}

let lastSheet: Sheet | null = null;

export class Crowd {
  private readonly sheet: Sheet;
  private readonly ratio: number;
  private readonly inks = new Map<Colour, number>();

  constructor(
    private readonly pen: Pen,
    size: number,
  ) {
    const { width, height } = pen.context.canvas;
    this.ratio = pen.context.getTransform().a;
    if (
      lastSheet?.width === width &&
      lastSheet.height === height &&
      lastSheet.size === size * this.ratio
    )
      lastSheet.pixels.fill(0);
    else lastSheet = new Sheet(width, height, size * this.ratio);
    this.sheet = lastSheet;
  }

  add(x: number, y: number, heading: number | null, colour: Colour): void {
    const { pixels, width, height, reach, stamps } = this.sheet;
    const column = Math.round(x * this.ratio);
    const row = Math.round(y * this.ratio);
    const stamp =
      stamps[heading === null ? HEADINGS : Math.round((heading / 360) * HEADINGS) & (HEADINGS - 1)];
    if (!stamp || column < -reach || row < -reach || column > width + reach || row > height + reach)
      return;
    const middle = ((row + 2 * reach) * (width + 4 * reach) + column + 2 * reach) | 0;
    const ink = this.inks.get(colour) ?? this.mix(colour);
    for (let index = 0; index < stamp.length; index += 2) {
      const at = middle + (stamp[index] ?? 0);
      const opacity = stamp[index + 1] ?? 0;
      if (opacity > (pixels[at] ?? 0) >>> 24) pixels[at] = (opacity << 24) | ink;
    }
  }

  /** Replaces all that is on the canvas. */
  finish(): void {
    const { image, reach } = this.sheet;
    this.pen.context.putImageData(image, -2 * reach, -2 * reach);
  }

  private mix(colour: Colour): number {
    const [red = 0, green = 0, blue = 0] =
      this.pen.palette.get(colour).match(/\d+/g)?.map(Number) ?? [];
    const ink = red | (green << 8) | (blue << 16);
    this.inks.set(colour, ink);
    return ink;
  }
}
