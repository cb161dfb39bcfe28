"""Where a network responds."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from rescueaudit.inference import letterbox
from rescueaudit.inference.detector import network_input
from rescueaudit.models.parts import DetectionModel


@torch.inference_mode()
def activation_map(network: DetectionModel, pixels: NDArray[np.uint8], size: int) -> NDArray[np.float32]:
    """The mean magnitude of the finest features that the head reads, from 0 to 1, over the fitted image."""
    fitted = letterbox.fit(pixels, size)
    _, outputs = network.eval()(network_input(torch.from_numpy(letterbox.pad([fitted], size)), "cpu"))
    finest = outputs.get("one2many", outputs)["feats"][0][0].abs().mean(dim=0).numpy()
    x, y = letterbox.corner(fitted, size)
    heat = cv2.resize(finest, (size, size))[y : y + fitted.shape[0], x : x + fitted.shape[1]]
    return ((heat - heat.min()) / max(float(np.ptp(heat)), 1e-12)).astype(np.float32)
