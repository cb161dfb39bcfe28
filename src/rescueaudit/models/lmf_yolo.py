"""LMF-YOLO: YOLO11n with each neck output blended with the backbone feature of the same scale.

From "A Lightweight Weighted Multi-Scale Fusion Network for Small-Person Detection in Post-Disaster
UAV Imagery", section 3.
"""

from typing import Any

import torch
from torch import Tensor, nn

from rescueaudit.models import yolo11n
from rescueaudit.models.parts import Conv, DetectionModel, initialize_weights

_BACKBONE_P3, _BACKBONE_P4, _BACKBONE_P5 = 4, 6, 10


class WeightedFusion(nn.Module):
    """A weighted sum of [neck, backbone] features of equal shape, with learned positive weights."""

    def __init__(self) -> None:
        super().__init__()
        self.raw_weights = nn.Parameter(torch.tensor([1.0, -3.0]))

    def coefficients(self) -> Tensor:
        positive = nn.functional.softplus(self.raw_weights)
        return positive / (positive.sum() + 1e-4)

    def forward(self, features: list[Tensor]) -> Tensor:
        neck, backbone = self.coefficients()
        return neck * features[0] + backbone * features[1]


def build(classes: int) -> DetectionModel:
    """The stock layers are built first, so at equal seeds they start equal to YOLO11n's."""
    network: Any = yolo11n.build(classes)
    *layers, head = network.model

    def append(layer: nn.Module, sources: int | list[int]) -> int:
        """Add a layer that reads the outputs of `sources`, and return its index."""
        vars(layer).update(i=len(layers), f=sources)
        network.save += [sources] if isinstance(sources, int) else sources
        layers.append(layer)
        return len(layers) - 1

    projection = Conv(128, 64, k=1)
    initialize_weights(projection)
    backbone = [append(projection, _BACKBONE_P3), _BACKBONE_P4, _BACKBONE_P5]
    append(head, [append(WeightedFusion(), list(pair)) for pair in zip(head.f, backbone, strict=True)])
    network.model = nn.Sequential(*layers)
    return network
