"""Sends mixed traffic with ever-new keys to one Sluice under a memory cap, with unruly clients and reloads.

Fails unless every reply is one that its request may get, nothing spent is forgotten, memory and
descriptors stay flat once the table is full, and each bound refuses with its cause.

After `./dev build`, `python3 tests/faults/soak.py` runs it for 20 minutes.
"""

import argparse
import asyncio
import collections
import contextlib
import itertools
import json
import random
import resource
import signal
import statistics
import tempfile
from pathlib import Path

from processes import Sluice
from running_time import now, pauses, run, until
from wire import (BROKEN, HOST, SECRET, Client, Upstream, ask, chunk, connection, head, read_head, read_message,
                  request, response, signed)

MIB = 1 << 20
MEMORY_CAP = 384 * MIB
HELD_BODIES = 64
WAITERS = 10_000
PIECE = b"x" * 16384
WEBSOCKET = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
             "Sec-WebSocket-Version": 13}

RULES = """
upstream: {{ url: "http://{host}:{upstream}", timeout: 10m }}
trusted_proxies: [{host}]
timeouts: {{ header: {timeout}, body: {timeout}, idle: {timeout} }}
store: {{ max_keys: {max_keys}, file: state }}
decision_log: {{ file: /dev/null, secret: {secret} }}
apps: {{ partner: {{ secrets: [{secret}] }} }}
policies:
  site:
    match: /shop/**
    limits: [{{ key: ip, count: {count}, per: {life}s, algorithm: token_bucket }}]
  sms:
    match: POST /shop/sms
    limits: [{{ key: param.mobile, count: 2, per: {life}s }}]
  login:
    match: POST /shop/login
    failure: {{ status: [401] }}
    limits: [{{ key: param.account, count: 1, per: {life}s, counts: failures, ban: {life}s }}]
  order:
    match: POST /shop/orders
    idempotent: {{ key: request, window: {life}s }}
    lock: {{ key: param.sku, wait: 100ms }}
  payment:
    match: POST /shop/payments
    idempotent: {{ key: header.Idempotency-Key, window: {life}s, replay: true }}
  callback:
    match: POST /shop/callback
    signature: {{ scheme: rfc9421, max_age: {life}s }}
  product:
    match: GET /shop/products/{{id}}
    limits: [{{ key: global, count: 20, per: 1s, algorithm: leaky_bucket, max_wait: 200ms }}]
    concurrency: {{ key: path.id, max: 2 }}
    fallback: {{ last_good: {life}s }}
  passing-{version}:
    match: /shop/sms
    limits: [{{ key: ip, count: 1, per: {life}s, dry_run: true }}]
  held:
    match: POST /held
    limits: [{{ key: param.id, count: 1000000, per: 1s }}]
  spent-limit: {{ match: /spent/limit, limits: [{{ key: ip, count: 1, per: 1d }}] }}
  spent-key: {{ match: /spent/key, idempotent: {{ key: request, window: 1d }} }}
  spent-nonce: {{ match: /spent/nonce, signature: {{ scheme: rfc9421, max_age: 1d }} }}
  spent-lock: {{ match: /spent/lock, lock: {{ wait: 0s, lease: 5m, max_hold: 1d }} }}
  crowd: {{ match: /crowd, concurrency: {{ max: 1, wait: 10m }} }}
"""


async def answer(asked, writer):
    if "upgrade" in asked.headers:
        writer.write(head("HTTP/1.1 101 X", {"Connection": "Upgrade", "Upgrade": "websocket"}) + PIECE)
    elif pieces := asked.headers.get("x-pieces"):
        writer.write(head("HTTP/1.1 200 X", {"Transfer-Encoding": "chunked"}))
        for _ in range(int(pieces)):
            writer.write(chunk(PIECE))
            await writer.drain()
            await asyncio.sleep(float(asked.headers.get("x-gap", 0)))
        writer.write(chunk(b""))
    elif "x-break" in asked.headers:
        raise EOFError
    else:
        await asyncio.sleep(float(asked.headers.get("x-gap", 0)))
        writer.write(response(401 if asked.path == "/shop/login" else 200, b'{"read":%d}' % len(asked.body)))


class Soak:
    def __init__(self, directory, upstream, seconds, rate):
        self.upstream, self.seconds, self.rate = upstream, seconds, rate
        self.life = max(4, min(60, seconds // 15))
        # The traffic would keep a third more alive.
        self.max_keys = rate * self.life
        self.random = random.Random(1)
        self.serials = itertools.count(1)
        self.reloads = 0
        self.sluice = Sluice(directory, self.rules(), {resource.RLIMIT_DATA: MEMORY_CAP})
        self.client = Client(self.sluice.port)
        self.outcomes = collections.Counter()
        self.refusal_times = collections.defaultdict(lambda: collections.deque(maxlen=10000))
        self.samples, self.faults = [], []

    def rules(self, timeout="3s"):
        return RULES.format(host=HOST, upstream=self.upstream.port, max_keys=self.max_keys, life=self.life, secret=SECRET,
                            version=self.reloads, count=1000 + self.reloads % 2, timeout=timeout)

    def fresh(self, method, target, headers=None, body=b""):
        """A request from an address that has not been seen."""
        address = "10." + ".".join(map(str, next(self.serials).to_bytes(3, "big")))
        return request(method, target, {"X-Forwarded-For": address, **(headers or {})}, body)

    async def expect(self, statuses, data):
        began = now()
        reply = await self.client.send(data)
        self.judge(statuses, reply)
        if reply.status >= 400 and reply.problem():
            self.refusal_times[reply.status, reply.problem()[:70]].append(now() - began)
        return reply

    @staticmethod
    def judge(statuses, reply):
        assert reply.status in statuses, reply
        assert reply.status < 400 or reply.problem() or reply.body.startswith(b'{"read"'), reply
        assert reply.status != 429 or int(reply.headers["retry-after"]) > 0, reply

    # Each kind of visit checks what it gets, and returns a word for it. With a full table any claim
    # may get 503, and any limit's overflow counter 429.

    async def sms(self):
        data = self.fresh("POST", "/shop/sms", body=b'{"mobile":"%d"}' % next(self.serials))
        return [await self.expect({200, 429}, data) for _ in range(self.random.choice([1, 1, 3]))][-1].status

    async def login(self):
        data = self.fresh("POST", f"/shop/login?account={next(self.serials)}")
        return [await self.expect({401, 429}, data) for _ in range(2)][-1].status

    async def order(self):
        body = json.dumps({"sku": self.random.choice([0, next(self.serials)]), "note": "n" * self.random.choice([9, 40000])})
        return (await self.expect({200, 423, 503}, self.fresh("POST", "/shop/orders", {"X-Gap": 0.05}, body.encode()))).status

    async def payment(self):
        data = self.fresh("POST", "/shop/payments", {"Idempotency-Key": next(self.serials)})
        if (await self.expect({200, 503}, data)).status == 503:
            return 503
        assert "idempotent-replayed" in (await self.expect({200}, data)).headers
        return "replayed"

    async def callback(self):
        data = self.fresh("POST", "/shop/callback", signed("/shop/callback", f"nonce-{next(self.serials):012}"), b"{}")
        if (await self.expect({200, 503}, data)).status == 503:
            return 503
        return (await self.expect({401}, data)).status

    async def product(self):
        return (await self.expect({200, 429, 503}, self.fresh("GET", f"/shop/products/{next(self.serials)}"))).status

    async def upload(self):
        reply = await self.expect({200}, self.fresh("PUT", "/shop/files", body=PIECE * 16))
        assert json.loads(reply.body)["read"] == len(PIECE) * 16
        return "whole"

    async def download(self):
        assert (await self.expect({200}, self.fresh("GET", "/shop/files", {"X-Pieces": 8, "X-Gap": 0.02}))).body == PIECE * 8
        return "whole"

    async def broken_upstream(self):
        return (await self.expect({502}, self.fresh("POST", "/shop/files", {"X-Break": 1}))).status

    async def long_head(self):
        return (await self.expect({431}, self.fresh("GET", "/shop", {"X-Long": "x" * 70000}))).status

    async def long_body(self):
        return (await self.expect({413}, self.fresh("POST", "/shop/sms", {"Content-Length": MIB + 1}))).status

    async def slow_head(self):
        return (await self.expect({408}, b"GET /shop HTTP/1.1\r\nHost:")).status

    async def slow_body(self):
        return (await self.expect({408}, self.fresh("POST", "/shop/sms", {"Content-Length": 90000}, PIECE * 2))).status

    async def idle(self):
        async with connection(self.sluice.port) as (reader, writer):
            if self.random.random() < 0.5:
                writer.write(self.fresh("GET", "/shop"))
                self.judge({200}, await read_message(reader))
            assert await reader.read() == b""
        return "closed"

    async def deaf(self):
        async with connection(self.sluice.port) as (reader, writer):
            writer.write(self.fresh("GET", "/shop/files", {"X-Pieces": 1_000_000}))
            await asyncio.sleep(5)
        return "left"

    async def quitter(self):
        data = self.random.choice([self.fresh("PUT", "/shop/files", {"Content-Length": MIB}, PIECE),
                                   self.fresh("POST", "/shop/payments", {"Idempotency-Key": next(self.serials), "X-Gap": 0.3}),
                                   self.fresh("GET", "/shop/files", {"X-Pieces": 50, "X-Gap": 0.05})])
        async with connection(self.sluice.port) as (_, writer):
            writer.write(data)
            await asyncio.sleep(0.1)
        return "left"

    async def websocket(self):
        async with connection(self.sluice.port) as (reader, writer):
            writer.write(self.fresh("GET", "/shop/socket", WEBSOCKET))
            self.judge({101}, await read_head(reader))
            assert await reader.readexactly(len(PIECE)) == PIECE
        return "left"

    async def visit(self, kind):
        """Sluice's clock runs on through a pause of this program, so a visit that met one proves nothing."""
        before = pauses()
        try:
            async with asyncio.timeout(60):
                outcome = await kind()
        except (AssertionError, *BROKEN) as fault:
            outcome = "met a pause" if pauses() != before else "FAULT"
            if outcome == "FAULT":
                self.faults.append(f"{kind.__name__}: {fault!r:.400}")
        self.outcomes[kind.__name__, outcome] += 1

    async def traffic(self):
        weights = {self.sms: 300, self.login: 100, self.order: 150, self.payment: 150, self.callback: 150, self.product: 100,
                   self.upload: 10, self.download: 10, self.broken_upstream: 5, self.long_head: 5, self.long_body: 5,
                   self.slow_head: 10, self.slow_body: 10, self.idle: 20, self.deaf: 1, self.quitter: 15, self.websocket: 5}
        began = now()
        async with asyncio.TaskGroup() as visits:
            for kind in weights:
                visits.create_task(self.visit(kind))
            for tenth in range(self.seconds * 10):
                for kind in self.random.choices(list(weights), list(weights.values()), k=self.rate // 10):
                    visits.create_task(self.visit(kind))
                await asyncio.sleep(max(0.02, began + (tenth + 1) / 10 - now()))
                assert self.sluice.is_running(), self.sluice.log()

    async def reload(self, **changes):
        self.reloads += 1
        self.sluice.write_rules(self.rules(**changes))
        if self.reloads % 2:
            self.sluice.signal(signal.SIGHUP)

        async def is_in_force():
            return any(f'"passing-{self.reloads}"' in name for name in await self.sluice.metrics())

        await until("the new rules are in force", is_in_force, every=0.3)

    async def watch(self, spent):
        """Samples the process, reloads it, and asks again for what was spent at the start."""
        async def remembered():
            for status, data in spent:
                self.judge({status}, await ask(self.sluice.port, data))
            return "refused"

        began = now()
        while now() < began + self.seconds:
            metrics = await until("the metrics come", self.sluice.metrics)
            self.samples.append({"second": now() - began, "memory KiB": self.sluice.memory(),
                                 "descriptors": self.sluice.descriptors(), "keys": metrics["sluice_table_keys"],
                                 "overflowed": metrics["sluice_table_overflow_total"],
                                 "state bytes": metrics["sluice_state_file_size_bytes"],
                                 "requests": sum(n for name, n in metrics.items() if name.startswith("sluice_decisions_total"))})
            await self.visit(remembered)
            if len(self.samples) % 2 == 0:
                await self.reload()
            await asyncio.sleep(min(5, self.seconds / 60))

    async def first_refusal(self, count, data):
        """Sends `data` on so many connections. A reply must come while the others are still kept waiting."""
        async with contextlib.AsyncExitStack() as stack:
            replies = []
            for _ in range(count):
                reader, writer = await stack.enter_async_context(connection(self.sluice.port))
                writer.write(data)
                replies.append(asyncio.create_task(read_message(reader)))
                stack.callback(replies[-1].cancel)
            done, waiting = await asyncio.wait(replies, timeout=60, return_when=asyncio.FIRST_COMPLETED)
            assert done and len(waiting) > count / 4, f"{len(done)} of {count} were answered"
            reply = done.pop().result()
            print(f"{count} connections, {self.sluice.memory()} KiB: {reply.status} {reply.problem()}")
            return reply

    async def pass_the_bounds(self):
        await self.reload(timeout="10m")
        nearly_whole = request("POST", "/held", {"Content-Length": MIB}, b'{"id":"' + b"x" * (MIB - 8))
        self.judge({503}, await self.first_refusal(HELD_BODIES + 6, nearly_whole))
        if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < WAITERS + 1000:
            return print("too few descriptors to fill a queue")
        self.judge({503}, await self.first_refusal(WAITERS + 5, request("GET", "/crowd", {"X-Gap": 600})))

    async def run(self):
        at_rest = self.sluice.descriptors()
        spent = [(429, request("POST", "/spent/limit")), (409, request("POST", "/spent/key")),
                 (401, request("POST", "/spent/nonce", signed("/spent/nonce", "the-first-nonce"), b"{}"))]
        for _, data in spent:
            await self.expect({200}, data)
        async with connection(self.sluice.port) as (reader, holder):
            holder.write(request("GET", "/spent/lock", WEBSOCKET))
            self.judge({101}, await read_head(reader))
            keeper = asyncio.create_task(self.keep_open(holder))
            await asyncio.gather(self.traffic(), self.watch([*spent, (423, request("GET", "/spent/lock"))]))
            keeper.cancel()
        self.report()
        assert not self.faults, "\n".join(self.faults[:20])
        self.check_flatness()
        await self.pass_the_bounds()

        async def is_at_rest():
            self.client.close()
            self.upstream.hang_up()
            return self.sluice.descriptors() <= at_rest

        await until(f"descriptors are back at {at_rest}", is_at_rest)
        print(f"at rest again: {self.sluice.descriptors()} descriptors, {self.sluice.memory()} KiB")
        self.judge({200}, await ask(self.sluice.port, request("POST", "/held", body=b'{"id":"%s"}' % (PIECE * 60))))
        assert await self.sluice.stop() == 0

    @staticmethod
    async def keep_open(tunnel):
        while True:
            tunnel.write(b".")
            await asyncio.sleep(30)

    def medians(self, parts):
        """The samples in so many parts, each as its medians."""
        edges = [len(self.samples) * part // parts for part in range(parts + 1)]
        return [{name: round(statistics.median(sample[name] for sample in self.samples[a:b])) for name in self.samples[0]}
                for a, b in itertools.pairwise(edges) if a < b]

    def check_flatness(self):
        _, full, _, last = self.medians(4)
        assert last["overflowed"] > 0, "the table was never full"
        assert max(sample["keys"] for sample in self.samples) <= self.max_keys
        assert last["memory KiB"] <= full["memory KiB"] * 1.1 + 2048, (full, last)
        assert last["descriptors"] <= full["descriptors"] * 1.25 + 50, (full, last)

    def report(self):
        for row in [self.samples[0].keys(), *(part.values() for part in self.medians(10))]:
            print("".join(f"{cell:>13}" for cell in row))
        print(f"{self.samples[-1]['requests']:.0f} decisions, {self.reloads} reloads, {pauses()} pauses, max_keys {self.max_keys}")
        print(", ".join(f"{kind} {outcome}: {count}" for (kind, outcome), count in sorted(self.outcomes.items(), key=str)))
        for (status, cause), times in sorted(self.refusal_times.items()):
            print(f"{status} after a median of {statistics.median(times) * 1000:.1f} ms: {cause}")


async def main(seconds, rate):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory() as directory:
        async with Upstream(answer) as upstream:
            soak = Soak(Path(directory) / "sluice", upstream, seconds, rate)
            async with soak.sluice:
                await soak.run()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=1200, help="of running time (default: %(default)s)")
    parser.add_argument("--rate", type=int, default=120, help="visits a second, of 1 to 3 requests (default: %(default)s)")
    run(main(**vars(parser.parse_args())))
