#!/usr/bin/env python3
"""Holds `ttc` against the SSM device of the SUMO simulator. Needs `pip install eclipse-sumo`."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

THRESHOLD = 3.0
LEAST_FOUND, LEAST_CONFIRMED = 0.95, 0.65
# The simulated drivers do not collide, so the ready rules must not come to say more than now.
CEILINGS = {
    "forward_collision": 55,
    "head_on_collision": 75,
    "intersection_collision": 110,
    "emergency_brake_light": 5,
    "turn_across_traffic": 130,
    "loss_of_control": 450,
}
FOLLOWING = "2"
Pair = tuple[str, str]
Match = dict[str, Any]

STRAIGHT = {
    "road.nod.xml": '<nodes><node id="a" x="0" y="0"/><node id="b" x="1200" y="900"/></nodes>',
    "road.edg.xml": '<edges><edge id="road" from="a" to="b" numLanes="1" speed="30"/></edges>',
    "road.rou.xml": """<routes>
        <vType id="truck" vClass="truck" length="14" maxSpeed="9"/>
        <vType id="car" length="4.2" tau="0.6"/>
        <route id="r" edges="road"/>
        <flow id="t" type="truck" route="r" end="200" period="50" departSpeed="max">
            <stop lane="road_0" endPos="900" duration="8"/>
        </flow>
        <flow id="c" type="car" route="r" begin="12" end="200" period="9" departSpeed="max"/>
    </routes>""",
}


@dataclass
class Conflict:
    """What the device saw of one vehicle and one foe: a TTC for each time at which it followed."""

    pair: Pair
    begin: float
    end: float
    least: float
    kind: str
    following: dict[float, float]


def simulate(folder: Path, threshold: float, *arguments: str) -> None:
    options = f"""--step-length 0.1 --precision 6 --fcd-output fcd.xml --no-step-log --no-warnings
        --device.ssm.probability 1 --device.ssm.measures TTC --device.ssm.thresholds {threshold}
        --device.ssm.trajectories true --device.ssm.file {folder / "ssm.xml"}"""
    subprocess.run(
        ["sumo", *arguments, *options.split()], cwd=folder, check=True, stdout=sys.stderr
    )


def conflicts(folder: Path) -> Iterator[Conflict]:
    for _, element in ElementTree.iterparse(folder / "ssm.xml"):
        if element.tag != "conflict":
            continue
        parts = {child.tag: child.attrib for child in element}
        spans = [parts[it]["values"].split() for it in ("timeSpan", "typeSpan", "TTCSpan")]
        following = {
            round(float(time), 1): float(ttc)
            for time, kind, ttc in zip(*spans, strict=True)
            if kind == FOLLOWING and ttc != "NA"
        }
        own, least = element.attrib, parts["minTTC"]
        times = float(own["begin"]), float(own["end"])
        yield Conflict(
            (own["ego"], own["foe"]), *times, float(least["value"]), least["type"], following
        )
        element.clear()


def run(binary: Path, folder: Path, rules: str, *types: str) -> list[Match]:
    (folder / "check.rules").write_text(rules)
    command = [str(binary), "run", "check.rules", "fcd.xml", *types, "--quiet"]
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def pair_of(match: Match) -> Pair:
    return match["subjects"]["a"], match["subjects"]["b"]


def straight_road(binary: Path, folder: Path) -> bool:
    for name, text in STRAIGHT.items():
        (folder / name).write_text(text)
    convert = ["netconvert", "-n", "road.nod.xml", "-e", "road.edg.xml", "-o", "road.net.xml"]
    subprocess.run(convert, cwd=folder, check=True, stdout=sys.stderr)
    simulate(folder, 10, "-n", "road.net.xml", "-r", "road.rou.xml", "--end", "400")
    rules = "rule r each a, b when a(ahead(b) > 0 and ttc(b) < 100 s) emit ttc = ttc(b)"
    matches = run(binary, folder, rules, "road.rou.xml")
    ours = {(pair_of(it), round(it["at"], 1)): it["values"]["ttc"] for it in matches}
    # Beyond a minute, the speeds differ by so little that their printed digits decide.
    errors = [
        abs(ours.get((conflict.pair, time), float("inf")) - ttc)
        for conflict in conflicts(folder)
        for time, ttc in conflict.following.items()
        if ttc < 60
    ]
    print(f"straight road: {len(errors)} samples, the largest difference {max(errors):.5f} s")
    return len(errors) > 500 and max(errors) <= 0.01


CITY_RULES = f"""
    rule conflict each a, b
      when episode a(distance(b) < 60 m and ahead(b) > 0 and ttc(b) < {THRESHOLD} s
        and angle(heading, b.heading) < 45 deg)
      emit ttc = min(ttc(b)), lane = first(lane), their_lane = first(b.lane),
        gap = first(distance(b) - (length + b.length) / 2)
    rule nearby each a, b
      when a(distance(b) < 60 m and closing(b) * 4 s > distance(b) - 15 m and speed > b.speed)
      emit ttc = ttc(b), angle = angle(heading, b.heading), aside = aside(b)
"""


def why_missed(seen: Match | None) -> str:
    """`seen` is how the pair lay at the moment of the device's least TTC."""
    if seen is None:
        return "far apart, or not closing, in a straight line"
    if seen["values"]["ttc"] is None or seen["values"]["angle"] >= 45:
        return "round a bend or a junction, off the follower's straight path"
    return "on the path, with a TTC just over the threshold"


def why_unconfirmed(match: Match) -> str:
    lanes = match["values"]["lane"], match["values"]["their_lane"]
    if match["values"]["gap"] > 45:
        return "near or beyond the device's range of 50 m"
    if lanes[0] == lanes[1]:
        return "in the same lane"
    return "in different lanes at first"


def report(title: str, total: int, reasons: Counter[str]) -> float:
    share = 1 - reasons.total() / total
    print(f"{title}: {total - reasons.total()} of {total} ({share:.1%})")
    for reason, count in reasons.most_common():
        print(f"  {count} {reason}")
    return share


def city(binary: Path, folder: Path, scenario: Path, seconds: int) -> bool:
    # The scenario writes its own outputs beside itself.
    for file in scenario.iterdir():
        shutil.copyfile(file, folder / file.name)
    simulate(folder, THRESHOLD, "-c", "run.sumocfg", "--end", str(seconds))
    types = [it.name for pattern in ("*.rou.xml", "*vtypes*") for it in scenario.glob(pattern)]
    ours: dict[Pair, list[Match]] = defaultdict(list)
    nearby: dict[tuple[Pair, float], Match] = {}
    for match in run(binary, folder, CITY_RULES, *types):
        if match["rule"] == "conflict":
            ours[pair_of(match)].append(match)
        else:
            nearby[pair_of(match), round(match["at"], 1)] = match
    theirs: dict[Pair, list[Conflict]] = defaultdict(list)
    for conflict in conflicts(folder):
        theirs[conflict.pair].append(conflict)

    def meet(match: Match, conflict: Conflict) -> bool:
        return bool(match["start"] <= conflict.end and conflict.begin <= match["end"])

    following = [it for each in theirs.values() for it in each if it.kind == FOLLOWING]
    missed = Counter(
        why_missed(nearby.get((it.pair, min(it.following, key=it.following.__getitem__))))
        for it in following
        if not any(meet(match, it) for match in ours.get(it.pair, []))
    )
    found = report("the device's following conflicts that we find", len(following), missed)
    episodes = [it for each in ours.values() for it in each]
    unconfirmed = Counter(
        why_unconfirmed(it)
        for it in episodes
        if not any(meet(it, conflict) for conflict in theirs.get(pair_of(it), []))
    )
    confirmed = report("our conflicts that it confirms", len(episodes), unconfirmed)
    uses = "".join(f"use {name}\n" for name in CEILINGS).replace(
        "light", "light with braking = 0.5 g"
    )
    alerts = Counter(match["rule"] for match in run(binary, folder, uses, *types))
    print("ready rules:", ", ".join(f"{name} {alerts[name]}" for name in CEILINGS))
    is_calm = all(alerts[name] <= most for name, most in CEILINGS.items())
    return found >= LEAST_FOUND and confirmed >= LEAST_CONFIRMED and is_calm


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("scenario", type=Path, help="the folder of the Bologna Acosta scenario")
    parser.add_argument("--seconds", type=int, default=300, help="how much of it to simulate")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as road, tempfile.TemporaryDirectory() as town:
        agrees = straight_road(args.binary, Path(road))
        return 0 if city(args.binary, Path(town), args.scenario, args.seconds) and agrees else 1


if __name__ == "__main__":
    sys.exit(main())
