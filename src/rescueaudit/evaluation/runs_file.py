"""The runs CSV: any tool's predictions, by model and seed."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from rescueaudit.csvfiles import Row, read_csv
from rescueaudit.errors import InputError
from rescueaudit.evaluation.boxes import Truth
from rescueaudit.evaluation.comparison import Run
from rescueaudit.evaluation.predictions import CategoryIds, read_predictions
from rescueaudit.evaluation.scoring import read_truth, validation_threshold
from rescueaudit.settings.evaluation import EvaluateSettings
from rescueaudit.spelling import composed, folded

MAX_RUNS, MAX_NAME = 500, 80


@dataclass(frozen=True)
class ListedRun:
    model: str
    seed: int
    predictions: Path
    validation: tuple[Path, Path] | None
    """Truth and predictions, which fix the threshold."""


def read_runs_file(path: Path) -> list[ListedRun]:
    """The first row's model is the baseline. Relative paths start at the file's folder."""
    rows = read_csv(path, ["model", "seed", "predictions"])
    if not 0 < len(rows) <= MAX_RUNS:
        raise InputError(f"{path} lists {len(rows)} runs. Write a row for each run, from 1 to {MAX_RUNS}.")
    runs = [_listed(row) for row in rows]
    for index, (row, run) in enumerate(zip(rows, runs, strict=True)):
        for earlier_row, earlier in zip(rows[:index], runs, strict=False):
            if clash := _clash(run, earlier):
                raise row.error(clash.replace("LINE", f"line {earlier_row.line}", 1))
    return runs


def _listed(row: Row) -> ListedRun:
    model = " ".join(composed(row["model"]).split())
    if not 0 < len(model) <= MAX_NAME or not model.isprintable():
        raise row.error(f"`model` is {model[:MAX_NAME]!r}. Use 1 to {MAX_NAME} visible characters.")
    seed = row.number("seed")
    if not (seed.is_integer() and 0 <= seed < 2**53):
        raise row.error(f"`seed` is {row['seed']!r}. Write a whole number, 0 or more.")
    validated = row["val_truth"].strip() or row["val_predictions"].strip()
    validation = (_file(row, "val_truth"), _file(row, "val_predictions")) if validated else None
    return ListedRun(model, int(seed), _file(row, "predictions"), validation)


def _file(row: Row, column: str) -> Path:
    if not (text := row[column].strip()):
        raise row.error(f"`{column}` is empty. Write the path of a COCO JSON file.")
    path = row.path.parent / text.replace("\\", "/")
    try:
        if path.is_file():
            return path.resolve()
    except OSError as error:
        raise row.error(f"`{column}`: {error.strerror}.") from None
    raise row.error(f"`{column}`: there is no file {path}. Relative paths start at this CSV's folder.")


def _clash(run: ListedRun, earlier: ListedRun) -> str:
    if run.model != earlier.model and folded(run.model) == folded(earlier.model):
        return f"LINE spells {run.model} as {earlier.model}. Spell each model one way."
    if (run.model, run.seed) == (earlier.model, earlier.seed):
        return f"LINE has seed {run.seed} of {run.model} already. Keep one."
    if (run.model, run.predictions) == (earlier.model, earlier.predictions):
        return "LINE has the same predictions. One run cannot count as two seeds."
    if bool(run.validation) != bool(earlier.validation):
        return "only one of this row and LINE has `val_predictions`. Give them for all runs, or for none."
    return ""


def load_runs(
    listed: list[ListedRun], truth: Truth, settings: EvaluateSettings, category_ids: CategoryIds
) -> tuple[list[Run], bool]:
    """The runs, and whether any threshold was chosen on `truth` itself."""
    runs, on_itself, truth_at = [], False, cache(read_truth)
    for run in listed:
        threshold = settings.threshold
        if threshold is None and run.validation:
            labels = truth_at(run.validation[0])
            on_itself |= labels.images == truth.images and np.array_equal(labels.xywh, truth.xywh)
            detections = read_predictions(run.validation[1], labels, category_ids)
            threshold = validation_threshold(labels, detections, settings)
        runs.append(
            Run(run.model, run.seed, read_predictions(run.predictions, truth, category_ids), threshold)
        )
    return runs, on_itself
