"""Derives two more sets of workloads from the standard one, which is in metres."""

import itertools
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

Move = Callable[[float, float], tuple[float, float]]

# The 20 km square lies over Manhattan, Brooklyn, Queens and the south of the Bronx.
WEST, SOUTH = -74.04, 40.65
METRES_IN_LON, METRES_IN_LAT = 84_460.0, 111_049.0
# Copies lie 200 m apart, which is further than any rule looks.
SHIFTS = [(20_200 * col, 20_200 * row) for row in range(2) for col in range(5)]
POLYGON = re.compile(r"POLYGON\(\((.*?)\)\)")


def seconds_of(events: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each time in the file, with its rows."""
    with events.open() as lines:
        next(lines)
        rows = (line.split(",") for line in lines)
        for time, group in itertools.groupby(rows, key=lambda row: row[1]):
            yield time, list(group)


def moved_ring(wkt_ring: str, move: Move) -> str:
    points = (move(*map(float, point.split())) for point in wkt_ring.split(","))
    return "((" + ", ".join(f"{x} {y}" for x, y in points) + "))"


def write_zones(source: Path, target: Path, moves: list[Move]) -> None:
    zones = json.loads(source.read_text())["features"]
    features: list[dict[str, Any]] = []
    for move, zone in itertools.product(moves, zones):
        rings = [[move(*point) for point in ring] for ring in zone["geometry"]["coordinates"]]
        geometry = {"type": "Polygon", "coordinates": rings}
        properties = {"id": f"z{len(features)}"}
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    target.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def to_degrees(x: float, y: float) -> tuple[float, float]:
    return round(WEST + x / METRES_IN_LON, 6), round(SOUTH + y / METRES_IN_LAT, 6)


def write_degrees(source: Path, target: Path, boroughs: Path) -> None:
    """The same traffic and rules, with longitudes, latitudes, RFC 3339 times and text ids."""
    target.mkdir(exist_ok=True)
    with (target / "events.csv").open("w") as out:
        out.write("id,time,lon,lat,speed,heading\n")
        for time, rows in seconds_of(source / "events.csv"):
            date = f"{datetime.fromtimestamp(int(time), UTC):%Y-%m-%dT%H:%M:%SZ}"
            out.writelines(
                f"bus-{vehicle.zfill(5)},{date},{WEST + float(x) / METRES_IN_LON:.6f},"
                f"{SOUTH + float(y) / METRES_IN_LAT:.6f},{speed},{heading}"
                for vehicle, _, x, y, speed, heading in rows
            )
    for zones in source.glob("*.geojson"):
        write_zones(zones, target / zones.name, [to_degrees])
    for rules in source.glob("*.rules"):
        text = POLYGON.sub(lambda it: "POLYGON" + moved_ring(it[1], to_degrees), rules.read_text())
        (target / rules.name).write_text(text)
    (target / "boroughs.rules").write_text(
        f'zones boroughs from "{os.path.relpath(boroughs.resolve(), target.resolve())}"\n'
        "rule came each v, z: boroughs when v(enters z)\n"
        "rule went each v, z: boroughs when v(exits z)\n"
    )


def shift_by(east: int, north: int) -> Move:
    return lambda x, y: (round(x + east, 5), round(y + north, 5))


def write_tenfold(source: Path, target: Path) -> None:
    """Ten copies of the traffic and its zones side by side, which have ten times the matches."""
    target.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    with (target / "events.csv").open("w") as out:
        out.write("id,time,x,y,speed,heading\n")
        for time, rows in seconds_of(source / "events.csv"):
            # Only whole metres move, so the digits after the point are kept as text.
            parts = [
                (int(vehicle), int(x[:-3]), x[-3:], int(y[:-3]), f"{y[-3:]},{speed},{heading}")
                for vehicle, _, x, y, speed, heading in rows
            ]
            lines = [
                f"{vehicle + copy * len(rows)},{time},{x + east}{cm},{y + north}{rest}"
                for copy, (east, north) in enumerate(SHIFTS)
                for vehicle, x, cm, y, rest in parts
            ]
            # One copy after another would be kinder to the cache than a real fleet is.
            out.write("".join([lines[i] for i in rng.permutation(len(lines)).tolist()]))
    moves = [shift_by(*shift) for shift in SHIFTS]
    write_zones(source / "zones_1k.geojson", target / "zones_1k.geojson", moves)
    districts = POLYGON.sub(
        lambda it: "MULTIPOLYGON(" + ", ".join(moved_ring(it[1], move) for move in moves) + ")",
        (source / "filter.rules").read_text(),
    )
    (target / "filter.rules").write_text(districts)
    for name in ["fences_1k", "sequence", "pairs", "collision"]:
        shutil.copy(source / f"{name}.rules", target)
