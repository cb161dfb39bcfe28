"""A study's whole paper, from stored results alone."""

from pathlib import Path

from rescueaudit.audit.leak_cost import ARMS
from rescueaudit.audit.manifest import ANNOTATIONS
from rescueaudit.errors import InputError
from rescueaudit.evaluation.runs import SCORED_SPLITS
from rescueaudit.layout import Layout
from rescueaudit.reporting.contents import sections_of, write_section
from rescueaudit.reporting.report import write_report
from rescueaudit.seal.lock import Fingerprint
from rescueaudit.seal.sealing import require_sealed
from rescueaudit.seal.usage import read_usage, runs_of
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json


def rebuild_paper(study: Study, layout: Layout, out: Path) -> None:
    """Write every table, figure and the report below `out`. Nothing is fetched, audited or trained."""
    for path, split in ((layout.manifests / ANNOTATIONS, "test"), (layout.split("test"), None)):
        if path.exists():
            require_sealed(layout, Fingerprint.of(read_json(path), split))
    if missing := [path for path in _prediction_files(study, layout) if not path.is_file()]:
        lines = "".join(f"\n  {path}" for path in missing)
        raise InputError(f"These predictions are missing:{lines}\nRun the study to make them.")
    usage = read_usage(study, layout)
    if usage.sealed and usage.unrecorded:
        runs = ", ".join(f"{model} seed {seed}" for model, seed in usage.unrecorded)
        raise InputError(
            f"The ledger has no scoring of these test predictions with the present settings: {runs}. "
            "Run the study to enter them."
        )
    results = {section: write_section(section, study, layout, out) for section in sections_of(study)}
    write_report(study, layout, out, results)
    print(usage.text)


def _prediction_files(study: Study, layout: Layout) -> list[Path]:
    folders = [layout.evaluation(*run, split) for run in runs_of(study) for split in SCORED_SPLITS]
    if study.second_dataset:
        folders += [layout.second_predictions(*run).parent for run in runs_of(study)]
    if study.leak_cost:
        folders += [layout.leak_cost / arm / str(seed) for arm in ARMS for seed in study.seeds]
    return [folder / "predictions.json" for folder in folders]
