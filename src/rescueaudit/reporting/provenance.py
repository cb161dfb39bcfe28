"""The sentences that say what a table's numbers were measured on."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rescueaudit.settings.training import ModelEntry
from rescueaudit.study import Study


def data_provenance(study: Study) -> str:
    if study.dataset.simulate:
        return f"Simulated data: rendered scenes (study {study.name})."
    return f"Measured on the dataset {study.dataset.path.name} (study {study.name})."


def initialisation(model: ModelEntry, record: Mapping[str, Any]) -> str:
    """What the run started from, by its own record. The digest tells files of one name apart."""
    digest = record["identity"]["weights"]
    return f"{Path(model.weights).name} ({digest[:8]})" if digest else "none (random weights)"


def training_provenance(study: Study, records: Mapping[str, Mapping[str, Any]]) -> str:
    """The data, schedule and initialisation, given one run's record for each model."""
    recipes = {}
    for name, record in records.items():
        schedule = "{epochs} epochs at {image_size} px".format(**record["identity"]["settings"])
        limit = "up to " if record["identity"]["settings"]["patience"] else ""
        recipes[name] = f"{limit}{schedule}, initialisation: {initialisation(study.model(name), record)}"
    if len(set(recipes.values())) == 1:
        return f"{data_provenance(study)} Training: {next(iter(recipes.values()))}."
    text = "; ".join(f"{name}, {recipe}" for name, recipe in recipes.items())
    confounded = len({record["identity"]["weights"] for record in records.values()}) > 1
    warning = " The initialisations differ, so comparisons across them are confounded." * confounded
    return f"{data_provenance(study)} Training: {text}.{warning}"
