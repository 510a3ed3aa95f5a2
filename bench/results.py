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
    megabytes: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls(**json.loads(file.read_text()))

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1))

    def median(self, workload: str, contender: str) -> float | None:
        """A contender with no count of threads stands for the faster of its counts."""
        runs = self.seconds.get(workload, {})
        names = [name for name in runs if contender in (name, name.split("/")[0])]
        return min((statistics.median(runs[name]) for name in names), default=None)

    def rate(self, workload: str, contender: str) -> float | None:
        """In millions of events a second."""
        seconds = self.median(workload, contender)
        events = 10 * EVENTS if contender.startswith("tenfold") else EVENTS
        return events / seconds / 1e6 if seconds else None

    def ratios(self, over: str, under: str) -> dict[str, float]:
        """One contender's time over another's, on each workload that both ran."""
        times = {it: (self.median(it, over), self.median(it, under)) for it in self.seconds}
        return {workload: a / b for workload, (a, b) in times.items() if a and b}
