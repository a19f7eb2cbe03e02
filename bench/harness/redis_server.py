"""A Redis server that starts empty and saves nothing."""

import socket
from collections.abc import Sequence

from harness.process import LOOPBACK, Stage, free_port


class RedisServer:
    def __init__(self, stage: Stage, cores: Sequence[int]) -> None:
        self.port = free_port()
        flags = ["--bind", LOOPBACK, "--port", str(self.port), "--save", ""]
        self.process = stage.start(["redis-server", *flags, "--logfile", "/dev/stderr"], cores)
        self.process.await_port(self.port)

    def keys(self) -> int:
        with socket.create_connection((LOOPBACK, self.port), timeout=10) as connection:
            connection.sendall(b"DBSIZE\r\n")
            return int(connection.recv(64).removeprefix(b":"))
