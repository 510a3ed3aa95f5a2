// Matches and events as files. Those of matches are laid out as `wayside run` writes them.

import type { Location } from "../map/scene";
import type { EvidenceEvent, Match, Value } from "./api/types";

export type Format = "csv" | "geojson";
type Column<Row> = [name: string, read: (row: Row) => Value | undefined];

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** Text that a spreadsheet would run as a formula gets an apostrophe before it. */
function cell(value: Value | undefined): string {
  const text = String(value ?? "");
  const safe = /^[=+\-@\t\r]/.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  // Some spreadsheets split at semicolons or tabs too, which would start a new cell unguarded.
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function csv<Row>(rows: readonly Row[], columns: Column<Row>[]): string {
  const lines = rows.map((row) => columns.map(([, read]) => cell(read(row))));
  return [columns.map(([name]) => cell(name)), ...lines].map((it) => `${it.join(",")}\n`).join("");
}

/** Adds a column for each key of any row's `part`. A name that is taken gets the part's before it. */
function spread<Part extends string, Row extends Record<Part, Record<string, Value>>>(
  columns: Column<Row>[],
  rows: readonly Row[],
  part: Part,
  reserved: string[] = [],
) {
  for (const key of new Set(rows.flatMap((it) => Object.keys(it[part])))) {
    const isTaken = reserved.includes(key) || columns.some(([name]) => name === key);
    const read = (row: Row) => (Object.hasOwn(row[part], key) ? row[part][key] : null);
    columns.push([isTaken ? `${part}.${key}` : key, read]);
  }
}

const pointOf = (it: Location) => (it === null || "cells" in it ? null : it);
const cellsText = (it: Location) =>
  it !== null && "cells" in it ? it.cells.map((at) => `(${at.join(",")})`).join(" ") : null;

export function matchesText(
  matches: readonly Match[],
  format: Format,
  isInMetres: boolean,
): string {
  if (format === "geojson") {
    const features = matches.map((properties) => {
      const coordinates = pointOf(properties.location);
      return {
        type: "Feature",
        geometry: coordinates && { type: "Point", coordinates },
        properties,
      };
    });
    return JSON.stringify({ type: "FeatureCollection", features });
  }
  const place: Column<Match>[] = [];
  if (matches.some((it) => pointOf(it.location))) {
    place.push([isInMetres ? "x" : "lon", (it) => pointOf(it.location)?.[0]]);
    place.push([isInMetres ? "y" : "lat", (it) => pointOf(it.location)?.[1]]);
  }
  if (matches.some((it) => cellsText(it.location))) {
    place.push(["cells", (it) => cellsText(it.location)]);
  }
  const fixed = ["id", "rule", "start", "end", "at"] as const;
  const columns = fixed.map((name): Column<Match> => [name, (it) => it[name]]);
  spread(
    columns,
    matches,
    "subjects",
    place.map(([name]) => name),
  );
  columns.push(...place);
  spread(columns, matches, "values");
  return csv(matches, columns);
}

export function locationOf({ lon, lat, x = lon, y = lat, cells }: EvidenceEvent): Location {
  return x !== undefined && y !== undefined ? [x, y] : cells ? { cells } : null;
}

/** In GeoJSON, a point for each event, and a line for each agent. */
export function eventsText(events: readonly EvidenceEvent[], format: Format): string {
  if (format === "geojson") {
    const points = events.map((properties) => {
      const coordinates = pointOf(locationOf(properties));
      return {
        type: "Feature",
        geometry: coordinates && { type: "Point", coordinates },
        properties,
      };
    });
    const tracks = [...new Set(events.map((it) => it.id))].flatMap((id) => {
      const own = points.filter((it) => it.properties.id === id);
      const coordinates = own.flatMap((it) => (it.geometry ? [it.geometry.coordinates] : []));
      const geometry = { type: "LineString", coordinates };
      return coordinates.length > 1 ? [{ type: "Feature", geometry, properties: { id } }] : [];
    });
    return JSON.stringify({ type: "FeatureCollection", features: [...tracks, ...points] });
  }
  const names = ["id", "start", "time", "kind", "lon", "lat", "x", "y"] as const;
  const measures = ["speed", "heading", "accel", "length", "width"] as const;
  const columns = [...names, ...measures]
    .filter((name) => events.some((it) => name in it))
    .map((name): Column<EvidenceEvent> => [name, (it) => it[name]]);
  if (events.some((it) => it.cells)) columns.push(["cells", (it) => cellsText(locationOf(it))]);
  spread(columns, events, "fields");
  return csv(events, columns);
}

export function download(name: string, content: string | Blob): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
