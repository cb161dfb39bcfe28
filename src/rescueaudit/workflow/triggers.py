"""The changes that Snakemake cannot see for itself: in settings, in library code and in undeclared files."""

import ast
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from rescueaudit.audit.manifest import ANNOTATIONS, FINDINGS, IMAGES, PAIRS, SUMMARY
from rescueaudit.datasets.listing import dataset_digest
from rescueaudit.digests import (
    code_digest,
    discard_if_stale,
    file_digest,
    files_digest,
    imported_modules,
)
from rescueaudit.errors import InputError
from rescueaudit.layout import Layout
from rescueaudit.settings.dataset import DatasetSettings
from rescueaudit.settings.training import ModelEntry
from rescueaudit.study import Study
from rescueaudit.textfiles import canonical_json
from rescueaudit.training.run import RECORD, model_code_digest
from rescueaudit.workflow.builtin import WORKFLOW

_KEPT_FILES = (IMAGES, PAIRS, FINDINGS, ANNOTATIONS, SUMMARY)


def trigger(**values: Any) -> Callable[[object], str]:
    """One string for a rule's params, since Snakemake compares several as a set and would miss a swap.

    It comes as a function, or Snakemake would take braces in a user's text for wildcards.
    """
    text = canonical_json(to_jsonable_python(values))
    return lambda wildcards: text


@cache
def script_code(script: str, *ignore: str) -> str:
    """A digest of the library code that a rule's script uses."""
    tree = ast.parse((WORKFLOW / "scripts" / f"{script}.py").read_bytes())
    return code_digest(*imported_modules(tree), ignore=("rescueaudit.workflow.job", *ignore))


def training_trigger(model: ModelEntry) -> str:
    local = Path(model.weights)
    content = file_digest(local) if local.is_absolute() and local.is_file() else None
    return canonical_json([model.model_dump(), content, model_code_digest(model)])


def manifest_digest(layout: Layout) -> str:
    return files_digest(layout.manifests / name for name in _KEPT_FILES)


def discard_stale_stamps(study: Study) -> None:
    """Remove each stamp that no longer describes the files it stands for, so that its rule runs again.

    The dataset, the manifests and the runs are not declared outputs, since Snakemake deletes those.
    """
    layout = Layout(study.name)
    if not study.dataset.path.exists():
        layout.dataset_stamp.unlink(missing_ok=True)
    digests = {"dataset": _dataset_state(study.dataset), "manifest": manifest_digest(layout)}
    if study.second_dataset:
        digests["second_dataset"] = _dataset_state(study.second_dataset)
    for subject, digest in digests.items():
        discard_if_stale(layout.digest(subject), digest)
    for model in study.models:
        for seed in study.seeds:
            if not (layout.run(model.name, seed) / RECORD).exists():
                layout.run_stamp(model.name, seed).unlink(missing_ok=True)


def _dataset_state(settings: DatasetSettings) -> str:
    try:
        return dataset_digest(settings)
    except InputError:
        return ""  # the audit will say what is wrong


def file_state(path: Path) -> list[int] | None:
    """Changes whenever the file's content does. None if it is missing."""
    status = path.stat() if path.exists() else None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if status else None
