"""The AP that an engine reaches, to set beside its speed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from rescueaudit.errors import InputError
from rescueaudit.evaluation.boxes import Detections, Truth
from rescueaudit.evaluation.matching import match
from rescueaudit.evaluation.metrics import strata_metrics
from rescueaudit.inference.engine import Rows
from rescueaudit.inference.finder import Finder
from rescueaudit.inference.images import read_audited
from rescueaudit.models.card import ModelCard
from rescueaudit.settings.detect import DetectSettings
from rescueaudit.settings.evaluation import EvaluateSettings

Key = TypeVar("Key")


@dataclass(frozen=True)
class Splits:
    """A study's images to calibrate and to score on, which lie under `root`. The test set has no part."""

    root: Path
    train: Truth
    val: Truth
    settings: EvaluateSettings

    def require_classes(self, classes: list[str]) -> None:
        if classes != self.val.class_names:
            raise InputError(
                f"The checkpoint finds {', '.join(classes)}, and the study has "
                f"{', '.join(self.val.class_names)}. Name the study that trained it."
            )


def average_precisions(
    finders: Mapping[Key, Finder], splits: Splits, card: ModelCard
) -> dict[Key, float | None]:
    """COCO AP of one model's finders on whole validation images, as a study scores it."""
    truth, settings = splits.val, splits.settings
    whole = DetectSettings(tiling="never")
    scoring = {
        key: replace(finder, threshold=settings.confidence, settings=whole, nms=settings)
        for key, finder in finders.items()
    }
    found: dict[Key, list[Rows]] = {key: [] for key in finders}
    for record in truth.images:
        image = read_audited(splits.root, record, card.inputs)
        for key, finder in scoring.items():
            found[key].append(finder.find(image))
    return {key: _ap(truth, per_image, settings) for key, per_image in found.items()}


def _ap(truth: Truth, per_image: list[Rows], settings: EvaluateSettings) -> float | None:
    rows = np.concatenate(per_image)
    image = np.repeat(np.arange(len(per_image)), [len(boxes) for boxes in per_image])
    xywh = np.column_stack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
    detections = Detections(image, rows[:, 5].astype(np.int64), xywh, rows[:, 4])
    return strata_metrics(match(truth, detections, settings.strata_size, settings.max_detections))["all"][
        "ap"
    ]
