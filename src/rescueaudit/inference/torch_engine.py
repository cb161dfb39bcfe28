"""The reference engine: the fused network in PyTorch."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch

from rescueaudit.inference.detector import network_input
from rescueaudit.inference.engine import Pixels, Rows, select
from rescueaudit.models.network import fused
from rescueaudit.models.numerics import DTYPES
from rescueaudit.models.parts import DetectionModel

_BATCH = {"cpu": 2, "cuda": 16}


class TorchEngine:
    name = "torch"

    def __init__(self, network: DetectionModel, device: str, precision: str) -> None:
        self.network = fused(network).to(device, DTYPES[precision]).to(memory_format=torch.channels_last)
        self.device, self.precision = device, precision

    def candidates(self, squares: Iterable[Pixels], threshold: float) -> Iterator[Rows]:
        squares = iter(squares)
        while batch := list(islice(squares, _BATCH[self.device])):
            with torch.inference_mode():
                pixels = network_input(torch.from_numpy(np.stack(batch)), self.device, DTYPES[self.precision])
                outputs = self.network(pixels)[0].float().cpu().numpy()
            yield from (select(output, threshold) for output in outputs)
