// What a map shows. Nothing in this folder knows of the server.

export type Place = "degrees" | "metres" | "cells";

/** Longitude and latitude, or metres east and north. For cells, see {@link positionOf}. */
export type Position = readonly [x: number, y: number];
export type Cell = readonly [row: number, column: number];
/** As in a match. */
export type Location = Position | { cells: readonly Cell[] } | null;

/** The name of a colour in the theme, without its dashes: `accent`, `series-3`. */
export type Colour = string;

export interface Shape {
  points?: readonly Position[];
  lines?: readonly (readonly Position[])[];
  /** Each is its rings. */
  polygons?: readonly (readonly (readonly Position[])[])[];
}

/** As `wayside_lang::atlas` spells it. */
export interface Zone extends Shape {
  /** Of the region or the layer. */
  name: string;
  /** Within a layer. */
  id?: string;
  /** In metres. */
  buffer?: number;
  /** Stretches of a row. */
  cells?: readonly (readonly [row: number, first: number, last: number])[];
  /** The raster of those, if it is not the scene's. */
  grid?: Grid | null;
  colour?: Colour;
}

export interface Grid {
  /** The north-west corner of cell (0, 0). */
  origin: Position;
  /** A cell's width and height, in the map's coordinates. */
  step: Position;
}

export interface Landmark extends Shape {
  kind: "street" | "building" | "park" | "water";
  name?: string;
  /** Of a line, in metres. */
  width?: number;
}

export interface Mover {
  id: string;
  position: Position;
  cells?: readonly Cell[];
  kind?: string | null;
  heading?: number | null;
  length?: number | null;
  width?: number | null;
  /** It is on its way to `position`. Times are those of `performance.now()`. */
  glide?: { from: Position; heading: number | null; began: number; lasts: number };
  /** It stands out in this colour, with its id. */
  colour?: Colour;
  /** It has not reported lately. */
  isFaint?: boolean;
}

/** A match. */
export interface Mark {
  id: string;
  position: Position;
  colour: Colour;
  label?: string;
  /** When it arrived, by `performance.now()`. It ripples and shows its label for a moment. */
  born?: number;
  /** It always shows its label. */
  isChosen?: boolean;
  opacity?: number;
}

export interface Track {
  points: readonly Position[];
  colour: Colour;
  opacity?: number;
}

export interface Scene {
  basemap: readonly Landmark[];
  zones: readonly Zone[];
  grid: Grid | null;
  tracks: readonly Track[];
  marks: readonly Mark[];
  movers: readonly Mover[];
  /** Whether every mover shows its id, where there is room. */
  showsIds: boolean;
}

/** A map of cells is a plane on which a cell is one unit, and rows grow southwards. */
export const UNIT_GRID: Grid = { origin: [0, 0], step: [1, 1] };

export function cellsOf(location: Location): readonly Cell[] | undefined {
  return location !== null && "cells" in location ? location.cells : undefined;
}

/** The point, or the middle of the cells. */
export function positionOf(location: Location): Position | null {
  if (location === null || !("cells" in location)) return location;
  const { cells } = location;
  const mean = (axis: 0 | 1) => cells.reduce((sum, it) => sum + it[axis], 0) / cells.length;
  return cells.length === 0 ? null : [mean(1) + 0.5, -mean(0) - 0.5];
}

/** A zone's cells as rings on `grid`. */
export function cellRings(zone: Pick<Zone, "cells">, grid: Grid): Position[][] {
  const corner = (row: number, column: number): Position => [
    grid.origin[0] + column * grid.step[0],
    grid.origin[1] - row * grid.step[1],
  ];
  return (zone.cells ?? []).map(([row, first, last]) => [
    corner(row, first),
    corner(row, last + 1),
    corner(row + 1, last + 1),
    corner(row + 1, first),
  ]);
}

/** Every corner of a zone or a landmark, to fit a view to. */
export function cornersOf(shape: Shape & Pick<Zone, "cells">, grid?: Grid | null): Position[] {
  return [
    ...(shape.points ?? []),
    ...(shape.lines ?? []).flat(),
    ...(shape.polygons ?? []).flat(2),
    ...(grid ? cellRings(shape, grid).flat() : []),
  ];
}

/** Where a mover is drawn at `now`, and which way it points. */
export function poseOf(mover: Mover, now: number): [Position, number | null] {
  const { glide, position } = mover;
  const heading = mover.heading ?? null;
  const share = glide ? Math.max(0, (now - glide.began) / glide.lasts) : 1;
  if (!glide || share >= 1) return [position, heading];
  const [x, y] = glide.from;
  const between: Position = [x + (position[0] - x) * share, y + (position[1] - y) * share];
  if (heading === null || glide.heading === null) return [between, heading];
  return [between, glide.heading + turn(glide.heading, heading) * share];
}

/** Clockwise degrees from one heading to another, the short way. */
export function turn(from: number, to: number): number {
  return ((((to - from) % 360) + 540) % 360) - 180;
}

/** The colour of the nth subscription, rule or agent. */
export function series(index: number): Colour {
  return `series-${index % 8}`;
}
