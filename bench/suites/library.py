"""decisions in process, beside folly's TokenBucket.

  Keyed, folly is 64 F14 maps behind spin locks; a key is hashed once and never copied to be found.
  Keys have 14 bytes, are all live, and come in random order. Batches in a tight loop, where cache
  misses overlap, alternate with batches that have a fence after each call, where they cannot.
  Bytes are the growth of resident memory. Buckets admit every call. sliding_window is 10 a minute:
  each key's second to tenth calls are timed, on one fresh limiter after another, and 'spent' times
  the refusals that follow. The guard has limits on ip, user and param.mobile, for 10k callers.
  The longest call includes any time for which the system took the core away.
"""

from collections.abc import Sequence
from functools import partial

from harness import folly
from harness.process import BOTH_CORES, FIRST_CORE, Stage, options
from harness.suite import BIN, Metric, Ratio, Row, Sample, Settings, Table, calls, expect_admitted

TIGHT = Metric("ns", "ns")
FENCED = Metric("fenced_ns", "ns fenced")
BYTES = Metric("bytes", "bytes a key")
RATE = Metric("millions", "million calls/s", more_is_better=True)
LONGEST = Metric("longest_us", "longest call, µs")


def run(settings: Settings, side: str, scenario: str, values: dict[str, object]) -> Sample:
    program = folly.program() if side == "folly" else BIN / "bench_library"
    arguments = options({"scenario": scenario, "seconds": settings.seconds, **values})
    cores = BOTH_CORES if scenario in ("threads", "growth") else FIRST_CORE
    with Stage() as stage:
        sample = stage.start([program, *arguments], cores).read_sample()
    expect_admitted(sample, 0 if scenario == "spent" else calls(sample))
    # A few pages of code and stack would swamp the figure for a small table.
    return {k: v for k, v in sample.items() if k != BYTES.key or values["keys"] == 1_000_000}


def tables(settings: Settings) -> list[Table]:
    def row(
        workload: str, side: str, scenario: str, ratios: Sequence[Ratio] = (), **values: object
    ) -> Row:
        return Row(workload, side, partial(run, settings, side, scenario, values), ratios)

    def speed(peer: Row, target: float | None, peer_calls: int = 1) -> list[Ratio]:
        return [Ratio(TIGHT, [peer], target, peer_calls), Ratio(FENCED, [peer], None, peer_calls)]

    one = row("one limiter", "folly", "single")
    small = row("10k keys", "folly", "keyed", keys=10_000)
    large = row("1M keys", "folly", "keyed", keys=1_000_000)
    lean = [*speed(large, 3), Ratio(BYTES, [large], 2)]
    decisions = [
        one,
        row("one limiter", "Sluice token_bucket", "single", speed(one, 3.5)),
        small,
        row("10k keys", "Sluice token_bucket", "keyed", speed(small, 2), keys=10_000),
        row("10k keys", "Sluice sliding_window", "window", speed(small, 1), keys=10_000),
        row("10k keys", "Sluice sliding_window, spent", "spent", speed(small, 1), keys=10_000),
        large,
        row("1M keys", "Sluice token_bucket", "keyed", lean, keys=1_000_000),
        row("1M keys", "Sluice sliding_window", "window", speed(large, 1), keys=1_000_000),
        *(
            row("guard, 3 limits", f"Sluice {name}", "guard", speed(small, 1, 3), algorithm=name)
            for name in ("token_bucket", "sliding_window")
        ),
    ]

    scaling: list[Row] = []
    for side, target in (("folly", None), ("Sluice", 1.7)):
        alone = row("1 thread", side, "threads", threads=1)
        gain = [Ratio(RATE, [alone], target)]
        scaling += [alone, row("2 threads", side, "threads", gain, threads=2)]

    growing = row("growth", "folly", "growth")
    growth = [growing, row("growth", "Sluice", "growth", [Ratio(LONGEST, [growing])])]
    return [
        Table("Decisions in process", [TIGHT, FENCED, BYTES], decisions),
        Table("Threads on one limiter of 1M keys", [RATE], scaling),
        Table("Growing to 4 million keys", [LONGEST], growth),
    ]
