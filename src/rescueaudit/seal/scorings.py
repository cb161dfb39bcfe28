"""Entering each use of the test set in the lock and the ledger."""

from pathlib import Path

from rescueaudit.digests import file_digest, value_digest
from rescueaudit.layout import Layout
from rescueaudit.seal.ledger import Entry, append_entry
from rescueaudit.seal.lock import Fingerprint, LockedRun, write_lock
from rescueaudit.seal.records import scoring_settings, settings_key
from rescueaudit.seal.sealing import sealed
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json, read_text
from rescueaudit.training.run import BEST, read_record


def record_scoring(
    study: Study,
    layout: Layout,
    model: str,
    seed: int,
    *,
    condition: str | None = None,
    predictions: Path | None = None,
) -> None:
    """Enter a run's use of the test set. Call it before the use, which a kill then cannot hide.

    The first call seals the test set, and any call refuses one that has changed since. `condition` names
    what is done to the images, such as "blank infrared". Give `predictions` when scoring a stored file.
    """
    run, settings = (
        current_run(layout, model, seed),
        scoring_settings(study.evaluate, altered=bool(condition)),
    )
    digest = file_digest(predictions) if predictions else None
    with sealed(layout, Fingerprint.of(read_json(layout.split("test")))) as lock:
        if run not in lock.runs:
            lock.runs.append(run)
            lock.runs.sort(key=lambda locked: (locked.model, locked.seed))
        if not condition and settings_key(settings) not in map(settings_key, lock.settings):
            lock.settings.append(settings)
        entry = Entry(
            event="score" if predictions else "predict",
            test_digest=lock.test_digest,
            model=model,
            seed=seed,
            checkpoint=run.checkpoint,
            condition=condition,
            settings=settings,
            predictions=digest,
        )
        append_entry(layout.manifests, entry)
        write_lock(layout.manifests, lock)


def current_run(layout: Layout, model: str, seed: int) -> LockedRun:
    """The run that `runs/<model>/<seed>` points at, hashed afresh."""
    folder = layout.run(model, seed)
    weights = folder / BEST
    checkpoint = file_digest(weights) if weights.exists() else value_digest(read_record(folder)["identity"])
    name = read_text(layout.run_stamp(model, seed)).strip()
    return LockedRun(model=model, seed=seed, run=name, checkpoint=checkpoint)
