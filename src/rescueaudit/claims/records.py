"""The records of a study's runs. An outside command's holds little beyond its identity."""

from collections.abc import Iterable, Mapping
from typing import Any

from rescueaudit.layout import Layout
from rescueaudit.models.registry import ARCHITECTURES
from rescueaudit.settings.training import ModelEntry
from rescueaudit.study import Study
from rescueaudit.training.run import read_record

Record = Mapping[str, Any]
Records = Mapping[str, Mapping[int, Record]]
"""`run.json` by model, then seed."""


def read_records(study: Study, layout: Layout, models: Iterable[str] | None = None) -> Records:
    names = [model.name for model in study.models] if models is None else models
    return {name: {seed: read_record(layout.run(name, seed)) for seed in study.seeds} for name in names}


def settings_of(record: Record) -> Mapping[str, Any]:
    return record.get("identity", {}).get("settings", {})


def epochs_of(record: Record) -> int | None:
    """Completed, or planned where an outside command did not say."""
    return record.get("completed_epochs") or settings_of(record).get("epochs")


def is_reimplementation(model: ModelEntry) -> bool:
    return model.architecture in ARCHITECTURES and ARCHITECTURES[model.architecture].reimplementation
