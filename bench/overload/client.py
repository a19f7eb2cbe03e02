"""An open-loop client. Usage: client.py PORT PATH RATE DEADLINE WARM_UP SECONDS

Calls arrive at random, however earlier ones fare, and each is timed from when it was due.
"""

import json
import random
import select
import socket
import sys
import time
from collections import Counter, deque
from dataclasses import dataclass


@dataclass
class Call:
    due: float
    connection: socket.socket
    received: bytes = b""
    ended: bool = False

    def is_answered(self) -> bool:
        head, mark, body = self.received.partition(b"\r\n\r\n")
        return bool(mark) and len(body) >= int(head.lower().split(b"content-length:")[1].split()[0])


class Client:
    def __init__(self, port: int, path: str, deadline: float, timed_from: float) -> None:
        self.address, self.deadline, self.timed_from = ("127.0.0.1", port), deadline, timed_from
        self.request = f"GET {path} HTTP/1.1\r\nHost: shop.example\r\n\r\n".encode()
        self.poller = select.epoll()
        self.idle: list[socket.socket] = []
        self.open_calls: dict[int, Call] = {}
        self.by_age: deque[Call] = deque()
        self.outcomes: Counter[str] = Counter()
        self.waits: list[float] = []
        """Of timed calls that were not refused; one that was given up counts as the deadline."""
        self.served_at: list[float] = []

    def begin(self, due: float) -> None:
        connection = self.idle.pop() if self.idle else socket.create_connection(self.address)
        connection.sendall(self.request)
        self.poller.register(connection, select.EPOLLIN)
        self.open_calls[connection.fileno()] = call = Call(due, connection)
        self.by_age.append(call)

    def end(self, call: Call, outcome: str) -> None:
        call.ended = True
        now = time.monotonic()
        self.poller.unregister(call.connection)
        del self.open_calls[call.connection.fileno()]
        if call.is_answered() and b"connection: close" not in call.received.lower():
            self.idle.append(call.connection)
        else:
            call.connection.close()
        if outcome == "served" and now > call.due + self.deadline:
            outcome = "late"
        if outcome == "served":
            self.served_at.append(now)
        if call.due >= self.timed_from:
            self.outcomes[outcome] += 1
            if outcome in ("served", "late"):
                self.waits.append(min(now - call.due, self.deadline))

    def attend(self, until: float) -> None:
        """Takes in replies, waiting no later than `until`, and gives up overdue calls."""
        # epoll's own timeout is in whole milliseconds.
        select.select([self.poller], [], [], max(until - time.monotonic(), 0))
        for descriptor, _ in self.poller.poll(0):
            call = self.open_calls[descriptor]
            data = call.connection.recv(4096)
            call.received += data
            if not data or call.is_answered():
                outcomes = {b"200": "served", b"429": "refused", b"503": "refused"}
                self.end(call, outcomes.get(call.received[9:12], "errors") if data else "errors")
        overdue = time.monotonic() - self.deadline
        while self.by_age and (self.by_age[0].ended or self.by_age[0].due < overdue):
            if not (call := self.by_age.popleft()).ended:
                self.end(call, "late")


def offer(
    port: int, path: str, rate: float, deadline: float, warm_up: float, seconds: float
) -> None:
    arrivals = random.Random(1)
    due = time.monotonic()
    start, end = due + warm_up, due + warm_up + seconds
    client = Client(port, path, deadline, start)
    while due < end:
        client.attend(due)
        if time.monotonic() >= due:
            client.begin(due)
            due += arrivals.expovariate(rate)
    while client.open_calls:
        client.attend(client.by_age[0].due + deadline)
    waits = sorted(client.waits) or [deadline]
    figures = {
        "offered": client.outcomes.total() / seconds,
        "goodput": sum(start <= at < end for at in client.served_at) / seconds,
        "p50_ms": waits[len(waits) // 2] * 1e3,
        "p99_ms": waits[len(waits) * 99 // 100] * 1e3,
    }
    rates = {name: client.outcomes[name] / seconds for name in ("refused", "late", "errors")}
    print(json.dumps(figures | rates))


if __name__ == "__main__":
    offer(int(sys.argv[1]), sys.argv[2], *map(float, sys.argv[3:]))
