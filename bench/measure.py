"""Times one workload. Its contenders take turns, because a shared machine's speed drifts."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import programs
from contenders import (
    Run,
    counting,
    peak_megabytes,
    two_at_once,
    warm_peer,
    wayside_run,
    whole_process,
    writing,
)
from results import Results
from workloads import DEGREES, METRES, SIX, TENFOLD

PEERS = {
    "rust": [*SIX, "rules_10k"],
    "flink": SIX,
    "cep": ["sequence"],
    "esper": list(METRES),
    "duckdb": list(METRES),
}
VARIANTS = ["degrees", "jsonl", "tenfold"]
# A contender that has been timed for this long, and at least three times, runs no more.
ENOUGH_SECONDS = 4
# A JVM's rate still climbs in its second and third short runs.
WARM_UP_SECONDS, WARM_UP_RUNS, FEWEST_WARM_UP_RUNS = 5, 4, 3


@dataclass
class Contender:
    run: Callable[[], Run]
    matches: int
    warm_up_runs: int = 0


@dataclass
class Bench:
    wayside: Path
    folder: Path
    parts: list[str]
    repeats: int

    def commands(self, workload: str) -> dict[str, tuple[list[str], int]]:
        """Wayside's runs that only count, each with the count that it must give."""
        sets = [
            ("wayside", self.folder, METRES, [1, 2]),
            ("degrees", self.folder / "degrees", DEGREES, [1, 2]),
            ("tenfold", self.folder / "tenfold", TENFOLD, [2]),
        ]
        return {
            f"{name}/{n}": (counting(self.wayside, folder, workload, n), counts[workload])
            for name, folder, counts, threads in sets
            if workload in counts and name in ["wayside", *self.parts]
            for n in threads
        }

    def ours(self, workload: str) -> dict[str, Contender]:
        runs = self.commands(workload)
        rules = self.folder / f"{workload}.rules"
        if workload == "rules_10k":
            for n in (1, 2):
                fewer = counting(self.wayside, self.folder, "rules_1k", n)
                runs[f"fewer_rules/{n}"] = (fewer, METRES["rules_1k"])
            # Unlike `wayside check`, a run with no events also builds the index of the rules.
            empty = self.folder / "header.csv"
            empty.write_text("id,time,x,y,speed,heading\n")
            runs["compile/1"] = ([*wayside_run(self.wayside, rules, empty, 1), "--count"], 0)
        found = {name: Contender(partial(whole_process, it), n) for name, (it, n) in runs.items()}
        if "wayside/1" in runs:
            command, matches = runs["wayside/1"]
            found["copies/2"] = Contender(partial(two_at_once, command), matches)
        if "jsonl" in self.parts and workload in METRES:
            for n in (1, 2):
                command = wayside_run(self.wayside, rules, self.folder / "events.csv", n)
                run = partial(writing, command, self.folder / "matches.jsonl")
                found[f"jsonl/{n}"] = Contender(run, METRES[workload])
        return found

    def peer(self, peer: str, workload: str, processes: ExitStack) -> dict[str, Contender]:
        job, matches = "cep" if peer == "cep" else workload.split("_")[0], METRES[workload]
        events, zones_file = self.folder / "events.csv", self.folder / f"peers/{workload}.zones"
        zones = [str(zones_file)] if zones_file.exists() else []
        if peer == "rust":
            run = partial(whole_process, programs.rust(job, events, zones))
            return {"rust/1": Contender(run, matches)}
        if peer == "duckdb":
            ask = processes.enter_context(warm_peer(programs.duckdb(job, zones))).ask
            return {"duckdb/2": Contender(partial(ask, 2, events), matches, 1)}
        engine = "esper" if peer == "esper" else "flink"
        ask = processes.enter_context(warm_peer(programs.jvm(engine, job, zones))).ask
        if peer == "esper" and job in ("pairs", "collision"):
            # Partners must meet in one runtime.
            return {"esper/1": Contender(partial(ask, events), matches, 1)}
        halves = [self.folder / f"peers/{half}.csv" for half in ("even", "odd")]
        found = {f"{peer}/2": Contender(partial(ask, *halves), matches, WARM_UP_RUNS)}
        if peer == "flink":
            found["flink/1"] = Contender(partial(ask, events), matches, 1)
        return found

    def measure(self, workload: str, results: Results) -> None:
        results.megabytes[workload] = {
            name: peak_megabytes(command)
            for name, (command, _) in self.commands(workload).items()
            if name.endswith("/2")
        }
        with ExitStack() as processes:
            contenders = self.ours(workload)
            for peer in self.parts:
                if workload in PEERS.get(peer, []):
                    started = self.peer(peer, workload, processes)
                    for name, contender in started.items():
                        warm_up(f"{name} on {workload}", contender)
                    contenders |= started
            times: dict[str, list[float]] = {name: [] for name in contenders}
            for _ in range(self.repeats):
                for name, contender in contenders.items():
                    slow = name.split("/")[0] in ("cep", "esper", "duckdb", "tenfold")
                    if not (slow and len(times[name]) >= 3 and sum(times[name]) > ENOUGH_SECONDS):
                        times[name].append(checked(f"{name} on {workload}", contender))
        results.seconds[workload] = times
        medians = (f"{name} {results.median(workload, name):.2f}" for name in times)
        print(f"{workload}, in seconds: {', '.join(medians)}", file=sys.stderr)


def checked(label: str, contender: Contender) -> float:
    run = contender.run()
    if run.matches != contender.matches:
        raise SystemExit(f"{label} gave {run.matches} matches, not {contender.matches}")
    return run.seconds


def warm_up(label: str, contender: Contender) -> None:
    seconds = 0.0
    for done in range(contender.warm_up_runs):
        if seconds < WARM_UP_SECONDS or done < FEWEST_WARM_UP_RUNS:
            seconds += checked(label, contender)
