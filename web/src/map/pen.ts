// A canvas, with the view's projection and the theme's colours.

import type { Colour, Place, Position } from "./scene";

/** The width of Web Mercator's world at zoom 0, in pixels. */
const WORLD = 256;
const EQUATOR_METRES = 40_075_017;
const RADIANS = Math.PI / 180;

export interface View {
  place: Place;
  centre: Position;
  zoom: number;
  width: number;
  height: number;
}

/** Resolves the theme's colours for a canvas, which cannot read CSS variables. */
export class Palette {
  private readonly known = new Map<Colour, string>();

  constructor(private readonly probe: HTMLElement) {}

  get(name: Colour): string {
    let colour = this.known.get(name);
    if (colour === undefined) {
      this.probe.style.color = `var(--${name})`;
      colour = getComputedStyle(this.probe).color;
      this.known.set(name, colour);
    }
    return colour;
  }

  font(): string {
    return getComputedStyle(this.probe).fontFamily;
  }

  forget(): void {
    this.known.clear();
  }
}

function mercator(latitude: number): number {
  const sine = Math.sin(Math.max(-85.0511, Math.min(85.0511, latitude)) * RADIANS);
  return (Math.log((1 + sine) / (1 - sine)) / (4 * Math.PI)) * WORLD;
}

export class Pen {
  /** On a map of cells, pixels for each cell. */
  readonly pixelsPerMetre: number;
  private readonly scale: number;
  private readonly middleY: number;
  private readonly family: string;
  private readonly labels: [left: number, top: number, right: number, bottom: number][] = [];

  constructor(
    readonly context: CanvasRenderingContext2D,
    readonly view: View,
    readonly palette: Palette,
  ) {
    const isRound = view.place === "degrees";
    this.scale = 2 ** view.zoom;
    this.middleY = isRound ? mercator(view.centre[1]) : view.centre[1];
    const parallel = EQUATOR_METRES * Math.cos(view.centre[1] * RADIANS);
    this.pixelsPerMetre = isRound ? (this.scale * WORLD) / parallel : this.scale;
    this.family = palette.font();
  }

  /** A longitude is drawn on the copy of the world that is nearest `beside`. */
  x(x: number, beside = this.view.centre[0]): number {
    const { place, centre, width } = this.view;
    if (place !== "degrees") return width / 2 + (x - centre[0]) * this.scale;
    const near = x + Math.round((beside - x) / 360) * 360;
    return width / 2 + ((near - centre[0]) / 360) * WORLD * this.scale;
  }

  y(y: number): number {
    const north = this.view.place === "degrees" ? mercator(y) : y;
    return this.view.height / 2 - (north - this.middleY) * this.scale;
  }

  sees(x: number, y: number, margin: number): boolean {
    const { width, height } = this.view;
    return x > -margin && y > -margin && x < width + margin && y < height + margin;
  }

  /** The middle and the size of the box around `points`, in pixels. */
  extent(points: readonly Position[]) {
    let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const point of points) {
      const [x, y] = [this.x(point[0]), this.y(point[1])];
      [left, right] = [Math.min(left, x), Math.max(right, x)];
      [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
    }
    const [width, height] = [right - left, bottom - top];
    return { x: left + width / 2, y: top + height / 2, width, height };
  }

  /** Adds to the current path. */
  trace(points: readonly Position[], isClosed = false): void {
    let beside = this.view.centre[0];
    points.forEach(([x, y], index) => {
      if (index === 0) this.context.moveTo(this.x(x), this.y(y));
      else this.context.lineTo(this.x(x, beside), this.y(y));
      beside = x + Math.round((beside - x) / 360) * 360;
    });
    if (isClosed) this.context.closePath();
  }

  /** Begins a path with a circle. */
  circle(x: number, y: number, radius: number): void {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
  }

  fill(colour: Colour, opacity = 1, rule: CanvasFillRule = "nonzero"): void {
    this.context.globalAlpha = opacity;
    this.context.fillStyle = this.palette.get(colour);
    this.context.fill(rule);
  }

  stroke(colour: Colour, width: number, opacity = 1): void {
    this.context.globalAlpha = opacity;
    this.context.strokeStyle = this.palette.get(colour);
    this.context.lineWidth = width;
    this.context.stroke();
  }

  /** Takes room for a label, unless it is out of sight or another label is there. */
  claim(x: number, y: number, width: number, height: number): boolean {
    const [left, top, right, bottom] = [
      x - width / 2,
      y - height / 2,
      x + width / 2,
      y + height / 2,
    ];
    const isTaken = this.labels.some(
      (it) => left < it[2] && right > it[0] && top < it[3] && bottom > it[1],
    );
    if (isTaken || !this.sees(x, y, 0)) return false;
    this.labels.push([left, top, right, bottom]);
    return true;
  }

  private measure(text: string, weight: number): number {
    this.context.font = `${weight} 11px ${this.family}`;
    return this.context.measureText(text).width;
  }

  /** Centred text with a halo. Gives whether there was room. */
  label(
    text: string,
    x: number,
    y: number,
    colour: Colour,
    angle = 0,
    halo = "map-ground",
  ): boolean {
    const { context } = this;
    const short = shortened(text);
    const width = this.measure(short, 500) + 6;
    const [across, down] = [Math.abs(Math.cos(angle)), Math.abs(Math.sin(angle))];
    if (!this.claim(x, y, width * across + 14 * down, width * down + 14 * across)) return false;
    context.save();
    context.translate(x, y);
    context.rotate(angle);
    context.globalAlpha = 1;
    context.lineWidth = 3;
    context.strokeStyle = this.palette.get(halo);
    context.strokeText(short, 0, 0);
    context.fillStyle = this.palette.get(colour);
    context.fillText(short, 0, 0);
    context.restore();
    return true;
  }

  /** Centred text on a coloured plate. Gives whether there was room. */
  tag(text: string, x: number, y: number, colour: Colour, opacity = 1): boolean {
    const short = shortened(text);
    const width = this.measure(short, 600) + 14;
    if (!this.claim(x, y, width + 2, 21)) return false;
    this.context.beginPath();
    this.context.roundRect(x - width / 2, y - 10, width, 20, 6);
    this.fill(colour, opacity);
    this.context.fillStyle = this.palette.get("panel");
    this.context.fillText(short, x, y + 0.5);
    return true;
  }
}

function shortened(text: string): string {
  return text.length > 40 ? `${text.slice(0, 39)}…` : text;
}
