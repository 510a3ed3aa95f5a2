"""Works out the counts of the workloads in degrees without Wayside, with shapely and numpy."""

import argparse
import json
import re
from pathlib import Path

import duckdb
import numpy as np
import shapely
from numpy.typing import NDArray

from derive import METRES_IN_LAT, METRES_IN_LON, POLYGON
from workloads import BOROUGHS, DEGREES

Floats = NDArray[np.float64]
EQUATOR_METRES, ECCENTRICITY_SQUARED = 6_378_137.0, 6.694_379_990_14e-3


class Traffic:
    """Each column as a table of seconds by vehicles."""

    def __init__(self, file: Path) -> None:
        query = "SELECT id, lon, lat, speed FROM read_csv(?) ORDER BY time, id"
        columns = duckdb.execute(query, [str(file)]).fetchnumpy()
        vehicles = len(set(columns["id"]))
        self.lon, self.lat, self.speed = (
            np.asarray(columns[name], float).reshape(-1, vehicles)
            for name in ("lon", "lat", "speed")
        )
        self.by_lon = np.argsort(self.lon, axis=None)
        self.sorted_lon = self.lon.ravel()[self.by_lon]
        self.sorted_lat = self.lat.ravel()[self.by_lon]

    def inside(self, zone: shapely.Geometry) -> NDArray[np.intp]:
        """The flat indexes of the events in the zone or on its border."""
        west, south, east, north = shapely.bounds(zone)
        strip = slice(*np.searchsorted(self.sorted_lon, [west - 1e-9, east + 1e-9]))
        lat = self.sorted_lat[strip]
        near = self.by_lon[strip][(lat >= south) & (lat <= north)]
        shapely.prepare(zone)
        found = shapely.intersects_xy(zone, self.lon.ravel()[near], self.lat.ravel()[near])
        return np.asarray(near[found])

    def speeding(self, rules: Path) -> int:
        text = rules.read_text()
        zones = (shapely.from_wkt(found[0]) for found in POLYGON.finditer(text))
        limits = map(float, re.findall(r"speed > (\S+)", text))
        speed = self.speed.ravel()
        pairs = zip(zones, limits, strict=True)
        return sum(int((speed[self.inside(zone)] > limit).sum()) for zone, limit in pairs)

    def crossings(self, geojson: Path) -> int:
        vehicles, total = self.lon.shape[1], 0
        for feature in json.loads(geojson.read_text())["features"]:
            inside = self.inside(shapely.from_geojson(json.dumps(feature)))
            changed = np.setxor1d(inside, inside + vehicles)
            total += int(((changed >= vehicles) & (changed < self.lon.size)).sum())
        return total

    def distances_under(self, metres: float) -> Floats:
        """Of all pairs at one time, by the radii of WGS 84 halfway between them."""
        found = []
        for lon, lat in zip(self.lon, self.lat, strict=True):
            points = shapely.points(lon * METRES_IN_LON, lat * METRES_IN_LAT)
            a, b = shapely.STRtree(points).query(points, "dwithin", metres)
            a, b = a[a < b], b[a < b]
            middle = np.radians(lat[a] + lat[b]) / 2
            squeeze = 1 - ECCENTRICITY_SQUARED * np.sin(middle) ** 2
            east = np.radians(lon[a] - lon[b]) * np.cos(middle) / squeeze**0.5
            north = np.radians(lat[a] - lat[b]) * (1 - ECCENTRICITY_SQUARED) / squeeze**1.5
            found.append(EQUATOR_METRES * np.hypot(east, north))
        return np.concatenate(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the workloads in degrees")
    folder = parser.parse_args().folder
    traffic = Traffic(folder / "events.csv")
    counts = {
        "filter": traffic.speeding(folder / "filter.rules"),
        "rules_1k": traffic.speeding(folder / "rules_1k.rules"),
        "rules_10k": traffic.speeding(folder / "rules_10k.rules"),
        "fences_1k": traffic.crossings(folder / "zones_1k.geojson"),
        "fences_10k": traffic.crossings(folder / "zones_10k.geojson"),
        "boroughs": traffic.crossings(BOROUGHS),
        "pairs": int((traffic.distances_under(31) < 30.001).sum()),
    }
    for name, count in counts.items():
        print(f"{name}: {count}, and {DEGREES[name]} is on record")
    if any(count != DEGREES[name] for name, count in counts.items()):
        raise SystemExit("the counts differ")


if __name__ == "__main__":
    main()
