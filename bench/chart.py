"""Draws the rates as an SVG: a panel of bars for each workload, all to one scale."""

from results import Results
from workloads import METRES

OURS, OURS_ALONE, THEIRS = "#1f6fd6", "#7fb0ee", "#9aa3ad"
BARS = [
    ("wayside/2", "Wayside, 2 threads", OURS),
    ("wayside/1", "Wayside, 1 thread", OURS_ALONE),
    ("rust", "Rust for the one job", THEIRS),
    ("flink/2", "Flink by hand", THEIRS),
    ("esper", "Esper", THEIRS),
    ("duckdb", "DuckDB", THEIRS),
    ("cep", "flink-cep", THEIRS),
]
TITLE = "Millions of events a second, reading the CSV included"
MARGIN, TOP, ROW, PANEL, LABELS, LONGEST = 20, 66, 18, 420, 140, 225


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def panel(workload: str, results: Results, left: int, top: int, scale: float) -> list[str]:
    shapes = [text(left + LABELS, top, workload, 'font-weight="bold"')]
    for row, (label, colour, rate) in enumerate(bars(workload, results), 1):
        x, y, length = left + LABELS, top + row * ROW, max(rate * scale, 1)
        shapes += [
            text(x - 8, y, label, 'text-anchor="end"'),
            f'<rect x="{x}" y="{y - 11}" width="{length:.1f}" height="13" fill="{colour}"/>',
            text(x + length + 5, y, f"{rate:.{2 if rate < 1 else 1}f}"),
        ]
    return shapes


def bars(workload: str, results: Results) -> list[tuple[str, str, float]]:
    rates = ((label, colour, results.rate(workload, name)) for name, label, colour in BARS)
    return [(label, colour, rate) for label, colour, rate in rates if rate]


def draw(results: Results) -> str:
    workloads = [workload for workload in METRES if workload in results.seconds]
    scale = LONGEST / max(rate for it in workloads for _, _, rate in bars(it, results))
    shapes = [text(MARGIN, 32, TITLE, 'font-size="16" font-weight="bold"')]
    top = TOP
    for first in range(0, len(workloads), 2):
        pair = workloads[first : first + 2]
        for column, workload in enumerate(pair):
            shapes += panel(workload, results, MARGIN + column * PANEL, top, scale)
        top += ROW * (2 + max(len(bars(workload, results)) for workload in pair))
    size = f'width="{2 * (MARGIN + PANEL)}" height="{top - ROW}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" '
            f'font-size="12" fill="#1f2328" role="img"><title>{TITLE}</title>',
            # A ground of its own keeps it legible on a dark page.
            f'<rect {size} rx="8" fill="#ffffff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
