"""The workflow files, in a wheel or in a checkout, and the study that they run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rescueaudit.datasets.listing import refuse_inside_dataset
from rescueaudit.layout import Layout
from rescueaudit.study import Study, load_study

_PACKAGED = Path(__file__).parent / "files"
WORKFLOW = _PACKAGED if (_PACKAGED / "Snakefile").exists() else Path(__file__).parents[3]


def choose_study(files: Sequence[str | Path] = (), changes: Mapping[str, Any] | None = None) -> Study:
    """The first of `files` with `changes` applied. Only without a file is the built-in study read."""
    if files:
        study = load_study(Path(files[0]), changes)
    else:
        study = load_study(WORKFLOW / "config.yaml", changes, folder=Path())
    if study.dataset.path.exists():
        refuse_inside_dataset(Layout(study.name).results.absolute(), study.dataset)
    return study
