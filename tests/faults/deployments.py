"""Redis under Sentinels and as a cluster. Every server is known to the others by its relay."""

import asyncio
import collections
import contextlib

from processes import Process, free_port
from relay import Relay
from running_time import until
from wire import HOST, connection

# How long a server is silent before it is replaced, in milliseconds.
DOWN_AFTER = 1500


class RedisError(OSError):
    pass


async def read_reply(reader):
    line = (await reader.readuntil(b"\r\n")).decode()
    kind, text = line[0], line[1:-2]
    if kind == "-":
        raise RedisError(text)
    if kind == "*":
        return [await read_reply(reader) for _ in range(int(text))]
    if kind == "$":
        return None if text == "-1" else (await reader.readexactly(int(text) + 2))[:-2].decode("latin-1")
    return int(text) if kind == ":" else text


class Server(Process):
    def __init__(self, directory, *options):
        super().__init__(directory)
        self.port = free_port()
        self._options = options

    def configure(self, *lines):
        (self.directory / "redis.conf").write_text("\n".join([f"bind {HOST}", f"port {self.port}", *lines, ""]))

    def command(self):
        return ["redis-server", "./redis.conf", *self._options]

    async def is_ready(self):
        return await self.ask("PING")

    async def ask(self, *words):
        words = [str(word).encode("latin-1") for word in words]
        async with connection(self.port) as (reader, writer), asyncio.timeout(10):
            writer.write(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))
            return await read_reply(reader)

    async def info(self):
        return dict(line.split(":", 1) for line in (await self.ask("INFO")).splitlines() if ":" in line)


class Deployment(contextlib.AsyncExitStack):
    """Each primary has one replica."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.servers = []

    async def __aenter__(self):
        try:
            await self.start()
            await self.settle()
        except BaseException:
            await self.aclose()
            raise
        return self

    async def add_server(self, *lines):
        server = Server(self.directory / f"redis{len(self.servers)}")
        server.relay = await self.enter_async_context(Relay(server.port))
        # A process that is killed loses nothing that it has written, synced or not.
        server.configure("appendonly yes", "appendfsync no", 'save ""', "repl-diskless-sync-delay 0", "repl-ping-replica-period 1",
                         *(line.format(relay=server.relay.port) for line in lines))
        self.servers.append(await self.enter_async_context(server))
        return server

    def behind(self, port):
        return next(server for server in self.servers if server.relay.port == int(port))

    async def replica_of(self, primary):
        for server in self.servers:
            if (await server.info()).get("master_port") == str(primary.relay.port):
                return server

    async def replaced(self, primary, witness):
        async def is_replaced():
            return primary not in await self.primaries(witness)

        await until(f"{primary.directory.name} is replaced", is_replaced, patience=120)

    async def settle(self):
        """Waits until any primary could be replaced by a replica that has its data."""
        async def is_settled():
            primaries = await self.primaries()
            for server in self.servers:
                info = await server.info()
                if server in primaries:
                    is_copied = "state=online" in info.get("slave0", "") and ",offset=0," not in info["slave0"]
                else:
                    is_copied = info.get("master_link_status") == "up"
                if not is_copied or info["aof_rewrite_in_progress"] != "0" or info["aof_rewrite_scheduled"] != "0":
                    return False
            return await self.agrees(primaries)

        await until("every primary has its replica", is_settled, patience=120, every=0.2)


class Sentinels(Deployment):
    async def start(self):
        primary = await self.add_server("replica-announce-port {relay}")
        await self.add_server("replica-announce-port {relay}", f"replicaof {HOST} {primary.relay.port}")

        async def has_replica():
            return "slave0" in await primary.info()

        await until("the replica connects", has_replica)
        self.sentinels = [Server(self.directory / f"sentinel{number}", "--sentinel") for number in range(3)]
        for sentinel in self.sentinels:
            sentinel.configure(f"sentinel monitor main {HOST} {primary.relay.port} 2",
                               f"sentinel down-after-milliseconds main {DOWN_AFTER}", "sentinel failover-timeout main 4000")
            await self.enter_async_context(sentinel)

    def store(self, query=""):
        return f'redis: "redis://{",".join(f"{HOST}:{each.port}" for each in self.sentinels)}{query}", sentinel: main'

    async def primaries(self, witness=None):
        return [self.behind((await self.sentinels[0].ask("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"))[1])]

    async def agrees(self, primaries):
        def fields(words):
            return dict(zip(words[::2], words[1::2]))

        for sentinel in self.sentinels:
            main = fields(await sentinel.ask("SENTINEL", "MASTER", "main"))
            replicas = [fields(each)["flags"] for each in await sentinel.ask("SENTINEL", "REPLICAS", "main")]
            if (main["flags"], main["num-other-sentinels"], replicas) != ("master", "2", ["slave"]):
                return False
            if [self.behind(main["port"])] != primaries:
                return False
        return True

    async def hand_over(self, replica):
        await until("a Sentinel begins the failover", lambda: self.sentinels[0].ask("SENTINEL", "FAILOVER", "main"))

    async def demote(self, server):
        """Does at once what the Sentinels would after eight seconds."""
        (primary,) = await self.primaries()
        if primary is not server:
            await server.ask("REPLICAOF", HOST, primary.relay.port)
            await server.ask("CONFIG", "REWRITE")


class Cluster(Deployment):
    async def start(self):
        for _ in range(6):
            bus = free_port()
            server = await self.add_server("cluster-enabled yes", f"cluster-port {bus}", "cluster-announce-port {relay}",
                                           f"cluster-announce-bus-port {bus}", f"cluster-announce-ip {HOST}",
                                           f"cluster-node-timeout {DOWN_AFTER}", "cluster-replica-validity-factor 0",
                                           "cluster-allow-replica-migration no")
            server.bus, server.id = bus, await server.ask("CLUSTER", "MYID")
        for number, server in enumerate(self.servers):
            await server.ask("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for number, server in enumerate(self.servers):
            if number < 3:
                await server.ask("CLUSTER", "ADDSLOTSRANGE", 16384 * number // 3, 16384 * (number + 1) // 3 - 1)
            for other in self.servers[:number]:
                await server.ask("CLUSTER", "MEET", HOST, other.relay.port, other.bus)
        for primary, replica in zip(self.servers, self.servers[3:]):
            await until("the replica knows its primary", lambda: replica.ask("CLUSTER", "REPLICATE", primary.id))

    def store(self, query=""):
        return f'redis: "redis://{",".join(server.relay.address for server in self.servers[:2])}{query}"'

    async def primaries(self, witness=None):
        ranges = sorted(await (witness or self.servers[0]).ask("CLUSTER", "SLOTS"))
        return list(dict.fromkeys(self.behind(owner[1]) for _, _, owner, *_ in ranges))

    async def agrees(self, primaries):
        for server in self.servers:
            nodes = await server.ask("CLUSTER", "NODES")
            if "fail" in nodes or nodes.count("slave") != 3 or await self.primaries(server) != primaries:
                return False
            if "cluster_state:ok" not in await server.ask("CLUSTER", "INFO"):
                return False
        return True

    async def hand_over(self, replica):
        await replica.ask("CLUSTER", "FAILOVER")

    async def demote(self, server):
        """A cluster's old primary steps down by itself."""

    async def move_busy_slots(self):
        """Moves each primary's fullest slots, and those of its locks, to the next, a few keys at a time."""
        primaries = await self.primaries()
        for source, target in zip(primaries, primaries[1:] + primaries):
            keys = await source.ask("KEYS", "*{*}*")
            tags = collections.Counter(key[key.index("{"):key.index("}") + 1] for key in keys)
            for tag, _ in tags.most_common(4):
                await self.move_slot(await source.ask("CLUSTER", "KEYSLOT", tag), source, target, primaries)

    @staticmethod
    async def move_slot(slot, source, target, primaries):
        await target.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
        await source.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
        step = 1 + await source.ask("CLUSTER", "COUNTKEYSINSLOT", slot) // 3
        while keys := await source.ask("CLUSTER", "GETKEYSINSLOT", slot, step):
            await asyncio.sleep(0.08)
            await source.ask("MIGRATE", HOST, target.port, "", 0, 10000, "KEYS", *keys)
        for server in dict.fromkeys([target, source, *primaries]):
            await server.ask("CLUSTER", "SETSLOT", slot, "NODE", target.id)
