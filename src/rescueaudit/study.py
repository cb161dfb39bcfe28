"""The study file: what to train, on which data, and how to score it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rescueaudit.errors import InputError
from rescueaudit.models.registry import ARCHITECTURES
from rescueaudit.settings.claims import ClaimsSetting
from rescueaudit.settings.dataset import AuditSettings, DatasetSettings, SecondDatasetSettings, SplitSettings
from rescueaudit.settings.evaluation import EvaluateSettings, LeakCostSettings
from rescueaudit.settings.latency import LatencySettings
from rescueaudit.settings.locate import LocateSettings
from rescueaudit.settings.rendered import RenderedFlightSettings
from rescueaudit.settings.rescue import RescueSettings
from rescueaudit.settings.robustness import RobustnessSettings
from rescueaudit.settings.section import Name, Section, did_you_mean
from rescueaudit.settings.training import NO_WEIGHTS, ModelEntry, TrainSettings
from rescueaudit.textfiles import read_versioned, write_json
from rescueaudit.yamlfiles import located_error, read_yaml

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
    rescue: RescueSettings = RescueSettings()
    robustness: RobustnessSettings = RobustnessSettings()
    second_dataset: SecondDatasetSettings | None = None
    """Another dataset to score every run on, less the images that share a scene with training.
    It takes every key of `dataset`."""
    latency: LatencySettings = LatencySettings()
    locate: LocateSettings | None = None
    """Flights on which to compare localization methods. Without them, localization is skipped."""
    rendered_flights: RenderedFlightSettings | None = None
    """Set it, even to {}, to compare localization methods on the detector's boxes in rendered flights."""
    leak_cost: LeakCostSettings | None = None
    """Set it, even to {}, to add the leak experiment to `all`."""
    claims: ClaimsSetting = ()
    """Papers' numbers to judge: built-in names, such as lmf-yolo-pdd, or paths of claims files."""
    cache_gb: NonNegativeFloat = 8.0
    """Largest size of the cache of decoded images."""

    @field_validator("models", mode="before")
    @classmethod
    def _inherit_train(cls, models: Any, info: ValidationInfo) -> Any:
        if not isinstance(models, list | tuple):
            raise ValueError("write a list, such as [yolo11n, lmf-yolo]")
        train = info.data["train"].model_dump() if "train" in info.data else {}
        entries = [entry if isinstance(entry, dict) else {"name": entry} for entry in models]
        return [
            merge(train | ({} if _on_yolo11n(entry) else {"weights": NO_WEIGHTS}), entry) for entry in entries
        ]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [model.name for model in self.models]
        for key, values in (("models", [name.lower() for name in names]), ("seeds", self.seeds)):
            if not values or len(set(values)) < len(values):
                raise ValueError(f"`{key}` needs at least one entry, and none twice")
        if (model := self.leak_experiment.model) and model not in names:
            raise ValueError(f"`leak_cost.model` is not in `models`. {did_you_mean(model, names)}")
        if self.rendered_flights and not any(model.inputs == "rgb" for model in self.networks):
            raise ValueError("`rendered_flights` are RGB photos: add an RGB model that rescueaudit trains")
        return self

    def model(self, name: str) -> ModelEntry:
        return next(model for model in self.models if model.name == name)

    @property
    def networks(self) -> list[ModelEntry]:
        """The models that have a checkpoint, which outside commands do not."""
        return [model for model in self.models if not model.command]

    @property
    def fusing_networks(self) -> list[ModelEntry]:
        return [model for model in self.networks if model.inputs == "rgb-ir"]

    def family(self, module: str) -> list[ModelEntry]:
        """The models that one module of `rescueaudit.models` builds."""
        names = {name for name, known in ARCHITECTURES.items() if known.module.endswith(f".{module}")}
        return [model for model in self.models if model.architecture in names]

    @property
    def rendered_model(self) -> ModelEntry:
        return next(model for model in self.networks if model.inputs == "rgb")

    @property
    def leak_experiment(self) -> LeakCostSettings:
        """The `leak_cost` target runs with the defaults where the study has no such section."""
        return self.leak_cost or LeakCostSettings()

    @property
    def leak_model(self) -> ModelEntry:
        return self.model(self.leak_experiment.model or self.models[0].name)


def _on_yolo11n(entry: Mapping[str, Any]) -> bool:
    known = ARCHITECTURES.get(str(entry.get("architecture", entry.get("name"))))
    return bool(known and known.yolo11n_backbone and not entry.get("command"))


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` applied, section by section."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def load_study(path: Path, changes: Mapping[str, Any] | None = None, folder: Path | None = None) -> Study:
    """Read a study file and apply `changes`. Relative paths start at `folder`, by default the file's own."""
    root, data = read_yaml(path)
    if root is None or not isinstance(data, dict):
        raise InputError(f"{path} holds no settings. `rescueaudit init` writes an example.")
    try:
        return Study.model_validate(merge(data, changes or {}), context={"folder": folder or path.parent})
    except ValidationError as error:
        raise located_error(error, root, path) from None


def write_resolved(study: Study, path: Path) -> None:
    """Store a study with every default filled in and every path absolute."""
    write_json(path, {"format_version": FORMAT_VERSION, "study": study.model_dump(mode="json")})


def read_resolved(path: Path) -> Study:
    record = read_versioned(path, FORMAT_VERSION)
    try:
        return Study.model_validate(record["study"])
    except (KeyError, ValidationError):
        raise InputError(f"{path} is damaged, or of a newer release. Run the study to renew it.") from None
