#!/usr/bin/env python3
"""Times `wayside run` on the workloads, in turn with DuckDB, and checks the counts of matches."""

import argparse
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

EVENTS = 3_000_000
MATCHES = {
    "filter": 12_858,
    "fences_1k": 48_458,
    "fences_10k": 459_732,
    "sequence": 2_865,
    "pairs": 277_135,
    "collision": 122_244,
    "rules_1k": 50_481,
    "rules_10k": 510_885,
}
# The least that DuckDB could do for any workload: read the columns, and test one.
SCAN = """
import duckdb, sys, time
db = duckdb.connect(config={"threads": int(sys.argv[2])})
start = time.perf_counter()
db.execute('''SELECT count(*), max(id), max(time), max(x), max(y)
    FROM read_csv(?, auto_detect=false, header=true, columns={id: 'VARCHAR', time: 'BIGINT',
    x: 'DOUBLE', y: 'DOUBLE', speed: 'DOUBLE', heading: 'DOUBLE'})
    WHERE speed > 25''', [sys.argv[1]]).fetchall()
print(time.perf_counter() - start)
"""


@dataclass
class Run:
    seconds: float
    megabytes: float
    matches: int


def run_wayside(binary: Path, folder: Path, workload: str, threads: int) -> Run:
    """The whole process: start-up, compiling the rules and reading the CSV included."""
    # A child of this process would count this one's memory as its own.
    peak_meter = ["/usr/bin/time", "-f", "%M"] if Path("/usr/bin/time").exists() else []
    files = [str(folder / f"{workload}.rules"), str(folder / "events.csv")]
    command = [str(binary), "run", *files, "--count", "--quiet", "--threads", str(threads)]
    start = time.perf_counter()
    done = subprocess.run(peak_meter + command, check=True, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    matches = sum(int(line.split("\t")[1]) for line in done.stdout.splitlines())
    return Run(seconds, int(done.stderr.split()[-1]) / 1024 if peak_meter else 0, matches)


def checked(binary: Path, folder: Path, workload: str, threads: int) -> Run:
    run = run_wayside(binary, folder, workload, threads)
    if run.matches != MATCHES[workload]:
        sys.exit(f"{workload} gave {run.matches} matches, not {MATCHES[workload]}")
    return run


def run_duckdb(folder: Path, threads: int) -> float:
    command = [sys.executable, "-c", SCAN, str(folder / "events.csv"), str(threads)]
    return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def median(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def peak(runs: list[Run]) -> float:
    return max(run.megabytes for run in runs)


def print_rates(binary: Path, folder: Path, repeats: int) -> None:
    runs: dict[tuple[str, int], list[Run]] = {}
    scans: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(repeats):
        for threads, times in scans.items():
            times.append(run_duckdb(folder, threads))
            for name in MATCHES:
                runs.setdefault((name, threads), []).append(checked(binary, folder, name, threads))
    scan = {threads: statistics.median(times) for threads, times in scans.items()}
    print("| workload | matches | M events/s, 1 / 2 threads | times DuckDB's scan | MB, 1 thread |")
    print("| --- | --- | --- | --- | --- |")
    for name, matches in MATCHES.items():
        seconds = {threads: median(runs[name, threads]) for threads in scan}
        rates = " / ".join(f"{EVENTS / it / 1e6:.1f}" for it in seconds.values())
        ratios = " / ".join(f"{scan[threads] / it:.1f}" for threads, it in seconds.items())
        print(f"| `{name}` | {matches:,} | {rates} | {ratios} | {peak(runs[name, 1]):.0f} |")
    rates = " / ".join(f"{EVENTS / it / 1e6:.1f}" for it in scan.values())
    print(f"| DuckDB's scan | | {rates} | | |")


def print_scaling(binary: Path, folder: Path, longer: Path, repeats: int) -> None:
    print("\n| workload | time, longer over shorter | MB, shorter | MB, longer |")
    print("| --- | --- | --- | --- |")
    for name in ["filter", "fences_1k", "sequence", "rules_1k"]:
        short, long = [], []
        for _ in range(repeats):
            short.append(checked(binary, folder, name, 1))
            long.append(run_wayside(binary, longer, name, 1))
        ratio = median(long) / median(short)
        print(f"| `{name}` | {ratio:.1f} | {peak(short):.1f} | {peak(long):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("workloads", type=Path, help="the folder that make-workloads wrote")
    parser.add_argument("--longer", type=Path, help="the same, with --seconds 3000")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--counts-only", action="store_true")
    args = parser.parse_args()
    if args.counts_only:
        for name in MATCHES:
            for threads in (1, 2):
                print(name, threads, checked(args.binary, args.workloads, name, threads).matches)
        return
    print_rates(args.binary, args.workloads, args.repeats)
    if args.longer:
        print_scaling(args.binary, args.workloads, args.longer, args.repeats)


if __name__ == "__main__":
    main()
