"""The figures that Wayside aims for, and whether a run shows them."""

import statistics
from dataclasses import dataclass
from typing import Literal

from results import Results
from workloads import SIX


@dataclass
class Target:
    name: str
    values: dict[str, float]
    relation: Literal["at least", "above", "at most", "under"]
    bound: float
    unit: str = ""

    def meets(self, value: float) -> bool:
        return {
            "at least": value >= self.bound,
            "above": value > self.bound,
            "at most": value <= self.bound,
            "under": value < self.bound,
        }[self.relation]

    def show(self, value: float) -> str:
        return f"{value:.{2 if value < 10 else 1}f}"

    def row(self) -> list[str]:
        values = sorted(self.values.values())
        measured = self.show(values[0]) + self.unit
        if len(values) > 1:
            measured = f"{self.show(values[0])} to {self.show(values[-1])}{self.unit}"
            if not self.unit:
                measured += f", mean {self.show(statistics.geometric_mean(values))}"
        missed = [f"`{it}` {self.show(n)}" for it, n in self.values.items() if not self.meets(n)]
        verdict = "yes" if not missed else "no" if len(values) == 1 else "no: " + ", ".join(missed)
        return [self.name, f"{self.relation} {self.bound:g}{self.unit}", measured, verdict]


def targets(results: Results) -> list[Target]:
    """Those that the run has figures for."""
    ratios = results.ratios
    flink = ratios("flink/2", "wayside/2")
    mean = {"all": statistics.geometric_mean(flink.values())} if len(flink) == len(SIX) else {}
    rust = {it: ratio for it, ratio in ratios("rust/1", "wayside/1").items() if it in SIX}
    compiling = results.median("rules_10k", "compile/1")
    memory = {
        workload: max(peak for it, peak in peaks.items() if it != "tenfold/2")
        for workload, peaks in results.megabytes.items()
        if peaks
    }
    found = [
        Target("Speed over Flink by hand, mean of six", mean, "at least", 3),
        Target("Speed over Flink by hand, on each", flink, "above", 1),
        Target("Speed over flink-cep", ratios("cep", "wayside/2"), "at least", 30),
        Target("Speed over Esper", ratios("esper", "wayside/2"), "above", 1),
        Target("Speed over DuckDB", ratios("duckdb", "wayside/2"), "above", 1),
        Target("Speed of one thread over Rust for the one job", rust, "at least", 0.7),
        Target("Speed of two threads over one", ratios("wayside/1", "wayside/2"), "at least", 1.6),
        Target("The same for two separate runs", ratios("wayside/1", "copies/2"), "at least", 1.6),
    ]
    for name, over, under, bound in [
        ("10,000 rules over 1,000", "wayside", "fewer_rules", 3),
        ("degrees and dates over metres and seconds", "degrees", "wayside", 1.5),
        ("JSON Lines over counting", "jsonl", "wayside", 1.3),
    ]:
        for n, threads in [(1, "one thread"), (2, "two threads")]:
            costs = ratios(f"{over}/{n}", f"{under}/{n}")
            found.append(Target(f"Time of {name}, {threads}", costs, "at most", bound))
    found += [
        Target("Time of ten times the fleet", ratios("tenfold/2", "wayside/2"), "at most", 12),
        Target("Compiling 10,000 rules", {"all": compiling} if compiling else {}, "under", 1, " s"),
        Target("Peak memory with 10,000 vehicles", memory, "under", 100, " MB"),
    ]
    return [target for target in found if target.values]
