// Gives the map's clicks and keys to a sketch, and says what to do next.

import { useLayoutEffect, useMemo } from "preact/hooks";
import type { MapView } from "../../map/view";
import type { Tool, Workspace } from "../state/workspace";
import { Sketch } from "./sketch";

const HINTS: Record<Tool, string[]> = {
  polygon: [
    "Click the zone's first corner",
    "Click the next corner",
    "Click the next corner",
    "Add corners, or finish",
  ],
  circle: ["Click the centre", "Click the edge"],
  box: ["Click a corner cell", "Click the opposite corner"],
};

export function Drawing({ space, map, tool }: { space: Workspace; map: MapView; tool: Tool }) {
  const sketch = useMemo(() => new Sketch(space, map, tool), [map]);
  useLayoutEffect(() => {
    const [{ onPick, onHover, leaflet }, stop] = [map, new AbortController()];
    const container = leaflet.getContainer();
    map.onPick = ({ position }) => sketch.add(position);
    map.onHover = ({ position }) => {
      sketch.pointer = position;
      map.redraw();
    };
    map.overlay = (pen) => sketch.draw(pen);
    const onKey = (event: KeyboardEvent) => {
      sketch.pointer = null;
      if (event.key === " ") sketch.add(map.centre());
      else if (event.key === "Enter") sketch.finish();
      else if (event.key === "Backspace") sketch.undo();
      else if (event.key === "Escape") space.tool.value = null;
      else return;
      event.preventDefault();
    };
    container.addEventListener("keydown", onKey, stop);
    container.classList.add("drawing");
    container.focus();
    leaflet.doubleClickZoom.disable();
    map.redraw();
    return () => {
      stop.abort();
      Object.assign(map, { onPick, onHover, overlay: null });
      container.classList.remove("drawing");
      // The double click that finished the zone must not zoom.
      setTimeout(() => space.tool.peek() ?? leaflet.doubleClickZoom.enable(), 500);
      map.redraw();
    };
  }, [sketch]);
  const hints = HINTS[tool];
  return (
    <div class="corner bottom-middle floating hint">
      <span role="status">{hints[sketch.points.value.length] ?? hints.at(-1)}</span>
      <span class="muted wide-only">
        or <kbd>Space</kbd> at the cross
      </span>
      {tool === "polygon" && (
        <button
          class="button primary small"
          disabled={!sketch.isEnough()}
          onClick={() => sketch.finish()}
        >
          Finish
        </button>
      )}
      <button class="button small" onClick={() => (space.tool.value = null)}>
        Cancel
      </button>
    </div>
  );
}
