// The map, and the controls that float on it.

import { useComputed, useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { MapView, type Pick, type Tiles } from "../../map/view";
import { plural } from "../format";
import type { Tool, Workspace } from "../state/workspace";
import { Fault, IconButton, Menu } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Director, layers } from "./director";
import { Drawing } from "./Drawing";
import { Finder } from "./Finder";
import { Replay } from "./Replay";
import { Welcome } from "./Welcome";

const TOOLS: Record<Tool, string> = {
  polygon: "Draw a zone",
  circle: "Draw a circle",
  box: "Draw a block of cells",
};
const LAYERS = {
  zones: "Zones",
  raster: "Raster",
  alerts: "Alerts",
  ids: "Vehicles' ids",
} as const;

function tiles(): Tiles | null {
  const { tiles = "", attribution = "" } = document.documentElement.dataset;
  const decoded = (text: string) => decodeURIComponent(text.replaceAll("+", " "));
  return tiles ? { url: decoded(tiles), attribution: decoded(attribution) } : null;
}

export function Stage({ space }: { space: Workspace }) {
  const [box, director] = [useRef<HTMLDivElement>(null), useSignal<Director | null>(null)];
  const place = useComputed(() => {
    const own = space.place.value === "nowhere" ? null : space.place.value;
    return space.evidence.value?.story.value?.place ?? own ?? "degrees";
  }).value;
  useLayoutEffect(() => {
    if (!box.current) return;
    const map = new MapView(box.current, place, tiles());
    const made = (director.value = new Director(space, map));
    const pick = ({ mover, mark }: Pick) => {
      const [draft, alerts] = [space.draft.value, space.base.alerts.value];
      if (space.evidence.value) return;
      if (mover) space.select(mover.id);
      else if (mark && draft)
        draft.chosenMatch.value = draft.backtest.value?.matches[Number(mark.id)] ?? null;
      else space.open(alerts?.find((it) => String(it.cursor) === mark?.id) ?? null);
    };
    map.onPick = pick;
    return () => {
      made.stop();
      map.destroy();
    };
  }, [place]);

  const [map, tool, evidence] = [director.value?.map, space.tool.value, space.evidence.value];
  const hasPlaces = space.place.value !== null && space.place.value !== "nowhere";
  const tools: Tool[] = place === "cells" ? ["box"] : ["polygon", "circle"];
  return (
    <section class="stage" aria-label="Map">
      <div
        ref={box}
        role="application"
        aria-label="Map. The arrow keys move it, and plus and minus zoom."
      />
      {hasPlaces && !evidence && (
        <div class="corner top-left">
          {space.maySubscribe && (
            <div class="floating group" id="tools">
              {tools.map((it, index) => (
                <button
                  class={index ? "button quiet square" : "button quiet"}
                  aria-label={TOOLS[it]}
                  title={TOOLS[it]}
                  aria-pressed={tool === it}
                  onClick={() => (space.tool.value = tool === it ? null : it)}
                >
                  <Icon name={it} /> {index === 0 && <span class="wide-only">Draw a zone</span>}
                </button>
              ))}
            </div>
          )}
          {map && space.maySubscribe && <Finder space={space} map={map} />}
          <div class="floating group">
            <Menu icon="layers" label="Layers">
              {Object.entries(layers).map(([name, isOn]) => (
                <label class="check">
                  <input
                    type="checkbox"
                    checked={isOn.value}
                    onChange={() => (isOn.value = !isOn.value)}
                  />
                  {LAYERS[name as keyof typeof layers]}
                </label>
              ))}
            </Menu>
          </div>
        </div>
      )}
      {hasPlaces && !evidence && <Census space={space} />}
      <div class="corner bottom-right floating group" id="zoom">
        <IconButton icon="plus" label="Zoom in" onClick={() => map?.zoomBy(1)} />
        <IconButton icon="minus" label="Zoom out" onClick={() => map?.zoomBy(-1)} />
        <IconButton icon="fit" label="Fit everything" onClick={() => director.value?.fit()} />
      </div>
      {map && tool && !evidence && <Drawing key={tool} space={space} map={map} tool={tool} />}
      {evidence ? (
        <Replay space={space} evidence={evidence} />
      ) : (
        !hasPlaces && <Welcome space={space} />
      )}
    </section>
  );
}

function Census({ space }: { space: Workspace }) {
  const text = useComputed(() => {
    const seen = space.fleet.seen.value;
    const silent = [...(seen?.values() ?? [])].filter((it) => it.isSilent).length;
    return (
      seen &&
      plural(seen.size - silent, "agent") +
        (silent ? `, and ${plural(silent, "silent", "silent")}` : "")
    );
  }).value;
  const fault = space.fault.value;
  return (
    (text ?? fault) && <div class="corner census">{fault ? <Fault text={fault} /> : text}</div>
  );
}
