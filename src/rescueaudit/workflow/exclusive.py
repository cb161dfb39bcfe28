"""One live run per study. The operating system holds the lock, so a killed run leaves none behind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rescueaudit.atomic import PARTIAL, remove
from rescueaudit.errors import InputError
from rescueaudit.layout import Layout

_NOT_OURS = ("export", "command")


@contextmanager
def exclusive(layout: Layout) -> Iterator[None]:
    """Hold the study, after removing the half-written files of a run that was killed."""
    layout.results.mkdir(parents=True, exist_ok=True)
    lock = FileLock(layout.results / ".lock", blocking=False, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"The study {layout.name} is already running in this folder. Wait for it to end, or stop it."
        ) from None
    try:
        for top in (layout.results, layout.manifests):
            for folder, folders, files in os.walk(top):
                for name in (name for name in folders + files if name.startswith(PARTIAL)):
                    remove(Path(folder, name))
                folders[:] = [name for name in folders if name not in _NOT_OURS]
        yield
    finally:
        lock.release()
