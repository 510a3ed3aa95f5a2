"""Measures a cluster on this machine: its speed beside threads, and what its processes exchange."""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import processes
import workloads
from contenders import counting, whole_process

COUNTED = ["filter", "pairs", "collision"]
# That of the workloads' square, and of the part of it that stands for a city's centre.
SIDE, CENTRE = 20_000, 2_000
IN_CENTRE = 0.3


def two_processes(command: list[str]) -> tuple[float, int]:
    """The seconds from starting the first to the end of the last, and the matches."""
    commands = processes.members(command, processes.on_loopback(2))
    start = time.perf_counter()
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(subprocess.Popen(it, stdout=subprocess.PIPE)) for it in commands
        )
        lines = first.communicate()[0].splitlines()
        if first.returncode or second.wait():
            raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, sum(int(line.split()[-1]) for line in lines)


def measure_speed(wayside: Path, folder: Path, runs: int) -> None:
    print("| workload | 1 process of 2 threads | 2 processes of 1 thread | ratio |")
    print("| --- | ---: | ---: | ---: |")
    for name, expected in workloads.METRES.items():
        pairs = []
        # In turn, since the machine's speed drifts.
        for _ in range(runs):
            threads = whole_process(counting(wayside, folder, name, 2))
            seconds, matches = two_processes(counting(wayside, folder, name, 1))
            if (threads.matches, matches) != (expected, expected):
                raise SystemExit(f"{name}: expected {expected} matches, and found {matches}")
            pairs.append((threads.seconds, seconds))
        one, two = (
            workloads.EVENTS / statistics.median(it) / 1e6 for it in zip(*pairs, strict=True)
        )
        ratio = statistics.median(a / b for a, b in pairs)
        print(f"| `{name}` | {one:.1f} | {two:.1f} | {ratio:.2f} |", flush=True)
    print("\nMillions of events a second.\n")


def write_dense(source: Path, target: Path) -> Path:
    """Folds the routes of some vehicles into the centre, as one folds a map."""

    def fold(metres: str) -> str:
        return f"{(SIDE - CENTRE) / 2 + abs(float(metres) % (2 * CENTRE) - CENTRE):.2f}"

    with source.open() as lines, target.open("w") as out:
        out.write(next(lines))
        for line in lines:
            vehicle, second, x, y, speed, heading = line.split(",")
            if int(vehicle) % 100 < 100 * IN_CENTRE:
                turned = float(heading)
                turned = 360 - turned if float(x) % (2 * CENTRE) < CENTRE else turned
                turned = 180 - turned if float(y) % (2 * CENTRE) < CENTRE else turned
                x, y, heading = fold(x), fold(y), f"{turned % 360:.1f}\n"
            out.write(",".join([vehicle, second, x, y, speed, heading]))
    return target


def traffic_row(wayside: Path, rules: Path, events: Path, count: int) -> list[str]:
    # Without `--count`, under which matches do not travel.
    command = [wayside, "run", rules, events, "--format", "jsonl", "--threads", 1, "--traffic"]
    outcome = processes.together(command, count)
    if outcome.status:
        raise SystemExit(outcome.err)

    def each(name: str) -> list[int]:
        return [int(it) for it in re.findall(rf"\b{name}=(\d+)", outcome.err)]

    total, sightings = sum(each("events")), each("tile_sightings")
    matches = len(outcome.out.splitlines())
    row = [f"{matches / total:.3f}", f"{sum(each('bytes_received')) / total:.0f}"]
    row.append(f"{max(each('events')) / total:.1%}")
    if not any(sightings):
        return [*row, "", "", ""]
    halo, partners = sum(sightings) / sum(each("tile_leads")) - 1, sum(each("partners_sent"))
    return [
        *row,
        f"{halo:.0%}",
        f"{partners / total:.2f}",
        f"{max(sightings) / sum(sightings):.1%}",
    ]


def measure_traffic(wayside: Path, folder: Path, events: int, counts: list[int]) -> None:
    print(
        "| traffic | workload | processes | matches | bytes | busiest, by agent "
        "| halo | partners sent | busiest, by tile |"
    )
    print("| --- | --- |" + " ---: |" * 7)
    with tempfile.TemporaryDirectory() as scratch:
        even = processes.write_head(folder / "events.csv", Path(scratch, "even.csv"), events)
        for path in [even, write_dense(even, Path(scratch, "dense.csv"))]:
            for name in COUNTED:
                for count in counts:
                    row = traffic_row(wayside, folder / f"{name}.rules", path, count)
                    print(f"| {path.stem} | `{name}` | {count} | {' | '.join(row)} |", flush=True)
    print("\nMatches, bytes and partners are for each event.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wayside", type=Path)
    parser.add_argument("workloads", type=Path, help="a folder, which is filled if it is empty")
    parser.add_argument("--only", choices=["speed", "traffic"])
    parser.add_argument("--runs", type=int, default=7, help="of each timing")
    parser.add_argument("--events", type=int, default=600_000, help="for the traffic")
    parser.add_argument("--processes", type=int, nargs="+", default=[2, 4, 8, 16])
    args = parser.parse_args()
    workloads.make_metres_and_degrees(args.workloads)
    if args.only != "traffic":
        measure_speed(args.wayside, args.workloads, args.runs)
    if args.only != "speed":
        measure_traffic(args.wayside, args.workloads, args.events, args.processes)


if __name__ == "__main__":
    main()
