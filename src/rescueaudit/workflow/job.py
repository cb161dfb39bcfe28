"""What surrounds every job: its log, and how its failure reaches the user."""

import io
import json
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO

from rescueaudit.errors import RescueAuditError
from rescueaudit.failures import explained
from rescueaudit.study import Study
from rescueaudit.workflow.gpus import own_gpu

FAILURES_VARIABLE = "RESCUEAUDIT_FAILURES"
"""Names a file in which failures are listed, for `rescueaudit run` to repeat after Snakemake's output."""


class _Tee(io.StringIO):
    def __init__(self, *streams: TextIO) -> None:
        super().__init__()
        self._streams = streams

    def write(self, text: str) -> int:
        for stream in self._streams:
            with suppress(OSError):  # on a full disk, the message must still reach the terminal
                stream.write(text)
                if "\n" in text:
                    stream.flush()
        return len(text)


@contextmanager
def job(config: Mapping[str, Any], log: str, resources: Mapping[str, Any] | None = None) -> Iterator[Study]:
    """Yield the study, while all output goes to the terminal and to `log`.

    A job that runs a network passes its `resources`, and gets the GPU that they ask for.
    """
    with failures_reported(), Path(log).open("w", encoding="utf-8") as file:
        both = _Tee(sys.stderr, file)
        with redirect_stdout(both), redirect_stderr(both), failures_reported():
            try:
                with explained(), own_gpu(resources.get("gpu_slots") if resources else None):
                    yield Study.model_validate(config)
            except RescueAuditError:
                raise
            except Exception:
                traceback.print_exc(file=file)
                raise


@contextmanager
def failures_reported() -> Iterator[None]:
    """End the process with a message and an exit code on a failure that the user can act on."""
    try:
        with explained():
            yield
    except RescueAuditError as error:
        print(f"Error: {error}", file=sys.stderr)
        if FAILURES_VARIABLE in os.environ:
            with suppress(OSError), Path(os.environ[FAILURES_VARIABLE]).open("a") as file:
                file.write(json.dumps([error.exit_code, str(error)]) + "\n")
        sys.exit(error.exit_code)
