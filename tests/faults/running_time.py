"""An event loop whose time stands still while the process is stopped or starved."""

import asyncio
import time

TICK = 0.05
PAUSE = 0.5


class RunningLoop(asyncio.SelectorEventLoop):
    """Its timers count running time, so a pause expires none. `pauses` counts the pauses."""

    def __init__(self):
        self.pauses = 0
        self._paused_for = 0.0
        self._seen = time.monotonic()
        super().__init__()
        self._tick()

    def _tick(self):
        self.call_later(TICK, self._tick)

    def time(self):
        real = time.monotonic()
        if real - self._seen > PAUSE:
            self.pauses += 1
            self._paused_for += real - self._seen - TICK
        self._seen = real
        return real - self._paused_for


def run(coroutine):
    with asyncio.Runner(loop_factory=RunningLoop) as runner:
        return runner.run(coroutine)


def now():
    return asyncio.get_running_loop().time()


def pauses():
    now()
    return asyncio.get_running_loop().pauses


async def until(what, check, patience=60, every=0.1):
    """Returns the first true result of the coroutine `check()`, which may fail to connect meanwhile."""
    deadline = now() + patience
    while now() < deadline:
        try:
            if result := await check():
                return result
        except (OSError, EOFError):
            pass
        await asyncio.sleep(every)
    raise AssertionError(f"waited {patience} s for this in vain: {what}")
