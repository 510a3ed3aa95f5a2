// A stream's vehicles. They are asked for often, and glide from each report to the next.

import { signal } from "@preact/signals";
import { cellsOf, type Mover, poseOf, positionOf } from "../../map/scene";
import { get, path } from "../api/client";
import type { Vehicle } from "../api/types";
import { secondsOf } from "../format";

/** The longest glide, in milliseconds. */
const LONGEST = 2500;
/** In seconds, as the rules' `max_gap`. */
const LONGEST_GAP = 600;

export interface Seen {
  vehicle: Vehicle;
  mover: Mover | null;
  seconds: number;
  /** Between its last two reports that we saw. */
  gap: number | null;
  /** When we last saw it change, by `performance.now()`. */
  changed: number;
  isSilent: boolean;
}

export class Fleet {
  /** Null until the first reply. */
  readonly seen = signal<ReadonlyMap<string, Seen> | null>(null);
  /** The usual seconds between a vehicle's reports, once any has reported twice. */
  usualGap: number | null = null;

  constructor(private readonly stream: string) {}

  /** Milliseconds to leave between requests. */
  rest(): number {
    return (this.seen.peek()?.size ?? 0) > 2000 ? 900 : 350;
  }

  /** `seal` is the stream's time, by which a vehicle may have fallen silent. */
  async load(signal: AbortSignal, seal: number): Promise<void> {
    const from = path`streams/${this.stream}/vehicles`;
    const { vehicles } = await get<{ vehicles: Vehicle[] }>(from, { signal });
    const [before, now] = [this.seen.peek(), performance.now()];
    const all = vehicles.map((it) => updated(it, before?.get(it.id), now));
    const gaps = Float64Array.from(all.flatMap((it) => it.gap ?? [])).sort();
    this.usualGap = gaps[gaps.length >> 1] ?? null;
    for (const it of all) {
      const gap = Math.max(it.gap ?? 0, this.usualGap ?? LONGEST_GAP);
      it.isSilent = seal - it.seconds > Math.min(LONGEST_GAP, Math.max(5, 3 * gap));
      if (it.mover) it.mover.isFaint = it.isSilent;
    }
    this.seen.value = new Map(all.map((it) => [it.vehicle.id, it]));
  }
}

function updated(vehicle: Vehicle, old: Seen | undefined, now: number): Seen {
  if (old?.vehicle.time === vehicle.time) return old;
  const { id, kind, heading, length, width, location } = vehicle;
  const [position, seconds] = [positionOf(location), secondsOf(vehicle.time)];
  const cells = cellsOf(location);
  const mover: Mover | null = position && { id, kind, heading, length, width, position, cells };
  // Across the antimeridian or after a silence, a glide would show a journey that never was.
  const leap = Math.abs((old?.mover?.position[0] ?? NaN) - (position?.[0] ?? NaN));
  if (mover && old?.mover && !old.isSilent && leap < 180 && !cells) {
    const [from, was] = poseOf(old.mover, now);
    // A little longer than the last wait, so that it is still moving when the next report comes.
    const lasts = Math.min(LONGEST, 1.25 * (now - old.changed));
    mover.glide = { from, heading: was, began: now, lasts };
  }
  return {
    vehicle,
    mover,
    seconds,
    gap: old ? seconds - old.seconds : null,
    changed: now,
    isSilent: false,
  };
}
