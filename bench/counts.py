"""Checks Wayside's counts of matches on the workloads in metres and in degrees."""

import argparse
from pathlib import Path

import workloads
from contenders import counting, whole_process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wayside", type=Path)
    parser.add_argument("workloads", type=Path, help="a folder, which is filled if it is empty")
    args = parser.parse_args()
    workloads.make_metres_and_degrees(args.workloads)
    sets = {args.workloads: workloads.METRES, args.workloads / "degrees": workloads.DEGREES}
    for folder, counts in sets.items():
        for name, expected in counts.items():
            for threads in (1, 2):
                matches = whole_process(counting(args.wayside, folder, name, threads)).matches
                print(f"{folder.name}/{name}, --threads {threads}: {matches}")
                if matches != expected:
                    raise SystemExit(f"expected {expected} matches")


if __name__ == "__main__":
    main()
