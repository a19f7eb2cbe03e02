"""`sluice serve` beside nginx and HAProxy, each with one worker.

  W1 refuses by address. W2 admits by a header, and proxies. W3 reads a phone number from a JSON
  body, admits on three limits, and proxies. W4 is W3 on Redis, whose CPU time is added. The worker
  has the first core. wrk, with 64 connections and 10,000 callers, shares the second with the
  upstream and Redis. That core fills first, so the sides are ranked by the worker's CPU time a
  request, user and system, and not by requests a second. Before it is timed, each side must show
  under a count of 2 that it limits by the right key.
"""

import functools
import http.client
import json
import signal
import socket
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness.process import FIRST_CORE, LOOPBACK, SECOND_CORE, Process, Stage, free_port
from harness.redis_server import RedisServer
from harness.suite import BENCH, BIN, Failure, Metric, Ratio, Row, Sample, Settings, Table
from harness.suite import calls, expect_admitted

FILES = BENCH / "proxy"
CPU = Metric("cpu_us", "CPU µs")
P99 = Metric("p99_ms", "p99 ms")
RATE = Metric("thousands", "thousand/s", more_is_better=True)

FEW, PLENTY = 2, 1_000_000_000
WARM_UP_SECONDS = 0.15
DOWNLOAD_BYTES = 10_000_000
CALLER = "########"
"""Stands in a request for the caller's eight digits."""


@dataclass(frozen=True)
class Workload:
    """A request, whose path picks the limits in each side's configuration."""

    path: str
    body: str = ""
    refuses: bool = False
    on_redis: bool = False
    script: Path = FILES / "load.lua"
    callers: int = 10_000
    connections: int = 64
    reconnects: bool = False
    """Whether each request has a connection of its own."""
    tls: bool = False

    def request(self) -> str:
        head = [
            f"{'POST' if self.body else 'GET'} {self.path} HTTP/1.1",
            "Host: shop.example",
            "User-Agent: Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0",
            "Accept: application/json",
        ]
        if self.body:
            head += ["Content-Type: application/json", f"Content-Length: {len(self.body)}"]
        else:
            head += [f"X-User-Id: u-{CALLER}"]
        if self.reconnects:
            head += ["Connection: close"]
        return "\r\n".join([*head, "", self.body])


SMS_BODY = json.dumps(
    {
        "purpose": "sign-in",
        "language": "zh-CN",
        "client": {"install": "5d0c7a52-91be-4e03-b6a4-7f28c3d9e810", "system": "android 15"},
        "mobile": f"139{CALLER}",
        "challenge": "c4f09e7b2a6d4851",
        "sent_at": 1770000000000,
    },
    separators=(",", ":"),
)
W1, W2, W3 = Workload("/w1", refuses=True), Workload("/w2"), Workload("/w3", SMS_BODY)
W4 = Workload("/w4", SMS_BODY, on_redis=True)


@dataclass(frozen=True)
class Side:
    name: str
    configuration: str
    script: str = "one_script"
    """How sms.lua calls Redis."""
    more: str = ""
    """Goes at the end of Sluice's rule file, whose last field is `policies`."""


SLUICE = Side("Sluice", "sluice.yaml")
NGINX = Side("nginx", "nginx.conf")
NGINX_LUA = Side("nginx+Lua", "nginx-lua.conf")
NGINX_CLASSIC = Side("nginx+Lua, classic script", "nginx-lua.conf", "classic_script")
HAPROXY = Side("HAProxy", "haproxy.cfg")


def command(configuration: Path) -> list[str | Path]:
    if configuration.suffix == ".yaml":
        return [BIN / "sluice", "serve", configuration, "--threads", "1"]
    if configuration.suffix == ".cfg":
        return ["haproxy", "-db", "-f", configuration]
    alone = "daemon off; master_process off; pid nginx.pid;"
    return ["nginx", "-e", "stderr", "-p", configuration.parent, "-c", configuration, "-g", alone]


def make_certificate(stage: Stage) -> Path:
    """One file with the key and the certificate."""
    path = stage.directory / "certificate.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "-"]
    names = ["-subj", "/CN=bench", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    made = subprocess.run(["openssl", "req", "-x509", *key, *names], capture_output=True, check=True)
    path.write_bytes(made.stdout)
    return path


def start_upstream(stage: Stage) -> int:
    """Returns the port of a service that answers at once."""
    port = free_port()
    (stage.directory / "download").write_bytes(b"from the upstream".ljust(DOWNLOAD_BYTES))
    stub = stage.render(FILES / "upstream.conf", {"files": FILES, "upstream": port})
    stage.start(command(stub), SECOND_CORE).await_port(port)
    return port


def serve(stage: Stage, side: Side, workload: Workload, count: int) -> tuple[int, list[Process]]:
    """Starts a side and what it needs. Returns its port, and the processes whose CPU counts."""
    values = {"files": FILES, "upstream": start_upstream(stage)}
    redis = RedisServer(stage, SECOND_CORE) if workload.on_redis else None
    store = {"redis": f"redis://{LOOPBACK}:{redis.port}", "timeout": "1s"} if redis else {}
    values |= {"store": json.dumps(store), "redis": redis.port if redis else "nil"}

    port = free_port()
    values |= {"port": port, "workload": workload.path.split("/")[1], "plenty": PLENTY}
    values |= {"count": count, "burst": count - 1, "script": side.script, "more": side.more}
    # HAProxy reads a body only as far as its buffer goes.
    values |= {"buffer": len(workload.body) + 16384, "connections": workload.connections * 9 // 8 + 400}
    pem = make_certificate(stage) if workload.tls else None
    values |= {
        "sluice_tls": f"tls: {{ cert_file: {pem}, key_file: {pem} }}" if pem else "",
        "nginx_tls": f"ssl; ssl_certificate {pem}; ssl_certificate_key {pem}" if pem else "",
        "haproxy_tls": f"ssl crt {pem}" if pem else "",
    }
    worker = stage.start(command(stage.render(FILES / side.configuration, values)), FIRST_CORE)
    worker.await_port(port)
    return port, [worker, redis.process] if redis else [worker]


def connect(stage: Stage, port: int, workload: Workload) -> socket.socket:
    """The stage closes it."""
    connection = socket.create_connection((LOOPBACK, port), timeout=10)
    if workload.tls:
        trust = ssl.create_default_context(cafile=stage.directory / "certificate.pem")
        connection = trust.wrap_socket(connection, server_hostname=LOOPBACK)
    return stage.enter_context(connection)


def status(connection: socket.socket, workload: Workload, caller: int) -> int:
    connection.sendall(workload.request().replace(CALLER, f"{caller:08}").encode())
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        if response.status == 200 and b"from the upstream" not in response.read():
            raise Failure("answered 200 without the upstream's body")
        return response.status


@functools.cache
def check_limits(side: Side, workload: Workload) -> None:
    with Stage() as stage:
        port, _ = serve(stage, side, workload, FEW)
        statuses = [status(connect(stage, port, workload), workload, n) for n in (1, 1, 1, 2)]
    expected = [200, 200, 429, 429 if workload.refuses else 200]
    if statuses != expected:
        raise Failure(f"answered {statuses} to three calls and another caller's, not {expected}")


def load(stage: Stage, port: int, workload: Workload, seconds: float) -> Sample:
    # wrk's own clock counts whole seconds, so it is only a backstop.
    flags = ["-t1", f"-c{workload.connections}", f"-d{int(seconds) + 5}", "-s", str(workload.script)]
    url = f"{'https' if workload.tls else 'http'}://{LOOPBACK}:{port}"
    request = stage.directory / "request"
    request.write_bytes(workload.request().encode())
    arguments = [str(request), CALLER, str(workload.callers)]
    wrk = stage.start(["wrk", *flags, url, "--", *arguments], SECOND_CORE)
    wrk.read_line("ready")
    time.sleep(seconds)
    wrk.child.send_signal(signal.SIGINT)
    return wrk.read_sample()


def run(settings: Settings, side: Side, workload: Workload) -> Sample:
    check_limits(side, workload)
    with Stage() as stage:
        port, charged = serve(stage, side, workload, FEW if workload.refuses else PLENTY)
        load(stage, port, workload, WARM_UP_SECONDS)
        before = sum(process.cpu_seconds() for process in charged)
        sample = load(stage, port, workload, settings.seconds)
        cpu = sum(process.cpu_seconds() for process in charged) - before
    # nginx earns a permit back every 30 seconds.
    earned = min(sample["admitted"], (settings.seconds + 5) // 30)
    expect_admitted(sample, earned if workload.refuses else calls(sample))
    return {
        CPU.key: cpu * 1e6 / calls(sample),
        P99.key: sample["p99_us"] / 1e3,
        RATE.key: calls(sample) / sample["seconds"] / 1e3,
    }


def contest(
    settings: Settings, name: str, workload: Workload, target: float | None, *sides: Side
) -> list[Row]:
    """The last side is held against the others."""

    def row(side: Side, *ratios: Ratio) -> Row:
        return Row(name, side.name, functools.partial(run, settings, side, workload), ratios)

    *peers, ours = sides
    rows = [row(peer) for peer in peers]
    return [*rows, row(ours, Ratio(CPU, rows, target), Ratio(P99, rows, 1 if target else None))]


def tables(settings: Settings) -> list[Table]:
    rows = [
        *contest(settings, "W1 refuse", W1, 1.05, NGINX, HAPROXY, SLUICE),
        *contest(settings, "W2 header", W2, 1.15, NGINX, HAPROXY, SLUICE),
        *contest(settings, "W3 JSON", W3, 1.4, NGINX_LUA, HAPROXY, SLUICE),
        *contest(settings, "W4 Redis", W4, 2.2, NGINX_LUA, NGINX_CLASSIC, SLUICE),
    ]
    return [Table("The proxy, for each request", [CPU, P99, RATE], rows)]
