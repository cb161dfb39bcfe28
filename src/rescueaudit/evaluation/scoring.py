"""From a truth file and a predictions file to `metrics.json`."""

from pathlib import Path
from typing import Any

from rescueaudit.datasets.coco import read_coco_json
from rescueaudit.errors import InputError
from rescueaudit.evaluation.boxes import Detections, Truth
from rescueaudit.evaluation.matching import Matches, match
from rescueaudit.evaluation.metrics import best_threshold, operating_point, strata_metrics
from rescueaudit.evaluation.predictions import CategoryIds, read_predictions
from rescueaudit.settings.evaluation import EvaluateSettings

FORMAT_VERSION = 1


def read_truth(path: Path) -> Truth:
    truth = Truth.from_coco(read_coco_json(path))
    for image in truth.images:
        if not image["width"] or not image["height"]:
            raise InputError(
                f"{path}: {image['file_name']} needs `width` and `height`, which box sizes are scaled by."
            )
    return truth


def match_files(
    truth: Path, predictions: Path, settings: EvaluateSettings, category_ids: CategoryIds = "auto"
) -> Matches:
    labels = read_truth(truth)
    detections = read_predictions(predictions, labels, category_ids)
    return match(labels, detections, settings.strata_size, settings.max_detections)


def validation_threshold(truth: Truth, detections: Detections, settings: EvaluateSettings) -> float | None:
    """The score with the best F1 on a validation split."""
    return best_threshold(match(truth, detections, settings.strata_size, settings.max_detections))


def summarise(
    matches: Matches, settings: EvaluateSettings, validation: Matches | None = None
) -> dict[str, Any]:
    """The content of `metrics.json`. The threshold is the user's, else `validation`'s best F1, else none."""
    threshold, source = settings.threshold, "user"
    if threshold is None and validation:
        threshold, source = best_threshold(validation), "validation"
    return {
        "format_version": FORMAT_VERSION,
        **strata_metrics(matches),
        **operating_point(matches, threshold),
        "threshold": threshold,
        "threshold_source": None if threshold is None else source,
        "strata_size": settings.strata_size,
        "max_detections": settings.max_detections,
    }
