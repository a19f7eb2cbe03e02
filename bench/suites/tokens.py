"""The token service and the decision endpoint with one worker, beside nginx answering a bare 200.

  "acquire" takes one permit for one of 10,000 callers, and "lease" admits under a lock and then
  finishes, which counts as two calls; both come from wrk on 64 connections. "Envoy" asks
  ShouldRateLimit about one caller, from h2load with 16 calls at once on each of 4 connections.
  "gateway" is the question of nginx's auth_request about one of 10,000 callers, from wrk. On Redis
  its CPU time is added. The cores are shared out as for the proxy. Sluice must first show that it
  limits, and h2load's calls must all have been counted.
"""

import functools
import http.client
import itertools
import json
import re
import socket
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

from harness.process import FIRST_CORE, LOOPBACK, SECOND_CORE, Process, Stage, free_port
from harness.redis_server import RedisServer
from harness.suite import BENCH, Failure, Ratio, Row, Sample, Settings, Table
from harness.suite import calls, expect_admitted
from suites import proxy
from suites.proxy import CALLER, CPU, FEW, PLENTY, RATE, WARM_UP_SECONDS, Side, Workload

FILES = BENCH / "tokens"
TOKEN = "a-token-for-the-benchmark"
AUTHORIZATION = f"Authorization: Bearer {TOKEN}"
METHOD = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
MOBILE = "13900000001"
loads = itertools.count()

SLUICE, FLOOR = Side("Sluice", "sluice.yaml"), Side("nginx, return 200", "floor.conf")


class Authorized(Workload):
    def request(self) -> str:
        return super().request().replace("\r\n", f"\r\n{AUTHORIZATION}\r\n", 1)


ACQUIRE = Authorized("/v1/acquire", f'{{"policy":"sms","params":{{"mobile":"139{CALLER}"}}}}')


class Question(Workload):
    def request(self) -> str:
        asked = "X-Forwarded-Method: GET\r\nX-Forwarded-Uri: /products/7?page=2\r\n"
        asked += "X-Forwarded-Host: shop.example\r\nX-Forwarded-For: 203.0.113.5\r\n"
        return super().request().replace("\r\n", f"\r\n{asked}", 1)


DECIDE = Question("/decide")


@dataclass(frozen=True)
class Running:
    stage: Stage
    side: Side
    port: int
    grpc_port: int
    gateway_port: int
    charged: list[Process]

    def acquire(self, mobile: str) -> tuple[int, int]:
        """The status, and the permits that are left."""
        body = json.dumps({"policy": "sms", "params": {"mobile": mobile}})
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=10)) as connection:
            connection.request("POST", ACQUIRE.path, body, {"Authorization": f"Bearer {TOKEN}"})
            response = connection.getresponse()
            return response.status, json.load(response)["quota"]["remaining"]

    def decide(self, caller: str) -> int:
        with socket.create_connection((LOOPBACK, self.gateway_port), timeout=10) as connection:
            connection.sendall(DECIDE.request().replace(CALLER, caller).encode())
            with http.client.HTTPResponse(connection) as response:
                response.begin()
                return response.status


def serve(stage: Stage, side: Side, count: int, *, on_redis: bool) -> Running:
    redis = RedisServer(stage, SECOND_CORE) if on_redis else None
    store = {"redis": f"redis://{LOOPBACK}:{redis.port}", "timeout": "1s"} if redis else {}
    port, grpc_port, gateway_port = free_port(), free_port(), free_port()
    values = {"port": port, "grpc_port": grpc_port, "files": proxy.FILES, "token": TOKEN}
    values |= {"gateway_port": gateway_port, "count": count, "store": json.dumps(store)}
    configuration = stage.render(FILES / side.configuration, values)
    worker = stage.start(proxy.command(configuration), FIRST_CORE)
    worker.await_port(port)
    charged = [worker, redis.process] if redis else [worker]
    return Running(stage, side, port, grpc_port, gateway_port, charged)


@functools.cache
def check_limit(*, on_redis: bool) -> None:
    with Stage() as stage:
        running = serve(stage, SLUICE, FEW, on_redis=on_redis)
        statuses = [running.acquire(mobile)[0] for mobile in "1112"]
        statuses += [running.decide(caller) for caller in "1112"]
    if statuses != [200, 200, 429, 200, 200, 200, 403, 200]:
        raise Failure(f"answered {statuses} to three calls and another caller's, on each port")


def load_acquire(running: Running, seconds: float) -> Sample:
    return proxy.load(running.stage, running.port, ACQUIRE, seconds)


def load_gateway(running: Running, seconds: float) -> Sample:
    return proxy.load(running.stage, running.gateway_port, DECIDE, seconds)


def load_lease(running: Running, seconds: float) -> Sample:
    # Each load has locks of its own, since it ends with some of them held.
    body = f'{{"policy":"stock","params":{{"sku":"{next(loads)}-{CALLER}"}}}}'
    workload = replace(ACQUIRE, path="/v1/admit", body=body, script=FILES / "leases.lua")
    return proxy.load(running.stage, running.port, workload, seconds)


def rate_limit_request() -> bytes:
    def field(number: int, value: bytes) -> bytes:
        return bytes([number << 3 | 2, len(value)]) + value

    entry = field(1, b"mobile") + field(2, MOBILE.encode())
    message = field(1, b"sms") + field(2, field(1, entry))
    return len(message).to_bytes(5, "big") + message


def load_envoy(running: Running, seconds: float) -> Sample:
    message = running.stage.directory / "request.bin"
    message.write_bytes(rate_limit_request())
    before = running.acquire(MOBILE)[1] if running.side is SLUICE else 0
    flags = ["-c4", "-m16", f"-D{seconds * 1000:.0f}ms", "-d", str(message), "-H", AUTHORIZATION]
    flags += ["-H", "Content-Type: application/grpc", "-H", "TE: trailers"]
    url = f"http://{LOOPBACK}:{running.grpc_port}{METHOD}"
    line = running.stage.start(["h2load", *flags, url], SECOND_CORE).read_line("requests:")
    counts = {name: int(number) for number, name in re.findall(r"(\d+) (\w+)", line)}
    answered = counts["succeeded"]
    # gRPC answers 200 to refusals and errors too, so the quota must tell.
    spent = before - running.acquire(MOBILE)[1] - 1 if running.side is SLUICE else answered
    admitted, refused = min(spent, answered), max(answered - spent, 0)
    return dict(admitted=admitted, refused=refused, errors=counts["failed"], seconds=seconds)


Load = Callable[[Running, float], Sample]


def run(settings: Settings, side: Side, load: Load, *, on_redis: bool) -> Sample:
    check_limit(on_redis=on_redis)
    with Stage() as stage:
        running = serve(stage, side, PLENTY, on_redis=on_redis)
        load(running, WARM_UP_SECONDS)
        start = [process.cpu_seconds() for process in running.charged]
        sample = load(running, settings.seconds)
        cpu = sum(process.cpu_seconds() for process in running.charged) - sum(start)
    expect_admitted(sample, calls(sample))
    return {CPU.key: cpu * 1e6 / calls(sample), RATE.key: calls(sample) / sample["seconds"] / 1e3}


def tables(settings: Settings) -> list[Table]:
    def floor(name: str, load: Load) -> Row:
        return Row(name, FLOOR.name, functools.partial(run, settings, FLOOR, load, on_redis=False))

    def ours(name: str, load: Load, against: Row) -> list[Row]:
        ratios = [Ratio(CPU, [against], as_cost=True)]
        return [
            Row(name, side, functools.partial(run, settings, SLUICE, load, on_redis=shared), ratios)
            for side, shared in (("Sluice", False), ("Sluice on Redis", True))
        ]

    http1, http2 = floor("acquire", load_acquire), floor("Envoy", load_envoy)
    rows = [http1, *ours("acquire", load_acquire, http1), *ours("lease", load_lease, http1)]
    rows += [http2, *ours("Envoy", load_envoy, http2)]
    question = floor("gateway", load_gateway)
    rows += [question, *ours("gateway", load_gateway, question)]
    return [Table("The token service and the decision endpoint, for each call", [CPU, RATE], rows)]
