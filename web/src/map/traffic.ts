// What moves or comes and goes: tracks, vehicles and matches.

import { Crowd } from "./crowd";
import type { Pen } from "./pen";
import { type Colour, type Mark, type Mover, poseOf, type Scene } from "./scene";

/** How long a new mark ripples, and shows its label, in milliseconds. */
const RIPPLE = 1600;
const NEWS = 7000;
/** With more than this in sight, things are drawn small and plainly. */
const CROWD = 400;

interface Placed {
  mover: Mover;
  x: number;
  y: number;
  heading: number | null;
}

/** Gives whether the next frame would differ. `underlay` is drawn beneath all but a crowd. */
export function drawTraffic(pen: Pen, scene: Scene, now: number, underlay: () => void): boolean {
  let isMoving = false;
  const placed: Placed[] = [];
  for (const mover of scene.movers) {
    const pose = poseOf(mover, now);
    const x = pen.x(pose[0][0]);
    const y = pen.y(pose[0][1]);
    isMoving ||= pose[0] !== mover.position;
    if (pen.sees(x, y, mover.cells ? Infinity : 60)) placed.push({ mover, x, y, heading: pose[1] });
  }
  const isCrowd = placed.length > CROWD;
  if (isCrowd) drawCrowd(pen, placed);
  underlay();
  for (const { points, colour, opacity = 1 } of scene.tracks) {
    pen.context.beginPath();
    pen.trace(points);
    pen.stroke(colour, 3, opacity);
  }
  drawMarks(pen, scene.marks, now);
  const notable = placed.filter((it) => it.mover.colour !== undefined).slice(0, CROWD);
  if (!isCrowd) for (const it of placed) if (it.mover.colour === undefined) drawMover(pen, it);
  for (const it of notable) drawMover(pen, it);

  const hasNews = labelMarks(pen, scene.marks, now);
  const named = scene.showsIds && !isCrowd ? [...notable, ...placed] : notable;
  for (const { x, y } of notable) pen.claim(x, y, 14, 14);
  for (const {
    mover: { id, colour = "muted" },
    x,
    y,
  } of named) {
    if (!pen.label(id, x, y + 20, colour)) pen.label(id, x + 20 + 3.3 * id.length, y, colour);
  }
  return isMoving || hasNews;
}

const ON_FOOT = new Set(["pedestrian", "bicycle", "scooter"]);
const FIXED = new Set(["signal", "hazard"]);
const LARGE = new Set(["bus", "tram", "train", "truck"]);

function colourOf({ kind, colour }: Mover): Colour {
  if (colour !== undefined) return colour;
  if (ON_FOOT.has(kind ?? "")) return "good";
  if (FIXED.has(kind ?? "")) return "map-label";
  return LARGE.has(kind ?? "") ? "accent" : "map-vehicle";
}

function drawMover(pen: Pen, { mover, x, y, heading }: Placed) {
  const { context, pixelsPerMetre } = pen;
  const [colour, kind] = [colourOf(mover), mover.kind ?? ""];
  const opacity = mover.isFaint ? 0.25 : 1;
  if (mover.cells) {
    context.beginPath();
    for (const [row, column] of mover.cells) {
      context.rect(pen.x(column), pen.y(-row), pixelsPerMetre, pixelsPerMetre);
    }
    pen.fill(colour, 0.3 * opacity);
  }
  if (mover.colour !== undefined) {
    pen.circle(x, y, 13);
    pen.fill(colour, 0.16);
  }
  context.save();
  context.translate(x, y);
  context.beginPath();
  const length = (mover.length ?? 4.5) * pixelsPerMetre;
  const isOutlined =
    !mover.cells &&
    pixelsPerMetre >= 2.4 &&
    heading !== null &&
    !ON_FOOT.has(kind) &&
    !FIXED.has(kind);
  const width = Math.max(6, (mover.width ?? 1.8) * pixelsPerMetre);
  context.rotate(((heading ?? 0) * Math.PI) / 180);
  if (FIXED.has(kind)) {
    context.roundRect(-2.5, -2.5, 5, 5, 1);
  } else if (heading === null || kind === "pedestrian") {
    context.arc(0, 0, 4, 0, 2 * Math.PI);
  } else if (isOutlined) {
    const [nose, tail] = [width * 0.4, width * 0.15];
    context.roundRect(-width / 2, -length / 2, width, length, [nose, nose, tail, tail]);
  } else {
    const size = LARGE.has(kind) ? 8.5 : ON_FOOT.has(kind) ? 5 : 6.5;
    context.moveTo(0, -size);
    context.lineTo(size * 0.7, size * 0.85);
    context.lineTo(0, size * 0.45);
    context.lineTo(-size * 0.7, size * 0.85);
    context.closePath();
  }
  pen.stroke("panel", 2.5, opacity);
  pen.fill(colour, opacity);
  if (isOutlined) {
    context.beginPath();
    context.roundRect(-width * 0.34, -length / 2 + width * 0.45, width * 0.68, width * 0.3, 1);
    pen.fill("panel", 0.75 * opacity);
  }
  context.restore();
}

function drawCrowd(pen: Pen, placed: readonly Placed[]) {
  const crowd = new Crowd(pen, placed.length > 5 * CROWD ? 3.5 : 5);
  for (const { mover, x, y, heading } of placed) {
    crowd.add(x, y, heading, mover.isFaint ? "line-strong" : colourOf(mover));
  }
  crowd.finish();
}

function drawMarks(pen: Pen, marks: readonly Mark[], now: number) {
  const isCrowd = marks.length > CROWD;
  // Of marks that would cover each other, one is enough.
  const taken = new Set<number>();
  for (const { position, colour, born = -Infinity, isChosen, opacity = 1 } of marks) {
    const [x, y] = [pen.x(position[0]), pen.y(position[1])];
    if (!pen.sees(x, y, 40)) continue;
    const share = Math.max(0, (now - born) / RIPPLE);
    const spot = Math.round(x / 3) * 10_000 + Math.round(y / 3);
    if (taken.has(spot) && !isChosen && share >= 1) continue;
    taken.add(spot);
    if (share < 1) {
      pen.circle(x, y, 6 + 30 * Math.sqrt(share));
      pen.fill(colour, 0.35 * (1 - share));
    }
    pen.circle(x, y, isChosen ? 8 : isCrowd ? 2.5 : 5.5);
    pen.fill(colour, opacity * (isCrowd ? 0.8 : 0.25));
    if (!isCrowd || isChosen) pen.stroke(colour, isChosen ? 2.5 : 1.5, opacity);
  }
}

function labelMarks(pen: Pen, marks: readonly Mark[], now: number): boolean {
  const age = (mark: Mark) => (mark.isChosen ? 0 : now - (mark.born ?? -Infinity));
  const shown = marks.filter((it) => age(it) < NEWS).sort((a, b) => age(a) - age(b));
  for (const mark of shown.slice(0, 4)) {
    const [x, y] = [pen.x(mark.position[0]), pen.y(mark.position[1]) - 30];
    if (mark.label) pen.tag(mark.label, x, y, mark.colour, Math.min(1, (NEWS - age(mark)) / 500));
  }
  return shown.some((it) => !it.isChosen);
}
