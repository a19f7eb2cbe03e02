"""decisions in process, beside folly's TokenBucket and Guava's RateLimiter.

  Keyed, folly is 64 F14 maps behind spin locks; a key is hashed once and never copied to be found.
  Guava is in a ConcurrentHashMap, on a warm JVM with default settings. Its keys come with their
  hashes cached, its bytes are the live heap, and it has no fenced figure.
  Keys have 14 bytes, are all live, and come in random order. Batches in a tight loop, where cache
  misses overlap, alternate with batches that have a fence after each call, where they cannot.
  Bytes are the growth of resident memory. Buckets admit every call. sliding_window is 10 a minute:
  each key's second to tenth calls are timed, on one fresh limiter after another, and 'spent' times
  the refusals that follow. The guard has limits on ip, user and param.mobile, for 10k callers.
  Each algorithm has a count of 100, so that sliding_window is kept in cells. Zipf draws the nth
  of a million keys 1/n as often as the first. New keys are the first million of a fresh limiter.
  A route is a request of seven headers from one of 10k callers: matched, decided, and given its
  quota headers or its refusal. A body is made of short fields, with the key last.
  Upkeep runs once. It times each call with its clock reading, and includes any time for which the
  system took the core away. A swept table loses all its keys at once; a saved one goes through a
  Guard. 'Live' is a call for a key of the table once it has grown.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import folly, guava
from harness.process import BOTH_CORES, FIRST_CORE, Stage, options
from harness.suite import BIN, Metric, Ratio, Row, Sample, Settings, Table, calls, expect_admitted

TIGHT = Metric("ns", "ns")
FENCED = Metric("fenced_ns", "ns fenced")
BYTES = Metric("bytes", "bytes a key")
RATE = Metric("millions", "million calls/s", more_is_better=True)
LONGEST = Metric("longest_us", "longest call, µs")
SLOW = Metric("slow", "calls over 1 ms")
LIVE = Metric("live_ns", "live, ns")
LIVE_FENCED = Metric("live_fenced_ns", "live, ns fenced")
PER_BYTE = Metric("ns_a_byte", "ns a byte")

ALGORITHMS = (
    *("token_bucket", "warm_up", "leaky_bucket"),
    *("fixed_window", "sliding_window", "sliding_log"),
)
KEYS = (
    *((key, "ipv4") for key in ("global", "route", "node", "ip")),
    *(("ip", "ipv6"), ("ip", "proxy"), ("user", "proxy")),
    *((key, "ipv4") for key in ("param.mobile", "phone(param.mobile)", "request")),
    *((key, "ipv4") for key in ("header.X-User", "cookie.device", "path.id")),
)
UPKEEP = ("growth", "full", "swept", "saved")
BRIEF = ("algorithm", "route", "body", "zipf", "new", "refused")
"""These have many rows and no target against folly, so they take a quarter of the others' time."""


def command(side: str) -> list[str | Path]:
    if side == "Guava":
        return guava.command()
    return [folly.program() if side == "folly" else BIN / "bench_library"]


def run(settings: Settings, side: str, scenario: str, values: dict[str, object]) -> Sample:
    seconds = settings.seconds / (8 if scenario in BRIEF else 2)
    cores = BOTH_CORES if scenario in ("threads", *UPKEEP) or side == "Guava" else FIRST_CORE
    with TemporaryDirectory() as folder, Stage() as stage:
        arguments = options({"scenario": scenario, "seconds": seconds, "folder": folder, **values})
        sample = stage.start([*command(side), *arguments], cores).read_sample()
    is_spent = scenario in ("spent", "refused") or values.get("count") == 1
    expect_admitted(sample, 0 if is_spent else calls(sample))
    # A few pages of code and stack would swamp the figure for a small table.
    return {k: v for k, v in sample.items() if k != BYTES.key or values["keys"] != 10_000}


@dataclass(frozen=True)
class Rows:
    settings: Settings

    def __call__(
        self,
        workload: str,
        side: str,
        scenario: str,
        ratios: Sequence[Ratio] = (),
        **values: object,
    ) -> Row:
        measure: Callable[[], Sample] = partial(run, self.settings, side, scenario, values)
        if scenario in UPKEEP:
            measure = cache(measure)
        return Row(workload, side, measure, ratios)


def speed(peer: Row, target: float | None, peer_calls: int = 1) -> list[Ratio]:
    return [Ratio(TIGHT, [peer], target, peer_calls), Ratio(FENCED, [peer], None, peer_calls)]


def decisions(row: Rows) -> Table:
    one = row("one limiter", "folly", "single")
    small = row("10k keys", "folly", "keyed", keys=10_000)
    large = row("1M keys", "folly", "keyed", keys=1_000_000)
    java_one = row("one limiter", "Guava", "single")
    java_small = row("10k keys", "Guava", "keyed", keys=10_000)
    java_large = row("1M keys", "Guava", "keyed", keys=1_000_000)
    alone = [*speed(one, 3.5), Ratio(TIGHT, [java_one])]
    quick = [*speed(small, 2), Ratio(TIGHT, [java_small])]
    lean = [*speed(large, 3), Ratio(BYTES, [large], 2), Ratio(TIGHT, [java_large])]
    rows = [
        one,
        java_one,
        row("one limiter", "Sluice token_bucket", "single", alone),
        small,
        java_small,
        row("10k keys", "Sluice token_bucket", "keyed", quick, keys=10_000),
        row("10k keys", "Sluice sliding_window", "window", speed(small, 1), keys=10_000),
        row("10k keys", "Sluice sliding_window, spent", "spent", speed(small, 1), keys=10_000),
        large,
        java_large,
        row("1M keys", "Sluice token_bucket", "keyed", lean, keys=1_000_000),
        row("1M keys", "Sluice sliding_window", "window", speed(large, 1), keys=1_000_000),
        *(
            row("guard, 3 limits", f"Sluice {name}", "guard", speed(small, 1, 3), algorithm=name)
            for name in ("token_bucket", "sliding_window")
        ),
    ]
    for workload, scenario in (("Zipf", "zipf"), ("new keys", "new"), ("refused keys", "refused")):
        peer = row(workload, "folly", scenario)
        rows += [peer, row(workload, "Sluice token_bucket", scenario, speed(peer, None))]
    rows += [row("count of 100", f"Sluice {a}", "algorithm", algorithm=a) for a in ALGORITHMS]
    return Table("Decisions in process", [TIGHT, FENCED, BYTES], rows)


def threads(row: Rows) -> Table:
    rows: list[Row] = []
    for side, target in (("folly", None), ("Sluice", 1.7)):
        alone = row("1 thread", side, "threads", threads=1)
        gain = [Ratio(RATE, [alone], target)]
        rows += [alone, row("2 threads", side, "threads", gain, threads=2)]
    return Table("Threads on one limiter of 1M keys", [RATE], rows)


def routes(row: Rows) -> Table:
    def route(workload: str, ratios: Sequence[Ratio] = (), **values: object) -> Row:
        usual = {"key": "ip", "peer": "ipv4", "policies": 1, "used": 1, "count": 10_000_000}
        return row(f"route, {workload}", "Sluice", "route", ratios, **(usual | values))

    one = route("1 policy")
    rows = [
        one,
        route("1,000 policies, one busy", [Ratio(TIGHT, [one], 1.2, as_cost=True)], policies=1000),
        route("1,000 busy policies", [Ratio(TIGHT, [one], as_cost=True)], policies=1000, used=1000),
        route("refused", count=1),
        *(route(f"{key} from {peer}", key=key, peer=peer) for key, peer in KEYS),
    ]
    return Table("Requests through a route", [TIGHT, FENCED], rows)


def bodies(row: Rows) -> Table:
    rows: list[Row] = []
    for name in ("json", "form", "multipart"):
        small = row(f"{name} body, 100 B", "Sluice", "body", format=name, bytes=100)
        linear = [Ratio(PER_BYTE, [small], 1, as_cost=True)]
        large = row(f"{name} body, 1 MB", "Sluice", "body", linear, format=name, bytes=1_000_000)
        rows += [small, large]
    return Table("Finding a key in a body", [TIGHT, PER_BYTE], rows)


def upkeep(row: Rows) -> Table:
    keys = 10_000_000
    peer = row("upkeep, growth", "folly", "growth", keys=keys)
    ratios = [Ratio(metric, [peer]) for metric in (LONGEST, LIVE, BYTES)]
    rows = [
        peer,
        row("upkeep, growth", "Sluice", "growth", ratios, keys=keys),
        *(row(f"upkeep, {name}", "Sluice", name, keys=keys) for name in UPKEEP[1:]),
    ]
    metrics = [TIGHT, LONGEST, SLOW, LIVE, LIVE_FENCED, BYTES]
    return Table("Upkeep at 10 million keys", metrics, rows)


def tables(settings: Settings) -> list[Table]:
    return [table(Rows(settings)) for table in (decisions, threads, routes, bodies, upkeep)]
