"""A service of fixed capacity. Usage: service.py PORT WORKERS SERVICE_SECONDS

Requests queue without bound, and take their turn even if their client has gone.
"""

import asyncio
import heapq
import sys
from typing import cast

REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


class Connection(asyncio.Protocol):
    def __init__(self, free_at: list[float], service_seconds: float) -> None:
        self.free_at = free_at
        self.service_seconds = service_seconds
        self.received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *heads, self.received = (self.received + data).split(b"\r\n\r\n")
        loop = asyncio.get_running_loop()
        for _ in heads:
            done = max(self.free_at[0], loop.time()) + self.service_seconds
            heapq.heapreplace(self.free_at, done)
            loop.call_at(done, self.reply)

    def reply(self) -> None:
        if not self.transport.is_closing():
            self.transport.write(REPLY)


async def serve(port: int, workers: int, service_seconds: float) -> None:
    free_at = [0.0] * workers
    server = await asyncio.get_running_loop().create_server(
        lambda: Connection(free_at, service_seconds), "127.0.0.1", port, backlog=4096
    )
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
