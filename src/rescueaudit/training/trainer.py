"""One model and seed, from its first epoch or its last checkpoint to a finished run."""

import io
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from rescueaudit.atomic import write_bytes
from rescueaudit.csvfiles import write_csv
from rescueaudit.errors import InputError
from rescueaudit.evaluation.boxes import Truth
from rescueaudit.evaluation.matching import match
from rescueaudit.evaluation.metrics import best_threshold, strata_metrics
from rescueaudit.inference.detector import Detector
from rescueaudit.models.checkpoint import ModelCard, save_checkpoint
from rescueaudit.models.network import build_network, measure_size
from rescueaudit.models.numerics import Numerics, describe_machine
from rescueaudit.models.stock import read_definition
from rescueaudit.models.transfer import transfer_weights
from rescueaudit.settings.evaluation import EvaluateSettings
from rescueaudit.textfiles import check_format_version, write_json
from rescueaudit.training.batches import EpochBatches, TrainingImages
from rescueaudit.training.image_cache import ImageCache
from rescueaudit.training.learner import Learner
from rescueaudit.training.progress import Progress
from rescueaudit.training.run import (
    BEST,
    EPOCHS,
    FORMAT_VERSION,
    RECORD,
    RESUME,
    RunSpec,
    training_code_digest,
)

# Selection uses the default evaluation settings, so that changing a study's retrains nothing.
_SELECTION = EvaluateSettings()
_RECALL_WEIGHT = 2.0


def train(spec: RunSpec, folder: Path, cache: ImageCache, threads: int) -> None:
    """Train into `folder`, carrying on from its checkpoint if it has one. `run.json` is written last."""
    settings = spec.model
    for name, truth in (("training", spec.train), ("validation", spec.val)):
        if truth.crowd.all():
            raise InputError(f"The {name} split has no labelled box. Add labelled images.")
    learner, state = _start(spec, folder / RESUME, threads)
    cache.fill([*spec.train.images, *spec.val.images])
    images = TrainingImages(spec.train, _Loader(cache, spec.train))
    history = state["history"]
    progress = Progress(f"{settings.name} seed {spec.seed}", settings.epochs, len(history))

    while len(history) < settings.epochs and not 0 < settings.patience <= len(history) - state["best_epoch"]:
        epoch, started = len(history), time.perf_counter()
        batches = EpochBatches(images, settings, spec.seed, epoch)
        losses = learner.run_epoch(batches, epoch, lambda share: progress.batch(len(history), share))
        detector = Detector(learner.average, settings.image_size, _SELECTION, state["numerics"]["device"])
        scores, threshold = _validate(detector, spec.val, _Loader(cache, spec.val))
        seconds = time.perf_counter() - started
        if not history or scores["val_ap"] > history[state["best_epoch"] - 1]["val_ap"]:
            best = {name: tensor.cpu().clone() for name, tensor in learner.average.state_dict().items()}
            state |= {"best": best, "best_epoch": epoch + 1, "search_threshold": threshold}
        timing = {"seconds": round(seconds, 3), "images_per_s": round(len(images) / seconds, 2)}
        history.append({"epoch": epoch + 1, **timing, **losses, **scores})
        _save(folder / RESUME, {**state, "learner": learner.state_dict()})
        _write_history(folder, history)
        progress.epoch(history[-1])
    _finish(spec, folder, learner, state)


class _Loader:
    """Image `index` of `truth`. A class, so that it can be sent to loader processes."""

    def __init__(self, cache: ImageCache, truth: Truth) -> None:
        self._cache, self._records = cache, truth.images

    def __call__(self, index: int) -> NDArray[np.uint8]:
        return self._cache.load(self._records[index])


def _definition(spec: RunSpec) -> dict[str, Any] | None:
    return read_definition(spec.model.architecture) if spec.model.is_yaml else None


def _start(spec: RunSpec, checkpoint: Path, threads: int) -> tuple[Learner, dict[str, Any]]:
    """The learner and the run's bookkeeping, new or as the checkpoint left them."""
    settings = spec.model
    state = _load(checkpoint) if checkpoint.exists() else {}
    granted = threads if settings.threads == "auto" else settings.threads
    asked = {"device": settings.device, "precision": settings.precision, "threads": granted}
    numerics = Numerics.resolve(**state.get("numerics", asked))
    numerics.apply()
    torch.manual_seed(spec.seed)
    network = build_network(
        settings.architecture, len(spec.train.categories), settings.inputs, _definition(spec)
    )
    transfer = transfer_weights(spec.weights, network) if spec.weights and not state else None
    learner = Learner(network, settings, numerics)
    if state:
        learner.load_state_dict(state.pop("learner"))
        return learner, state
    if transfer:
        transfer.verify(learner.network)
        transfer.verify(learner.average)
        print(
            "Transferred {transferred_tensors} of {target_tensors} tensors ({transferred_values:,} values); "
            "{head_tensors} went from head layer {source_head_layer} to {target_head_layer}.".format(
                **transfer.report
            )
        )
    return learner, {
        "format_version": FORMAT_VERSION,
        "numerics": asdict(numerics),
        "machine": describe_machine(numerics.device),
        "transfer": transfer.report if transfer else None,
        "history": [],
        "best_epoch": 0,
    }


def _validate(
    detector: Detector, truth: Truth, load: Callable[[int], NDArray[np.uint8]]
) -> tuple[dict[str, float], float | None]:
    """The validation metrics, and the search threshold."""
    matches = match(
        truth, detector.detect_all(truth, load), _SELECTION.strata_size, _SELECTION.max_detections
    )
    overall = strata_metrics(matches)["all"]
    scores = {f"val_{key}": overall[key] for key in ("ap", "ap50", "ap75", "ar")}
    return scores, best_threshold(matches, _RECALL_WEIGHT)


def _finish(spec: RunSpec, folder: Path, learner: Learner, state: dict[str, Any]) -> None:
    settings, completed = spec.model, len(state["history"])
    card = ModelCard(
        Path(settings.architecture).name,
        spec.train.class_names,
        settings.image_size,
        state["search_threshold"],
        settings.inputs,
        _definition(spec),
    )
    save_checkpoint(folder / BEST, state["best"], card)
    _write_history(folder, state["history"])
    record = {
        **{key: state[key] for key in ("format_version", "numerics", "machine", "transfer", "best_epoch")},
        "identity": spec.identity(),
        "trainer": training_code_digest(),
        "completed_epochs": completed,
        "mosaic_free_epochs": max(completed - settings.mosaic_epochs, 0)
        if settings.augment.mosaic
        else completed,
        "checkpoint_bytes": (folder / BEST).stat().st_size,
        **measure_size(learner.average, settings.inputs),
    }
    write_json(folder / RECORD, record)
    (folder / RESUME).unlink()


def _write_history(folder: Path, history: list[dict[str, Any]]) -> None:
    write_csv(folder / EPOCHS, list(history[0]), [list(row.values()) for row in history])


def _save(path: Path, state: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    write_bytes(path, buffer.getvalue())


def _load(path: Path) -> dict[str, Any]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # a damaged pickle can raise anything
        raise InputError(
            f"The checkpoint {path} is damaged. Delete it to train this run from its start."
        ) from None
    check_format_version(state, FORMAT_VERSION, path)
    return state
