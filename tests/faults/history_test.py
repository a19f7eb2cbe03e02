"""Each check must find a planted violation, and pass the nearest history that keeps the promise."""

import unittest

from history import COUNT, LEASE, PER, TALLY, Call, History, Run, Span

PROBLEM = {"content-type": "application/problem+json"}


def ran(kind, at, takes=0.01, fence=0, **headers):
    return Call(kind, "k", 0, at, at + takes, 200, headers, [Run(at, at + takes, fence)])


def refused(kind, at, status):
    return Call(kind, "k", 0, at, at, status, {**PROBLEM, "retry-after": "1"})


class Checker(unittest.TestCase):
    def finds(self, promise, calls, *spans):
        self.assertEqual(History(calls, list(spans)).broken(), {promise} - {None})

    def test_limit(self):
        full = [ran("limit", 0)] * COUNT
        self.finds(None, [*full, ran("limit", PER)])
        self.finds("limit", [*full, ran("limit", PER - 0.1)])
        self.finds(None, full * 2, Span(0, 1, ("limit",)))
        self.finds("limit", [*full * 2, ran("limit", 1)], Span(0, 1, ("limit",)))
        self.finds("limit", full * 2, Span(PER + 1, PER + 2, ("limit",)))

    def test_nonce_and_key(self):
        for kind, status in [("nonce", 401), ("key", 409)]:
            self.finds(None, [ran(kind, 0), refused(kind, 5, status)])
            self.finds(kind, [ran(kind, 0), ran(kind, 5)], Span(0, 9, ("limit",)))
            self.finds(kind, [ran(kind, 0), ran(kind, 5)], Span(1, 9, (kind,)))
            self.finds(None, [ran(kind, 0), ran(kind, 5)], Span(0, 1, (kind,)))

    def test_lock(self):
        self.finds(None, [ran("lock", 0, 1, fence=1), ran("lock", 1, fence=2)])
        self.finds("lock", [ran("lock", 0, 1, fence=1), ran("lock", 0.5, fence=2)])
        self.finds(None, [ran("lock", 0, 9, fence=1), ran("lock", LEASE, fence=2)])
        self.finds("lock", [ran("lock", 0, fence=2), ran("lock", 9, fence=1)])
        self.finds("lock", [ran("lock", 0, fence=1), ran("lock", 9, fence=1)])

    def test_retry_after(self):
        self.finds(None, [refused("paced", 0, 429), refused("paced", 0.5, 429)])
        self.finds("retry-after", [refused("paced", 0, 429), refused("paced", 1, 429)])

    def test_stated_reply(self):
        unanswered = Call("key", "k", 0, 1, 2)
        self.finds(None, [unanswered], Span(0, 3, node=0))
        self.finds("stated reply", [unanswered], Span(0, 3, node=1))
        self.finds("stated reply", [refused("key", 0, 500)])
        self.finds("stated reply", [Call("key", "k", 0, 0, 1, 200)])
        self.finds("stated reply", [Call("key", "k", 0, 0, 1, 503, PROBLEM, [Run(0)])])

    def test_once(self):
        self.finds("sent once", [Call("key", "k", 0, 0, 1, 200, {}, [Run(0), Run(1)])])
        self.finds(None, [ran("tally", 0, **{"ratelimit-remaining": TALLY - 1})])
        self.finds("written once", [ran("tally", 0, **{"ratelimit-remaining": TALLY - 2})])


if __name__ == "__main__":
    unittest.main()
