"""The workloads, their counts of matches, and the making of their files."""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import derive

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
BOROUGHS = SHARED / "data/zones/new-york-city-boroughs.geojson"

EVENTS = 3_000_000
METRES = {
    "filter": 12_858,
    "fences_1k": 48_458,
    "fences_10k": 459_732,
    "sequence": 2_865,
    "pairs": 277_135,
    "rules_1k": 50_481,
    "rules_10k": 510_885,
    "collision": 122_244,
}
# Six decimals move a point by up to 7 cm, so these differ a little. `recount.py` checks them.
DEGREES = {
    "filter": 12_857,
    "fences_1k": 48_451,
    "fences_10k": 459_734,
    "sequence": 2_865,
    "pairs": 277_171,
    "rules_1k": 50_493,
    "rules_10k": 510_922,
    "collision": 122_254,
    "boroughs": 19_363,
}
TENFOLD = {
    name: 10 * METRES[name] for name in ["filter", "fences_1k", "sequence", "pairs", "collision"]
}
SIX = list(METRES)[:6]


def once(last_file: Path, make: Callable[[], object]) -> None:
    """The file that a step writes last shows that it was not cut short."""
    if not last_file.exists():
        print(f"making {last_file.parent}", file=sys.stderr)
        make()


def make_metres_and_degrees(folder: Path) -> None:
    command = [sys.executable, str(SHARED / "bench/make-workloads"), str(folder)]
    once(folder / "rules_10k.rules", lambda: subprocess.run(command, check=True))
    degrees = folder / "degrees"
    once(degrees / "boroughs.rules", lambda: derive.write_degrees(folder, degrees, BOROUGHS))


def make_all(folder: Path, tenfold: bool) -> None:
    make_metres_and_degrees(folder)
    once(folder / "peers/odd.csv", lambda: write_for_peers(folder, folder / "peers"))
    if tenfold:
        target = folder / "tenfold"
        once(target / "collision.rules", lambda: derive.write_tenfold(folder, target))


def write_for_peers(source: Path, target: Path) -> None:
    """Zones as plain numbers, and the events in two halves by vehicle, for two readers."""
    target.mkdir(exist_ok=True)
    for name in ["filter", "rules_1k", "rules_10k"]:
        rules = (source / f"{name}.rules").read_text()
        zones = zip(re.findall(r"speed > (\S+)", rules), derive.POLYGON.findall(rules), strict=True)
        lines = [f"{limit} {ring.replace(',', '')}\n" for limit, ring in zones]
        (target / f"{name}.zones").write_text("".join(lines))
    for size in ["1k", "10k"]:
        features = json.loads((source / f"zones_{size}.geojson").read_text())["features"]
        rings = [feature["geometry"]["coordinates"][0] for feature in features]
        lines = ["0 " + " ".join(f"{x} {y}" for x, y in ring) + "\n" for ring in rings]
        (target / f"fences_{size}.zones").write_text("".join(lines))
    header, *rows = (source / "events.csv").read_text().splitlines(keepends=True)
    for half, digits in [("even", "02468"), ("odd", "13579")]:
        kept = [row for row in rows if row[row.index(",") - 1] in digits]
        (target / f"{half}.csv").write_text(header + "".join(kept))
