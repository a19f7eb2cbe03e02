"""sluice replay on generated logs, beside awk counting each client's lines.

  A log is nginx's, behind a load balancer, of 100,000 callers unless the row says otherwise, with
  one line in twenty out of order. The rules are a site-wide bucket, a login ban and two limits on
  SMS codes, and must refuse exactly as many as the generator counted. Time is that of the whole
  command on two cores, with the log in the page cache, and --seconds has no effect. awk does far
  less: it shows what merely splitting the lines costs.
"""

import json
import shlex
from dataclasses import dataclass
from functools import partial

from harness.process import BOTH_CORES, Stage, options
from harness.suite import BENCH, BIN, Failure, Metric, Ratio, Row, Sample, Settings, Table

RATE = Metric("millions", "million lines/s", more_is_better=True)
CPU = Metric("cpu_ns", "CPU ns a line")
WALL = Metric("ms", "ms in all")
MEMORY = Metric("mib", "MiB")
KEYS = Metric("keys", "thousand keys")
AWK = "awk '{ lines[$NF]++ } END { for (client in lines) print client, lines[client] }'"


@dataclass(frozen=True)
class Log:
    lines: int
    format: str = "text"
    rate: int = 100
    """Lines for each second of the log's time."""
    callers: int = 100_000


def run(log: Log, side: str) -> Sample:
    with Stage() as stage:
        writer = [str(BIN / "bench_write_log"), *options({"file": "log", **vars(log)})]
        expected = stage.start(writer, BOTH_CORES).read_sample()
        if side == "awk":
            command = f"gzip -dc log | {AWK}" if log.format == "gzip" else f"{AWK} log"
        else:
            rules = BENCH / "replay" / "rules.yaml"
            command = shlex.join([str(BIN / "sluice"), "replay", str(rules), "log", "--json"])
        timer = [str(BIN / "bench_usage"), *options({"command": f"{command} > out"})]
        usage = stage.start(timer, BOTH_CORES).read_sample()
        sample = {
            RATE.key: log.lines / usage["seconds"] / 1e6,
            CPU.key: usage["cpu_seconds"] / log.lines * 1e9,
            WALL.key: usage["seconds"] * 1e3,
            MEMORY.key: usage["mib"],
        }
        if side == "awk":
            return sample
        report = json.loads((stage.directory / "out").read_text())
    for verdict in ("admitted", "refused"):
        if report[verdict] != expected[verdict]:
            raise Failure(f"{verdict} {report[verdict]}, not {expected[verdict]:.0f}")
    return {**sample, KEYS.key: sum(limit["callers"] for limit in report["limits"]) / 1e3}


def tables(settings: Settings) -> list[Table]:
    workloads = {
        "10k lines, 1k callers": Log(10_000, callers=1_000),
        "400k lines, plain": Log(400_000),
        "400k lines, gzip": Log(400_000, "gzip"),
        "400k lines, JSON": Log(400_000, "json"),
        "4M lines, plain": Log(4_000_000),
        "4M lines, gzip": Log(4_000_000, "gzip"),
        "4M lines, JSON": Log(4_000_000, "json"),
        "400k lines, 1k callers": Log(400_000, callers=1_000),
        "4M lines, 1k callers": Log(4_000_000, callers=1_000),
        "4M lines in 200 s": Log(4_000_000, rate=20_000),
        "4M lines, 1M callers": Log(4_000_000, callers=1_000_000),
    }
    rows: list[Row] = []
    for workload, log in workloads.items():
        ratios = []
        if log in (Log(400_000), Log(400_000, "gzip")):
            rows.append(peer := Row(workload, "awk", partial(run, log, "awk")))
            ratios = [Ratio(RATE, [peer])]
        rows.append(Row(workload, "Sluice", partial(run, log, "Sluice"), ratios))
    return [Table("Replaying a log", [RATE, CPU, WALL, MEMORY, KEYS], rows)]
