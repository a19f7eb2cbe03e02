"""Under load, the state file's disk fills, descriptors run out, and a full Redis evicts."""

import asyncio
import contextlib
import resource
import signal
import subprocess
import unittest
from time import monotonic

from deployments import Server
from running_time import until
from shop import FaultTest, Shop
from wire import HOST


async def rises(node, metric):
    before = (await node.metrics())[metric]

    async def has_risen():
        return (await node.metrics())[metric] > before + 1

    await until(f"{metric} rises", has_risen)


async def restart(shop, cleanly):
    (node,) = shop.nodes
    with shop.span(node=0):
        if cleanly:
            assert await node.stop() == 0
        node.kill()
        await node.start()
        await asyncio.sleep(1.1)
    await shop.recovered()


class StateFile(FaultTest):
    async def outlasts(self, shortage, directory):
        """Saves fail for a while, and then lose nothing."""
        async with Shop(self.directory, f"file: {directory}/state, save_every: 100ms", 1) as shop:
            (node,) = shop.nodes
            async with shop.traffic():
                await rises(node, "sluice_state_file_saves_total")
                await shortage(node)
                await rises(node, "sluice_state_file_saves_total")
                await restart(shop, cleanly=True)
            await shop.repeat_claims()
            self.assert_promises_kept(shop.history)

    @contextlib.contextmanager
    def small_disk(self):
        disk = self.directory / "disk"
        disk.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], capture_output=True).returncode != 0:
            self.skipTest("mounting is not permitted; test_a_limit_on_file_size stands in")
        try:
            yield disk
        finally:
            subprocess.run(["umount", disk], check=True)

    async def test_a_crash_on_a_full_disk(self):
        """It forgets what could not be saved, but no nonce, and nothing from before."""
        with self.small_disk() as disk:
            async with Shop(self.directory, f"file: {disk}/state, save_every: 100ms", 1) as shop:
                (node,) = shop.nodes
                async with shop.traffic():
                    await asyncio.sleep(0.5)
                    saved = monotonic()
                    await rises(node, "sluice_state_file_saves_total")
                    with shop.span(since=saved, kinds=("limit", "key", "lock")):
                        with self.assertRaises(OSError):
                            (disk / "filler").write_bytes(bytes(3 << 20))
                        await rises(node, "sluice_state_file_failures_total")
                        await node.logs("No space left")
                        await restart(shop, cleanly=False)
                    (disk / "filler").unlink()
                    await rises(node, "sluice_state_file_saves_total")
                    await restart(shop, cleanly=True)
                await shop.repeat_claims()
                self.assert_promises_kept(shop.history)

    async def test_a_limit_on_file_size(self):
        async def shortage(node):
            with node.lowered(resource.RLIMIT_FSIZE, 4096):
                await rises(node, "sluice_state_file_failures_total")
                await node.logs("File too large")
            # Now the log and the note of the latest signature are past it too.
            with node.lowered(resource.RLIMIT_FSIZE, 1):
                node.signal(signal.SIGHUP)
                await asyncio.sleep(1.1)
                self.assertTrue(node.is_running())

        await self.outlasts(shortage, self.directory)

    async def test_no_descriptors(self):
        async def shortage(node):
            with node.lowered(resource.RLIMIT_NOFILE, 3):
                (self.directory / "state").unlink()
                node.signal(signal.SIGHUP)
                await node.logs("keeping the rules in force")
                await asyncio.sleep(1)

        await self.outlasts(shortage, self.directory)


class Eviction(FaultTest):
    async def test_is_warned_of_and_forgets_claims(self):
        redis = Server(self.directory / "redis")
        redis.configure('save ""', "maxmemory-policy volatile-lru")
        async with redis, Shop(self.directory, f'redis: "redis://{HOST}:{redis.port}", timeout: 2s') as shop:
            await shop.nodes[0].logs("a full Redis would evict keys")
            async with shop.traffic():
                for most in (1, 0):
                    await asyncio.sleep(0.7)
                    await redis.ask("CONFIG", "SET", "maxmemory", most)
                await shop.recovered()
            await shop.repeat_claims()
            self.assertLessEqual({"nonce", "key"}, shop.history.broken())
            self.assertLessEqual(shop.history.broken(), {"nonce", "key", "lock", "limit"})


if __name__ == "__main__":
    unittest.main()
