"""Building a network, and measuring its size."""

import copy
import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

import torch

from rescueaudit.datasets.modalities import CHANNELS
from rescueaudit.errors import InputError
from rescueaudit.models import stock
from rescueaudit.models.parts import DetectionModel, count_operations
from rescueaudit.models.registry import ARCHITECTURES
from rescueaudit.settings.section import Inputs

GFLOPS_IMAGE_SIZE = 640


def build_network(
    architecture: str, classes: int, inputs: Inputs = "rgb", definition: dict[str, Any] | None = None
) -> DetectionModel:
    """A freshly initialised network, drawn from torch's global generator.

    `architecture` is a registered name, or the path of a user's module. For an Ultralytics YAML, give its
    `definition` and `inputs`.
    """
    if definition:
        return stock.build(classes, definition, CHANNELS[inputs])
    if architecture.endswith(".py"):
        return _build_own(Path(architecture), classes)
    if architecture not in ARCHITECTURES:
        raise InputError(f"This release has no model `{architecture}`. It has {', '.join(ARCHITECTURES)}.")
    known = ARCHITECTURES[architecture]
    return importlib.import_module(known.module).build(classes, **known.options)


def _build_own(path: Path, classes: int) -> DetectionModel:
    spec = importlib.util.spec_from_file_location(f"study_model_{path.stem}", path)
    if not (spec and spec.loader and path.is_file()):
        raise InputError(f"The model's module {path} does not exist.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    network = module.build(classes) if hasattr(module, "build") else None
    if not isinstance(network, DetectionModel):
        raise InputError(f"{path} must define `build(classes)`, which returns a Graph or a DetectionModel.")
    return network


def fused(network: DetectionModel) -> DetectionModel:
    """A copy for inference, with batch normalisation folded into the convolutions."""
    return copy.deepcopy(network).eval().fuse(verbose=False)


def measure_size(network: DetectionModel, inputs: Inputs = "rgb") -> dict[str, float]:
    """`parameters` and `gflops` of the fused network, on a 640×640 image."""
    network = fused(network).cpu()
    image = torch.zeros(1, CHANNELS[inputs], GFLOPS_IMAGE_SIZE, GFLOPS_IMAGE_SIZE)
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "gflops": round(2 * count_operations(network, inputs=[image], verbose=False)[0] / 1e9, 4),
    }
