#!/usr/bin/env python3
"""Times all the V2X rules on 2,000 vehicles at 10 Hz, jammed into one square kilometre."""

import argparse
import math
import random
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SIDE, STREETS, LANE_WIDTH = 1000, 5, 3.5
VEHICLES, PEDESTRIANS, SECONDS, CYCLE = 2000, 100, 60, 40
CROSSINGS = [100 + 200 * index for index in range(STREETS)]
LAYERS = """
    zones stop_lines from "lines.csv"  zones stop_signs from "signs.csv"
    zones speed_limits from "roads.csv" buffer 1.7 m  zones one_way from "roads.csv" buffer 1.7 m
    zones roads from "roads.csv" buffer 1.7 m
"""


@dataclass
class Lane:
    """Its vehicles go round and round. Each is a distance and a speed; the first is ahead."""

    name: str
    heading: int
    across: float
    vehicles: list[list[float]]

    def point(self, along: float, aside: float = 0) -> tuple[float, float]:
        along = along if self.heading < 180 else SIDE - along
        is_north_south = self.heading % 180 == 0
        return (self.across + aside, along) if is_north_south else (along, self.across + aside)

    def remaining_red(self, now: float) -> float:
        """Negative while it is green."""
        return CYCLE / 2 + 3 - (now + (self.heading % 180) / 180 * CYCLE) % CYCLE

    def advance(self, now: float, noise: random.Random) -> None:
        for ahead, own in zip(self.vehicles[-1:] + self.vehicles, self.vehicles, strict=False):
            gap = (ahead[0] - own[0]) % SIDE - 6.5
            to_line = (CROSSINGS[0] - 13 - own[0]) % 200
            if self.remaining_red(now) > 0 and to_line > own[1] ** 2 / 9:
                gap = min(gap, to_line - 1)
            wanted = min(13.0, max(gap, 0) / 1.2) * noise.uniform(0.8, 1)
            own[1] = max(0, own[1] + max(-0.5, min(0.2, wanted - own[1])))
            own[0] = (own[0] + own[1] / 10) % SIDE


def write_input(folder: Path) -> None:
    """Ten streets, each with two lanes each way, and lights at every crossing."""
    noise = random.Random(1)
    lanes: list[Lane] = []
    for street in CROSSINGS:
        for heading, side in [(0, 1), (180, -1), (90, -1), (270, 1)]:
            for offset in (0.5, 1.5):
                each = VEHICLES // (8 * STREETS)
                vehicles = [
                    [SIDE * (1 - (it + noise.random() / 2) / each), 5] for it in range(each)
                ]
                across = street + side * offset * LANE_WIDTH
                lanes.append(Lane(f"lane{len(lanes)}", heading, across, vehicles))

    def line(*points: tuple[float, float]) -> str:
        return '"LINESTRING(' + ", ".join(f"{x} {y}" for x, y in points) + ')"'

    stops = [
        f"{it.name}-{at},{it.name},{line(it.point(at - 10, -1.7), it.point(at - 10, 1.7))}\n"
        for it in lanes
        for at in CROSSINGS
    ]
    roads = [f"{it.name},40,{line(it.point(0), it.point(SIDE))}\n" for it in lanes]
    (folder / "lines.csv").write_text("id,signal,wkt\n" + "".join(stops))
    (folder / "signs.csv").write_text("id,signal,wkt\n" + "".join(stops[::10]))
    (folder / "roads.csv").write_text("id,limit,wkt\n" + "".join(roads))
    with (folder / "jam.csv").open("w") as out:
        out.write("id,kind,time,x,y,speed_mps,heading,blinker_left,blinker_right,state,remaining\n")
        for now in (tick / 10 for tick in range(10 * SECONDS)):
            for number, lane in enumerate(lanes):
                lane.advance(now, noise)
                red = lane.remaining_red(now)
                out.write(
                    f"{lane.name},signal,{now},,,,,,,{'red' if red > 0 else 'green'},{red:.1f}\n"
                )
                for index, (along, speed) in enumerate(lane.vehicles):
                    kind = "emergency" if index == 0 and number % 10 == 0 else "car"
                    blinks = str((index + now // 5) % 20 == 0).lower()
                    x, y = lane.point(along)
                    motion = f"{x:.2f},{y:.2f},{speed:.2f},{lane.heading}"
                    out.write(f"{lane.name}.{index},{kind},{now},{motion},{blinks},false,,\n")
            for index in range(PEDESTRIANS):
                x, y = CROSSINGS[index % STREETS] + 12 * math.sin(now / 9 + index), 10 * index
                out.write(f"p{index},pedestrian,{now},{x:.2f},{y},,,,,,\n")
            out.write(f"debris,hazard,{now},{CROSSINGS[0]},600,,,,,,\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda text: str(Path(text).resolve()))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the input")
    args = parser.parse_args()
    listing = [args.binary, "library", "v2x"]
    listed = subprocess.run(listing, check=True, capture_output=True, text=True)
    uses = "\n".join(f"use {line.split()[0]}" for line in listed.stdout.splitlines())
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        write_input(folder)
        uses = uses.replace("in_the_dark", "in_the_dark with is_dark = true")
        (folder / "all.rules").write_text(LAYERS + uses)
        for threads in ("1", "2"):
            command = [args.binary, "run", "all.rules", "jam.csv", "--count", "--threads", threads]
            times = []
            for _ in range(args.repeats):
                start = time.perf_counter()
                subprocess.run(command, cwd=folder, check=True, capture_output=True)
                times.append(time.perf_counter() - start)
            print(f"threads {threads}: {SECONDS / statistics.median(times):.1f} times real time")


if __name__ == "__main__":
    main()
