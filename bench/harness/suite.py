"""What a suite is made of. Describing one starts nothing; only `Row.run` does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
BUILD = BENCH.parent / "build"
BIN = BUILD / "release" / "bin"

Sample = Mapping[str, float]


class Failure(Exception):
    """Ends the run: a side broke, or decided wrongly."""


class Skipped(Exception):
    """A peer is not installed. The message says how to get it."""


@dataclass(frozen=True)
class Settings:
    rounds: int
    seconds: float
    plots: Path


@dataclass(frozen=True)
class Metric:
    key: str
    heading: str
    more_is_better: bool = False


@dataclass(frozen=True)
class Ratio:
    """How many times better a row is than the best of `peers`."""

    metric: Metric
    peers: Sequence["Row"]
    target: float | None = None
    peer_calls: int = 1
    """How many of the peer's calls do the work of one of the row's."""
    as_cost: bool = False
    """Turns it over: how many times the peer's figure the row's is, with `target` as the most."""
    peer_metric: Metric | None = None


@dataclass(frozen=True, eq=False)
class Row:
    workload: str
    side: str
    run: Callable[[], Sample]
    """Measures once, from a fresh start."""
    ratios: Sequence[Ratio] = ()

    @property
    def name(self) -> str:
        return f"{self.workload} {self.side}"


@dataclass(frozen=True)
class Table:
    title: str
    metrics: Sequence[Metric]
    rows: Sequence[Row]
    draw: Callable[[Mapping[Row, Sample]], str] | None = None
    """Writes a plot of the rows that were measured, and returns a line that says where."""
    once: bool = False
    """Whether each row runs once, for as long as all rounds together."""


def expect_admitted(sample: Sample, expected: float) -> None:
    """Fails unless calls were made, `expected` of them were admitted and the rest were limited."""
    admitted, refused, errors = sample["admitted"], sample["refused"], sample["errors"]
    if admitted != expected or errors > 0 or admitted + refused == 0:
        raise Failure(
            f"should admit {expected:.0f} calls, but admitted {admitted:.0f}, "
            f"refused {refused:.0f} and failed {errors:.0f}"
        )


def calls(sample: Sample) -> float:
    return sample["admitted"] + sample["refused"]
