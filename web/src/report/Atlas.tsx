// The map of a run.

import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { plural } from "../console/format";
import { IconButton } from "../console/ui/controls";
import type { Pen } from "../map/pen";
import { cornersOf, type Place, type Position, UNIT_GRID } from "../map/scene";
import { MapView } from "../map/view";
import { drawBackdrop, someSquares } from "./backdrop";
import { facts } from "./data";
import { drawMarks, drawOpened, rowAt } from "./marks";
import { chosen, isFiltered, opened, shown } from "./state";

/** With more zones than this they are a background, and are named only from near by. */
const FEW_ZONES = 12;
const NAMED_PIXELS = 110;

const { zones } = facts.map;
const isBackground = zones.length > FEW_ZONES;
const grid = facts.place === "cells" ? UNIT_GRID : facts.map.grid;
const outlines = zones.map((it) => ({
  name: it.id ?? it.name,
  box: boxOf(cornersOf(it, it.grid ?? grid)),
}));

/** The south-west and north-east corners, without so many `strays` on each side. */
function boxOf(positions: readonly Position[], strays = 0): [Position, Position] {
  const sorted = (axis: 0 | 1) => Float64Array.from(positions, (it) => it[axis]).sort();
  const [xs, ys] = [sorted(0), sorted(1)];
  const corner = (index: number): Position => [xs.at(index) ?? NaN, ys.at(index) ?? NaN];
  return [corner(strays), corner(-1 - strays)];
}

/** Whether a position is near the bulk of these, unlike a receiver's fix at 0, 0. */
function isNear(positions: readonly Position[]) {
  const [[west, south], [east, north]] = boxOf(positions, Math.floor(positions.length / 50));
  const reach = Math.max(east - west, north - south);
  return ([x, y]: Position) => Math.max(west - x, x - east, south - y, y - north) <= reach;
}

function fit(map: MapView) {
  const matched = shown.value.flatMap((it) => (it.position ? [it.position] : []));
  const corners = outlines.flatMap((it) => it.box).filter((it) => !Number.isNaN(it[0]));
  const near = [...someSquares, ...matched, ...(isBackground ? [] : corners)].filter(
    isNear(someSquares),
  );
  const wanted = isFiltered.value && matched.length > 0 ? matched : near;
  map.fit(wanted.length > 0 ? ends(wanted) : corners, 36);
}

/** A box, unless it may lie across the antimeridian. */
function ends(positions: Position[]): Position[] {
  const box = boxOf(positions);
  return box[1][0] - box[0][0] > 180 ? positions : box;
}

function nameZones(pen: Pen) {
  for (const {
    name,
    box: [[west, south], [east, north]],
  } of outlines) {
    if (pen.x(east, west) - pen.x(west, west) > NAMED_PIXELS)
      pen.label(name, pen.x((west + east) / 2), pen.y((south + north) / 2), "muted");
  }
}

function open(element: HTMLElement, place: Place): MapView {
  const map = new MapView(element, place);
  map.underlay = drawBackdrop;
  map.overlay = (pen) => {
    drawMarks(pen);
    if (opened.value) drawOpened(pen, opened.value);
    if (isBackground) nameZones(pen);
    map.onPick = ({ position }) => (chosen.value = rowAt(pen, position));
    map.onHover = ({ position }) =>
      element.classList.toggle("over-something", rowAt(pen, position) !== null);
  };
  const faint = isBackground ? { colour: "map-label", id: "" } : {};
  map.show({ zones: zones.map((it) => ({ ...it, ...faint })), grid: facts.map.grid });
  fit(map);
  shown.subscribe(() => map.redraw());
  opened.subscribe((row) => {
    const position = row?.position;
    if (position && !map.leaflet.getBounds().pad(-0.04).contains([position[1], position[0]]))
      map.moveTo(position);
    map.redraw();
  });
  return map;
}

export function Atlas({ place }: { place: Place }) {
  const [box, map] = [useRef<HTMLDivElement>(null), useSignal<MapView | null>(null)];
  useLayoutEffect(() => {
    if (box.current) map.value = open(box.current, place);
  }, []);
  const position = opened.value?.position;
  return (
    <section class="atlas card" aria-label="Map">
      <div
        ref={box}
        role="application"
        aria-label="Map. The arrow keys move it, and plus and minus zoom."
      />
      {facts.map.left_out > 0 && (
        <p class="floating left-out">No room for {plural(facts.map.left_out, "more zone")}</p>
      )}
      <div class="floating zoom">
        {position && (
          <IconButton
            icon="follow"
            label="Go to the match"
            onClick={() => map.value?.closeIn(position)}
          />
        )}
        <IconButton icon="plus" label="Zoom in" onClick={() => map.value?.zoomBy(1)} />
        <IconButton icon="minus" label="Zoom out" onClick={() => map.value?.zoomBy(-1)} />
        <IconButton
          icon="fit"
          label="Fit the matches"
          onClick={() => map.value && fit(map.value)}
        />
      </div>
    </section>
  );
}
