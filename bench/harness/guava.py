"""Compiles the program that times Guava, under build/."""

import functools
import shutil
import subprocess
from pathlib import Path

from harness.suite import BENCH, BUILD, Failure, Skipped

JAR = Path("/usr/share/java/guava.jar")


@functools.cache
def command() -> list[str | Path]:
    if not JAR.exists() or not shutil.which("javac"):
        raise Skipped("Guava needs the packages libguava-java and default-jdk-headless.")
    source, classes = BENCH / "library" / "Guava.java", BUILD / "guava"
    compiled = subprocess.run(
        ["javac", "-cp", JAR, "-d", classes, source], capture_output=True, text=True
    )
    if compiled.returncode != 0:
        raise Failure(f"could not compile {source}\n{compiled.stderr}")
    return ["java", "-cp", f"{JAR}:{classes}", "Guava"]
