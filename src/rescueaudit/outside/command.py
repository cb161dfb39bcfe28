"""The two calls that an outside detector gets: `train`, and `predict`. Neither is shown a test label."""

import tempfile
from pathlib import Path

from pydantic import PositiveFloat, PositiveInt, ValidationError

from rescueaudit.errors import InputError
from rescueaudit.evaluation.boxes import Truth
from rescueaudit.evaluation.predictions import read_predictions, write_predictions
from rescueaudit.evaluation.runs import PREDICTION_SETTINGS
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.outside.environment import run_command
from rescueaudit.settings.evaluation import EvaluateSettings
from rescueaudit.settings.section import Section
from rescueaudit.settings.training import ModelEntry
from rescueaudit.textfiles import read_json, write_json
from rescueaudit.training.run import FORMAT_VERSION, RECORD, RunSpec

_OWN_FOLDER, _SUMMARY = "command", "summary.json"


class _Summary(Section):
    """What a command may say of its run."""

    parameters: PositiveInt | None = None
    gflops: PositiveFloat | None = None
    completed_epochs: PositiveInt | None = None


def train_outside(spec: RunSpec, folder: Path, root: Path, cache: Path, threads: int) -> None:
    """Have the command train into `folder`, where it finds its own files again after an interruption."""
    own = (folder / _OWN_FOLDER).absolute()
    own.mkdir(exist_ok=True)
    weights = spec.weights and str(spec.weights.absolute())
    with tempfile.TemporaryDirectory() as temporary:
        files = {
            "train": _coco(spec.train),
            "val": _coco(spec.val),
            "settings": spec.model.portable_settings() | {"weights": weights, "threads": threads},
        }
        arguments = ["train", *_handed_over(files, Path(temporary)), "--seed", spec.seed]
        run_command(spec.model, [*arguments, "--images", root.absolute(), "--run", own], cache, threads)
    try:
        summary = _Summary.model_validate(read_json(own / _SUMMARY) if (own / _SUMMARY).exists() else {})
    except ValidationError as error:
        raise InputError(f"{own / _SUMMARY}: {error.errors()[0]['msg']}") from None
    record = {"format_version": FORMAT_VERSION, "outside": True, "identity": spec.identity()}
    write_json(folder / RECORD, record | summary.model_dump(exclude_none=True))


def predict_outside(
    model: ModelEntry,
    folder: Path,
    split: Path,
    root: Path,
    settings: EvaluateSettings,
    cache: Path,
    threads: int,
    out: Path,
) -> None:
    """Have the command predict the images of the COCO file `split`, and store what it wrote once checked."""
    truth = read_truth(split)
    limits = settings.model_dump(include=PREDICTION_SETTINGS)
    with tempfile.TemporaryDirectory() as temporary:
        files: dict[str, dict] = {
            "split": _coco(truth) | {"annotations": []},
            "settings": model.portable_settings() | limits | {"threads": threads},
        }
        written = Path(temporary) / "predictions.json"
        arguments = ["predict", *_handed_over(files, Path(temporary)), "--images", root.absolute()]
        run_command(
            model, [*arguments, "--run", (folder / _OWN_FOLDER).absolute(), "--out", written], cache, threads
        )
        try:
            detections = read_predictions(written, truth, "truth")
        except InputError as error:
            cause = str(error).replace(str(written), "its --out file")
            raise InputError(f"The command of {model.name} gave no usable predictions. {cause}") from None
    write_predictions(out, truth, detections)


def _handed_over(files: dict[str, dict], folder: Path) -> list[object]:
    """Write each as a copy that the command may change, and return the options that name them."""
    for name, content in files.items():
        write_json(folder / f"{name}.json", content, compact=True)
    return [word for name in files for word in (f"--{name}", folder / f"{name}.json")]


def _coco(truth: Truth) -> dict:
    columns = (column.tolist() for column in (truth.image, truth.category, truth.xywh, truth.crowd))
    labels = [
        {
            "id": number,
            "image_id": truth.images[image]["id"],
            "category_id": truth.categories[category]["id"],
            "bbox": box,
            "area": box[2] * box[3],
            "iscrowd": int(crowd),
        }
        for number, (image, category, box, crowd) in enumerate(zip(*columns, strict=True), 1)
    ]
    return {"info": {}, "images": truth.images, "annotations": labels, "categories": truth.categories}
