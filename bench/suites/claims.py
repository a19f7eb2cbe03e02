"""what a lock, an idempotency claim and a signature cost one blocking caller.

  A call takes its claim and settles it, with nobody contending; signing is not timed. On Redis, two
  PINGs are the floor, and the target is against the plainest commands that do the job: SET NX PX,
  then a script that checks the owner and releases the key or records the result. Redis and the
  upstream share one core, and the caller and the proxy the other. Each side of Sluice must also
  refuse a repeated call, except the proxy's lock, which is free again by then. Rows run for half of
  --seconds, since a lone caller's median settles quickly.
"""

import json
from functools import partial

from harness.process import FIRST_CORE, LOOPBACK, SECOND_CORE, Stage, free_port, options
from harness.redis_server import RedisServer
from harness.suite import BENCH, BIN, Ratio, Row, Sample, Settings, Table, calls, expect_admitted
from suites.proxy import command, start_upstream
from suites.redis import MEDIAN, P99

CLAIMS = {"lock": "lock", "claim": "idempotency", "replay": "idempotency, replay"}
SCHEMES = ("rfc9421", "sha256_params", "standard_webhooks", "github", "stripe")
JOBS = CLAIMS | {scheme: scheme for scheme in SCHEMES}
"""The workload of each policy in claims/sluice.yaml."""


def run(settings: Settings, job: str, via: str, on_redis: bool) -> Sample:
    with Stage() as stage:
        redis = RedisServer(stage, SECOND_CORE).port if on_redis else 0
        store = {"redis": f"redis://{LOOPBACK}:{redis}", "timeout": "1s"} if redis else {}
        upstream = start_upstream(stage) if via == "proxy" else 1
        port = free_port()
        rules = stage.render(
            BENCH / "claims" / "sluice.yaml",
            {"port": port, "upstream": upstream, "store": json.dumps(store)},
        )
        if via == "proxy":
            stage.start(command(rules), FIRST_CORE).await_port(port)
        seconds = settings.seconds / 2
        values = {"job": job, "via": via, "rules": rules, "port": redis, "seconds": seconds}
        sample = stage.start([BIN / "bench_claims", *options(values)], FIRST_CORE).read_sample()
    expect_admitted(sample, calls(sample))
    return sample


def tables(settings: Settings) -> list[Table]:
    def row(job: str, side: str, via: str, on_redis: bool, *ratios: Ratio) -> Row:
        measure = partial(run, settings, job, via, on_redis)
        return Row(JOBS.get(job, "baseline"), side, measure, ratios)

    def cost(peer: Row, target: float | None = None) -> Ratio:
        return Ratio(MEDIAN, [peer], target, as_cost=True)

    pings = row("ping", "two PINGs", "bare", True)
    unprotected = row("none", "proxy, no policy", "proxy", False)
    library, proxy = [pings], [unprotected]
    for job in JOBS:
        library.append(row(job, "library, memory", "library", False))
        ratios = []
        if job in CLAIMS:
            library.append(bare := row(job, "SET NX and a script", "bare", True))
            ratios = [cost(bare, 1.3), cost(pings)]
        library.append(row(job, "library, Redis", "library", True, *ratios))
        proxy.append(row(job, "proxy, memory", "proxy", False, cost(unprotected)))
        proxy.append(row(job, "proxy, Redis", "proxy", True, cost(unprotected)))
    return [
        Table("Claims and signatures in the library, for a lone caller", [MEDIAN, P99], library),
        Table("Claims and signatures in the proxy, for a lone caller", [MEDIAN, P99], proxy),
    ]
