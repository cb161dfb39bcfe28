"""One box for each object, from the boxes found in overlapping views of an image."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rescueaudit.inference.engine import Rows
from rescueaudit.inference.tiling import View

Corners = NDArray[np.float64]
"""(..., 4): x1, y1, x2, y2."""

_OUTWARD = np.array([-1, -1, 1, 1])
_EDGE_SHARE = 0.01
"""A box that ends within this share of a view's side from its edge may be cut by it."""
_SAME_IOU = 0.5
_PIECE_INSIDE = 0.7
_PIECE_SHARE = 0.05


def merge(found: Sequence[Rows], views: Sequence[View]) -> Rows:
    """Merge the boxes of each view, given in pixels of the image. The last view is the whole image.

    Two boxes are one object if they agree within the area that both of their views show. The box that
    stands for it is the best one that no edge cut. Where all are cut, the pieces are joined.
    """
    rows = np.concatenate(found)
    seen = np.repeat(np.array(views, dtype=np.float64), [len(boxes) for boxes in found], axis=0)
    margins = _EDGE_SHARE * (seen[:, 2:] - seen[:, :2]).max(axis=1, keepdims=True)
    cut = (((seen - rows[:, :4]) * _OUTWARD <= margins) & (seen != views[-1])).any(axis=1)
    order = np.lexsort((-rows[:, 4], cut))
    rows, seen, cut = rows[order], seen[order], cut[order]

    free, kept = np.ones(len(rows), dtype=bool), []
    for index in range(len(rows)):
        if free[index]:
            free[index] = False
            kept.append(index)
            while _absorb(index, rows, seen, cut, free):
                pass
    rows, seen, cut = rows[kept], seen[kept], cut[kept]
    rows = rows[[not _is_piece(index, rows, seen, cut) for index in range(len(rows))]]
    return rows[np.argsort(-rows[:, 4], kind="stable")]


def _absorb(index: int, rows: Rows, seen: Corners, cut: NDArray[np.bool_], free: NDArray[np.bool_]) -> bool:
    """Take the free boxes of the same object into `rows[index]`. True if that made it larger."""
    box, view = rows[index, :4], seen[index]
    near = _touching(index, rows, free)
    mine, theirs = _common(box, seen[near]), _common(rows[near, :4], view)
    shared = _area(_common(mine, theirs))
    same = near[shared > _SAME_IOU * (_area(mine) + _area(theirs) - shared)]
    if not cut[index]:
        # What reaches far past this view is something larger, of which this box may be a piece.
        same = same[~_mostly_outside(rows[same, :4], view)]
    if not len(same):
        return False
    free[same] = False
    rows[index, 4] = max(rows[index, 4], rows[same, 4].max())
    reach = (rows[same, :4] * _OUTWARD).max(axis=0)
    beyond = (reach > view * _OUTWARD) & cut[index]
    box[beyond] = (reach * _OUTWARD)[beyond]
    view[beyond] = ((seen[same] * _OUTWARD).max(axis=0) * _OUTWARD)[beyond]
    return bool(beyond.any())


def _is_piece(index: int, rows: Rows, seen: Corners, cut: NDArray[np.bool_]) -> bool:
    """Whether a box is part of an object that its view could not show whole, as a torso is.

    A box that no edge cut yields only to a better one, and a speck to none, so that a large false alarm
    cannot hide a small person.
    """
    box = rows[index, :4]
    others = rows[_touching(index, rows, np.arange(len(rows)) != index)]
    visible = _area(_common(others[:, :4], seen[index]))
    wholes = (
        (visible < _area(others[:, :4]))
        & (_area(others[:, :4]) > _area(box))
        & (_area(_common(others[:, :4], box)) >= _PIECE_INSIDE * _area(box))
        & (_area(box) >= _PIECE_SHARE * visible)
        & (cut[index] | (others[:, 4] >= rows[index, 4]))
    )
    return bool(wholes.any())


def _touching(index: int, rows: Rows, among: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The boxes of the same class that overlap `rows[index]`."""
    x1, y1, x2, y2, _, kind = rows[index]
    near = np.flatnonzero(among & (rows[:, 0] < x2) & (rows[:, 2] > x1))
    return near[(rows[near, 1] < y2) & (rows[near, 3] > y1) & (rows[near, 5] == kind)]


def _mostly_outside(boxes: Corners, view: Corners) -> NDArray[np.bool_]:
    return _area(_common(boxes, view)) < _SAME_IOU * _area(boxes)


def _common(a: Corners, b: Corners) -> Corners:
    return np.minimum(a * _OUTWARD, b * _OUTWARD) * _OUTWARD


def _area(boxes: Corners) -> NDArray[np.float64]:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1)
