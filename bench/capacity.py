"""Holds what `wayside capacity` predicts to what `wayside serve` does, on three sets of rules."""

import argparse
import itertools
import json
import math
import os
import queue
import random
import re
import secrets
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chart import OURS, THEIRS, text
from serve import Client, bodies, send

RULES = ["filter", "fences_10k", "pairs"]
WANTED = 0.25
SENDERS = 12
# Each body is a second of the fleet. The net starts once this many have come, and senders that
# overtake each other stay well within it.
LATENESS = 40
UNLIMITED = "[limits]\nwork_per_second = 1_000_000_000_000\nmatches_per_second = 1_000_000_000\n"
WIDTH, HEIGHT, LEFT, TOP, PANEL = 230, 200, 60, 80, 300


@dataclass
class Setup:
    binary: Path
    folder: Path
    rules: Path
    bodies: list[bytes]
    body_events: int


@dataclass
class Result:
    name: str
    predicted: dict[str, Any]
    highest_rate: float
    # By the points of the prediction, in seconds.
    delays: list[float]

    def error(self) -> float:
        return float(self.predicted["highest_rate"] / self.highest_rate - 1)


def predict(setup: Setup) -> Any:
    command = [setup.binary, "capacity", setup.rules, setup.folder / "events.csv", "-fjson"]
    command += ["--body-events", str(setup.body_events), "--data", setup.folder]
    return json.loads(subprocess.check_output(list(map(str, command))))


@contextmanager
def warm_server(setup: Setup) -> Iterator[tuple[Client, list[bytes]]]:
    """With the bodies that are left. On a recorded stream, a reply waits for the matches."""
    token, source = secrets.token_hex(32), setup.rules.read_text()
    with tempfile.TemporaryDirectory(dir=setup.folder) as scratch:
        settings = Path(scratch, "settings.toml")
        settings.write_text(f'data = "data"\nlisten = "127.0.0.1:0"\n{UNLIMITED}')
        with subprocess.Popen(
            [setup.binary, "serve", "--config", settings],
            env={**os.environ, "WAYSIDE_ADMIN_TOKEN": token},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                assert process.stdout
                client = Client(int(process.stdout.readline().rsplit(b":", 1)[1]), token)
                stream = {"clock": "recorded", "lateness": f"{LATENESS} s"}
                client.ask("PUT", "streams/s", json.dumps(stream).encode())
                for name in re.findall(r'from "([^"]+)"', source):
                    client.ask("PUT", f"uploads/{name}", (setup.folder / name).read_bytes())
                client.ask("PUT", "streams/s/rules/r", source.encode())
                for body in setup.bodies[: LATENESS + 3]:
                    send(client, body)
                yield client, setup.bodies[LATENESS + 3 :]
                if client.ask("GET", "streams/s/rules/r")["state"] != "active":
                    raise SystemExit(f"{setup.rules} was stopped")
            finally:
                process.terminate()


def play(client: Client, timetable: list[tuple[float, bytes]]) -> list[float]:
    """Sends each body when it is due. Gives the time from then, so a wait for a sender counts."""
    idle: queue.SimpleQueue[Client] = queue.SimpleQueue()
    for _ in range(SENDERS):
        idle.put(client.another())
    start = time.perf_counter()

    def one(entry: tuple[float, bytes]) -> float:
        due, own = start + entry[0], idle.get()
        try:
            time.sleep(max(0, due - time.perf_counter()))
            send(own, entry[1])
        finally:
            idle.put(own)
        return time.perf_counter() - due

    with ThreadPoolExecutor(SENDERS) as pool:
        return list(pool.map(one, timetable))


def highest_rate(setup: Setup) -> float:
    with warm_server(setup) as (client, left):
        return len(left) * setup.body_events / max(play(client, [(0, it) for it in left]))


def mean_delay(setup: Setup, rate: float, seconds: float) -> float:
    """Bodies come at random, as both models assume."""
    chance, per_second = random.Random(1), rate / setup.body_events
    with warm_server(setup) as (client, left):
        left = left[: max(5, round(per_second * seconds))]
        times = itertools.accumulate(chance.expovariate(per_second) for _ in left)
        return statistics.mean(play(client, list(zip(times, left, strict=True))))


def measure(setup: Setup, runs: int, seconds: float) -> Result:
    predictions = sorted((predict(setup) for _ in range(runs)), key=lambda it: it["highest_rate"])
    predicted = predictions[runs // 2]
    held = statistics.median(highest_rate(setup) for _ in range(runs))
    delays = [mean_delay(setup, it["rate"], seconds) for it in predicted["delays"]]
    return Result(setup.rules.stem, predicted, held, delays)


def panel(result: Result, left: int) -> list[str]:
    """The delay is on a logarithmic scale, or the M/M/1 queue's would lie on the axis."""
    points = result.predicted["delays"]
    modelled = {key: [it[key] for it in points] for key in ["delay", "mm1_residence"]}
    powers = [math.log10(it) for it in itertools.chain(result.delays, *modelled.values())]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    most = result.predicted["highest_rate"]
    xs = [left + WIDTH * it["rate"] / most for it in points]

    def y(seconds: float) -> float:
        return TOP + HEIGHT * (high - math.log10(seconds)) / (high - low)

    shapes = [text(left, TOP - 12, result.name, 'font-weight="bold"')]
    for power in range(low, high + 1):
        unit, shift = ("s", 0) if power >= 0 else ("ms", 3) if power >= -3 else ("µs", 6)
        shapes.append(f'<path d="M{left} {y(10**power):.1f}h{WIDTH}" stroke="#e1e5ea"/>')
        words = f"{10 ** (power + shift):g} {unit}"
        shapes.append(text(left - 6, y(10**power) + 4, words, 'text-anchor="end"'))
    for share in [0, 0.5, 1]:
        words = f"{share * most / 1000:,.0f}"
        shapes.append(text(left + share * WIDTH, TOP + HEIGHT + 18, words, 'text-anchor="middle"'))
    words = "thousands of events a second"
    shapes.append(text(left + WIDTH / 2, TOP + HEIGHT + 36, words, 'text-anchor="middle"'))
    for values, colour in zip(modelled.values(), [OURS, THEIRS], strict=True):
        line = " ".join(f"{x:.1f},{y(it):.1f}" for x, it in zip(xs, values, strict=True))
        shapes.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
    dots = zip(xs, result.delays, strict=True)
    return shapes + [f'<circle cx="{x:.1f}" cy="{y(it):.1f}" r="3.5"/>' for x, it in dots]


def plot(results: list[Result]) -> str:
    title = "Mean delay from a request's arrival until its matches are stored"
    size = f'width="{max(3, len(results)) * PANEL + 20}" height="{TOP + HEIGHT + 56}"'
    keys = [("● measured", "#1f2328"), ("━ predicted", OURS), ("━ M/M/1, event by event", THEIRS)]
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" '
        f'fill="#1f2328" role="img"><title>{title}</title><rect {size} rx="8" fill="#ffffff"/>',
        text(20, 26, title, 'font-size="16" font-weight="bold"'),
        *(text(20 + 110 * at, 46, key, f'fill="{ink}"') for at, (key, ink) in enumerate(keys)),
        *(shape for at, it in enumerate(results) for shape in panel(it, LEFT + at * PANEL)),
    ]
    return "\n".join([*shapes, "</svg>\n"])


def table(results: list[Result]) -> str:
    rows = [
        "| rules | predicted events a second | held | error | limited by |",
        "| --- | --: | --: | --: | --- |",
    ]
    for it in results:
        rates = f"{it.predicted['highest_rate']:,.0f} | {it.highest_rate:,.0f}"
        error = f"{100 * it.error():+.0f} %"
        rows.append(f"| `{it.name}` | {rates} | {error} | {it.predicted['limited_by']} |")
    return "\n".join(rows) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("workloads", type=Path, help="the folder that bench/run made")
    parser.add_argument("--rules", nargs="+", default=RULES, help="names of workloads")
    parser.add_argument("--runs", type=int, default=3, help="of each rate, for a median")
    parser.add_argument("--seconds", type=float, default=3, help="at each load, at most")
    parser.add_argument("--plot", type=Path, default=Path("docs/capacity-delay.svg"))
    parser.add_argument("--table", type=Path, help="a file for the table, which is printed too")
    args = parser.parse_args()
    with (args.workloads / "events.csv").open() as events:
        instants = (row.split(",")[1] for row in itertools.islice(events, 1, None))
        fleet = len(list(next(itertools.groupby(instants))[1]))
    seconds, results = bodies(args.workloads, fleet), []
    for name in args.rules:
        setup = Setup(args.binary, args.workloads, args.workloads / f"{name}.rules", seconds, fleet)
        results.append(measure(setup, args.runs, args.seconds))
    args.plot.write_text(plot(results), encoding="utf-8")
    print(table(results), end="")
    if args.table:
        args.table.write_text(table(results))
    if any(abs(it.error()) > WANTED for it in results):
        raise SystemExit(f"a prediction is off by more than {100 * WANTED:.0f} %")


if __name__ == "__main__":
    main()
