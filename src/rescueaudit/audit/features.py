"""Local features that survive cropping, rescaling, rotation, mirroring, stretching and recolouring.

A feature is a blob found in an image pyramid. The patch around it is turned to face its own
gradient, and described by the signs of its 128 lowest cosine-transform coefficients. Mirroring a patch
only negates the coefficients that are odd across it, so each patch is stored in one standard
handedness, and a mirrored copy has the same descriptors as its original.
"""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

POINT = np.dtype(
    [
        ("bits", "<u8", 2),
        ("xy", "<u2", 2),
        ("angle", "u1"),
        ("level", "i1"),
        ("mirrored", "?"),
        ("rank", "u1"),
    ]
)
"""`xy` is in 65,535ths of the image, `angle` in 256ths of a turn and `level` in pyramid steps.

`rank` orders an image's points from the most useful, 0, to the least.
"""

PREVIEW_SIDE = 128
LEVELS_PER_OCTAVE = 3

_WORKING_SIDE = 400  # Side of a square with the area at which blobs are sought.
_SQUARE_LEVEL = 3
_SMALLEST_SIDE = 36
_MAX_ENLARGEMENT = 1.6
_POINTS = 600
_SQUARE_POINTS = 100
_LEVEL_SHARE = 0.72  # Points on a level, relative to the level below.
_BLUR = 1.6
_MIN_RESPONSE = 0.02
_BORDER = 6
_GRID = 4
_PATCH = 16
_PATCH_STEP = 1.6


class Features(NamedTuple):
    """What is kept of an image for matching."""

    points: np.ndarray
    """Records of type `POINT`."""
    preview: np.ndarray
    """The image in grey, squeezed to `PREVIEW_SIDE` on both sides."""

    def to_bytes(self) -> bytes:
        return self.preview.tobytes() + self.points.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Features":
        preview = np.frombuffer(data, np.uint8, PREVIEW_SIDE**2).reshape(PREVIEW_SIDE, PREVIEW_SIDE)
        return cls(np.frombuffer(data, POINT, offset=preview.size), preview)


def extract_features(grey: np.ndarray) -> Features:
    """The features of a height × width uint8 image.

    An oblong image also gets points from a copy squeezed into a square. Two copies that differ by a
    stretch, however strong, agree there.
    """
    height, width = grey.shape
    zoom = _WORKING_SIDE / math.sqrt(width * height)
    first = max(0, math.ceil(LEVELS_PER_OCTAVE * math.log2(zoom / _MAX_ENLARGEMENT)))
    zoom *= 2 ** (-first / LEVELS_PER_OCTAVE)
    base = _resized(grey, width * zoom, height * zoom)
    found = _pyramid_points(base, first, _POINTS * _LEVEL_SHARE**first)
    square_level = max(first, _SQUARE_LEVEL)
    side = _WORKING_SIDE * 2 ** (-square_level / LEVELS_PER_OCTAVE)
    square = _resized(base, side, side)
    if max(width, height) > 1.1 * min(width, height):
        found += _pyramid_points(square, square_level, _SQUARE_POINTS)
    points = np.concatenate([np.empty(0, POINT), *found])
    return Features(points[np.argsort(points["rank"], kind="stable")], _resized(square, *[PREVIEW_SIDE] * 2))


def _resized(image: np.ndarray, width: float, height: float) -> np.ndarray:
    """Resize without aliasing: halve while that is possible, then interpolate."""
    size = (min(max(1, round(width)), 4096), min(max(1, round(height)), 4096))
    while image.shape[1] >= 2 * size[0] or image.shape[0] >= 2 * size[1]:
        half = (max(size[0], image.shape[1] // 2), max(size[1], image.shape[0] // 2))
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def _pyramid_points(base: np.ndarray, first_level: int, budget: float) -> list[np.ndarray]:
    """About `budget` points, by level."""
    found = []
    image = base.astype(np.float32)
    for step in range(4 * LEVELS_PER_OCTAVE):
        count = round(budget * (1 - _LEVEL_SHARE) * _LEVEL_SHARE**step)
        if min(image.shape) < _SMALLEST_SIDE or count < 3:
            break
        smooth = cv2.GaussianBlur(image, (9, 9), _BLUR)
        xy = _blobs(smooth, count)
        if len(xy):
            points = _describe(smooth, xy)
            points["level"] = first_level + step
            points["rank"] = np.arange(len(xy)) * 256 // count
            found.append(points)
        shrink = 2 ** (-1 / LEVELS_PER_OCTAVE)
        image = _resized(image, image.shape[1] * shrink, image.shape[0] * shrink)
    return found


def _blobs(smooth: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` peaks of the Hessian's determinant as n × 2 pixels, best first.

    Crowded parts of the image are handicapped, so that sharp lettering cannot take every point.
    """
    second = np.array([[1, -2, 1]], np.float32)
    cross = cv2.filter2D(smooth, -1, np.array([[1, 0, -1], [0, 0, 0], [-1, 0, 1]], np.float32) / 4)
    response = cv2.filter2D(smooth, -1, second)
    response *= cv2.filter2D(smooth, -1, second.T)
    cross *= cross
    response -= cross
    is_peak = (response >= cv2.dilate(response, np.ones((5, 5), np.uint8))) & (response > _MIN_RESPONSE)
    is_peak[:_BORDER] = is_peak[-_BORDER:] = is_peak[:, :_BORDER] = is_peak[:, -_BORDER:] = False
    height, width = smooth.shape
    peaks, values = np.flatnonzero(is_peak), response.ravel()
    peaks = peaks[np.argsort(-values[peaks], kind="stable")]
    cell = (peaks // width * _GRID // height * _GRID + peaks % width * _GRID // width).astype(np.uint8)
    by_cell = np.argsort(cell, kind="stable")
    place_in_cell = np.empty(len(peaks))
    place_in_cell[by_cell] = np.arange(len(peaks)) - np.searchsorted(cell[by_cell], cell[by_cell])
    peaks = peaks[np.argsort((1 + place_in_cell) ** 2 / values[peaks], kind="stable")[:count]]
    centre, steps = peaks[:, None], np.array([1, width])
    before, after = values[centre - steps], values[centre + steps]
    offset = (after - before) / np.maximum(2 * (2 * values[centre] - before - after), 1e-9)
    return (np.column_stack([peaks % width, peaks // width]) + offset).astype(np.float32)


def _describe(smooth: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """`POINT` records for pixel positions in one pyramid level."""
    grid, slope, basis, odd = _patch_geometry()
    centres = xy.view(np.complex64)

    def patches(offsets: np.ndarray) -> np.ndarray:
        where = (centres + offsets).view(np.float32).reshape(len(xy), -1, 2)
        return cv2.remap(smooth, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]

    gradient = cv2.gemm(patches(grid), slope, 1, None, 0)  # type: ignore[call-overload]
    angle = np.arctan2(gradient[:, 1], gradient[:, 0])
    turned = patches(np.exp(1j * angle).astype(np.complex64)[:, None] * grid)
    turned -= turned.mean(axis=1, keepdims=True)
    signs = _project(turned, basis) > 0
    points = np.zeros(len(xy), POINT)
    points["mirrored"] = signs[:, 0]
    points["bits"] = np.packbits(signs[:, 1:] ^ (signs[:, :1] & odd[1:]), axis=1, bitorder="little").view(
        "<u8"
    )
    points["xy"] = (xy + 0.5) / smooth.shape[::-1] * 65535
    points["angle"] = np.rint(angle * (128 / np.pi)).astype(np.int64) % 256
    return points


def _project(patches: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """`patches @ basis`, in products small enough that BLAS starts no threads of its own."""
    padded = np.zeros((-(-len(patches) // 4) * 4, patches.shape[1]), np.float32)
    padded[: len(patches)] = patches
    return (padded.reshape(-1, 4, patches.shape[1]) @ basis).reshape(len(padded), -1)[: len(patches)]


@cache
def _patch_geometry() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Sample offsets as x + iy, weights that measure the gradient, the cosine basis and its odd members."""
    axis = np.arange(_PATCH) - (_PATCH - 1) / 2
    x, y = (values.ravel() for values in np.meshgrid(axis, axis))
    window = np.exp(-(x**2 + y**2) / (2 * (_PATCH / 5) ** 2))
    # Turning the patch fixes the two first-order terms, so they carry nothing. The first one listed
    # is odd in y and sets the handedness.
    orders = [(u, v) for u in range(_PATCH) for v in range(_PATCH) if u + v > 1]
    orders = sorted(orders, key=lambda order: (order[0] ** 2 + order[1] ** 2, order))[:129]
    waves = np.cos(np.pi * np.outer(np.arange(_PATCH), np.arange(_PATCH) + 0.5) / _PATCH)
    basis = np.column_stack([np.outer(waves[v], waves[u]).ravel() for u, v in orders])
    return (
        ((x + 1j * y) * _PATCH_STEP).astype(np.complex64),
        np.column_stack([x * window, y * window]).astype(np.float32),
        basis.astype(np.float32),
        np.array([v % 2 == 1 for _, v in orders]),
    )
