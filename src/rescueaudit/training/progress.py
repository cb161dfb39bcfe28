"""Progress lines for a training run. Several runs share a terminal, so each is a whole line."""

import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

_SECONDS_BETWEEN_LINES = 30


class Progress:
    def __init__(self, label: str, epochs: int, epochs_done: int) -> None:
        self._label, self._epochs, self._first = label, epochs, epochs_done
        self._started = self._last_line = time.monotonic()
        if epochs_done:
            print(f"{label}: resuming after epoch {epochs_done}", flush=True)

    def batch(self, epoch: int, share: float) -> None:
        """Speak up during a long epoch, which is counted from 0."""
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._print(epoch + share, f"epoch {epoch + 1}/{self._epochs} at {share:.0%}")

    def epoch(self, row: Mapping[str, Any]) -> None:
        self._print(
            row["epoch"],
            f"epoch {row['epoch']}/{self._epochs}, validation AP {row['val_ap']:.3f}, "
            f"AP50 {row['val_ap50']:.3f}, {row['images_per_s']:.1f} images/s",
        )

    def _print(self, done: float, text: str) -> None:
        self._last_line = time.monotonic()
        left = (self._last_line - self._started) / (done - self._first) * (self._epochs - done)
        print(f"{self._label}: {text}, {timedelta(seconds=round(left))} left", flush=True)
