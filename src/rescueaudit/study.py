"""The study file: what to train, on which data, and how to score it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import (
    Field,
    NonNegativeFloat,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rescueaudit.errors import InputError
from rescueaudit.settings.dataset import AuditSettings, DatasetSettings, SplitSettings
from rescueaudit.settings.evaluation import EvaluateSettings, LatencySettings, LeakCostSettings
from rescueaudit.settings.locate import LocateSettings
from rescueaudit.settings.section import Name, Section, UnknownKeyError, did_you_mean
from rescueaudit.settings.training import ModelEntry, TrainSettings
from rescueaudit.textfiles import check_format_version, read_json, read_text, write_json

FORMAT_VERSION = 1
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Study(Section):
    """Everything that decides a study's results."""

    name: Name
    """Names the folders manifests/<name> and results/<name>."""
    dataset: DatasetSettings
    audit: AuditSettings = AuditSettings()
    split: SplitSettings = SplitSettings()
    train: TrainSettings = Field(default_factory=dict, validate_default=True)  # type: ignore[assignment]
    models: tuple[ModelEntry, ...] = Field(default=("yolo11n", "lmf-yolo"), validate_default=True)  # type: ignore[assignment]
    """The first is the baseline. An entry is a name, or a mapping with `name` that overrides `train`."""
    seeds: tuple[Seed, ...] = (17, 43, 97)
    """Each model is trained once per seed."""
    evaluate: EvaluateSettings = EvaluateSettings()
    latency: LatencySettings = LatencySettings()
    locate: LocateSettings | None = None
    """Flights on which to compare localization methods. Without them, localization is skipped."""
    leak_cost: LeakCostSettings | None = None
    """Set it, even to {}, to add the leak experiment to `all`."""
    cache_gb: NonNegativeFloat = 8.0
    """Largest size of the cache of decoded images."""

    @field_validator("models", mode="before")
    @classmethod
    def _inherit_train(cls, models: Any, info: ValidationInfo) -> Any:
        if not isinstance(models, list | tuple):
            raise ValueError("write a list, such as [yolo11n, lmf-yolo]")
        train = info.data["train"].model_dump() if "train" in info.data else {}
        return [merge(train, entry if isinstance(entry, dict) else {"name": entry}) for entry in models]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [model.name for model in self.models]
        for key, values in (("models", [name.lower() for name in names]), ("seeds", self.seeds)):
            if not values or len(set(values)) < len(values):
                raise ValueError(f"`{key}` needs at least one entry, and none twice")
        if (model := self.leak_experiment.model) and model not in names:
            raise ValueError(f"`leak_cost.model` is not in `models`. {did_you_mean(model, names)}")
        return self

    def model(self, name: str) -> ModelEntry:
        return next(model for model in self.models if model.name == name)

    @property
    def leak_experiment(self) -> LeakCostSettings:
        """The `leak_cost` target runs with the defaults where the study has no such section."""
        return self.leak_cost or LeakCostSettings()

    @property
    def leak_model(self) -> ModelEntry:
        return self.model(self.leak_experiment.model or self.models[0].name)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` applied, section by section."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def load_study(path: Path, changes: Mapping[str, Any] | None = None, folder: Path | None = None) -> Study:
    """Read a study file and apply `changes`. Relative paths start at `folder`, by default the file's own."""
    text = read_text(path)
    try:
        root, data = yaml.compose(text, yaml.SafeLoader), yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", error)
        raise InputError(
            f"{place}: not valid YAML: {problem}. Check the indentation, brackets and quotes."
        ) from None
    if root is None or not isinstance(data, dict):
        raise InputError(f"{path} holds no settings. `rescueaudit init` writes an example.")
    _refuse_repeated_keys(root, path)
    try:
        return Study.model_validate(merge(data, changes or {}), context={"folder": folder or path.parent})
    except ValidationError as error:
        # Later errors often follow from the first: a list with a bad entry is also too short.
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        keys = [*first["loc"], *([cause.key] if isinstance(cause, UnknownKeyError) else [])]
        problem = str(cause) if cause else first["msg"]
        if first["type"] == "model_type":
            problem = "write a section of `key: value` lines here"
        line = _line_of(root, keys)
        parts = [f"{path}, line {line}" if line else str(path), ".".join(map(str, first["loc"])), problem]
        raise InputError(": ".join(filter(None, parts))) from None


def _refuse_repeated_keys(node: yaml.Node, path: Path) -> None:
    """YAML keeps only the last of two equal keys, which would drop settings silently."""
    pending, visited = [node], set()
    while pending:
        node = pending.pop()
        if id(node) in visited or isinstance(node, yaml.ScalarNode):
            continue
        visited.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
            continue
        seen = set()
        for key, value in node.value:
            if key.value in seen:
                raise InputError(
                    f"{path}, line {key.start_mark.line + 1}: `{key.value}` is set twice. Keep one."
                )
            seen.add(key.value)
            pending.append(value)


def _line_of(node: yaml.Node, keys: Sequence[object]) -> int | None:
    """The line of the deepest of the nested `keys` that the file holds."""
    line = None
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            found = [(name, value) for name, value in node.value if name.value == str(key)]
        elif isinstance(node, yaml.SequenceNode):
            found = [(item, item) for index, item in enumerate(node.value) if index == key]
        else:
            found = []
        if not found:
            break
        line, node = found[0][0].start_mark.line + 1, found[0][1]
    return line


def write_resolved(study: Study, path: Path) -> None:
    """Store a study with every default filled in and every path absolute."""
    write_json(path, {"format_version": FORMAT_VERSION, "study": study.model_dump(mode="json")})


def read_resolved(path: Path) -> Study:
    record = read_json(path)
    check_format_version(record, FORMAT_VERSION, path)
    return Study.model_validate(record["study"])
