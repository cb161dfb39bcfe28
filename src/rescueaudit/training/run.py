"""What identifies a training run, and the files of its folder. Importing this does not import torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rescueaudit.digests import code_digest, file_digest, value_digest
from rescueaudit.evaluation.boxes import Truth
from rescueaudit.models.registry import ARCHITECTURES
from rescueaudit.settings.section import Inputs
from rescueaudit.settings.training import ModelEntry
from rescueaudit.textfiles import read_versioned

FORMAT_VERSION = 1
BEST, EPOCHS, RECORD, RESUME = "best.safetensors", "epochs.csv", "run.json", "resume.pt"

# The trainer imports these, and no change to them can change a weight.
_PLUMBING = (
    "rescueaudit.atomic",
    "rescueaudit.csvfiles",
    "rescueaudit.digests",
    "rescueaudit.errors",
    "rescueaudit.limits",
    "rescueaudit.spelling",
    "rescueaudit.textfiles",
    "rescueaudit.models.registry",
    "rescueaudit.training.progress",
    "rescueaudit.training.run",
)


def training_code_digest(*modules: str) -> str:
    return code_digest("rescueaudit.training.trainer", *modules, ignore=_PLUMBING)


def model_code_digest(model: ModelEntry) -> str:
    """A digest of all code that trains `model`: ours, and the files that the study names for it."""
    if model.architecture in ARCHITECTURES:
        return training_code_digest(ARCHITECTURES[model.architecture].module)
    own = [file_digest(path) for path in model.own_files]
    return value_digest(own if model.command else [training_code_digest("rescueaudit.models.graph"), *own])


@dataclass(frozen=True)
class RunSpec:
    """All that decides a run's weights. It holds no test data."""

    model: ModelEntry
    seed: int
    train: Truth
    val: Truth
    weights: Path | None

    def identity(self) -> dict[str, Any]:
        """The same for equal data, settings, seed and code, wherever the files are."""
        return {
            "settings": self.model.portable_settings(),
            "weights": file_digest(self.weights) if self.weights else None,
            "seed": self.seed,
            "train": _data_digest(self.train, self.model.inputs),
            "val": _data_digest(self.val, self.model.inputs),
            "code": model_code_digest(self.model),
        }


def _data_digest(truth: Truth, inputs: Inputs) -> str:
    labels = [column.tolist() for column in (truth.image, truth.category, truth.xywh, truth.crowd)]
    keys = ["sha256"] if inputs == "rgb" else ["sha256", "partner_sha256"]
    return value_digest(
        [truth.class_names, [image.get(key) for image in truth.images for key in keys], labels]
    )


def read_record(folder: Path) -> dict[str, Any]:
    """The record of a finished run."""
    return read_versioned(folder / RECORD, FORMAT_VERSION)
