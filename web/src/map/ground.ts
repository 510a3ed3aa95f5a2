// What stands still: the basemap, the raster, zones and the scale.

import { nameLandmarks } from "./names";
import type { Pen } from "./pen";
import { cellRings, type Grid, type Landmark, type Position, type Scene, type Zone } from "./scene";

const LINE_METRES = 9;
const MOST_LABELS = 150;
/** With more zones than this, small ones are drawn lightly and have no names. */
const BUSY = 40;

/** `corners` are the view's north-west and south-east. */
export function drawGround(pen: Pen, scene: Scene, corners: [Position, Position], isBare: boolean) {
  drawBasemap(pen, scene.basemap);
  if (scene.grid) drawGrid(pen, scene.grid, corners, true);
  else if (isBare) drawGrid(pen, graticule(corners), corners, false);
  const isBusy = scene.zones.length > BUSY;
  const named = scene.zones.flatMap(
    (zone) => drawZone(pen, zone, zone.grid ?? scene.grid, isBusy) ?? [],
  );
  for (const { text, x, y, colour } of named.slice(0, MOST_LABELS)) pen.label(text, x, y, colour);
  nameLandmarks(pen, scene.basemap);
  drawScale(pen);
}

function drawBasemap(pen: Pen, landmarks: readonly Landmark[]) {
  const paint = (kind: Landmark["kind"], colour: string, edge = 0) => {
    for (const it of landmarks) {
      if (it.kind !== kind) continue;
      pen.context.beginPath();
      it.polygons?.forEach((rings) => rings.forEach((ring) => pen.trace(ring, true)));
      pen.fill(colour, 1, "evenodd");
      if (!it.lines?.length) continue;
      pen.context.beginPath();
      it.lines.forEach((line) => pen.trace(line));
      pen.stroke(
        colour,
        Math.max(1.5, ((it.width ?? LINE_METRES) + 1) * pen.pixelsPerMetre) + edge,
      );
    }
  };
  paint("park", "map-park");
  paint("water", "map-water");
  paint("building", "map-building");
  paint("street", "map-kerb", 2);
  paint("street", "map-street");
}

/** Gives where its name belongs, if it is large enough to have one. */
function drawZone(pen: Pen, zone: Zone, grid: Grid | null, isBusy: boolean) {
  const { points = [], lines = [], polygons = [], colour = "accent" } = zone;
  const { context } = pen;
  const cells = grid ? cellRings(zone, grid) : [];
  const reach = (zone.buffer ?? 0) * (pen.view.place === "cells" ? 0 : pen.pixelsPerMetre);
  const box = pen.extent([...points, ...lines.flat(), ...polygons.flat(2), ...cells.flat()]);
  const size = Math.max(box.width, box.height) + 2 * reach;
  if (!pen.sees(box.x, box.y, size / 2 + 8)) return null;

  for (const rings of polygons) {
    context.beginPath();
    rings.forEach((ring) => pen.trace(ring, true));
    pen.fill(colour, 0.07, "evenodd");
    if (reach > 1) pen.stroke(colour, 2 * reach, 0.07);
    pen.stroke(colour, 1.25, isBusy ? 0.35 : 0.6);
  }
  if (lines.length > 0) {
    context.beginPath();
    lines.forEach((line) => pen.trace(line));
    if (reach > 1) pen.stroke(colour, 2 * reach, 0.1);
    pen.stroke(colour, reach > 1 ? 1 : 2, reach > 1 ? 0.35 : 0.7);
  }
  for (const [x, y] of points) {
    const isSpeck = isBusy && reach < 3;
    pen.circle(pen.x(x), pen.y(y), isSpeck ? 1.3 : Math.max(reach, 2.5));
    pen.fill(colour, isSpeck ? 0.4 : 0.08);
    if (!isSpeck) pen.stroke(colour, 1.25, 0.6);
  }
  if (cells.length > 0) {
    context.beginPath();
    cells.forEach((ring) => pen.trace(ring, true));
    pen.fill(colour, 0.16);
  }
  const isArea = polygons.length + points.length + cells.length > 0;
  if (size < (!isArea ? 160 : isBusy ? 70 : 30)) return null;
  // Above a zone there may be another, so among many each has its name inside.
  const y = !isArea ? box.y - 12 : isBusy ? box.y : box.y - box.height / 2 - reach - 9;
  return { text: zone.id ?? zone.name, x: box.x, y, colour };
}

/** The greatest of 1, 2, 5, 10, 20, ... that is at most `most`. */
function round(most: number): number {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([5, 2].find((it) => it * power <= most) ?? 1);
}

/** Lines at round coordinates, which give a map with nothing on it a sense of motion and size. */
function graticule([northWest, southEast]: [Position, Position]): Grid {
  const step = round(Math.max(southEast[0] - northWest[0], northWest[1] - southEast[1]) / 6);
  return { origin: [0, 0], step: [step, step] };
}

function drawGrid(pen: Pen, grid: Grid, corners: [Position, Position], isRaster: boolean) {
  const { context, view } = pen;
  const [[west, north], [east, south]] = corners;
  const [[originX, originY], [stepX, stepY]] = [grid.origin, grid.step];
  const cellPixels = (view.width * stepX) / (east - west);
  if (!(cellPixels > 0 && north > south)) return;
  // Cells too small to draw are gathered in round numbers.
  const every = cellPixels >= 8 ? 1 : round(40 / cellPixels);
  const numbered = every * Math.ceil(44 / (cellPixels * every));
  const indices = (low: number, high: number) => {
    const first = Math.floor(low / every);
    const length = Math.min(1000, Math.ceil(high / every) - first + 1);
    return Array.from({ length }, (_, index) => (first + index) * every);
  };
  const columns = indices((west - originX) / stepX, (east - originX) / stepX);
  const rows = indices((originY - north) / stepY, (originY - south) / stepY);
  const x = (column: number) => pen.x(originX + column * stepX, originX + column * stepX);
  const y = (row: number) => pen.y(originY - row * stepY);
  context.beginPath();
  columns.forEach((it) => context.rect(Math.round(x(it)), 0, 1, view.height));
  rows.forEach((it) => context.rect(0, Math.round(y(it)), view.width, 1));
  pen.fill("map-grid", isRaster ? 1 : 0.7);
  if (!isRaster) return;
  for (const it of columns.filter((it) => it % numbered === 0)) {
    pen.label(String(it), x(it + 0.5), view.height - 9, "map-label");
  }
  for (const it of rows.filter((it) => it % numbered === 0)) {
    pen.label(String(it), 8 + 3.5 * String(it).length, y(it + 0.5), "map-label");
  }
}

function drawScale(pen: Pen) {
  if (pen.view.place === "cells") return;
  const metres = round(100 / pen.pixelsPerMetre);
  const [left, width, y] = [16.5, Math.round(metres * pen.pixelsPerMetre), pen.view.height - 22.5];
  pen.context.beginPath();
  pen.context.moveTo(left, y - 4);
  pen.context.lineTo(left, y);
  pen.context.lineTo(left + width, y);
  pen.context.lineTo(left + width, y - 4);
  pen.stroke("map-label", 1);
  const text = metres >= 1000 ? `${metres / 1000} km` : `${Number(metres.toPrecision(1))} m`;
  pen.label(text, left + width / 2, y - 9, "map-label");
}
