"""The jobs that score on the test set, and the stamp that stands for the lock and the ledger."""

from pathlib import Path

from rescueaudit.atomic import write_text
from rescueaudit.digests import discard_if_stale, files_digest
from rescueaudit.evaluation.runs import evaluate_run
from rescueaudit.layout import Layout
from rescueaudit.seal.ledger import LEDGER
from rescueaudit.seal.lock import LOCK, Fingerprint, read_lock
from rescueaudit.seal.scorings import record_scoring
from rescueaudit.seal.sealing import require_sealed
from rescueaudit.seal.usage import read_usage, runs_of
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json


def evaluate_on_record(study: Study, model: str, seed: int) -> None:
    layout = Layout(study.name)
    record_scoring(study, layout, model, seed, predictions=_test_predictions(layout, model, seed))
    evaluate_run(study, model, seed)


def complete_seal(study: Study) -> None:
    """Enter the runs that the lock or the ledger lacks, as when one of them was deleted, and stamp both."""
    layout = Layout(study.name)
    require_sealed(layout, Fingerprint.of(read_json(layout.split("test"))))
    lock, unrecorded = read_lock(layout.manifests), read_usage(study, layout).unrecorded
    for model, seed in runs_of(study):
        locked = lock and any((run.model, run.seed) == (model, seed) for run in lock.runs)
        if (model, seed) in unrecorded or not locked:
            record_scoring(study, layout, model, seed, predictions=_test_predictions(layout, model, seed))
    write_text(layout.digest("seal"), _seal_digest(layout) + "\n")
    print(read_usage(study, layout).text)


def discard_stale_seal(layout: Layout) -> None:
    """The lock and the ledger are not declared outputs, so Snakemake sees them through a stamp."""
    discard_if_stale(layout.digest("seal"), _seal_digest(layout))


def _seal_digest(layout: Layout) -> str:
    return files_digest(layout.manifests / name for name in (LOCK, LEDGER))


def _test_predictions(layout: Layout, model: str, seed: int) -> Path:
    return layout.evaluation(model, seed, "test") / "predictions.json"
