"""A TCP relay in front of one Redis, which can cut or silence the connections of one kind of peer."""

import asyncio
import enum

from wire import BROKEN, HOST, Listener, connection


class Peer(enum.Enum):
    """Each is known by a command in its handshake."""

    SLUICE = b"\r\nHELLO\r\n"
    REPLICA = b"REPLCONF"


class Relay(Listener):
    def __init__(self, target):
        self._target = target
        self._peers = {}
        self._refused, self._unanswered = set(), set()

    @property
    def address(self):
        return f"{HOST}:{self.port}"

    def cut(self, peer):
        """Resets this peer's connections, and its new ones until `mend`."""
        self._refused.add(peer)
        for writer in [writer for writer, kind in self._peers.items() if kind is peer]:
            writer.transport.abort()

    def silence(self, peer):
        """Lets this peer's commands through, and drops all that Redis sends it, until `mend`."""
        self._unanswered.add(peer)

    def mend(self):
        for peer in self._unanswered:
            self.cut(peer)
        self._refused.clear()
        self._unanswered.clear()

    async def serve(self, reader, writer):
        async with connection(self._target) as (from_redis, to_redis):
            self._peers[writer] = None
            replies = asyncio.create_task(self._pass_replies(from_redis, writer))
            try:
                while data := await reader.read(65536):
                    self._peers[writer] = self._peers[writer] or next((peer for peer in Peer if peer.value in data[:200]), None)
                    if self._peers[writer] in self._refused:
                        break
                    to_redis.write(data)
            finally:
                replies.cancel()
                del self._peers[writer]

    async def _pass_replies(self, from_redis, writer):
        try:
            while data := await from_redis.read(65536):
                if self._peers[writer] not in self._unanswered:
                    writer.write(data)
        except BROKEN:
            pass
        writer.close()
