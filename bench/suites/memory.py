"""the proxy's resident memory, with one worker: idle, and for each of 10,000 idle connections.

  Each connection has made one request of W2. Shared libraries' pages count; the kernel's socket
  buffers do not.
"""

import functools
import resource
from dataclasses import replace
from pathlib import Path

from harness.process import Process, Stage
from harness.suite import Failure, Metric, Ratio, Row, Sample, Settings, Skipped, Table
from suites.proxy import HAPROXY, NGINX, PLENTY, SLUICE, W2, Side, connect, serve, status

IDLE = Metric("idle_mb", "idle MB")
EACH = Metric("each_kb", "KB a connection")
CROWD = replace(W2, connections=10_000)


def resident_bytes(process: Process) -> int:
    pages = Path(f"/proc/{process.child.pid}/statm").read_text().split()[1]
    return int(pages) * resource.getpagesize()


def run(side: Side) -> Sample:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < CROWD.connections + 1000:
        raise Skipped(f"the hard limit on open files is {most}; raise it with ulimit -Hn")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with Stage() as stage:
        port, (worker,) = serve(stage, side, CROWD, PLENTY)
        idle = resident_bytes(worker)
        connections = []
        for _ in range(CROWD.connections):
            connections.append(connect(stage, port, CROWD))
            if status(connections[-1], CROWD, 1) != 200:
                raise Failure("refused a request")
        crowded = resident_bytes(worker)
        if status(connections[0], CROWD, 1) != 200:
            raise Failure("did not keep its connections")
    return {IDLE.key: idle / 1e6, EACH.key: (crowded - idle) / CROWD.connections / 1e3}


def tables(settings: Settings) -> list[Table]:
    def row(side: Side, *ratios: Ratio) -> Row:
        return Row("memory", side.name, functools.partial(run, side), ratios)

    bound = Row("memory", "the bound", lambda: {IDLE.key: 20, EACH.key: 8})
    ratios = [Ratio(metric, [bound], 1, as_cost=True) for metric in (IDLE, EACH)]
    rows = [row(NGINX), row(HAPROXY), bound, row(SLUICE, *ratios)]
    return [Table("The proxy's memory", [IDLE, EACH], rows, once=True)]
