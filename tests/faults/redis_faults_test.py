"""Three proxies under load, while Redis, the network and the proxies themselves fail in turn.

SLUICE_FAULT_ROUNDS repeats the faults, in a new order each time.
"""

import asyncio
import os
import resource
import signal
import unittest
from time import monotonic

from deployments import Cluster, Sentinels
from history import LEASE
from relay import Peer
from shop import FaultTest, Shop


class Faults:
    """Each fault undoes itself."""

    def __init__(self, redis, shop):
        self.redis, self.shop = redis, shop

    def all(self):
        faults = [self.kill_primary, self.freeze_primary, self.hand_over, self.restart_primary, self.cut_connections,
                  self.lose_replies, self.stall_replicas, self.fill_redis, self.kill_sluice, self.freeze_sluice,
                  self.exhaust_descriptors]
        return [*faults, self.redis.move_busy_slots if isinstance(self.redis, Cluster) else self.kill_sentinel]

    async def a_pair(self):
        primary = self.shop.random.choice(await self.redis.primaries())
        return primary, await self.redis.replica_of(primary)

    def a_node(self):
        return self.shop.random.choice(list(enumerate(self.shop.nodes)))

    async def kill_primary(self):
        primary, replica = await self.a_pair()
        primary.kill()
        await self.redis.replaced(primary, replica)
        await asyncio.sleep(0.5)
        await primary.start()
        await self.redis.demote(primary)

    async def freeze_primary(self):
        primary, replica = await self.a_pair()
        primary.signal(signal.SIGSTOP)
        await self.redis.replaced(primary, replica)
        primary.signal(signal.SIGCONT)
        await asyncio.sleep(0.5)
        await self.redis.demote(primary)

    async def hand_over(self):
        """Under Sentinels the old primary goes on taking writes, which are then thrown away."""
        primary, replica = await self.a_pair()
        await self.redis.hand_over(replica)
        await self.redis.replaced(primary, replica)
        await asyncio.sleep(0.5)
        await self.redis.demote(primary)

    async def restart_primary(self):
        primary, _ = await self.a_pair()
        primary.kill()
        await primary.start()

    async def kill_sentinel(self):
        sentinel = min(self.redis.sentinels, key=lambda each: each.port)
        sentinel.kill()
        await asyncio.sleep(0.5)
        await sentinel.start()

    async def disturb_relays(self, disturb):
        for _ in range(3):
            for server in self.redis.servers:
                disturb(server.relay)
            await asyncio.sleep(0.15)
            for server in self.redis.servers:
                server.relay.mend()
            await asyncio.sleep(0.25)

    async def cut_connections(self):
        await self.disturb_relays(lambda relay: relay.cut(Peer.SLUICE))

    async def lose_replies(self):
        await self.disturb_relays(lambda relay: relay.silence(Peer.SLUICE))

    async def stall_replicas(self):
        primary, _ = await self.a_pair()
        primary.relay.silence(Peer.REPLICA)
        await asyncio.sleep(0.8)
        primary.relay.mend()

    async def fill_redis(self):
        primaries = await self.redis.primaries()
        for most in (1, 0):
            for primary in primaries:
                await primary.ask("CONFIG", "SET", "maxmemory", most)
            await asyncio.sleep(most)

    async def kill_sluice(self):
        number, node = self.a_node()
        with self.shop.span(node=number):
            node.kill()
            await node.start()
            # Its clients' idle connections are dead.
            await asyncio.sleep(1.1)

    async def freeze_sluice(self):
        _, node = self.a_node()
        node.signal(signal.SIGSTOP)
        await asyncio.sleep(LEASE + 0.3)
        node.signal(signal.SIGCONT)

    async def exhaust_descriptors(self):
        _, node = self.a_node()
        with node.lowered(resource.RLIMIT_NOFILE, 3):
            await self.cut_connections()


class UnderLoad:
    async def test_promises_hold(self):
        async with self.deployment(self.directory) as redis, Shop(self.directory, f"{redis.store()}, timeout: 500ms") as shop:
            faults = Faults(redis, shop).all()
            async with shop.traffic():
                for _ in range(int(os.environ.get("SLUICE_FAULT_ROUNDS", 1))):
                    for fault in faults:
                        await self.suffer(fault, redis, shop)
                    shop.random.shuffle(faults)
            await shop.repeat_claims(since=0)
            self.assert_promises_kept(shop.history)
            seen = {(call.kind, call.status) for call in shop.history.calls}
            self.assertLessEqual({("limit", 429), ("paced", 429), ("nonce", 401), ("key", 409), ("lock", 423), ("key", 503)}, seen)
            for node in shop.nodes:
                self.assertEqual(await node.stop(), 0)

    @staticmethod
    async def suffer(fault, redis, shop):
        """Only a change of primary excuses anything, and only a limit."""
        began, before = monotonic(), set(await redis.primaries())
        await asyncio.sleep(0.3)
        await fault()
        await redis.settle()
        mended = monotonic()
        await shop.recovered()
        if set(await redis.primaries()) != before:
            with shop.span(since=began, kinds=("limit",)):
                # Sluice looks for a new replica once a second.
                await asyncio.sleep(1)
        print(f"{fault.__name__}: {mended - began:.1f} s, and {monotonic() - mended:.1f} s more until all was granted again")


class OnSentinels(UnderLoad, FaultTest):
    deployment = Sentinels


class OnCluster(UnderLoad, FaultTest):
    deployment = Cluster


if __name__ == "__main__":
    unittest.main()
