"""The study of a workflow that another Snakefile imports as a module."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rescueaudit.datasets.listing import refuse_inside_dataset
from rescueaudit.errors import InputError
from rescueaudit.layout import Layout
from rescueaudit.study import Study
from rescueaudit.workflow.builtin import choose_study


def imported_study(config: Mapping[str, Any]) -> Study:
    """The module's `config` is a whole study, or names a file under `study` and gives changes to it."""
    if "study" in config:
        return choose_study([config["study"]], {key: config[key] for key in config if key != "study"})
    try:
        study = Study.model_validate(config, context={"folder": Path()})
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(
            f"The config of the rescueaudit module is no study ({faults}). "
            'Give it a study\'s settings, or {"study": "study.yaml"}.'
        ) from None
    if study.dataset.path.exists():
        refuse_inside_dataset(Layout(study.name).results.absolute(), study.dataset)
    return study
