// Keeps a map in step with a workspace.

import { computed, effect, signal, untracked } from "@preact/signals";
import {
  cornersOf,
  type Mark,
  type Position,
  poseOf,
  positionOf,
  series,
  UNIT_GRID,
  type Zone,
} from "../../map/scene";
import type { MapView } from "../../map/view";
import type { Match, RulesMap } from "../api/types";
import { sceneAt } from "../state/evidence";
import { tell } from "../state/notices";
import type { Workspace } from "../state/workspace";
import { drawSectors } from "./sectors";

/** For how many milliseconds a vehicle keeps the colour of its alert. */
const ALERTED = 6000;
const SHOWN_MARKS = 60;
const FEW = 20;

export const layers = {
  zones: signal(true),
  alerts: signal(true),
  raster: signal(false),
  ids: signal(false),
};

/** The maps of the rules in view. Those of a draft, a match or a chosen subscription stand alone. */
function mapsOf(space: Workspace): { maps: RulesMap[]; isAlone: boolean } {
  const [evidence, draft, focused] = [space.evidence.value, space.draft.value, space.focused()];
  if (evidence && !space.owns(evidence.alert)) return { maps: [], isAlone: true };
  if (draft && !evidence) return { maps: [draft.map.value], isAlone: true };
  const one = evidence?.alert ?? focused;
  const versions = one ? [one] : space.subscriptions.drawn();
  return {
    maps: versions.flatMap((it) => space.subscriptions.mapOf(it) ?? []),
    isAlone: Boolean(one),
  };
}

function zonesOf(maps: RulesMap[], isOfCells: boolean): Zone[] {
  // Subscriptions often share their zones.
  const key = (it: Zone) => [it.name, it.id, it.buffer, cornersOf(it)[0], it.cells?.[0]].join();
  const all = maps.flatMap(({ zones, grid }) =>
    zones.map((it) => ({ ...it, grid: isOfCells ? UNIT_GRID : grid })),
  );
  return [...new Map(all.map((it) => [key(it), it])).values()];
}

function markOf(id: string, match: Match, rest: Omit<Mark, "id" | "position">): Mark[] {
  const position = positionOf(match.location);
  return position ? [{ id, position, label: match.rule, ...rest }] : [];
}

function marksOf(space: Workspace): Mark[] {
  const [evidence, draft] = [space.evidence.value, space.draft.value];
  if (evidence)
    return markOf("", evidence.alert.match, {
      colour: series(evidence.alert.number),
      isChosen: true,
      // It would cover the vehicles as they reach it.
      label: undefined,
    });
  if (draft) {
    return (draft.backtest.value?.matches ?? []).flatMap((it, index) =>
      markOf(String(index), it, { colour: "accent", isChosen: it === draft.chosenMatch.value }),
    );
  }
  const alerts = layers.alerts.value
    ? (space.base.alerts.value ?? []).filter((it) => space.owns(it))
    : [];
  return alerts.flatMap(({ cursor, match, number, born }, index) => {
    const isChosen = cursor === space.hovered.value;
    const opacity = isChosen ? 1 : Math.max(0.3, 1 - index / 25);
    return index < SHOWN_MARKS || isChosen
      ? markOf(String(cursor), match, { colour: series(number), born, isChosen, opacity })
      : [];
  });
}

/** Without the odd report from the wrong side of the world. */
function bulkOf(positions: Position[]): Position[] {
  if (positions.length < 50) return positions;
  const skipped = Math.ceil(positions.length / 100);
  const ends = (axis: 0 | 1) => {
    const sorted = Float64Array.from(positions, (it) => it[axis]).sort();
    const [low = 0, high = 0] = [sorted[skipped], sorted.at(-1 - skipped)];
    return (it: Position) => it[axis] >= 2 * low - high && it[axis] <= 2 * high - low;
  };
  return positions.filter(ends(0)).filter(ends(1));
}

export class Director {
  private readonly stops: (() => void)[];
  private readonly zones;
  private readonly basemap;
  /** What the view was last fitted to by itself. Vehicles are better than anything else. */
  private fitted: "nothing" | "places" | "vehicles" = "nothing";

  constructor(
    private readonly space: Workspace,
    readonly map: MapView,
  ) {
    this.zones = computed(() => zonesOf(mapsOf(space).maps, map.place === "cells"));
    this.basemap = computed(() => {
      const landmarks = space.basemap.value;
      const isInDegrees = landmarks.every((it) =>
        cornersOf(it).every(([x, y]) => Math.abs(x) <= 180 && Math.abs(y) <= 90),
      );
      return map.place === (isInDegrees ? "degrees" : "metres") ? landmarks : [];
    });
    const marks = computed(() => marksOf(space));
    const leftOut = computed(() => mapsOf(space).maps.some((it) => it.left_out > 0));
    this.stops = [
      () => map.show({ basemap: this.basemap.value }),
      () => this.showZones(),
      () => map.show({ marks: marks.value, showsIds: layers.ids.value }),
      () => this.showTraffic(),
      () => this.fitAtFirst(),
      () => this.visitEvidence(),
      () => this.reveal(positionOf(space.draft.value?.chosenMatch.value?.location ?? null)),
      () => {
        if (leftOut.value) tell("These rules have too many zones to draw, so some are left out.");
      },
    ].map((it) => effect(it));
    map.underlay = (pen, now) => {
      const mover = space.fleet.seen.peek()?.get(space.vehicle.peek() ?? "")?.mover;
      if (mover) drawSectors(pen, poseOf(mover, now), space.neighbours.peek());
    };
    map.anchor = (now) => {
      const mover = space.fleet.seen.peek()?.get(space.vehicle.peek() ?? "")?.mover;
      return mover && space.isFollowing.peek() ? poseOf(mover, now)[0] : null;
    };
    map.leaflet.on("dragstart", () => (space.isFollowing.value = false));
    map.leaflet.on("keydown", ({ originalEvent }) => {
      if (originalEvent.key.startsWith("Arrow")) space.isFollowing.value = false;
    });
  }

  stop(): void {
    this.stops.forEach((it) => it());
  }

  private showZones() {
    const { maps, isAlone } = mapsOf(this.space);
    const grid = isAlone || layers.raster.value ? (maps.find((it) => it.grid)?.grid ?? null) : null;
    // Sets of cells mean little without their raster.
    const isShown = (it: Zone) => !it.cells || grid !== null || this.map.place === "cells";
    this.map.show({
      zones: isAlone || layers.zones.value ? this.zones.value.filter(isShown) : [],
      grid,
    });
  }

  private showTraffic() {
    const { space, map } = this;
    const evidence = space.evidence.value;
    if (evidence) {
      const story = evidence.story.value;
      map.show(story ? sceneAt(story, evidence.now.value) : { movers: [], tracks: [] });
      return;
    }
    const colours = new Map<string, string>();
    for (const it of layers.alerts.value && !space.draft.value
      ? (space.base.alerts.value ?? []).toReversed()
      : []) {
      if (!space.owns(it) || performance.now() - (it.born ?? -Infinity) > ALERTED) continue;
      Object.values(it.match.subjects).forEach((id) => colours.set(id, series(it.number)));
    }
    for (const it of space.neighbours.value?.neighbours ?? [])
      if (it.sector) colours.set(it.id, "series-4");
    if (space.vehicle.value !== null) colours.set(space.vehicle.value, "accent");
    const movers = [...(space.fleet.seen.value?.values() ?? [])].flatMap(({ mover }) => {
      const colour = mover && colours.get(mover.id);
      return colour ? { ...mover, colour } : (mover ?? []);
    });
    map.show({ movers, tracks: [] });
  }

  private vehicles(): Position[] {
    const seen = [...(this.space.fleet.seen.value?.values() ?? [])];
    const heard = seen.some((it) => !it.isSilent) ? seen.filter((it) => !it.isSilent) : seen;
    return bulkOf(heard.flatMap(({ mover }) => (mover ? [mover.position] : [])));
  }

  private places(): Position[] {
    const zones = this.zones.value.flatMap((it) => cornersOf(it, it.grid));
    return zones.length > 0 ? zones : this.basemap.value.flatMap((it) => cornersOf(it));
  }

  private fitAtFirst() {
    if (this.fitted === "vehicles" || this.space.evidence.value) return;
    const [vehicles, places] = [this.vehicles(), this.places()];
    if (vehicles.length === 0 && (this.fitted === "places" || places.length === 0)) return;
    // A map that is out of sight has no size to fit to.
    if (this.map.leaflet.getContainer().clientWidth === 0) return;
    // A few vehicles say little of where they will go, so the zones are awaited too.
    const isFleet = vehicles.length > FEW;
    const isFinal = isFleet || (vehicles.length > 0 && this.space.hasMaps.value);
    this.fitted = isFinal ? "vehicles" : "places";
    this.map.fit(isFleet ? vehicles : [...vehicles, ...places]);
  }

  fit(): void {
    this.space.isFollowing.value = false;
    const evidence = this.space.evidence.value;
    if (!evidence) {
      this.map.fit([...this.vehicles(), ...(this.zones.value.length > 0 ? this.places() : [])]);
      return;
    }
    const samples = evidence.story.value?.actors.flatMap((it) => it.samples) ?? [];
    const positions = [
      positionOf(evidence.alert.match.location),
      ...samples.map((it) => it.position),
    ];
    this.map.fit(
      positions.filter((it) => it !== null),
      110,
    );
  }

  /** Goes to a match's events, and back again once it is closed. */
  private visitEvidence() {
    const evidence = this.space.evidence.value;
    if (!evidence) return;
    const [centre, zoom] = [this.map.centre(), this.map.leaflet.getZoom()];
    const stop = effect(() => {
      if (evidence.story.value ?? evidence.fault.value) untracked(() => this.fit());
    });
    return () => {
      stop();
      this.map.moveTo(centre, zoom);
    };
  }

  private reveal(position: Position | null) {
    if (position) this.map.leaflet.panInside([position[1], position[0]], { padding: [80, 80] });
  }
}
