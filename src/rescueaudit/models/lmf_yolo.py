"""LMF-YOLO: YOLO11n with each neck output blended with the backbone feature of the same scale.

From "A Lightweight Weighted Multi-Scale Fusion Network for Small-Person Detection in Post-Disaster
UAV Imagery", section 3. The variants are the component study that its section 5.4 proposes.
"""

from typing import Any

import torch
from torch import Tensor, nn

from rescueaudit.models import yolo11n
from rescueaudit.models.graph import append_layer
from rescueaudit.models.parts import Conv, DetectionModel, initialize_weights

VARIANTS = {
    "lmf-yolo": {"yolo11n_backbone": True},
    "lmf-yolo-symmetric": {"yolo11n_backbone": True, "start": (1.0, 1.0)},
    "lmf-yolo-p3": {"yolo11n_backbone": True, "levels": (3,)},
    "lmf-yolo-p4-p5": {"yolo11n_backbone": True, "levels": (4, 5)},
    "lmf-yolo-fixed": {"yolo11n_backbone": True, "learned_projection": False},
}

_BACKBONE = {3: 4, 4: 6, 5: 10}
_START = (1.0, -3.0)


class WeightedFusion(nn.Module):
    """A weighted sum of [neck, backbone] features of equal shape, with learned positive weights."""

    def __init__(self, level: int = 3, start: tuple[float, float] = _START) -> None:
        super().__init__()
        self.level, self.raw_weights = level, nn.Parameter(torch.tensor(start))

    def coefficients(self) -> Tensor:
        positive = nn.functional.softplus(self.raw_weights)
        return positive / (positive.sum() + 1e-4)

    def forward(self, features: list[Tensor]) -> Tensor:
        neck, backbone = self.coefficients()
        return neck * features[0] + backbone * features[1]


class ChannelPairMean(nn.Module):
    """Halves the channels without a learned weight."""

    def forward(self, feature: Tensor) -> Tensor:
        return (feature[:, ::2] + feature[:, 1::2]) / 2


def build(
    classes: int,
    levels: tuple[int, ...] = (3, 4, 5),
    start: tuple[float, float] = _START,
    learned_projection: bool = True,
) -> DetectionModel:
    """The stock layers are built first, so at equal seeds they start equal to YOLO11n's."""
    network: Any = yolo11n.build(classes)
    head = network.model.pop(-1)
    backbone, outputs = dict(_BACKBONE), dict(zip(_BACKBONE, head.f, strict=True))
    if 3 in levels:
        projection = Conv(128, 64, k=1) if learned_projection else ChannelPairMean()
        initialize_weights(projection)
        backbone[3] = append_layer(network, projection, backbone[3])
    for level in levels:
        outputs[level] = append_layer(
            network, WeightedFusion(level, start), [outputs[level], backbone[level]]
        )
    append_layer(network, head, list(outputs.values()))
    return network


def fusion_weights(network: nn.Module) -> dict[str, list[float]]:
    """The [neck, backbone] coefficients of each fused level. Empty for a network without such blocks."""
    blocks = (module for module in network.modules() if isinstance(module, WeightedFusion))
    return {f"P{block.level}": block.coefficients().tolist() for block in blocks}
