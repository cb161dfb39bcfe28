"""Progress on standard error: one line that updates in a terminal, an occasional line in a log."""

import sys
import time

_TERMINAL_INTERVAL_S = 0.1
_LOG_INTERVAL_S = 10.0


class ProgressLine:
    """Call it with a stage's name, the work done and the total."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._shown = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if now - self._shown >= (_TERMINAL_INTERVAL_S if self._terminal else _LOG_INTERVAL_S):
            self._shown = now
            text = f"{stage}: {done:,} of {total:,}"
            print(f"\r\x1b[K{text}" if self._terminal else f"{text}\n", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
