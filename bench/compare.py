"""Times Wayside and its peers in turn, checks every count of matches, and reports the medians.

A run of everything also rewrites the tables of docs/benchmarks.md and docs/benchmarks.svg.
"""

import argparse
from pathlib import Path

import chart
import programs
import report
import workloads
from measure import PEERS, VARIANTS, Bench
from results import Results
from workloads import DEGREES, ROOT

CACHE = ROOT / "bench/cache"
PARTS = [*PEERS, *VARIANTS]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("--wayside", type=Path, metavar="PROGRAM", help="instead of building it")
    add("--workloads", type=Path, default=CACHE / "workloads", metavar="FOLDER", help="their home")
    add("--repeats", type=int, default=5, metavar="N", help="5 by default; slow runs stop at 3")
    add("--only", nargs="+", choices=DEGREES, metavar="WORKLOAD", help=", ".join(DEGREES))
    add("--with", nargs="*", choices=PARTS, dest="parts", metavar="PART", help=", ".join(PARTS))
    add("--results", type=Path, metavar="FILE", help="the raw timings, by default in bench/cache")
    add("--rewrite", action="store_true", help="time nothing, and write the docs from the results")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    return args


def is_whole(args: argparse.Namespace) -> bool:
    return args.only is None and args.parts is None


def run(args: argparse.Namespace) -> Results:
    parts = PARTS if args.parts is None else args.parts
    wayside = args.wayside or programs.build_wayside()
    programs.build_peers(parts)
    workloads.make_all(args.workloads, tenfold="tenfold" in parts)
    bench = Bench(wayside.resolve(), args.workloads.resolve(), parts, args.repeats)
    results = Results()
    for workload in args.only or DEGREES:
        bench.measure(workload, results)
        results.save(args.results or CACHE / ("results.json" if is_whole(args) else "part.json"))
    return results


def main() -> None:
    args = arguments()
    results = Results.load(args.results or CACHE / "results.json") if args.rewrite else run(args)
    print(*report.tables(results).values(), sep="\n", end="")
    if args.rewrite or is_whole(args):
        report.fill(ROOT / "docs/benchmarks.md", results)
        (ROOT / "docs/benchmarks.svg").write_text(chart.draw(results))


if __name__ == "__main__":
    main()
