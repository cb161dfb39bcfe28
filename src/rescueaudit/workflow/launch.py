"""Starting Snakemake from any folder."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rescueaudit.hardware import usable_cores
from rescueaudit.workflow.builtin import WORKFLOW, choose_study
from rescueaudit.workflow.job import FAILURES_VARIABLE


def run_workflow(study: Path | None, arguments: Sequence[str]) -> int:
    """Run `study`, or the built-in one, below the current folder. Returns the exit code."""
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    if study:
        choose_study([study])  # Snakemake's own message for broken YAML names no line
        command += ["--configfile", str(study.absolute())]
    command += ["--cores", str(usable_cores()), *arguments]
    with tempfile.NamedTemporaryFile("r") as failures:
        process = subprocess.Popen(command, env={**os.environ, FAILURES_VARIABLE: failures.name})
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:
                continue  # Snakemake got it too, and needs time to unlock the folder
        causes = {message: code for code, message in map(json.loads, failures)}
    if not process.returncode:
        return 0
    for message in causes:
        print(f"\nError: {message}", file=sys.stderr)
    return max(causes.values(), default=1)
