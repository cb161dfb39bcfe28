"""A checkpoint's predictions on a split."""

from pathlib import Path

from rescueaudit.evaluation.predictions import write_predictions
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.inference.detector import Detector
from rescueaudit.inference.images import read_audited
from rescueaudit.inference.letterbox import fit
from rescueaudit.models.card import ModelCard
from rescueaudit.models.checkpoint import load_checkpoint
from rescueaudit.models.numerics import Numerics
from rescueaudit.settings.evaluation import EvaluateSettings


def fp32_detector(
    checkpoint: Path, settings: EvaluateSettings, device: str, threads: int, module: Path | None
) -> tuple[Detector, ModelCard]:
    numerics = Numerics.resolve(device, "fp32", threads)
    numerics.apply()
    network, card = load_checkpoint(checkpoint, module)
    return Detector(network, card.image_size, settings, numerics.device), card


def predict_split(
    checkpoint: Path,
    split: Path,
    root: Path,
    settings: EvaluateSettings,
    device: str,
    threads: int,
    out: Path,
    module: Path | None = None,
) -> None:
    """Write fp32 predictions for the images of the COCO file `split`, which lie under `root`."""
    detector, card = fp32_detector(checkpoint, settings, device, threads, module)
    truth = read_truth(split)
    detections = detector.detect_all(
        truth, lambda i: fit(read_audited(root, truth.images[i], card.inputs), card.image_size)
    )
    write_predictions(out, truth, detections)
    print(f"{len(detections.score)} predictions on {len(truth.images)} images: {out}")
