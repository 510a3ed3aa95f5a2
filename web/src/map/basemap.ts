// Streets, buildings, parks and water from GeoJSON.

import type { FeatureCollection, Geometry } from "geojson";
import type { Landmark, Position, Shape } from "./scene";

const KINDS = ["street", "building", "park", "water"] as const;

function shapesOf(geometry: Geometry | null): Shape[] {
  const line = (points: number[][]) => points.map(([x = NaN, y = NaN]): Position => [x, y]);
  switch (geometry?.type) {
    case "LineString":
      return [{ lines: [line(geometry.coordinates)] }];
    case "MultiLineString":
      return [{ lines: geometry.coordinates.map(line) }];
    case "Polygon":
      return [{ polygons: [geometry.coordinates.map(line)] }];
    case "MultiPolygon":
      return [{ polygons: geometry.coordinates.map((rings) => rings.map(line)) }];
    case "GeometryCollection":
      return geometry.geometries.flatMap(shapesOf);
    default:
      return [];
  }
}

/** With no known `kind`, a line is a street and an area a building. Throws on other than GeoJSON. */
export function landmarksOf(collection: FeatureCollection): Landmark[] {
  return collection.features.flatMap(({ geometry, properties }) =>
    shapesOf(geometry).map((shape) => ({
      ...shape,
      kind: KINDS.find((it) => it === properties?.kind) ?? (shape.lines ? "street" : "building"),
      name: typeof properties?.name === "string" ? properties.name : undefined,
      width: typeof properties?.width === "number" ? properties.width : undefined,
    })),
  );
}
