"""Runs a command in a process of its own and measures it, for the audit benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def audit_command(dataset: Path, out: Path) -> list[str | Path]:
    return [Path(sys.executable).with_name("rescueaudit"), "audit", dataset, "-o", out]


def run_timed(command: list[str | Path]) -> Cost:
    """The cost of `command`, start-up included. Its output is shown only if it fails."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{command[0]} failed:\n{output.read()}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)
