"""Whether two images show the same scene. The verdict depends on those two images alone.

Matched points propose a mapping from one image onto the other. The pixels then have to agree over much
of the region that the mapping says is shared. A logo, a caption or an on-screen display gives a mapping
too, but the picture around it disagrees.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from rescueaudit.audit.candidates import relative_pose
from rescueaudit.audit.features import PREVIEW_SIDE, Features
from rescueaudit.audit.links import Polygon

_MAX_DISTANCE = 36
_MIN_INLIERS = 8
_TOLERANCE = 0.012  # Of the image's side.
_MAX_TURN_ERROR = 20  # In 256ths of a turn.
_MAX_ZOOM_ERROR = 2
_MAPPINGS = 3
_MAX_AREA_RATIO = 40
_WINDOW = 9
_MIN_CONTRAST = 0.8  # Grey levels of fine detail in a window that is not flat.
_MIN_CORRELATION = 0.6
_MIN_AGREEMENT = 0.5
_MIN_AREA = 0.12
_FRAME = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
_TO_PREVIEW = np.array([[PREVIEW_SIDE, 0, -0.5], [0, PREVIEW_SIDE, -0.5], [0, 0, 1]])


class Match(NamedTuple):
    """The evidence for a shared scene."""

    inliers: int
    mirrored: bool
    shares: tuple[float, float]
    """The part of each image that the other one shows."""
    overlap: tuple[Polygon, Polygon]


def match_images(a: Features, b: Features) -> Match | None:
    """The scene that two images share, if any.

    A mapping that fails is set aside with its points and the next is tried, since a display that stays
    put may have more points than the scene that moves behind it.
    """
    ours, theirs = _mutual_matches(a.points, b.points)
    for _ in range(_MAPPINGS):
        if len(ours) < _MIN_INLIERS:
            break
        chosen = _commonest_pose(ours, theirs)
        if chosen.sum() < _MIN_INLIERS:
            break
        source, target = (points["xy"].astype(np.float32) / 65535 for points in (ours, theirs))
        explained = chosen
        for mapping in _mappings(source[chosen], target[chosen]):
            inliers = np.linalg.norm(_mapped(source, mapping) - target, axis=1) < _TOLERANCE
            if inliers.sum() >= _MIN_INLIERS:
                explained = inliers
                if match := _confirmed(a, b, mapping, int(inliers.sum())):
                    return match
        ours, theirs = ours[~explained], theirs[~explained]
    return None


def same_picture(a: Features, b: Features) -> bool:
    """Whether the images' detail agrees as they stand, however little of it there is."""
    agreeing, detailed = _compare(a.preview, b.preview, np.eye(3))
    return bool(agreeing >= _MIN_AGREEMENT * detailed)


def _mutual_matches(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points of each image that are one another's nearest, in step."""
    if not len(a) or not len(b):
        return a[:0], b[:0]
    (a_low, a_high), (b_low, b_high) = (np.ascontiguousarray(points["bits"].T) for points in (a, b))
    distance = np.empty((len(a), len(b)), np.uint8)
    for start in range(0, len(a), 128):
        rows = slice(start, start + 128)
        np.bitwise_count(a_low[rows, None] ^ b_low, out=distance[rows])
        distance[rows] += np.bitwise_count(a_high[rows, None] ^ b_high)
    nearest = distance.argmin(axis=1)
    best = distance[np.arange(len(a)), nearest]
    mutual = (best <= _MAX_DISTANCE) & (best == distance.min(axis=0)[nearest])
    return a[mutual], b[nearest[mutual]]


def _commonest_pose(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The largest set of matches that agree on mirroring, turn and zoom, as a mask."""
    mirrored, turn, zoom = (values.astype(np.int16) for values in relative_pose(a, b))
    proposers = slice(None, None, len(a) // 64 + 1)
    agree = (
        (mirrored[proposers, None] == mirrored)
        & (np.abs((turn[proposers, None] - turn).astype(np.int8).astype(np.int16)) <= _MAX_TURN_ERROR)
        & (np.abs(zoom[proposers, None] - zoom) <= _MAX_ZOOM_ERROR)
    )
    return agree[agree.sum(axis=1).argmax()]


def _mappings(source: np.ndarray, target: np.ndarray) -> Iterator[np.ndarray]:
    """3 × 3 mappings fitted by RANSAC: an affine one, which few points fix well, then a homography."""
    affine, inliers = cv2.estimateAffine2D(source, target, ransacReprojThreshold=_TOLERANCE, maxIters=500)
    if affine is None or inliers.sum() < _MIN_INLIERS - 2:
        return
    yield np.vstack([affine, [0, 0, 1]])
    homography, _ = cv2.findHomography(source, target, cv2.RANSAC, _TOLERANCE, maxIters=200)
    if homography is not None:
        yield homography


def _confirmed(a: Features, b: Features, mapping: np.ndarray, inliers: int) -> Match | None:
    """The match, if `mapping` from a to b is one that a camera or an edit gives and the pixels bear it out."""
    if not np.isfinite(mapping).all() or (np.column_stack([_FRAME, np.ones(4)]) @ mapping[2]).min() < 0.05:
        return None
    outline = _mapped(_FRAME, mapping)
    signed_area = cv2.contourArea(outline, oriented=True)
    if not 1 / _MAX_AREA_RATIO < abs(signed_area) < _MAX_AREA_RATIO:
        return None
    _, corners = cv2.intersectConvexConvex(outline, _FRAME)
    if corners is None or len(corners) < 3:
        return None
    inverse = np.linalg.inv(mapping)
    in_b = corners.reshape(-1, 2)
    in_a = _mapped(in_b, inverse)
    shares = cv2.contourArea(in_a), cv2.contourArea(in_b)
    # Pixels are compared in the image that holds the region at the lower resolution.
    if shares[0] <= shares[1]:
        agreeing, detailed = _compare(a.preview, b.preview, mapping, shares[1] / max(shares[0], 1e-6))
    else:
        agreeing, detailed = _compare(b.preview, a.preview, inverse, shares[0] / max(shares[1], 1e-6))
    area = agreeing * max(shares) / max(min(shares), 1e-6)
    if DEBUG is not None:
        DEBUG.append(
            (
                inliers,
                round(agreeing / max(detailed, 1e-6), 2),
                round(area, 2),
                round(shares[0], 2),
                round(shares[1], 2),
            )
        )
    if agreeing < _MIN_AGREEMENT * detailed or area < _MIN_AREA:
        return None
    return Match(inliers, signed_area < 0, shares, (_polygon(in_a), _polygon(in_b)))


DEBUG: list | None = None


def _compare(
    fixed: np.ndarray, moved: np.ndarray, mapping: np.ndarray, area_ratio: float = 1
) -> tuple[float, float]:
    """The shares of `fixed` where `moved` has the same detail, and where either of them has any."""
    warp = _TO_PREVIEW @ mapping @ np.linalg.inv(_TO_PREVIEW)
    size, flags = fixed.shape, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    source = moved.astype(np.float32)
    if area_ratio > 1.5:
        source = cv2.GaussianBlur(source, (0, 0), 0.4 * min(area_ratio, _MAX_AREA_RATIO) ** 0.5)
    warped = cv2.warpPerspective(source, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    shared = cv2.warpPerspective(np.ones_like(moved), warp, size, flags=cv2.WARP_INVERSE_MAP) > 0
    x, y = _detail(fixed.astype(np.float32)), _detail(warped)
    xx, yy, xy = (cv2.blur(product, (_WINDOW, _WINDOW)) for product in (x * x, y * y, x * y))
    detailed = shared & (np.maximum(xx, yy) > _MIN_CONTRAST**2)
    agreeing = detailed & (xy > 0) & (xy * xy > _MIN_CORRELATION**2 * xx * yy)
    return np.count_nonzero(agreeing) / fixed.size, np.count_nonzero(detailed) / fixed.size


def _detail(image: np.ndarray) -> np.ndarray:
    """A band of fine detail, free of both shading and pixel noise."""
    return cv2.GaussianBlur(image, (5, 5), 0.8) - cv2.GaussianBlur(image, (11, 11), 2.2)


def _mapped(xy: np.ndarray, mapping: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(xy[None], mapping)[0]


def _polygon(corners: np.ndarray) -> Polygon:
    return tuple((round(x, 3), round(y, 3)) for x, y in corners.clip(0, 1).tolist())
