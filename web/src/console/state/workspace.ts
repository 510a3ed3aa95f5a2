// All that the map's page knows of one stream, and what the user has open on it.

import { batch, computed, signal } from "@preact/signals";
import type { FeatureCollection } from "geojson";
import { landmarksOf } from "../../map/basemap";
import type { Landmark } from "../../map/scene";
import { causeOf, get, path, Refusal, request } from "../api/client";
import { repeat } from "../api/repeat";
import type { Envelope, Neighbours, Subscription, Upload } from "../api/types";
import { EXAMPLE } from "../editor/starters";
import { secondsOf } from "../format";
import { Draft } from "./draft";
import { EventBase } from "./eventBase";
import { Evidence } from "./evidence";
import { Fleet } from "./fleet";
import { attempt, confirm, tell } from "./notices";
import { may, page, streams } from "./session";
import { Subscriptions } from "./subscriptions";

export const BASEMAP = "basemap.geojson";

export type Tool = "polygon" | "circle" | "box";

export class Workspace {
  private readonly stop = new AbortController();
  readonly stream = computed(() => streams.value?.find((it) => it.name === this.name));
  readonly place = computed(() => this.stream.value?.form?.place ?? null);
  readonly maySubscribe: boolean;
  readonly fleet: Fleet;
  readonly subscriptions: Subscriptions;
  readonly base: EventBase;
  readonly uploads = signal<readonly Upload[]>([]);
  readonly basemap = signal<readonly Landmark[]>([]);
  /** Whether the subscriptions' maps have come. */
  readonly hasMaps = signal(false);
  /** Why the vehicles cannot be had. */
  readonly fault = signal<string | null>(null);

  readonly draft = signal<Draft | null>(null);
  readonly evidence = signal<Evidence | null>(null);
  readonly vehicle = signal<string | null>(null);
  readonly neighbours = signal<Neighbours | null>(null);
  readonly isFollowing = signal(false);
  readonly tool = signal<Tool | null>(null);
  readonly dialog = signal<"library" | "files" | null>(null);
  /** The subscription whose net is open. */
  readonly inspected = signal<Subscription | null>(null);
  /** The alert under the pointer. */
  readonly hovered = signal<number | null>(null);
  /** Which panel a narrow screen shows. */
  readonly side = signal<"rules" | "alerts">("alerts");

  /** With no stream its name is empty, and it shows only matches. */
  constructor(readonly name: string) {
    const stop = this.stop.signal;
    this.maySubscribe = name !== "" && may("subscribe", name);
    this.fleet = new Fleet(name);
    this.subscriptions = new Subscriptions(name, stop);
    this.base = new EventBase(name || undefined, stop);
    if (name === "") return;
    repeat(stop, 2000, async () => {
      await this.subscriptions.load();
      await this.loadMaps();
    });
    if (!this.maySubscribe) return;
    repeat(stop, 15_000, () => this.loadUploads());
    const noteFault = (error: unknown) => {
      if (error instanceof Refusal && error.status > 0) this.fault.value = causeOf(error);
    };
    repeat(
      stop,
      () => (page.value === "map" && !this.evidence.value ? this.fleet.rest() : 2000),
      () => this.loadVehicles(),
      noteFault,
    );
  }

  close(): void {
    this.stop.abort();
    this.draft.value?.dispose();
    this.evidence.value?.close();
  }

  /** How far the stream's time has come, in seconds. */
  now(): number | null {
    const seal = this.stream.value?.health.seal ?? null;
    return seal === null ? null : secondsOf(seal);
  }

  /** The subscription that the alerts are narrowed to. */
  focused(): Subscription | undefined {
    const { subscription } = this.base.scope.value;
    return this.subscriptions.all.value?.find((it) => it.name === subscription);
  }

  /** Whether a match is of this stream, and so of this map. */
  owns(alert: Envelope): boolean {
    return alert.stream === this.name && alert.edge === undefined;
  }

  private async loadMaps() {
    // Before its first events, a stream's places could be in any coordinates.
    if (this.place.value === null) return;
    for (const it of this.subscriptions.drawn()) await this.subscriptions.loadMap(it);
    this.hasMaps.value = true;
  }

  private async loadVehicles() {
    const [signal, agent] = [this.stop.signal, this.vehicle.value];
    await this.fleet.load(signal, this.now() ?? -Infinity);
    this.fault.value = null;
    const hasPoints = this.place.value === "degrees" || this.place.value === "metres";
    if (agent === null || !hasPoints || !this.fleet.seen.value?.has(agent)) return;
    const query = { agent, fresh: `${Math.max(2, Math.ceil(3 * (this.fleet.usualGap ?? 0)))} s` };
    const found = await get<Neighbours>(path`streams/${this.name}/neighbours`, { query, signal });
    if (agent === this.vehicle.value) this.neighbours.value = found;
  }

  async loadUploads(): Promise<void> {
    const { uploads } = await get<{ uploads: Upload[] }>("uploads", { signal: this.stop.signal });
    if (JSON.stringify(uploads) === JSON.stringify(this.uploads.value)) return;
    const [old, hash] = [this.uploads.value, uploads].map(
      (all) => all.find((it) => it.name === BASEMAP)?.sha256,
    );
    const text =
      hash && hash !== old && (await (await request("GET", path`uploads/${BASEMAP}`)).text());
    this.uploads.value = uploads;
    if (this.draft.value) this.draft.value.revision.value += 1;
    if (hash === old) return;
    try {
      this.basemap.value = text ? landmarksOf(JSON.parse(text) as FeatureCollection) : [];
    } catch {
      this.basemap.value = [];
      tell(`\`${BASEMAP}\` is not a GeoJSON FeatureCollection, so it is not drawn.`, true);
    }
  }

  focus(subscription?: Subscription): void {
    attempt(this.base.choose({ stream: this.name || undefined, subscription: subscription?.name }));
    if (subscription && this.place.value) attempt(this.subscriptions.loadMap(subscription));
    this.open(null);
  }

  open(alert: Envelope | null): void {
    this.evidence.value?.close();
    batch(() => {
      this.evidence.value = alert && new Evidence(alert);
      this.vehicle.value = this.neighbours.value = this.hovered.value = null;
      this.isFollowing.value = false;
      if (alert) [this.side.value, this.tool.value] = ["alerts", null];
    });
    if (alert && this.owns(alert)) attempt(this.subscriptions.loadMap(alert));
  }

  select(vehicle: string): void {
    batch(() => {
      this.open(null);
      [this.vehicle.value, this.side.value] = [vehicle, "alerts"];
    });
  }

  /** Opens the alert that is so many rows below the open one. */
  step(rows: number): void {
    const alerts = this.base.alerts.value ?? [];
    const index = alerts.findIndex((it) => it.cursor === this.evidence.value?.alert.cursor);
    const next = alerts[index < 0 ? 0 : index + rows];
    if (next) this.open(next);
  }

  /** The open draft, or else a new one. */
  write(): Draft {
    this.open(null);
    this.side.value = "rules";
    return (this.draft.value ??= new Draft(this.name, EXAMPLE, null, true));
  }

  async edit(name: string): Promise<void> {
    const found = await get<Subscription>(this.subscriptions.pathOf(name));
    if (!(await this.discardDraft())) return;
    this.draft.value = new Draft(this.name, found.text?.replaceAll(/\r\n?/g, "\n") ?? "", found);
    this.write();
  }

  /** Asks first if work would be lost. Gives whether there is now no draft. */
  async discardDraft(isSaved = false): Promise<boolean> {
    const draft = this.draft.value;
    const warning = "The changes to these rules have not been saved.";
    if (
      draft?.isDirty.value &&
      !isSaved &&
      !(await confirm("Discard this draft?", warning, "Discard"))
    ) {
      return false;
    }
    draft?.dispose();
    this.draft.value = null;
    return true;
  }

  async saveDraft(): Promise<void> {
    const draft = this.draft.value;
    if (!draft) return;
    await draft.settle();
    if (draft.checked.value?.compiles === false) return;
    const name = draft.finalName();
    if (/^\.*$/.test(name)) throw new Error("give the subscription a name");
    await this.subscriptions.load();
    const find = () => this.subscriptions.all.value?.find((it) => it.name === name);
    const old = find();
    if (old && old.version !== draft.of?.version) {
      const cause = draft.of ? "has been changed since you opened it" : "is already a subscription";
      if (!(await confirm("Replace its rules?", `\`${name}\` ${cause}.`, "Replace"))) return;
    }
    const [warning] = await this.subscriptions.put(name, draft.text.value);
    if (!draft.of && find()?.state !== "active")
      await this.subscriptions.change("POST", name, "/activate");
    // Before the draft goes, so that its zones stay on the map.
    await this.loadMaps();
    await this.discardDraft(true);
    const saved = find();
    tell(`Subscription ${saved?.number ?? ""}, \`${name}\`, is ${saved?.state ?? "saved"}.`);
    if (warning) tell(`Warning in line ${warning.line} of \`${name}\`: ${warning.message}.`, true);
    if (!draft.of) this.focus(saved);
  }
}
