"""Time and peak memory of a whole process."""

from __future__ import annotations

import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A child starts out with its parent's peak memory, so a small process of its own starts it.
STARTER = """
import os, sys, time
print_to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=print_to_stderr)
_, status, usage = os.wait4(child, 0)
print(status, time.perf_counter() - start, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(command: list[str], output: Path, runs: int) -> Cost:
    """The median time and the highest peak. Each run writes `output` anew."""
    costs = []
    for _ in range(runs):
        output.unlink(missing_ok=True)
        result = subprocess.run(
            [sys.executable, "-S", "-c", STARTER, *command],
            capture_output=True,
            text=True,
            check=True,
        )
        status, seconds, kibibytes = map(float, result.stdout.split())
        if status != 0:
            sys.exit(f"{result.stderr}error: {' '.join(command)} failed")
        costs.append(Cost(seconds, kibibytes * 1024 / 1e6))
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))
