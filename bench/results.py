"""The raw results of a run, from which the report can be written again."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from workloads import EVENTS


@dataclass
class Results:
    """By workload, and then by contender, as in `flink/2` for two threads or slots."""

    seconds: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    megabytes: dict[str, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls(**json.loads(file.read_text()))

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1))

    def runs(self, workload: str, contender: str) -> list[float]:
        """A contender with no count of threads stands for the faster of its counts."""
        all_runs = self.seconds.get(workload, {}).items()
        own = [runs for name, runs in all_runs if contender in (name, name.split("/")[0])]
        return min(own, key=statistics.median, default=[])

    def median(self, workload: str, contender: str) -> float | None:
        runs = self.runs(workload, contender)
        return statistics.median(runs) if runs else None

    def rate(self, workload: str, contender: str) -> float | None:
        """In millions of events a second."""
        seconds = self.median(workload, contender)
        events = 10 * EVENTS if contender.startswith("tenfold") else EVENTS
        return events / seconds / 1e6 if seconds else None

    def ratios(self, over: str, under: str) -> dict[str, float]:
        """One contender's time over another's, on each workload that both ran."""
        times = {it: (self.runs(it, over), self.runs(it, under)) for it in self.seconds}
        # Only the rounds that both ran count, since the machine's speed drifts.
        return {
            workload: statistics.median(a[: len(b)]) / statistics.median(b[: len(a)])
            for workload, (a, b) in times.items()
            if a and b
        }
