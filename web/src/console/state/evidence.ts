// The events behind one match, and a clock that replays them.

import { signal } from "@preact/signals";
import {
  cellsOf,
  type Colour,
  type Mover,
  type Place,
  type Position,
  positionOf,
  type Track,
  turn,
} from "../../map/scene";
import { causeOf, get, path } from "../api/client";
import type { Envelope, EvidenceEvent } from "../api/types";
import { locationOf } from "../export";
import { secondsOf } from "../format";

/** Signals say these. */
export const LIGHTS = new Map<string, Colour>([
  ["red", "bad"],
  ["yellow", "warn"],
  ["green", "good"],
]);

/** A longer story is replayed faster, to take this many seconds. */
const LONGEST_REPLAY = 12;
/** Seconds for which the end stays in view before the replay begins again. */
const REST = 1.5;
const COLOURS = ["accent", "series-2", "series-4", "series-3", "series-5", "series-7"];

export interface Sample {
  event: EvidenceEvent;
  seconds: number;
  position: Position | null;
}

export interface Actor {
  id: string;
  colour: Colour;
  samples: Sample[];
}

export interface Story {
  events: EvidenceEvent[];
  leftOut: number;
  actors: Actor[];
  place: Place | null;
  first: number;
  last: number;
}

export class Evidence {
  readonly story = signal<Story | null>(null);
  readonly fault = signal<string | null>(null);
  /** The moment that is shown, in seconds of the stream's time. */
  readonly now = signal(0);
  readonly isPlaying = signal(false);
  private frame = 0;
  private isClosed = false;

  constructor(readonly alert: Envelope) {
    get<{ events: EvidenceEvent[]; left_out: number }>(path`matches/${alert.cursor}/events`).then(
      ({ events, left_out }) => {
        const story = storyOf(alert, events, left_out);
        [this.now.value, this.story.value] = [story.last, story];
        if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.play();
      },
      (error: unknown) => (this.fault.value = causeOf(error)),
    );
  }

  /** How many times faster than life the replay is. */
  pace(): number {
    const { first = 0, last = 0 } = this.story.value ?? {};
    return Math.max(1, Math.round((last - first) / LONGEST_REPLAY));
  }

  play(): void {
    const story = this.story.value;
    if (!story || story.last <= story.first || this.isClosed) return;
    this.pause();
    let [moment, before] = [
      this.now.value < story.last ? this.now.value : story.first,
      performance.now(),
    ];
    const step = (time: number) => {
      moment += (Math.min(100, Math.max(0, time - before)) / 1000) * this.pace();
      before = time;
      if (moment > story.last + REST * this.pace()) moment = story.first;
      this.now.value = Math.min(moment, story.last);
      this.frame = requestAnimationFrame(step);
    };
    this.frame = requestAnimationFrame(step);
    this.isPlaying.value = true;
  }

  pause(): void {
    cancelAnimationFrame(this.frame);
    this.isPlaying.value = false;
  }

  seek(seconds: number): void {
    this.pause();
    this.now.value = seconds;
  }

  close(): void {
    this.isClosed = true;
    this.pause();
  }
}

function storyOf({ match }: Envelope, events: EvidenceEvent[], leftOut: number): Story {
  const ids = new Set([...Object.values(match.subjects), ...events.map((it) => it.id)]);
  const samples = events.map((event) => {
    return { event, seconds: secondsOf(event.time), position: positionOf(locationOf(event)) };
  });
  const actors = [...ids]
    .map((id) => ({ id, samples: samples.filter((it) => it.event.id === id) }))
    .filter((it) => it.samples.length > 0)
    .map((it, index) => ({ ...it, colour: COLOURS[index % COLOURS.length] ?? "accent" }));
  const located = samples.find((it) => it.position)?.event;
  const place = !located ? null : located.cells ? "cells" : "lon" in located ? "degrees" : "metres";
  const first = Math.min(samples[0]?.seconds ?? Infinity, secondsOf(match.start));
  const last = Math.max(samples.at(-1)?.seconds ?? -Infinity, secondsOf(match.at));
  return { events, leftOut, actors, place, first, last };
}

/** Which way to draw one that reports no heading. */
function bearing([x, y]: Position, to: Position, place: Place | null): number | null {
  const narrowing = place === "degrees" ? Math.cos((y * Math.PI) / 180) : 1;
  const [east, north] = [(to[0] - x) * narrowing, to[1] - y];
  return east === 0 && north === 0 ? null : (Math.atan2(east, north) * 180) / Math.PI;
}

/** Where each actor is at `now`, and the way that it has come and has yet to go. */
export function sceneAt(story: Story, now: number): { movers: Mover[]; tracks: Track[] } {
  const [movers, tracks]: [Mover[], Track[]] = [[], []];
  for (const { id, colour, samples } of story.actors) {
    const located = samples.flatMap(({ position, ...rest }) =>
      position ? { position, ...rest } : [],
    );
    const index = located.findLastIndex((it) => it.seconds <= now);
    const from = located[Math.max(0, index)];
    if (!from) continue;
    const cells = cellsOf(locationOf(from.event));
    const next = located[index + 1] ?? from;
    const isLeap = story.place === "degrees" && Math.abs(next.position[0] - from.position[0]) > 180;
    const to = cells || isLeap ? from : next;
    const share =
      to.seconds > from.seconds ? (now - from.seconds) / (to.seconds - from.seconds) : 0;
    const between = (axis: 0 | 1) =>
      from.position[axis] + (to.position[axis] - from.position[axis]) * share;
    const position: Position = [between(0), between(1)];
    const { kind, length, width, heading: was } = from.event;
    const way =
      next === from ? ([located[index - 1] ?? from, from] as const) : ([from, next] as const);
    const course = cells || isLeap ? null : bearing(way[0].position, way[1].position, story.place);
    const heading = was === undefined ? course : was + turn(was, to.event.heading ?? was) * share;
    const points = located.map((it) => it.position);
    tracks.push({ points, colour, opacity: 0.22 });
    tracks.push({ points: [...points.slice(0, index + 1), position], colour, opacity: 0.75 });
    // In its actor's colour, a red light could pass for another.
    const light = kind === "signal" ? LIGHTS.get(from.event.fields.state ?? "") : undefined;
    const look = { colour: light ?? colour, isFaint: index < 0 };
    movers.push({ id, position, cells, kind, length, width, heading, ...look });
  }
  return { movers, tracks };
}
