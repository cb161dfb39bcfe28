"""The sentences that say what a table's numbers were measured on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rescueaudit.claims.records import Record, is_reimplementation, read_records, settings_of
from rescueaudit.layout import Layout
from rescueaudit.reporting.protocol import ProtocolWarning, protocol_warnings, study_warnings
from rescueaudit.settings.training import ModelEntry
from rescueaudit.study import Study


def data_provenance(study: Study) -> str:
    if study.dataset.simulate:
        return f"Simulated data: rendered scenes (study {study.name})."
    return f"Measured on the dataset {study.dataset.path.name} (study {study.name})."


def initialisation(model: ModelEntry, record: Record) -> str:
    """What the run started from, by its own record. The digest tells files of one name apart."""
    if digest := record["identity"].get("weights"):
        return f"{Path(model.weights).name} ({digest[:8]})"
    return "the command's own" if record.get("outside") else "none (random weights)"


def study_provenance(study: Study, layout: Layout, models: Iterable[str] | None = None) -> str:
    """For a table of `models`, by default all: the data, the training, and the warnings over every seed."""
    first = {name: runs[study.seeds[0]] for name, runs in read_records(study, layout, models).items()}
    return _provenance(study, first, study_warnings(study, layout, first))


def training_provenance(study: Study, records: Mapping[str, Record]) -> str:
    """For a table that rests on one run of each model, given the records of the first seed."""
    runs = {name: {study.seeds[0]: record} for name, record in records.items()}
    return _provenance(study, records, protocol_warnings(runs))


def _provenance(study: Study, records: Mapping[str, Record], warnings: Sequence[ProtocolWarning]) -> str:
    models = defaultdict(list)
    for name, record in records.items():
        models[_recipe(study.model(name), record)].append(name)
    recipes = (
        models if len(models) == 1 else (f"{', '.join(own)}, {recipe}" for recipe, own in models.items())
    )
    sentences = [data_provenance(study), f"Training: {'; '.join(recipes)}."]
    if ours := [name for name in records if is_reimplementation(study.model(name))]:
        sentences.append(f"Reimplementations, not their authors' code: {', '.join(ours)}.")
    return " ".join([*sentences, *(warning.text for warning in warnings)])


def _recipe(model: ModelEntry, record: Record) -> str:
    settings = model.model_dump() | dict(settings_of(record))
    schedule = "up to " * bool(settings["patience"]) + "{epochs} epochs at {image_size} px".format(**settings)
    trainer = "an outside command, asked for " * bool(record.get("outside"))
    return f"{trainer}{schedule}, initialisation: {initialisation(model, record)}"
