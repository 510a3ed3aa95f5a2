// The user's subscriptions on one stream, and the places that they declare.

import { signal } from "@preact/signals";
import { ask, get, path, Refusal, request } from "../api/client";
import type { RulesMap, Subscription, Warning } from "../api/types";

/** The server compiles a subscription for its map, so only the first few are drawn unasked. */
const MOST_MAPS = 24;

type Version = Pick<Subscription, "number" | "version">;

export class Subscriptions {
  readonly all = signal<readonly Subscription[] | null>(null);
  private readonly maps = signal<ReadonlyMap<string, RulesMap | null>>(new Map());
  /** Counts the changes made here, so that a list from before one is not shown after it. */
  private changes = 0;
  private listed = "";

  constructor(
    private readonly stream: string,
    private readonly stop: AbortSignal,
  ) {}

  pathOf(name: string): string {
    return path`streams/${this.stream}/rules/${name}`;
  }

  async load(): Promise<void> {
    const changes = this.changes;
    const reply = await request("GET", path`streams/${this.stream}/rules`, { signal: this.stop });
    const text = await reply.text();
    if (changes !== this.changes || text === this.listed) return;
    this.listed = text;
    this.all.value = (JSON.parse(text) as { subscriptions: Subscription[] }).subscriptions;
  }

  drawn(): Subscription[] {
    return (this.all.value ?? []).filter((it) => it.state === "active").slice(0, MOST_MAPS);
  }

  mapOf({ number, version }: Version): RulesMap | null {
    return this.maps.value.get(`${number}/${version}`) ?? null;
  }

  async loadMap({ number, version }: Version): Promise<void> {
    const key = `${number}/${version}`;
    if (this.maps.peek().has(key)) return;
    const from = path`subscriptions/${number}/versions/${version}/map`;
    const map = await get<RulesMap>(from, { signal: this.stop }).catch((error: unknown) => {
      // Rules that no longer compile have no map.
      if (error instanceof Refusal && error.status === 400) return null;
      throw error;
    });
    this.maps.value = new Map(this.maps.peek()).set(key, map);
  }

  /** Makes a request that changes one, and then shows the outcome. */
  async change(method: string, name: string, action = ""): Promise<void> {
    await request(method, this.pathOf(name) + action);
    await this.showChange();
  }

  async put(name: string, body: string): Promise<Warning[]> {
    const { warnings } = await ask<{ warnings: Warning[] }>("PUT", this.pathOf(name), { body });
    await this.showChange();
    return warnings;
  }

  private showChange() {
    this.changes += 1;
    return this.load();
  }
}
