"""What every engine does: from square images to candidate boxes. Importing this does not import torch."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from rescueaudit.errors import InputError

Pixels = NDArray[np.uint8]
Rows = NDArray[np.float64]
"""(n, 6): x1, y1, x2, y2, score and class index."""

PATCH = 5
"""The side of the square of features on which one box depends."""
PATCHES_PER_CALL = 8

_MOST_CANDIDATES = 30_000


class ConversionError(InputError):
    """An engine cannot run this network, though torch can."""

    def __init__(self, target: str, reason: str) -> None:
        reason = " ".join(reason.split())[:300].rstrip(".")
        super().__init__(f"This network cannot be converted to {target}: {reason}.")


class Engine(Protocol):
    name: str
    precision: str

    def candidates(self, squares: Iterable[Pixels], threshold: float) -> Iterator[Rows]:
        """For each image (size, size, channels), every box that scores at least `threshold`, before NMS."""


def above(scores: NDArray[np.float32], threshold: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The class and the anchor of each of `scores` (classes, anchors) that reaches `threshold`."""
    return np.divmod(np.flatnonzero(scores >= threshold), scores.shape[1])


def select(output: NDArray[np.float32], threshold: float) -> Rows:
    """The candidates in a network's output (4 + classes, anchors): centre, size and class scores."""
    classes, anchors = above(output[4:], threshold)
    centre, size = output[:2, anchors].T.astype(np.float64), output[2:4, anchors].T
    return np.column_stack([centre - size / 2, centre + size / 2, output[4 + classes, anchors], classes])


def suppress(rows: Rows, iou: float, most: int) -> Rows:
    """Non-maximum suppression within each class. The best come first."""
    rows = rows[np.argsort(-rows[:, 4], kind="stable")[:_MOST_CANDIDATES]]
    if len(rows) < 2:
        return rows
    xywh = np.column_stack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
    if len(classes := np.unique(rows[:, 5])) > 1:
        xywh[:, 0] += np.searchsorted(classes, rows[:, 5]) * (np.ptp(rows[:, :4]) + 1)  # side by side
    ranks = np.arange(len(rows), 0, -1, dtype=np.float32)
    return rows[np.asarray(cv2.dnn.NMSBoxes(xywh, ranks, 0, iou))[:most]]  # type: ignore[arg-type]
