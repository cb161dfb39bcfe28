"""The blocks of AFC-Det, by the equations of "Lightweight Multispectral Detection and DEM-Constrained
Ray Consistency Localization for UAV-Assisted Search and Rescue", section 2.2.

`Conv` is a convolution, batch normalisation and, unless `act` is False, SiLU.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, relu6, silu

from rescueaudit.models.parts import Conv


def _depthwise(width: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(width, width, kernel, padding=kernel // 2, groups=width, bias=False)


def _shortcut(source: int, width: int, stride: int) -> nn.Module:
    if (source, stride) == (width, 1):
        return nn.Identity()
    return nn.Sequential(nn.AvgPool2d(stride), Conv(source, width, act=False))


def _enlarge(feature: Tensor, factor: int) -> Tensor:
    return interpolate(feature, scale_factor=factor, mode="nearest")


class BasicBlock(nn.Module):
    """The baseline's residual unit: two 3×3 convolutions, and a pooled shortcut where it downsamples."""

    def __init__(self, source: int, width: int, stride: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(Conv(source, width, 3, stride), Conv(width, width, 3, act=False))
        self.shortcut = _shortcut(source, width, stride)

    def forward(self, x: Tensor) -> Tensor:
        return silu(self.body(x) + self.shortcut(x))


class StarBlock(nn.Module):
    """Equations 1 to 3."""

    def __init__(self, source: int, width: int, stride: int = 1, ratio: int = 2) -> None:
        super().__init__()
        self.gather = Conv(source, source, 7, stride, g=source, act=False)
        self.f1, self.f2 = nn.Conv2d(source, ratio * width, 1), nn.Conv2d(source, ratio * width, 1)
        self.g = Conv(ratio * width, width, act=False)
        self.spread = _depthwise(width, 7)
        self.shortcut = _shortcut(source, width, stride)

    def forward(self, x: Tensor) -> Tensor:
        gathered = self.gather(x)
        star = relu6(self.f1(gathered)) * self.f2(gathered)
        return silu(self.spread(self.g(star)) + self.shortcut(x))


class LSBlockS(nn.Module):
    """Equations 4 to 6. The `residual` variant also passes the local feature on unmodulated."""

    def __init__(self, width: int, expansion: int = 1, residual: bool = False) -> None:
        super().__init__()
        hidden = expansion * width
        self.perception = nn.Sequential(
            Conv(width, hidden), Conv(hidden, hidden, 5, g=hidden), nn.Conv2d(hidden, width, 1)
        )
        self.aggregation = nn.Sequential(
            Conv(width, hidden), Conv(hidden, hidden, 3, g=hidden), Conv(hidden, width)
        )
        self.residual = residual

    def forward(self, x: Tensor) -> Tensor:
        weight = self.perception(x).sigmoid()
        return torch.addcmul(x, self.aggregation(x), weight + 1 if self.residual else weight)


class MutualPrompting(nn.Module):
    """CMP, equations 7 to 11: [visible, infrared] features, each strengthened where the other says."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.separable = nn.Sequential(_depthwise(width, 7), nn.Conv2d(width, width, 1, bias=False))
        self.saliency = Conv(width, width, act=False)
        self.smooth = _depthwise(width, 3)
        nn.init.constant_(self.smooth.weight, 1 / 9)  # so that the difference starts as a high-pass filter
        self.structure = Conv(width, width, act=False)

    def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        visible, infrared = features
        to_visible = self.saliency(self.separable(infrared)).sigmoid()
        to_infrared = self.structure(visible - self.smooth(visible)).sigmoid()
        return torch.addcmul(visible, visible, to_visible), torch.addcmul(infrared, infrared, to_infrared)


class FeaturePyramid(nn.Module):
    """The baseline's top-down FPN on [P3, P4, P5]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.smooth3, self.smooth4 = Conv(width, width, 3), Conv(width, width, 3)

    def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, ...]:
        p3, p4, p5 = features
        p4 = p4 + _enlarge(p5, 2)
        return self.smooth3(p3 + _enlarge(p4, 2)), self.smooth4(p4), p5


class AnchoredPyramid(nn.Module):
    """HRAG-FPN on [P3, P4, P5]: all are gathered into P3, fed back as residuals, and refined."""

    def __init__(self, width: int, expansion: int = 1, residual: bool = False) -> None:
        super().__init__()
        self.hub = Conv(3 * width, width)
        self.down4, self.down5 = Conv(width, width, 3, 2), Conv(width, width, 3, 2)
        self.refine = nn.ModuleList(LSBlockS(width, expansion, residual) for _ in range(3))

    def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, ...]:
        p3, p4, p5 = features
        p3 = self.hub(torch.cat([p3, _enlarge(p4, 2), _enlarge(p5, 4)], dim=1))
        p4 = p4 + self.down4(p3)
        p5 = p5 + self.down5(p4)
        return tuple(block(level) for block, level in zip(self.refine, (p3, p4, p5), strict=True))
