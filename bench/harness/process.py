"""Pinned child processes that never outlive their measurement."""

import ctypes
import json
import os
import select
import socket
import string
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from harness.suite import Failure, Sample

LOOPBACK = "127.0.0.1"
FIRST_CORE, SECOND_CORE, BOTH_CORES = (0,), (1,), (0, 1)
PATIENCE = 120
"""Seconds to wait for a process that has gone silent."""


class Template(string.Template):
    delimiter = "@"  # nginx and HAProxy have their own uses for $ and %.


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def options(values: Mapping[str, object]) -> list[str]:
    """The `name=value` arguments that the benchmarks' own programs take."""
    return [f"{name}={value}" for name, value in values.items()]


class Process:
    def __init__(self, name: str, child: "subprocess.Popen[bytes]", log: Path) -> None:
        self.name = name
        self.child = child
        self.log = log

    def fail(self, what: str) -> NoReturn:
        raise Failure(f"{self.name} {what}\n{self.log.read_text(errors='replace')[-2000:]}")

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, to the nanosecond."""
        clock = ctypes.c_int()
        if self.child.poll() is not None:
            self.fail("has exited")
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.child.pid, ctypes.byref(clock)):
            self.fail(f"has no CPU clock: {os.strerror(error)}")
        return time.clock_gettime(clock.value)

    def read_line(self, start: str) -> str:
        """Skips output up to a line that begins with `start`."""
        output = self.child.stdout
        assert output
        while select.select([output], [], [], PATIENCE)[0]:
            line = output.readline().decode()
            if not line:
                self.fail(f"exited with status {self.child.wait()}")
            if line.startswith(start):
                return line
        self.fail(f"was silent for {PATIENCE} seconds")

    def write_line(self, line: str) -> None:
        assert self.child.stdin
        self.child.stdin.write(f"{line}\n".encode())

    def read_sample(self) -> Sample:
        sample: Sample = json.loads(self.read_line("{"))
        return sample

    def await_port(self, port: int) -> None:
        deadline = time.monotonic() + PATIENCE
        while self.child.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection((LOOPBACK, port)).close()
                return
            except ConnectionRefusedError:
                time.sleep(0.005)
        self.fail(f"did not listen on port {port}")


class Stage(ExitStack):
    """A temporary directory and the processes that run in it. Leaving it removes them all."""

    def __init__(self) -> None:
        super().__init__()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="sluice-")))

    def render(self, template: Path, values: Mapping[str, object]) -> Path:
        """Copies a file here with each `@name` filled in."""
        path = self.directory / template.name
        path.write_text(Template(template.read_text()).substitute(values))
        return path

    def start(self, command: Sequence[str | Path], cores: Sequence[int]) -> Process:
        """Pins the process, with all its threads, to these of the cores that this run may use."""
        allowed = sorted(os.sched_getaffinity(0))
        if len(allowed) <= max(cores):
            raise Failure("needs two cores")
        with tempfile.NamedTemporaryFile(dir=self.directory, suffix=".log", delete=False) as log:
            child = subprocess.Popen(
                ["taskset", "-c", ",".join(str(allowed[core]) for core in cores), *command],
                bufsize=0,
                cwd=self.directory,
                # Debian keeps nginx and HAProxy off an ordinary user's path.
                env={
                    **os.environ,
                    "PATH": f"{os.environ['PATH']}:/usr/sbin",
                    "STATE_DIRECTORY": tempfile.mkdtemp(dir=self.directory),
                },
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.enter_context(child)
        # Each is one process with nothing to save, so none needs a graceful stop.
        self.callback(child.kill)
        return Process(Path(command[0]).name, child, Path(log.name))
