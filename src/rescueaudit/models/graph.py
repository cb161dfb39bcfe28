"""Networks as Ultralytics runs them: a list of layers, each naming the layers that it reads."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rescueaudit.models.parts import Detect, DetectionModel, initialize_weights

_STRIDES = (8.0, 16.0, 32.0)


class Graph(DetectionModel):
    """An empty network to `add` layers to, and to end with `detect`. Layer 0 is its input."""

    def __init__(self) -> None:
        nn.Module.__init__(self)
        self.model, self.save = nn.Sequential(), list[int]()
        self.add(nn.Identity())

    def add(self, layer: nn.Module, sources: int | list[int] = -1) -> int:
        return append_layer(self, layer, sources)

    def streams(self) -> tuple[int, int]:
        """Layers that give the visible and the infrared channels of an `rgb-ir` input."""
        return self.add(Channels(0, 3), 0), self.add(Channels(3, 4), 0)

    def detect(self, levels: list[int], widths: Sequence[int], classes: int, legacy: bool = False) -> "Graph":
        """End in YOLO11's head, or YOLOv8's if `legacy`, on the layers of stride 8, 16 and 32."""
        Detect.legacy = legacy  # the constructor reads it from the class
        head = Detect(classes, ch=tuple(widths))
        self.stride = head.stride = torch.tensor(_STRIDES)
        head.bias_init()
        self.add(head, levels)
        initialize_weights(self)
        return self


def append_layer(network: Any, layer: nn.Module, sources: int | list[int]) -> int:
    """Add a layer that reads the outputs of `sources`, where −1 is the last, and return its index."""
    vars(layer).update(i=len(network.model), f=sources)
    network.save += [sources] if isinstance(sources, int) else sources
    network.model.append(layer)
    return len(network.model) - 1


class Channels(nn.Module):
    def __init__(self, start: int, stop: int) -> None:
        super().__init__()
        self.start, self.stop = start, stop

    def forward(self, image: Tensor) -> Tensor:
        # A copy, since a single channel counts as contiguous in any layout, and would lose channels-last.
        return image[:, self.start : self.stop].clone(memory_format=torch.channels_last)


class Pick(nn.Module):
    """One of a layer's several outputs."""

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return features[self.index]
