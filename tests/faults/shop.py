"""Proxies, their upstream and their clients, which together record a history."""

import asyncio
import contextlib
import itertools
import random
import tempfile
import unittest
from pathlib import Path
from time import monotonic

from history import COUNT, LEASE, PER, TALLY, Call, History, Run, Span
from processes import Sluice
from running_time import run, until
from wire import BROKEN, HOST, SECRET, Client, Upstream, request, response, signed

RULES = """
upstream: {{ url: "http://{host}:{upstream}", timeout: 10m, retry: {{ attempts: 3 }} }}
store: {{ {store} }}
apps: {{ partner: {{ secrets: [{secret}] }} }}
policies:
  limit: {{ match: /limit, on_store_error: reject, limits: [{{ key: param.key, count: {count}, per: {per:.0f}s }}] }}
  paced: {{ match: /paced, on_store_error: reject, limits: [{{ key: param.key, count: 1, per: 1s, algorithm: token_bucket }}] }}
  tally: {{ match: /tally, on_store_error: reject, limits: [{{ key: param.key, count: {tally}, per: 1m }}] }}
  nonce: {{ match: /nonce, signature: {{ scheme: rfc9421, max_age: 1h }} }}
  key: {{ match: /key, idempotent: {{ key: param.key, window: 1h, replay: true }} }}
  lock: {{ match: /lock, lock: {{ key: param.key, lease: {lease:.0f}s, wait: 100ms }} }}
  claims: {{ match: [/nonce, /key, /lock], limits: [{{ key: global, count: 1000000, per: 1s, algorithm: token_bucket }}] }}
"""


class Shop(contextlib.AsyncExitStack):
    def __init__(self, directory, store, nodes=3, lease=LEASE):
        super().__init__()
        self._directory, self._store, self._size = directory, store, nodes
        self.history = History(lease=lease)
        self.nodes, self._clients = [], []
        self.random = random.Random(1)
        self.work_may_end = asyncio.Event()
        self._serials = itertools.count()
        self._signatures = {}
        self._repeated = 0

    async def __aenter__(self):
        try:
            upstream = await self.enter_async_context(Upstream(self._work))
            rules = RULES.format(host=HOST, upstream=upstream.port, store=self._store, secret=SECRET, count=COUNT, per=PER,
                                 tally=TALLY, lease=self.history.lease)
            self._directory.mkdir(exist_ok=True)
            for number in range(self._size):
                self.nodes.append(await self.enter_async_context(Sluice(self._directory / f"sluice{number}", rules)))
                self._clients.append(Client(self.nodes[-1].port))
                self.callback(self._clients[-1].close)
            await self.recovered()
        except BaseException:
            await self.aclose()
            raise
        return self

    async def _work(self, asked, writer):
        stay = Run(monotonic(), fence=int(asked.headers.get("sluice-fence", 0)))
        self.history.calls[int(asked.headers["x-call"])].runs.append(stay)
        work = asked.headers["x-work"]
        if work == "long":
            await self.work_may_end.wait()
        elif stay.fence:
            await asyncio.sleep(0.03)
        stay.ended = monotonic()
        if work == "broken":
            raise EOFError
        writer.write(response())

    def new_key(self):
        return f"key-{next(self._serials):08}"

    async def call(self, kind, key, node=None, work="short"):
        node = self.random.randrange(self._size) if node is None else node
        headers = {"X-Call": len(self.history.calls), "X-Work": work}
        if kind == "nonce":
            headers |= self._signatures.setdefault(key, signed("/nonce", key))
        call = Call(kind, key, node, monotonic())
        self.history.calls.append(call)
        with contextlib.suppress(*BROKEN):
            async with asyncio.timeout(None if work == "long" else 60):
                target = "/nonce" if kind == "nonce" else f"/{kind}?key={key}"
                reply = await self._clients[node].send(request("POST", target, headers, b"{}"))
            call.status, call.headers = reply.status, reply.headers
        call.answered = monotonic()
        return call

    async def _visit(self):
        kind = self.random.choice(["limit", "limit", "tally", "nonce", "key", "lock", "lock", "paced"])
        work = "broken" if self.random.random() < 0.02 else "short"
        if kind in ("limit", "lock"):
            await self.call(kind, f"hot-{self.random.randrange(3)}", work=work)
        elif kind == "tally":
            await self.call(kind, self.new_key(), work=work)
        elif kind == "paced":
            key = self.new_key()
            await self.call(kind, key)
            if (refusal := await self.call(kind, key)).status == 429:
                await asyncio.sleep(int(refusal.headers["retry-after"]))
                await self.call(kind, key)
        else:
            key = self.new_key()
            await asyncio.gather(self.call(kind, key, work=work), self.call(kind, key, work=work))

    @contextlib.asynccontextmanager
    async def traffic(self, rate=100):
        """Starts so many visits a second, of one to three requests, whether or not they are answered."""
        async def arrive():
            while True:
                for _ in range(rate // 25):
                    visits.add(visit := asyncio.create_task(self._visit()))
                    visit.add_done_callback(lambda done: done.cancelled() or done.exception() or visits.remove(done))
                await asyncio.sleep(1 / 25)

        visits = set()
        arrivals = asyncio.create_task(arrive())
        try:
            yield
        finally:
            arrivals.cancel()
        await asyncio.gather(*visits)

    async def repeat_claims(self, since=None):
        """Sends again each nonce and key that has run since the last time, until it gets a decision."""
        calls = self.history.calls[self._repeated if since is None else since:]
        self._repeated = len(self.history.calls)

        async def repeat(claims):
            for claim in claims:
                async def is_decided():
                    return (await self.call(*claim)).status not in (None, 503)

                await until(f"{claim} is decided", is_decided)

        claims = iter(dict.fromkeys((call.kind, call.key) for call in calls if call.kind in ("nonce", "key") and call.runs))
        await asyncio.gather(*(repeat(claims) for _ in range(4)))

    async def recovered(self):
        """Waits until every node grants every kind of call, on enough keys to meet each server of a cluster."""
        for node in range(self._size):
            async def grants_all():
                calls = [self.call(kind, self.new_key(), node) for kind in ("tally", "nonce", "key", "lock") * 4]
                return all(call.status == 200 for call in await asyncio.gather(*calls))

            await until(f"node {node} serves", grants_all, every=0.25)

    async def quiet(self):
        async def are_answered():
            return all(call.answered < monotonic() for call in self.history.calls)

        await until("every call is answered", are_answered)

    @contextlib.contextmanager
    def span(self, since=None, **what):
        span = Span(since or monotonic(), **what)
        self.history.spans.append(span)
        yield span
        span.ended = monotonic()


class FaultTest(unittest.TestCase):
    """Its tests are coroutines, and have `self.directory`."""

    def _callTestMethod(self, method):
        with tempfile.TemporaryDirectory() as directory:
            self.directory = Path(directory)
            try:
                run(method())
            except Exception:
                for log in sorted(self.directory.glob("**/log")):
                    print(f"--- {log.parent.name}", *log.read_text(errors="replace").splitlines()[-25:], sep="\n")
                raise

    def assert_promises_kept(self, history):
        print(history.summary())
        violations = history.violations()
        self.assertFalse(violations, "\n".join(map(str, [len(violations), *violations[:5], *history.spans])))
