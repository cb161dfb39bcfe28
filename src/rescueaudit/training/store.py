"""The store of runs. A run's folder is named after its identity, and is never deleted or trained twice."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from rescueaudit.digests import value_digest
from rescueaudit.training.run import RECORD, RunSpec


def ensure_run(spec: RunSpec, store: Path, train_into: Callable[[Path], None]) -> Path:
    """The folder of the finished run for `spec`, after training or resuming it if need be."""
    folder = store / f"{Path(spec.model.architecture).stem}-{spec.seed}-{value_digest(spec.identity())[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if (folder / RECORD).exists():
            print(f"{spec.model.name} seed {spec.seed}: already trained, in {folder}")
        else:
            train_into(folder)
    return folder
