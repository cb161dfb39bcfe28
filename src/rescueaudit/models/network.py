"""Building a network by name, and measuring its size."""

import copy
import importlib

from rescueaudit.errors import InputError
from rescueaudit.models.parts import DetectionModel, get_flops
from rescueaudit.models.registry import ARCHITECTURES

GFLOPS_IMAGE_SIZE = 640


def build_network(architecture: str, classes: int) -> DetectionModel:
    """A freshly initialised network, drawn from torch's global generator."""
    if architecture not in ARCHITECTURES:
        raise InputError(f"This release has no model `{architecture}`. It has {', '.join(ARCHITECTURES)}.")
    return importlib.import_module(ARCHITECTURES[architecture]).build(classes)


def fused(network: DetectionModel) -> DetectionModel:
    """A copy for inference, with batch normalisation folded into the convolutions."""
    return copy.deepcopy(network).eval().fuse(verbose=False)


def measure_size(network: DetectionModel) -> dict[str, float]:
    """`parameters` and `gflops` of the fused network, on a 640×640 image."""
    network = fused(network)
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "gflops": round(get_flops(network, GFLOPS_IMAGE_SIZE), 4),
    }
