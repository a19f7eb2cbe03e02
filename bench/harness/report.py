"""Writes results as Markdown."""

import math
import os
import platform
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Result:
    """One ratio of one row."""

    row: Row
    ratio: Ratio
    against: str
    value: float

    @property
    def share_of_target(self) -> float:
        """At least 1 if the target is met."""
        assert self.ratio.target is not None
        share = self.value / self.ratio.target
        return 1 / share if self.ratio.as_cost else share

    def cells(self) -> list[str]:
        """Against, Ratio and Target."""
        target = target_of(self.ratio)
        if target:
            target += " met" if self.share_of_target >= 1 else " **missed**"
        return [self.against, f"{'costs ' if self.ratio.as_cost else ''}{self.value:.2f}x", target]


def target_of(ratio: Ratio) -> str:
    if ratio.target is None:
        return ""
    return f"{'at most ' if ratio.as_cost else ''}{ratio.target:g}x"


def compare(row: Row, ratio: Ratio, medians: Medians) -> Result | None:
    """None if a side was skipped."""
    metric, peer_metric = ratio.metric, ratio.peer_metric or ratio.metric
    if any(side not in medians for side in (row, *ratio.peers)):
        return None

    def lead(peer: Row) -> float:
        ours, theirs = medians[row][metric.key], medians[peer][peer_metric.key]
        above, below = (ours, theirs) if metric.more_is_better else (theirs, ours)
        return ratio.peer_calls * above / below if below else math.inf

    best = min(ratio.peers, key=lead)
    against = best.side if best.workload == row.workload else best.name
    if ratio.peer_calls > 1:
        against = f"{ratio.peer_calls} x {against}"
    value = 1 / lead(best) if ratio.as_cost else lead(best)
    return Result(row, ratio, f"{against}, {peer_metric.heading}", value)


def comparison(row: Row, ratio: Ratio, medians: Medians) -> list[str]:
    result = compare(row, ratio, medians)
    return result.cells() if result else [ratio.metric.heading, "skipped", target_of(ratio)]


def with_targets(table: Table, medians: Medians) -> list[Result]:
    ratios = ((row, r) for row in table.rows for r in row.ratios if r.target is not None)
    return [result for row, ratio in ratios if (result := compare(row, ratio, medians))]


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
    return laid_out(table.title, figures, list(lines(table, medians)))


def summary(results: Sequence[Result]) -> str:
    met = sum(result.share_of_target >= 1 for result in results)
    body = [[result.row.workload, result.row.side, *result.cells()] for result in results]
    return laid_out(f"Targets: {met} of {len(results)} met", [], body)


def laid_out(title: str, figures: Sequence[str], body: Sequence[list[str]]) -> str:
    headings = ["Workload", "Side", *figures, "Against", "Ratio", "Target"]
    widths = [max(map(len, column)) for column in zip(headings, *body)]
    on_right = [heading in (*figures, "Ratio") for heading in headings]
    rule = ["-" * (width - 1) + (":" if right else "-") for width, right in zip(widths, on_right)]

    def line(cells: list[str]) -> str:
        padded = (c.rjust(w) if r else c.ljust(w) for c, w, r in zip(cells, widths, on_right))
        return f"| {' | '.join(padded)} |"

    return "\n".join([f"### {title}", "", *map(line, [headings, rule, *body])])
