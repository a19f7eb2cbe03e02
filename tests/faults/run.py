"""Runs the fault tests side by side, since they spend most of their time waiting for Redis."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = ["history_test", "exhaustion_test", "failover_test", "redis_faults_test.OnSentinels", "redis_faults_test.OnCluster"]


def passes(name):
    done = subprocess.run([sys.executable, "-B", "-m", "unittest", name], cwd=Path(__file__).parent, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    print(f"=== {name}\n{done.stdout}", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(len(TESTS)) as pool:
        sys.exit(0 if all(list(pool.map(passes, TESTS))) else 1)
