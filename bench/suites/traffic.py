"""the proxy on other traffic than the four workloads', measured in the same way.

  A connection for each request, TLS 1.3, and a reply of 10 MB are W2 otherwise. The bodies of
  100 kB and 1 MB are W3's with a list of items in front of the phone number. nginx keeps them in
  memory and streams replies unbuffered; HAProxy has a buffer that fits, and splices. The last rows
  set Sluice against itself: with 1,000 more policies, and with its metrics read ten times a second.
"""

import functools
import json
import threading
import urllib.request
from dataclasses import replace

from harness.process import LOOPBACK, free_port
from harness.suite import Failure, Ratio, Row, Sample, Settings, Table
from suites.proxy import CPU, HAPROXY, NGINX, NGINX_LUA, P99, RATE, SLUICE, SMS_BODY, W2, W3
from suites.proxy import Side, Workload, contest, run

CROWDED = replace(
    SLUICE,
    more="\n".join(
        f"  more{n}: {{ match: 'POST /api/v{n % 4}/thing{n}/{{id}}', limits: [{{ count: 5 }}] }}"
        for n in range(1000)
    ),
)


def upload(size: int) -> Workload:
    """W3 with a body of about `size` bytes."""
    item = {"sku": "A-20417", "title": "Steel kettle, 1.7 l", "count": 2, "price": 34.5}
    items = [item] * (size // (len(json.dumps(item)) + 2))
    body = json.dumps({"items": items, **json.loads(SMS_BODY)})
    return Workload("/w3/upload", body, callers=50, connections=8)


def run_scraped(settings: Settings) -> Sample:
    admin = f"{LOOPBACK}:{free_port()}"
    side = replace(SLUICE, more=f"admin: {{ listen: '{admin}', token: a-token-for-the-benchmark }}")
    finished, pages = threading.Event(), list[bytes]()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape() -> None:
        while not finished.wait(0.1):
            try:
                with direct.open(f"http://{admin}/metrics", timeout=1) as reply:
                    pages.append(reply.read())
            except OSError:
                pass  # Sluice is starting or stopping.

    scraper = threading.Thread(target=scrape)
    scraper.start()
    try:
        sample = run(settings, side, W3)
    finally:
        finished.set()
        scraper.join()
    if not any(b'policy="w3"' in page for page in pages):
        raise Failure("served no metrics")
    return sample


def tables(settings: Settings) -> list[Table]:
    def against(name: str, workload: Workload, nginx: Side) -> list[Row]:
        return contest(settings, name, workload, None, nginx, HAPROXY, SLUICE)

    plain = Row("W3", "Sluice", functools.partial(run, settings, SLUICE, W3))
    crowded = functools.partial(run, settings, CROWDED, W3)
    scraped = functools.partial(run_scraped, settings)
    rows = [
        *against("new connections", replace(W2, reconnects=True), NGINX),
        *against("TLS", replace(W2, tls=True), NGINX),
        *against("10 MB reply", Workload("/w2/download", connections=8), NGINX),
        *against("100 kB JSON", upload(100_000), NGINX_LUA),
        *against("1 MB JSON", upload(1_000_000), NGINX_LUA),
        plain,
        Row("W3", "Sluice, 1,000 policies", crowded, [Ratio(CPU, [plain], as_cost=True)]),
        Row("W3", "Sluice, scraped", scraped, [Ratio(CPU, [plain], as_cost=True)]),
    ]
    return [Table("The proxy on other traffic, for each request", [CPU, P99, RATE], rows)]
