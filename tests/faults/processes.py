"""The programs under test, as children that end with the test."""

import contextlib
import ctypes
import os
import random
import resource
import signal
import socket
import subprocess
from pathlib import Path

from running_time import until
from wire import HOST, ask, request

SLUICE = os.environ.get("SLUICE_COMMAND", Path(__file__).resolve().parents[2] / "build/release/bin/sluice")
PR_SET_PDEATHSIG = 1
# Below the kernel's own range, so that no outgoing connection takes a port while its server restarts.
PORTS = iter(random.SystemRandom().sample(range(12000, 30000), 18000))


def free_port():
    for port in PORTS:
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
                return port
            except OSError:
                pass


class Process:
    """A program in a directory of its own. `limits` maps resources to their soft and hard limit."""

    def __init__(self, directory, limits=None):
        self.directory = Path(directory)
        self.directory.mkdir(exist_ok=True)
        self._limits = limits or {}
        self._child = None

    async def __aenter__(self):
        try:
            await self.start()
        except BaseException:
            self.kill()
            raise
        return self

    async def __aexit__(self, *_):
        self.kill()

    async def start(self):
        def prepare():
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            for kind, limit in self._limits.items():
                resource.setrlimit(kind, (limit, limit))

        with open(self.directory / "log", "ab") as log:
            self._child = subprocess.Popen(self.command(), cwd=self.directory, stdout=log, stderr=log, preexec_fn=prepare)

        async def is_ready():
            assert self.is_running(), self.log()
            return await self.is_ready()

        await until(f"{self.directory.name} starts", is_ready, every=0.03)

    @property
    def pid(self):
        return self._child.pid

    def is_running(self):
        return self._child.poll() is None

    def log(self):
        return (self.directory / "log").read_text(errors="replace")

    async def logs(self, text):
        async def has_logged():
            return text in self.log()

        await until(f"{self.directory.name} logs '{text}'", has_logged)

    def signal(self, number):
        self._child.send_signal(number)

    def kill(self):
        if self._child:
            self._child.kill()
            self._child.wait()

    async def stop(self):
        """Asks it to end, and returns its exit status."""
        async def has_ended():
            return not self.is_running()

        self.signal(signal.SIGTERM)
        await until(f"{self.directory.name} ends", has_ended, every=0.03)
        return self._child.returncode

    @contextlib.contextmanager
    def lowered(self, kind, soft):
        limits = resource.prlimit(self.pid, kind)
        resource.prlimit(self.pid, kind, (soft, limits[1]))
        yield
        resource.prlimit(self.pid, kind, limits)

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def memory(self):
        """Its resident memory in KiB, without the files that it maps."""
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("RssAnon:")[2].split()[0])


class Sluice(Process):
    """`sluice serve`. The rules come without `listen` and `admin`."""

    def __init__(self, directory, rules, limits=None):
        super().__init__(directory, limits)
        self.port, self._admin = free_port(), free_port()
        self.write_rules(rules)

    def write_rules(self, rules):
        listeners = f"listen: {HOST}:{self.port}\nadmin: {{ listen: {HOST}:{self._admin}, token: {'t' * 32} }}\n"
        (self.directory / "rules.new").write_text(listeners + rules)
        (self.directory / "rules.new").replace(self.directory / "rules.yaml")

    def command(self):
        return [SLUICE, "serve", "rules.yaml", "--threads", "2"]

    async def is_ready(self):
        return await self.metrics() and await ask(self.port, b"not HTTP\r\n\r\n")

    async def metrics(self):
        reply = await ask(self._admin, request("GET", "/metrics", {"Host": HOST, "Authorization": f"Bearer {'t' * 32}"}))
        samples = (line.rpartition(" ") for line in reply.body.decode().splitlines() if line.startswith("sluice_"))
        return {name: float(value) for name, _, value in samples}
