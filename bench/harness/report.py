"""Writes results as Markdown."""

import math
import os
import platform
import re
import subprocess
from collections.abc import Iterator

from harness.rounds import Medians
from harness.suite import Ratio, Row, Settings, Table


def conditions(settings: Settings) -> str:
    lscpu = subprocess.check_output(["lscpu"], text=True, env={**os.environ, "LC_ALL": "C"})
    model = re.search(r"Model name:\s*(.+)", lscpu)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Hardware: {model[1] if model else 'unknown'} ({platform.machine()}), "
        f"{os.cpu_count()} cores, {memory:.0f} GiB, Linux {platform.release()}; "
        f"load {os.getloadavg()[0]:.1f} at the start. "
        f"Medians of {settings.rounds} x {settings.seconds:g} s."
    )


def figure(value: float | None) -> str:
    """Three significant digits, or all those before the point."""
    if value is None:
        return ""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def comparison(row: Row, ratio: Ratio, medians: Medians) -> list[str]:
    """The cells Against, Ratio and Target."""
    metric, peer_metric = ratio.metric, ratio.peer_metric or ratio.metric
    target = "" if ratio.target is None else f"{ratio.target:g}x"
    if target and ratio.as_cost:
        target = f"at most {target}"
    if any(side not in medians for side in (row, *ratio.peers)):
        return [metric.heading, "skipped", target]

    def lead(peer: Row) -> float:
        ours, theirs = medians[row][metric.key], medians[peer][peer_metric.key]
        above, below = (ours, theirs) if metric.more_is_better else (theirs, ours)
        return ratio.peer_calls * above / below if below else math.inf

    best = min(ratio.peers, key=lead)
    against = best.side if best.workload == row.workload else best.name
    if ratio.peer_calls > 1:
        against = f"{ratio.peer_calls} x {against}"
    value = 1 / lead(best) if ratio.as_cost else lead(best)
    if ratio.target is not None:
        met = value <= ratio.target if ratio.as_cost else value >= ratio.target
        target += " met" if met else " **missed**"
    shown = f"{'costs ' if ratio.as_cost else ''}{value:.2f}x"
    return [f"{against}, {peer_metric.heading}", shown, target]


def lines(table: Table, medians: Medians) -> Iterator[list[str]]:
    """A line for each row, and one more for each ratio after its first."""
    for row in table.rows:
        figures = [
            figure(medians[row].get(metric.key)) if row in medians else "skipped"
            for metric in table.metrics
        ]
        cells = [row.workload, row.side, *figures]
        for compared in [comparison(row, ratio, medians) for ratio in row.ratios] or [[""] * 3]:
            yield cells + compared
            cells = [""] * len(cells)


def markdown(table: Table, medians: Medians) -> str:
    figures = [metric.heading for metric in table.metrics]
    headings = ["Workload", "Side", *figures, "Against", "Ratio", "Target"]
    body = list(lines(table, medians))
    widths = [max(map(len, column)) for column in zip(headings, *body)]
    on_right = [heading in (*figures, "Ratio") for heading in headings]
    rule = ["-" * (width - 1) + (":" if right else "-") for width, right in zip(widths, on_right)]

    def line(cells: list[str]) -> str:
        padded = (c.rjust(w) if r else c.ljust(w) for c, w, r in zip(cells, widths, on_right))
        return f"| {' | '.join(padded)} |"

    return "\n".join([f"### {table.title}", "", *map(line, [headings, rule, *body])])
