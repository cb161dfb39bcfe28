"""Scoring a study's runs from their stored predictions."""

from pathlib import Path
from typing import Any

from rescueaudit.errors import InputError
from rescueaudit.evaluation.scoring import match_files, summarise
from rescueaudit.layout import Layout
from rescueaudit.settings.evaluation import EvaluateSettings
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json, read_text, write_json

SCORED_SPLITS = ("val", "test")
PREDICTION_SETTINGS = {"confidence", "nms_iou", "max_detections"}


def prediction_source(
    layout: Layout, model: str, seed: int, split: str, settings: EvaluateSettings
) -> dict[str, Any]:
    """What predictions are made from. Stored beside them, it shows when they are out of date."""
    return {
        "run": read_text(layout.run_stamp(model, seed)).strip(),
        "images": read_text(layout.digest(f"{split}-images")).strip(),
        **settings.model_dump(include=PREDICTION_SETTINGS),
    }


def score_run(layout: Layout, model: str, seed: int, settings: EvaluateSettings) -> dict[str, dict[str, Any]]:
    """The metrics of each scored split, at the threshold that validation gives."""
    matches = {
        split: match_files(
            layout.split(split), current_predictions(layout, model, seed, split, settings), settings, "truth"
        )
        for split in SCORED_SPLITS
    }
    return {split: summarise(matches[split], settings, matches["val"]) for split in SCORED_SPLITS}


def evaluate_run(study: Study, model: str, seed: int) -> None:
    layout = Layout(study.name)
    for split, metrics in score_run(layout, model, seed, study.evaluate).items():
        path = layout.evaluation(model, seed, split) / "metrics.json"
        write_json(path, {**metrics, "simulated": study.dataset.simulate is not None})
        print(f"Wrote {path}")


def current_predictions(
    layout: Layout, model: str, seed: int, split: str, settings: EvaluateSettings
) -> Path:
    """The file of a run's predictions, refused if it is missing or out of date."""
    path = layout.evaluation(model, seed, split) / "predictions.json"
    if not path.exists():
        raise InputError(f"The predictions {path} are missing. Run the study to make them.")
    if read_json(path.with_name("source.json")) != prediction_source(layout, model, seed, split, settings):
        raise InputError(
            f"{path} is of another run, other images or other settings. Run the study to renew it."
        )
    return path
