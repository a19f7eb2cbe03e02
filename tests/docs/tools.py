"""What the checks share: the programs under test, and a way to run others."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Fault(Exception):
    """Something that is wrong with a snippet."""


@dataclass(frozen=True)
class Tools:
    sluice: Path
    compiler: list[str]  # the program and its include flags
    absent: list[str]  # frameworks that CMake did not find
    scratch: Path


def run(*command: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Gives what the command prints, which is the fault if it fails."""
    done = subprocess.run(
        command,
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin", **(env or {})},
        check=False,
    )
    if done.returncode != 0:
        raise Fault(done.stdout.strip() or f"{command[0]} exited with {done.returncode}")
    return done.stdout
