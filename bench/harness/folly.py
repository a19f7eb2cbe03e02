"""Installs folly under build/, and builds the program that times it."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

from harness.suite import BIN, BUILD, Failure, Skipped

VERSION = "2026.01.19.00"


def run(*command: str | Path) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode != 0:
        raise Failure(f"could not run {' '.join(map(str, command))}")


@functools.cache
def program() -> Path:
    prefix = BUILD / "folly"
    if not any(prefix.glob(f"conda-meta/folly-{VERSION}-*.json")):
        if not shutil.which("micromamba"):
            raise Skipped(
                "folly comes from conda-forge. Put micromamba on the PATH (see 'Micromamba "
                "Installation' in the Mamba manual) and run again."
            )
        channel = ("--override-channels", "--channel", "conda-forge")
        run("micromamba", "create", "-qy", "--prefix", prefix, *channel, f"folly={VERSION}")
    run("cmake", "--log-level=WARNING", f"-DSLUICE_FOLLY={prefix}", BIN.parent)
    run("cmake", "--build", BIN.parent, "--target", "bench_folly")
    return BIN / "bench_folly"
