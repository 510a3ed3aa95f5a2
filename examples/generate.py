#!/usr/bin/env python3
"""Writes the made-up events and zones of the fleet, transit and STeCEQL examples."""

import json
import math
import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

HERE = Path(__file__).parent
ORIGIN = (-97.75, 30.26)
START = datetime(2026, 3, 2, 13, 30, tzinfo=UTC)
STOPS = {"Market": 1200, "Library": 2900, "Harbour": 4400}
SCHOOLS = {"Elm Street": (1900, 30), "Riverside": (3600, 25)}
ROUTE_LENGTH = 5000
# Metres east, and seconds after the trip starts.
CALLS = {"Station": (0, 0), "Market": (1200, 180), "Library": (2800, 420), "Harbour": (4400, 660)}
DEPARTURES = {"t0800": 28_800, "t0810": 29_400, "t0820": 30_000}


def lon_lat(east: float, north: float) -> list[float]:
    return [round(ORIGIN[0] + east / 96_230, 6), round(ORIGIN[1] + north / 110_857, 6)]


def bus(name: str, departure: int, school_speed: float, last_report: int) -> list[tuple[int, str]]:
    """One run east along the route, reported every 5 s. Speeds are in km/h."""
    noise = random.Random(name)
    rows, east, dwell, stops = [], 0.0, 0, list(STOPS.values())
    for second in range(departure, last_report):
        is_near_school = any(abs(east - at) < 230 for at, _ in SCHOOLS.values())
        speed = 0.0 if dwell else (school_speed if is_near_school else 45) + noise.uniform(-2, 2)
        east, dwell = east + speed / 3.6, max(dwell - 1, 0)
        if stops and east >= stops[0]:
            east, dwell = stops.pop(0), 30
        if east >= ROUTE_LENGTH:
            break
        if second % 5 == 0:
            lon, lat = lon_lat(east + noise.gauss(0, 2), noise.gauss(0, 2))
            time = (START + timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%SZ")
            rows.append((second, f"{name},{time},{lon},{lat},{speed:.1f},12"))
    return rows


def school(name: str, east: int, limit: int) -> dict[str, object]:
    corners = [(-200, -80), (200, -80), (200, 80), (-200, 80), (-200, -80)]
    ring = [lon_lat(east + across, up) for across, up in corners]
    return {
        "type": "Feature",
        "properties": {"name": name, "limit": limit},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }


def write(name: str, lines: list[str]) -> None:
    (HERE / name).write_text("\n".join(lines) + "\n")


def fleet() -> None:
    rows = (
        bus("bus-1", 0, 22, 2000)
        + bus("bus-2", 300, 22, 2000)
        + bus("bus-3", 420, 44, 2000)
        + bus("bus-4", 720, 22, 900)
        + bus("bus-5", 1020, 22, 2000)
    )
    write(
        "fleet/buses.csv", ["vehicle,time,lon,lat,speed_kmh,route", *(r for _, r in sorted(rows))]
    )
    stops = [f"{name},{lon_lat(east, 0)[0]},{ORIGIN[1]}" for name, east in STOPS.items()]
    write("fleet/stops.csv", ["name,lon,lat", *stops])
    features = ",\n".join(json.dumps(school(name, *it)) for name, it in SCHOOLS.items())
    write("fleet/schools.geojson", ['{"type": "FeatureCollection", "features": [', features, "]}"])


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def transit_feed() -> None:
    """Three trips east along one road, ten minutes apart. The library has no times of its own."""
    (HERE / "transit/feed").mkdir(parents=True, exist_ok=True)
    stops, times, trips = [], [], []
    for name, (east, _) in CALLS.items():
        lon, lat = lon_lat(east, 0)
        stops.append(f"{name.lower()},{name},{lat},{lon}")
    for trip, start in DEPARTURES.items():
        trips.append(f"12,daily,{trip},0,east")
        for sequence, (name, (_, after)) in enumerate(CALLS.items(), 1):
            due = "" if name == "Library" else clock(start + after)
            times.append(f"{trip},{due},{due},{name.lower()},{sequence}")
    ends = [lon_lat(east, 0) for east in (0, CALLS["Harbour"][0])]
    files = {
        "agency": [
            "agency_name,agency_url,agency_timezone",
            "Example Transit,https://example.com,America/Chicago",
        ],
        "calendar": [
            "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date",
            "daily,1,1,1,1,1,1,1,20260101,20261231",
        ],
        "routes": ["route_id,route_short_name,route_type", "12,12,3"],
        "stops": ["stop_id,stop_name,stop_lat,stop_lon", *stops],
        "trips": ["route_id,service_id,trip_id,direction_id,shape_id", *trips],
        "stop_times": ["trip_id,arrival_time,departure_time,stop_id,stop_sequence", *times],
        "shapes": [
            "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence",
            *(f"east,{lat},{lon},{sequence}" for sequence, (lon, lat) in enumerate(ends, 1)),
        ],
    }
    for name, lines in files.items():
        write(f"transit/feed/{name}.txt", lines)


def transit_positions() -> None:
    """Each bus waits at the station, and then reaches each stop this many seconds late."""
    delays = {
        "bus-1": [10, 20, 30, 20],
        "bus-2": [120, 250, 390, 450],
        "bus-3": [-150, -130, -50, 0],
    }
    midnight = datetime(2026, 3, 2, 6, tzinfo=UTC)
    rows = []
    for (name, late), (trip, start) in zip(delays.items(), DEPARTURES.items(), strict=True):
        calls = [
            (start + after + by, at) for (at, after), by in zip(CALLS.values(), late, strict=True)
        ]
        path = [(start - 300, 0), *calls, (calls[-1][0] + 30, calls[-1][1])]
        for (left, here), (came, there) in pairwise(path):
            for second in range(left + -left % 30, came, 30):
                lon, lat = lon_lat(here + (there - here) * (second - left) / (came - left), 0)
                time = (midnight + timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%SZ")
                rows.append((second, f"{name},{time},{lon},{lat},{trip},12"))
    header = "vehicle_id,timestamp,longitude,latitude,trip_id,route_id"
    write("transit/positions.csv", [header, *(r for _, r in sorted(rows))])


def cell_along_route(steps: int) -> tuple[int, int]:
    """East from (25, 10), north-west to (10, 1), then east again."""
    if steps <= 6:
        return 25, 10 + steps
    return (31 - steps, 22 - steps) if steps <= 21 else (10, steps - 20)


def two_buses() -> None:
    """Each plan gives minutes after 9:00:30, the cells covered by then, and a speed in m/s."""
    plans = {
        "BusA": [(9, 0, 5.5), (28, 13, 5.5), (48, 28, 9.5), (65, 44, 0)],
        "BusB": [
            (14, 0, 9.0),
            (20, 6, 11.5),
            (26, 13, 10.5),
            (42, 28, 12.5),
            (45, 33, 11),
            (55, 44, 0),
        ],
    }
    rows = []
    for name, plan in plans.items():
        for (start, here, speed), (end, there, _) in pairwise(plan):
            for minute in range(start, end):
                steps = here + math.floor((there - here) * (minute - start) / (end - start))
                row, column = cell_along_route(steps)
                times = [f"{9 + it // 60:02}:{it % 60:02}:30" for it in (minute, minute + 1)]
                rows.append((minute, f"{name},{times[0]},{times[1]},{row},{column},{speed}"))
    write("steceql/buses.csv", ["id,start,end,row,col,speed", *(r for _, r in sorted(rows))])


if __name__ == "__main__":
    fleet()
    transit_feed()
    transit_positions()
    two_buses()
