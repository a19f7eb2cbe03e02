"""What clients and the upstream saw, and whether that keeps Sluice's five promises."""

import collections
import itertools
import math
from dataclasses import dataclass, field

# The rules that the traffic runs under.
COUNT, PER = 5, 2.0
LEASE = 3.0
TALLY = 9
# Redis's clock and this one may run at slightly different rates.
SLACK = 0.02

REFUSALS = {"limit": {429}, "paced": {429}, "tally": set(), "nonce": {401}, "key": {409}, "lock": {423}}


@dataclass
class Run:
    """A request's stay at the upstream."""

    began: float
    ended: float = math.inf
    fence: int = 0


@dataclass
class Call:
    kind: str
    key: str
    node: int
    sent: float
    answered: float = math.inf
    # None if no reply came.
    status: int = None
    headers: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)


@dataclass
class Span:
    """A time in which writes of these kinds may be lost, or in which this node is down."""

    began: float
    ended: float = math.inf
    kinds: tuple = ()
    node: int = None

    def meets(self, began, ended):
        return self.began <= ended and began <= self.ended


@dataclass
class History:
    calls: list = field(default_factory=list)
    spans: list = field(default_factory=list)
    lease: float = LEASE

    def violations(self):
        """Pairs of a promise's name and the calls that break it."""
        checks = {"limit": self._limits, "nonce": lambda: self._repeats("nonce"), "key": lambda: self._repeats("key"),
                  "lock": self._locks, "retry-after": self._retries, "stated reply": self._replies,
                  "sent once": self._resends, "written once": self._rewrites}
        return [(name, calls) for name, check in checks.items() for calls in check()]

    def broken(self):
        return {name for name, _ in self.violations()}

    def summary(self):
        counts = collections.Counter((call.kind, call.status) for call in self.calls)
        return f"{len(self.calls)} requests: " + ", ".join(f"{kind} {status}: {n}" for (kind, status), n in sorted(counts.items(), key=str))

    def _by_key(self, kind, only_run=True):
        groups = collections.defaultdict(list)
        for call in self.calls:
            if call.kind == kind and (call.runs or not only_run):
                groups[call.key].append(call)
        return groups.values()

    def _losses(self, kind, began, ended):
        return sum(kind in span.kinds and span.meets(began, ended) for span in self.spans)

    def _may_be_lost(self, call):
        return self._losses(call.kind, call.sent, call.runs[0].began) > 0

    def _limits(self):
        """A call was admitted between its sending and its run. Each loss may free one more COUNT."""
        for calls in self._by_key("limit"):
            for first in calls:
                end = first.sent + PER - SLACK
                within = [call for call in calls if first.sent <= call.sent and call.runs[0].began < end]
                if len(within) > COUNT * (1 + self._losses("limit", first.sent, end)):
                    yield within

    def _repeats(self, kind):
        for calls in self._by_key(kind):
            calls.sort(key=lambda call: call.runs[0].began)
            yield from ([first, second] for first, second in itertools.pairwise(calls) if not self._may_be_lost(first))

    def _locks(self):
        """In the order of their fences, each holder begins after the last one's work or lease."""
        for calls in self._by_key("lock"):
            calls.sort(key=lambda call: call.runs[0].fence)
            for first, second in itertools.combinations(calls, 2):
                (one,), (other,) = first.runs[:1], second.runs[:1]
                overlaps = other.began < min(one.ended, first.sent + self.lease - SLACK)
                if one.fence == other.fence or (overlaps and not self._may_be_lost(first)):
                    yield [first, second]

    def _retries(self):
        """A call that got no decision may yet spend, so it excuses its key."""
        for calls in self._by_key("paced", only_run=False):
            if all(call.status in (200, 429) for call in calls):
                for first, second in itertools.pairwise(calls):
                    if first.status == second.status == 429 and second.sent >= first.answered + int(first.headers["retry-after"]):
                        yield [first, second]

    def _replies(self):
        for call in self.calls:
            if call.status is None:
                is_right = any(span.node == call.node and span.meets(call.sent, call.answered) for span in self.spans)
            elif call.status == 200:
                is_right = bool(call.runs) or "idempotent-replayed" in call.headers
            else:
                is_refusal = call.status in REFUSALS[call.kind] | {503} and not call.runs
                is_right = (is_refusal or call.status == 502) and "problem+json" in call.headers.get("content-type", "")
            if not is_right:
                yield [call]

    def _resends(self):
        return ([call] for call in self.calls if len(call.runs) > 1)

    def _rewrites(self):
        """Each tally has a key of its own, so more than one permit gone is a write done twice."""
        return ([call] for call in self.calls
                if call.kind == "tally" and call.status == 200 and int(call.headers["ratelimit-remaining"]) != TALLY - 1)
