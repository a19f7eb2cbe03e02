"""limits shared through Redis, beside the classic script and rate-limiter-flexible.

  A fresh Redis has one core and the client, with all its threads, the other. Each of 100,000 people
  calls once before the clock starts, so every key is live; then 64 callers each ask for a random
  person and wait for the answer, for half of --seconds. '3 limits' are on three subjects; 'SMS' has
  two on one and one on another. The classic script counts one key and is called for each limit: one
  call at a time on 64 connections, or pipelined on two. Sluice has its default settings, and the
  run fails if it ever falls back on memory. 'flood' asks for one spent key, 'hot key' for one that
  admits with `sync`, and 'lone' is a single caller. With one limit: in 'Zipf' the nth of 30,000
  people asks 1/n as often as the first, in 'refused' all 30,000 are spent, and in 'new keys' nobody
  asks twice.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.process import FIRST_CORE, SECOND_CORE, Stage, options
from harness.redis_server import RedisServer
from harness.suite import BENCH, BIN, BUILD, Failure, Metric, Ratio, Row, Sample, Settings, Skipped
from harness.suite import Table, calls, expect_admitted

FILES = BENCH / "redis"
MODULES = BUILD / "npm" / "node_modules"
RATE = Metric("thousands", "thousand/s", more_is_better=True)
CPU = Metric("cpu_us", "Redis CPU µs")
MEDIAN = Metric("p50_us", "median µs")
P99 = Metric("p99_us", "p99 µs")


@dataclass(frozen=True)
class Workload:
    name: str
    limits: Sequence[tuple[str, int]]
    """The subject of each, and its period in seconds."""
    people: int = 100_000
    count: int = 1_000_000
    order: str = "uniform"
    """Or "zipf", or "new"."""
    sync_ms: int = 0

    @property
    def spent(self) -> bool:
        """Whether the untimed calls leave nothing for the timed ones."""
        return self.count == 1 and self.order != "new"


HOUR, DAY = 3600, 86400
ONE = Workload("1 limit", [("ip", HOUR)])
THREE = Workload("3 limits", [("ip", HOUR), ("user", HOUR), ("param.mobile", HOUR)])
SMS = Workload("SMS", [("param.mobile", HOUR), ("param.mobile", DAY), ("ip", HOUR)])
FLOOD = Workload("flood", ONE.limits, people=1, count=1)
HOT = Workload("hot key", ONE.limits, people=1, count=4_000_000_000, sync_ms=100)
ZIPF = Workload("Zipf", ONE.limits, people=30_000, order="zipf")
NEW = Workload("new keys", ONE.limits, people=100_000, count=1, order="new")
REFUSED = Workload("refused", ONE.limits, people=30_000, count=1)
LONE = Workload("lone", ONE.limits, people=1000)


@dataclass(frozen=True)
class Side:
    name: str
    program: Path
    values: Mapping[str, object]

    def command(self) -> list[str | Path]:
        if self.program.suffix != ".js":
            return [self.program, *options(self.values)]
        if not MODULES.exists():
            raise Skipped("rate-limiter-flexible comes from npm; ./dev bench installs it.")
        return ["env", f"NODE_PATH={MODULES}", "node", self.program, *options(self.values)]


def classic(name: str, mode: str) -> Side:
    return Side(name, BIN / "bench_classic", {"mode": mode, "script": FILES / "classic.lua"})


def sluice(mode: str, algorithm: str = "sliding_window") -> Side:
    values = {"mode": mode, "algorithm": algorithm}
    return Side(f"Sluice {algorithm}, {mode}", BIN / "bench_redis", values)


IN_TURN = classic("classic, one at a time", "in_turn")
PIPELINED = classic("classic, pipelined", "pipelined")
PING = classic("bare PING", "ping")
FLEXIBLE = Side("rate-limiter-flexible", FILES / "flexible.js", {})


def run(settings: Settings, workload: Workload, side: Side) -> Sample:
    with Stage() as stage:
        redis = RedisServer(stage, FIRST_CORE)
        values = {
            "port": redis.port,
            "seconds": settings.seconds / 2,
            "people": workload.people,
            "count": workload.count,
            "order": workload.order,
            "sync_ms": workload.sync_ms,
            "limits": ",".join(f"{subject}:{period}" for subject, period in workload.limits),
        }
        client = stage.start([*side.command(), *options(values)], SECOND_CORE)
        client.read_line("ready")
        keys = redis.keys()
        subjects = workload.people * len({subject for subject, _ in workload.limits})
        if side is not PING and workload.order != "new" and keys < subjects:
            raise Failure(f"left {keys} keys in Redis for {subjects} subjects")
        before = redis.process.cpu_seconds()
        client.write_line("go")
        sample = client.read_sample()
        cpu = redis.process.cpu_seconds() - before
        added = redis.keys() - keys
    if added != (calls(sample) if workload.order == "new" else 0):
        raise Failure(f"added {added} keys to Redis in {calls(sample):.0f} timed calls")
    expect_admitted(sample, 0 if workload.spent else calls(sample))
    rate = calls(sample) / sample["seconds"] / 1e3
    return {**sample, RATE.key: rate, CPU.key: cpu * 1e6 / calls(sample)}


def tables(settings: Settings) -> list[Table]:
    def row(workload: Workload, side: Side, *ratios: Ratio) -> Row:
        return Row(workload.name, side.name, partial(run, settings, workload, side), ratios)

    rows = [row(ONE, IN_TURN)]
    for workload, target in ((ONE, 2.5), (THREE, 4), (SMS, 4)):
        pipelined, flexible = row(workload, PIPELINED), row(workload, FLEXIBLE)
        ratios = [Ratio(RATE, [flexible], target)]
        sides = [sluice("callbacks"), sluice("threads")]
        if workload is SMS:
            ratios.append(Ratio(RATE, [pipelined], 1.5))
        else:
            sides += [sluice("callbacks", name) for name in ("token_bucket", "fixed_window")]
        rows += [flexible] if workload is THREE else [pipelined, flexible]
        rows += [row(workload, side, *ratios) for side in sides]
        if workload is ONE:
            rows.append(row(ONE, sluice("callbacks", "sliding_log"), Ratio(RATE, [flexible])))
    for workload in (FLOOD, HOT):
        rows.append(pipelined := row(workload, PIPELINED))
        rows += [
            row(workload, sluice(mode), Ratio(RATE, [pipelined], 20))
            for mode in ("callbacks", "threads")
        ]

    traffic: list[Row] = []
    # A leaky bucket admits no second call so soon, and so has no row with live keys.
    for workload, algorithms in (
        (ZIPF, ["sliding_window"]),
        (NEW, ["sliding_window", "leaky_bucket"]),
        (REFUSED, ["sliding_window", "leaky_bucket"]),
    ):
        traffic.append(pipelined := row(workload, PIPELINED))
        traffic += [
            row(workload, sluice("callbacks", name), Ratio(RATE, [pipelined]))
            for name in algorithms
        ]

    ping = row(LONE, PING)
    lone = [ping, row(LONE, sluice("blocking"), Ratio(MEDIAN, [ping]))]
    return [
        Table("Redis, 64 callers", [RATE, CPU], rows),
        Table("Redis, other traffic", [RATE, CPU], traffic),
        Table("Redis, the wait of a lone caller", [MEDIAN, P99], lone),
    ]
