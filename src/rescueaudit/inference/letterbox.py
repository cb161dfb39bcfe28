"""Fitting an image into the network's square input."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

_PADDING_GREY = 114


def fit(image: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """`image` (H, W, channels) resized so that its longer side is `size`."""
    height, width = image.shape[:2]
    scale = size / max(height, width)
    if scale == 1:
        return image
    shape = (max(1, round(width * scale)), max(1, round(height * scale)))
    return np.asarray(cv2.resize(image, shape, interpolation=cv2.INTER_LINEAR), dtype=np.uint8)


def corner(fitted: NDArray[np.uint8], size: int) -> tuple[int, int]:
    """Where (x, y) a fitted image's top-left corner lies in the square."""
    return (size - fitted.shape[1]) // 2, (size - fitted.shape[0]) // 2


def pad(images: Sequence[NDArray[np.uint8]], size: int) -> NDArray[np.uint8]:
    """Fitted images, centred on grey, as (N, size, size, channels)."""
    batch = np.full((len(images), size, size, images[0].shape[2]), _PADDING_GREY, dtype=np.uint8)
    for square, image in zip(batch, images, strict=True):
        x, y = corner(image, size)
        square[y : y + image.shape[0], x : x + image.shape[1]] = image
    return batch
