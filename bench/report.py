"""Writes the results as Markdown tables, between marker comments in a page."""

import re
from pathlib import Path

from results import Results
from targets import targets
from workloads import DEGREES, METRES

RATES = {
    "Wayside, 1 / 2 threads": ["wayside/1", "wayside/2"],
    "Rust for the one job": ["rust"],
    "Flink by hand, 1 / 2 slots": ["flink/1", "flink/2"],
    "flink-cep": ["cep"],
    "Esper": ["esper"],
    "DuckDB": ["duckdb"],
}
VARIANTS = {
    "metres": ["wayside/1", "wayside/2"],
    "degrees": ["degrees/1", "degrees/2"],
    "metres, as JSON Lines": ["jsonl/1", "jsonl/2"],
    "tenfold, 2 threads": ["tenfold/2"],
}
MEMORY = {"metres": "wayside/2", "degrees": "degrees/2", "tenfold": "tenfold/2"}


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def rate_table(
    results: Results, counted: str, counts: dict[str, int], columns: dict[str, list[str]]
) -> str:
    def cell(workload: str, contenders: list[str]) -> str:
        rates = (results.rate(workload, contender) for contender in contenders)
        return " / ".join(f"{rate:.{2 if rate < 1 else 1}f}" for rate in rates if rate)

    rows = [
        [f"`{workload}`", f"{matches:,}", *(cell(workload, it) for it in columns.values())]
        for workload, matches in counts.items()
        if workload in results.seconds
    ]
    return table(["workload", counted, *columns], rows)


def memory_table(results: Results) -> str:
    def cell(peak: float | None) -> str:
        return f"{peak:.0f}" if peak else ""

    rows = [
        [f"`{workload}`", *(cell(peaks.get(contender)) for contender in MEMORY.values())]
        for workload, peaks in results.megabytes.items()
    ]
    return table(["peak MB, 2 threads", *MEMORY], rows)


def tables(results: Results) -> dict[str, str]:
    """By the names of their markers."""
    return {
        "rates": rate_table(results, "matches", METRES, RATES),
        "variants": rate_table(results, "matches in degrees", DEGREES, VARIANTS),
        "memory": memory_table(results),
        "targets": table(
            ["figure", "target", "measured", "met"], [it.row() for it in targets(results)]
        ),
    }


def fill(page: Path, results: Results) -> None:
    text = page.read_text()
    for name, contents in tables(results).items():
        start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        filled = f"{start}\n\n{contents}\n{end}"
        text, found = re.subn(f"{start}.*?{end}", filled, text, flags=re.DOTALL)
        if not found:
            raise SystemExit(f"{page} lacks the markers {start} and {end}")
    page.write_text(text)
