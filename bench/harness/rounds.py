"""Picks rows, and runs them interleaved."""

import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.suite import Failure, Row, Sample, Skipped, Table

Medians = Mapping[Row, Sample]
"""A skipped row is absent."""


def select(tables: Sequence[Table], texts: Sequence[str]) -> list[Table]:
    """Keeps the rows whose name holds one of `texts`, and those that they are compared with."""
    kept = {
        row
        for table in tables
        for row in table.rows
        if not texts or any(text.lower() in row.name.lower() for text in texts)
    }
    kept |= {peer for row in kept for ratio in row.ratios for peer in ratio.peers}
    narrowed = (replace(table, rows=[r for r in table.rows if r in kept]) for table in tables)
    return [table for table in narrowed if table.rows]


def measure(tables: Sequence[Table], rounds: int) -> Medians:
    rows = [row for table in tables for row in table.rows]
    samples: dict[Row, list[Sample]] = {}
    skips: set[str] = set()
    for number in range(1, rounds + 1):
        # Turning back each round spreads any drift of the machine over the sides.
        for row in rows if number % 2 else reversed(rows):
            print(f"round {number} of {rounds}: {row.name}", file=sys.stderr)
            try:
                sample = row.run()
            except Skipped as skipped:
                skips.add(str(skipped))
            except Failure as failure:
                raise Failure(f"{row.name}: {failure}") from failure
            else:
                samples.setdefault(row, []).append(sample)
    for reason in sorted(skips):
        print(f"\nSkipped: {reason}")
    return {
        row: {key: statistics.median(sample[key] for sample in taken) for key in taken[0]}
        for row, taken in samples.items()
    }
