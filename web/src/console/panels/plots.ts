// Which of a story's values are worth a chart.

import { CRS, latLng } from "leaflet";
import type { Colour, Position } from "../../map/scene";
import type { EvidenceEvent } from "../api/types";
import { type Actor, sceneAt, type Story } from "../state/evidence";

const MOST_PLOTS = 7;
/** Points of a chart that is worked out, rather than reported. */
const STEPS = 120;
/** Columns that the built-in measures were read from, such as `speed (km/h)`. */
const MEASURE = /^(speed|heading|accel|length|width|kind)(\W|_(kmh|mph|ms|m|deg)$|$)/i;

export interface Line {
  id: string;
  colour: Colour;
  points: (readonly [seconds: number, value: number | string])[];
}

export interface Plot {
  title: string;
  unit: string;
  /** Text is drawn as bands, and numbers as lines. */
  isText: boolean;
  lines: Line[];
}

type Read = (event: EvidenceEvent) => number | string | undefined;

function plot(actors: Actor[], title: string, unit: string, read: Read): Plot {
  const lines = actors.map(({ id, colour, samples }) => {
    const points = samples.flatMap(({ event, seconds }) => {
      const value = read(event);
      return value === undefined ? [] : [[seconds, value] as const];
    });
    return { id, colour, points };
  });
  const isText = lines.some((line) => line.points.some((it) => typeof it[1] === "string"));
  return { title, unit, isText, lines: lines.filter((it) => it.points.length > 0) };
}

function fieldPlot({ actors, events }: Story, name: string): Plot {
  const text = ({ fields }: EvidenceEvent) =>
    (Object.hasOwn(fields, name) && fields[name]) || undefined;
  const isNumeric = events.every((it) => Number.isFinite(Number(text(it) ?? 0)));
  return plot(actors, name, "", (it) => (isNumeric && text(it) ? Number(text(it)) : text(it)));
}

/** Between the first two actors, as the replay has them. */
function gapPlot(story: Story): Plot[] {
  const actors = story.actors.slice(0, 2);
  if (actors.length < 2 || story.place === null || story.place === "cells") return [];
  const crs = story.place === "degrees" ? CRS.EPSG3857 : CRS.Simple;
  const apart = (a: Position, b: Position) => crs.distance(latLng(a[1], a[0]), latLng(b[1], b[0]));
  const from = Math.max(...actors.map((it) => it.samples[0]?.seconds ?? 0));
  const to = Math.min(...actors.map((it) => it.samples.at(-1)?.seconds ?? 0));
  const points = Array.from({ length: to > from ? STEPS + 1 : 0 }, (_, step) => {
    const seconds = from + ((to - from) * step) / STEPS;
    const [a, b] = sceneAt({ ...story, actors }, seconds).movers;
    return a && b ? [[seconds, apart(a.position, b.position)] as const] : [];
  }).flat();
  return [
    {
      title: "Distance apart",
      unit: "m",
      isText: false,
      lines: [{ id: "", colour: "text", points }],
    },
  ];
}

const varies = ({ lines }: Plot) =>
  lines.some(({ points }) => points.some((it) => it[1] !== points[0]?.[1]));

export function plotsOf(story: Story): Plot[] {
  const { actors, events } = story;
  const speed = plot(actors, "Speed", "km/h", (it) => it.speed && it.speed * 3.6);
  const fields = [...new Set(events.flatMap((it) => Object.keys(it.fields)))]
    .filter((it) => !MEASURE.test(it))
    .map((it) => fieldPlot(story, it));
  const measures = [...gapPlot(story), plot(actors, "Acceleration", "m/s²", (it) => it.accel)];
  const steady = fields.filter((it) => it.lines.length > 0 && !varies(it));
  const shown = [
    ...(speed.lines.length > 0 ? [speed] : []),
    ...[...measures, ...fields].filter(varies),
    ...steady,
  ];
  return story.last > story.first ? shown.slice(0, MOST_PLOTS) : [];
}
