"""What a failover keeps when the replication link was cut before it."""

import asyncio
import unittest

from deployments import Cluster, Sentinels
from relay import Peer
from running_time import until
from shop import FaultTest, Shop

# Enough for some to be on each server of a cluster.
KEYS = 16


async def claim(shop, name):
    """Asks for nonces, keys and locks, whose work goes on. Returns the calls once each has run or been refused."""
    first = len(shop.history.calls)
    for kind in ("nonce", "key", "lock"):
        for number in range(KEYS):
            shop.callback(asyncio.create_task(shop.call(kind, f"{name}-{number:08}", work="long")).cancel)

    async def are_decided():
        calls = shop.history.calls[first:]
        return len(calls) == 3 * KEYS and all(call.runs or call.status for call in calls) and calls

    return await until("the claims are decided", are_decided)


def outcomes(calls):
    return {"ran" if call.runs else call.status for call in calls}


class CutReplication:
    async def test_granted_claims_survive(self):
        async with (self.deployment(self.directory) as redis,
                    Shop(self.directory / "default", f"{redis.store()}, timeout: 2s", 1, lease=600) as shop,
                    Shop(self.directory / "hasty", f"{redis.store('?replicas=0')}, timeout: 2s, prefix: b", 1, lease=600) as hasty):
            self.assertEqual(outcomes(await claim(shop, "before")), {"ran"})
            primaries = await redis.primaries()
            replica = await redis.replica_of(primaries[0])
            for primary in primaries:
                primary.relay.silence(Peer.REPLICA)

            self.assertEqual(outcomes(await claim(shop, "during")), {503})
            await shop.nodes[0].logs("0 of 1 replicas confirmed a claim")
            self.assertEqual((await shop.call("tally", "limits-go-on")).status, 200)
            self.assertNotIn("Redis is down", shop.nodes[0].log())
            self.assertEqual(outcomes(await claim(hasty, "during")), {"ran"})

            primaries[0].kill()
            for primary in primaries:
                primary.relay.mend()
            await redis.replaced(primaries[0], replica)
            await asyncio.gather(shop.recovered(), hasty.recovered())

            self.assertEqual(outcomes(await claim(shop, "before")), {401, 409, 423})
            self.assertIn("ran", outcomes(await claim(shop, "during")))
            await claim(hasty, "during")
            for each in (shop, hasty):
                each.work_may_end.set()
                await each.quiet()
            self.assert_promises_kept(shop.history)
            self.assertEqual(hasty.history.broken(), {"nonce", "key", "lock"})


class OnSentinels(CutReplication, FaultTest):
    deployment = Sentinels

    async def test_a_replica_that_has_left(self):
        async with (Sentinels(self.directory) as redis,
                    Shop(self.directory / "default", f"{redis.store()}, timeout: 300ms", 1) as shop,
                    Shop(self.directory / "strict", f"{redis.store('?replicas=1')}, timeout: 300ms", 1) as strict):
            (primary,) = await redis.primaries()
            primary.relay.cut(Peer.REPLICA)
            self.assertEqual((await shop.call("key", "just-after")).status, 503)
            await shop.nodes[0].logs("claims are granted without a copy")
            await shop.recovered()
            self.assertEqual((await strict.call("key", "long-after")).status, 503)
            primary.relay.mend()
            await strict.recovered()
            await strict.nodes[0].logs("its replicas confirm claims again")

            await primary.ask("ACL", "SETUSER", "default", "-wait")
            self.assertEqual((await strict.call("key", "not-permitted")).status, 503)
            await strict.nodes[0].logs("WAIT failed: NOPERM")


class OnCluster(CutReplication, FaultTest):
    deployment = Cluster


if __name__ == "__main__":
    unittest.main()
