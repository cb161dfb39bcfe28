"""Checks that runs were trained alike, without which a difference between models may be the protocol's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rescueaudit.claims.records import Record, Records, epochs_of, read_records, settings_of
from rescueaudit.layout import Layout
from rescueaudit.seal.ledger import read_ledger
from rescueaudit.settings.training import TrainSettings
from rescueaudit.study import Study

_NAMED = 3
_NOT_THE_RECIPE = {"epochs", "weights", "device", "precision", "threads"}


@dataclass(frozen=True)
class ProtocolWarning:
    check: str
    """A key of `CHECKS`."""
    text: str
    """Whole sentences in plain words. They hold users' model names."""


def study_warnings(
    study: Study, layout: Layout, models: Iterable[str] | None = None
) -> list[ProtocolWarning]:
    """What to bear in mind in comparing `models`, by default all. Empty if nothing is amiss."""
    records = read_records(study, layout, models)
    return protocol_warnings(records) + _left_out(records, layout)


def protocol_warnings(records: Records) -> list[ProtocolWarning]:
    """A check passes over what a record does not hold."""
    return [ProtocolWarning(check, text) for check, find in CHECKS.items() if (text := find(records))]


def _runs(records: Records) -> dict[str, Record]:
    return {f"{model} seed {seed}": record for model, own in records.items() for seed, record in own.items()}


def _some(items: Sequence[str]) -> str:
    more = len(items) - _NAMED
    return "; ".join(items[:_NAMED]) + f"; and {more} more" * (more > 0)


def _schedules(records: Records) -> str | None:
    runs = {
        name: (epochs, record.get("mosaic_free_epochs"))
        for name, record in _runs(records).items()
        if (epochs := epochs_of(record))
    }
    longest = max((epochs for epochs, _ in runs.values()), default=0)
    most_free = max((free or 0 for epochs, free in runs.values() if epochs == longest), default=0)
    short = [
        f"{name} ran {epochs}" + f", {free} without mosaic" * (free is not None)
        for name, (epochs, free) in sorted(runs.items(), key=lambda run: run[1][0])
        if epochs < longest or free not in (None, most_free)
    ]
    if not short:
        return None
    full = f"{longest} epochs" + f", {most_free} without mosaic" * bool(most_free)
    return f"Unequal schedules: the longest run had {full}, but {_some(short)}."


def _initialisations(records: Records) -> str | None:
    identities = [record["identity"] for record in _runs(records).values() if "identity" in record]
    if len({identity.get("weights") for identity in identities}) < 2:
        return None
    return "The initialisations differ, so comparisons across them are confounded."


def _recipes(records: Records) -> str | None:
    settings = [settings_of(record) for record in _runs(records).values()]
    unequal = [
        key
        for key in TrainSettings.model_fields
        if key not in _NOT_THE_RECIPE
        and (values := [own[key] for own in settings if key in own])
        and any(value != values[0] for value in values)
    ]
    return f"Unequal settings: the runs differ in {', '.join(unequal)}." if unequal else None


def _code(records: Records) -> str | None:
    def differ(values: Iterable[object]) -> bool:
        return len(set(values) - {None}) > 1

    own = [record for record in _runs(records).values() if not record.get("outside")]
    changes = ["the training code"] * differ(record.get("trainer") for record in own)
    if not changes:  # a model's digest covers the training code too
        changes = [
            f"the code of {model}"
            for model, runs in records.items()
            if differ(record.get("identity", {}).get("code") for record in runs.values())
        ]
    for key, library in (("torch", "PyTorch"), ("ultralytics", "Ultralytics")):
        if differ(record.get("machine", {}).get(key) for record in own):
            changes.append(f"the version of {library}")
    return f"Changed code: the runs differ in {' and '.join(changes)}." if changes else None


def _seeds(records: Records) -> str | None:
    every = {seed for runs in records.values() for seed in runs}
    missing = [
        f"{model} has no seed {', '.join(map(str, lacking))}"
        for model, runs in records.items()
        if (lacking := sorted(every - set(runs)))
    ]
    return f"Missing seeds: {_some(missing)}." if missing else None


def _left_out(records: Records, layout: Layout) -> list[ProtocolWarning]:
    """Seeds dropped from the study once their test score was known."""
    dropped = {
        (entry.model, entry.seed)
        for entry in read_ledger(layout.manifests)
        if entry.is_use and entry.model and entry.model in records and entry.seed not in records[entry.model]
    }
    runs = _some([f"{model} seed {seed}" for model, seed in sorted(dropped)])
    text = f"Missing seeds: runs that were scored on the test set are left out ({runs})."
    return [ProtocolWarning("Seeds", text)] if dropped else []


CHECKS: dict[str, Callable[[Records], str | None]] = {
    "Schedule": _schedules,
    "Initialisation": _initialisations,
    "Settings": _recipes,
    "Code": _code,
    "Seeds": _seeds,
}
