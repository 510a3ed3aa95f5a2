// The user's matches: the latest of them, and how many each subscription has.
//
// Invariant: the counts hold exactly the matches up to `cursor`, and following goes on from there.
// So a lost connection neither misses a match nor counts one twice.

import { batch, signal } from "@preact/signals";
import { askExactly, get, path, Refusal } from "../api/client";
import { follow } from "../api/follow";
import { repeat } from "../api/repeat";
import type { Counts, Envelope } from "../api/types";
import { secondsOf } from "../format";

export const PAGE = 100;
/** New matches are shown together, this many milliseconds apart. */
const BEAT = 200;
/** Twice as many as the server counts in. */
const MOST_WINDOWS = 60;

export interface Alert extends Envelope {
  /** When it arrived, by `performance.now()`, if it did while we watched. */
  born?: number;
}

export interface Tally {
  total: number;
  /** By a window's start, in windows from zero. */
  windows: Map<number, number>;
}

/** With neither, all streams and edges. */
export interface Scope {
  stream?: string;
  subscription?: string;
}

export class EventBase {
  readonly scope = signal<Scope>({});
  /** Those in the scope, latest first. Null while they load. */
  readonly alerts = signal<readonly Alert[] | null>(null);
  readonly hasOlder = signal(false);
  /** `every` is a window's seconds. */
  readonly counts = signal({ every: 10, byNumber: new Map<number, Tally>() });

  private cursor: number | null = null;
  private fresh: Alert[] = [];
  /** Aborted when the matches have outgrown the windows, so that the server chooses longer ones. */
  private recount = new AbortController();

  constructor(
    private readonly stream: string | undefined,
    private readonly stop: AbortSignal,
  ) {
    this.scope.value = { stream };
    const beat = setInterval(() => this.flush(), BEAT);
    stop.addEventListener("abort", () => clearInterval(beat));
    const forget = (error: unknown) => {
      // Our cursor is refused if the server has been restored from a backup.
      if (error instanceof Refusal && error.status === 400) this.cursor = this.alerts.value = null;
    };
    repeat(stop, 1000, () => this.keepUp(), forget);
  }

  private async keepUp() {
    if (this.cursor === null || this.recount.signal.aborted) await this.count();
    this.recount = new AbortController();
    await this.loadLatest();
    await follow(this.cursor ?? 0, AbortSignal.any([this.stop, this.recount.signal]), (found) => {
      this.cursor = found.cursor;
      this.fresh.push({ ...found, born: performance.now() });
    });
  }

  private async count() {
    const signal = this.stop;
    this.fresh = [];
    if (this.stream === undefined) {
      const query = { after: "now" };
      this.cursor = (await get<{ next: number }>("matches", { query, signal })).next;
      return;
    }
    const { every, subscriptions, next } = await get<Counts>(path`streams/${this.stream}/counts`, {
      signal,
    });
    const tallies = subscriptions.map(({ number, total, windows }) => {
      const pairs = windows.map(
        (it) => [Math.round(secondsOf(it.start) / every), it.count] as const,
      );
      return [number, { total, windows: new Map(pairs) }] as const;
    });
    this.counts.value = { every, byNumber: new Map(tallies) };
    this.cursor = next;
  }

  private flush() {
    if (this.fresh.length === 0) return;
    const [fresh, { every, byNumber }] = [this.fresh.splice(0), this.counts.peek()];
    for (const { stream, edge, number, match } of fresh) {
      if (stream !== this.stream || edge !== undefined) continue;
      const tally = byNumber.get(number) ?? { total: 0, windows: new Map<number, number>() };
      const window = Math.floor(secondsOf(match.at) / every);
      tally.windows.set(window, (tally.windows.get(window) ?? 0) + 1);
      byNumber.set(number, { ...tally, total: tally.total + 1 });
      const [first = window] = tally.windows.keys();
      if (window - first > MOST_WINDOWS) this.recount.abort();
    }
    const { stream, subscription } = this.scope.peek();
    const isChosen = (it: Alert) =>
      (stream ?? it.stream) === it.stream && (subscription ?? it.subscription) === it.subscription;
    batch(() => {
      this.counts.value = { every, byNumber };
      this.merge(fresh.filter(isChosen));
    });
  }

  private merge(more: Alert[]) {
    const byCursor = new Map([...more, ...(this.alerts.peek() ?? [])].map((it) => [it.cursor, it]));
    if (byCursor.size > PAGE) this.hasOlder.value = true;
    this.alerts.value = [...byCursor.values()].sort((a, b) => b.cursor - a.cursor).slice(0, PAGE);
  }

  async choose(scope: Scope): Promise<void> {
    [this.scope.value, this.alerts.value, this.hasOlder.value] = [scope, null, false];
    await this.loadLatest();
  }

  private async loadLatest() {
    const scope = this.scope.peek();
    const matches = await this.before(undefined);
    if (scope === this.scope.peek()) this.merge(matches);
  }

  /** A page of those in the scope, and one more if there are more. */
  async before(before: number | undefined): Promise<Envelope[]> {
    const options = { query: { ...this.scope.peek(), before, limit: PAGE + 1 }, signal: this.stop };
    return (await askExactly<{ matches: Envelope[] }>("GET", "matches/latest", options)).matches;
  }

  /** All that are in the scope, oldest first. */
  async everything(most: number): Promise<Envelope[]> {
    const [limit, all] = [20_000, [] as Envelope[]];
    for (let after = 0; ;) {
      const options = {
        query: { ...this.scope.peek(), after, limit, envelope: true },
        signal: this.stop,
      };
      const page = await askExactly<{ matches: Envelope[]; next: number }>(
        "GET",
        "matches",
        options,
      );
      all.push(...page.matches);
      if (all.length > most) throw new Error("these are too many for a browser: read /v1/matches");
      if (page.matches.length < limit) return all;
      after = page.next;
    }
  }
}
