"""a service of fixed capacity, offered 1 to 10 times that through `sluice serve`.

  Four workers take 20 ms a call, behind a queue without a bound. Calls arrive at random, whatever
  becomes of earlier ones, and are given up after 250 ms. Goodput is the replies that came in time.
  Latency is of the calls that were not refused, and one that was given up counts as 250 ms. The
  fixed limit is twice the workers, which needs knowing them; the adaptive one is told nothing. Each
  row runs once from a cold start: 1.2 s untimed, then for as long as all rounds together. At 10x,
  goodput is held against the best of any row, and p99 against the unloaded median.
"""

import resource
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from harness import plot
from harness.process import FIRST_CORE, SECOND_CORE, Stage, free_port
from harness.suite import BENCH, Failure, Metric, Ratio, Row, Sample, Settings, Table
from suites.proxy import P99, command

FILES = BENCH / "overload"
WORKERS, SERVICE_MS, DEADLINE_MS = 4, 20, 250
CAPACITY = WORKERS * 1000 // SERVICE_MS
FIXED_LIMIT = 2 * WORKERS
WARM_UP_SECONDS = 1.2
LOADS = (1, 2, 4, 7, 10)
PATHS = {"unprotected": "/open", f"fixed limit of {FIXED_LIMIT}": "/fixed", "adaptive": "/adaptive"}

OFFERED, REFUSED, LATE = (Metric(key, f"{key}/s") for key in ("offered", "refused", "late"))
GOODPUT = Metric("goodput", "goodput/s", more_is_better=True)
MEDIAN = Metric("p50_ms", "median ms")


def run(seconds: float, load: float, side: str) -> Sample:
    # Unprotected, each call in flight holds two of the proxy's sockets.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with Stage() as stage:
        upstream = free_port()
        service = (sys.executable, FILES / "service.py", upstream, WORKERS, SERVICE_MS / 1e3)
        stage.start([*map(str, service)], FIRST_CORE).await_port(upstream)
        port = free_port()
        values = {"port": port, "upstream": upstream, "fixed": FIXED_LIMIT}
        rules = stage.render(FILES / "sluice.yaml", values)
        stage.start(command(rules), FIRST_CORE).await_port(port)
        terms = (port, PATHS[side], load * CAPACITY, DEADLINE_MS / 1e3, WARM_UP_SECONDS, seconds)
        client = stage.start([sys.executable, FILES / "client.py", *map(str, terms)], SECOND_CORE)
        sample = client.read_sample()
    if sample["errors"] or (side == "unprotected" and sample["refused"]):
        raise Failure(f"failed or refused calls that it should not: {sample}")
    return sample


def draw(settings: Settings, rows: Mapping[tuple[str, int], Row], got: Mapping[Row, Sample]) -> str:
    def panel(title: str, metric: Metric, top: int) -> plot.Panel:
        series = {
            side: [(n, got[rows[side, n]][metric.key]) for n in LOADS if rows[side, n] in got]
            for side in PATHS
        }
        return plot.Panel(title, range(0, top + 1, 50), series)

    title = f"A service that can answer {CAPACITY} calls a second, in {SERVICE_MS} ms each"
    panels = [
        panel("Goodput: replies in time, a second", GOODPUT, CAPACITY + 50),
        panel(f"p99 in ms; callers give up at {DEADLINE_MS}", P99, DEADLINE_MS),
    ]
    path = settings.plots / "overload.svg"
    path.write_text(plot.svg(title, "Offered load, in times capacity", LOADS, panels))
    return f"The plot is {path}."


def tables(settings: Settings) -> list[Table]:
    seconds = max(settings.rounds * settings.seconds, 0.5)

    def row(load: float, side: str) -> Row:
        return Row(f"{load:g}x load", side, partial(run, seconds, load, side))

    unloaded = row(0.1, "unprotected")
    rows = {(side, load): row(load, side) for load in LOADS for side in PATHS}
    judged = rows.pop(("adaptive", 10))
    targets = [
        Ratio(GOODPUT, list(rows.values()), 0.9),
        Ratio(P99, [unloaded], 3, as_cost=True, peer_metric=MEDIAN),
    ]
    rows["adaptive", 10] = replace(judged, ratios=targets)
    title = f"Overload of a service that can answer {CAPACITY}/s, one run of {seconds:g} s a row"
    metrics = [OFFERED, GOODPUT, REFUSED, LATE, MEDIAN, P99]
    plotter = partial(draw, settings, rows)
    return [Table(title, metrics, [unloaded, *rows.values()], plotter, once=True)]
