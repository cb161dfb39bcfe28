"""Choosing an engine for a checkpoint."""

from pathlib import Path

from rescueaudit.hardware import usable_cores
from rescueaudit.inference.engine import Engine
from rescueaudit.inference.torch_engine import TorchEngine
from rescueaudit.models.checkpoint import ModelCard, load_checkpoint
from rescueaudit.models.numerics import Numerics
from rescueaudit.settings.detect import DetectSettings


def open_engine(checkpoint: Path, settings: DetectSettings, module: Path | None) -> tuple[Engine, ModelCard]:
    numerics = Numerics.resolve(settings.device, "fp32", settings.threads or usable_cores())
    numerics.apply()
    network, card = load_checkpoint(checkpoint)
    return TorchEngine(network, numerics.device, "fp32"), card
