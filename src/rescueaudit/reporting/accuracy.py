"""The accuracy section, computed afresh from the stored predictions."""

from rescueaudit.csvfiles import read_csv
from rescueaudit.evaluation.runs import score_run
from rescueaudit.layout import Layout
from rescueaudit.reporting.accuracy_figures import FIGURES
from rescueaudit.reporting.accuracy_results import AccuracyResults, RunResult
from rescueaudit.reporting.accuracy_tables import TABLES
from rescueaudit.reporting.provenance import initialisation, study_provenance
from rescueaudit.study import Study
from rescueaudit.training.run import EPOCHS, read_record

__all__ = ["FIGURES", "TABLES", "read"]


def read(study: Study, layout: Layout) -> AccuracyResults:
    runs = {
        model.name: [_read_run(study, layout, model.name, seed) for seed in study.seeds]
        for model in study.models
    }
    return AccuracyResults(runs, study_provenance(study, layout))


def _read_run(study: Study, layout: Layout, model: str, seed: int) -> RunResult:
    metrics = score_run(layout, model, seed, study.evaluate)
    folder = layout.run(model, seed)
    record = read_record(folder)
    has_history = (folder / EPOCHS).exists() or not record.get("outside")
    history = [row.number("val_ap") for row in read_csv(folder / EPOCHS, ["val_ap"])] if has_history else []
    return RunResult(seed, metrics, history, record, initialisation(study.model(model), record))
