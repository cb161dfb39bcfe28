"""A reason to keep two images in the same split."""

from typing import NamedTuple

KINDS = ("exact", "phash", "features", "sequence")
"""A pair is listed once, under the first of these that applies."""

LARGE_GROUP = 50
"""In a group of more images than this, pairs that are already joined need not be listed."""

Polygon = tuple[tuple[float, float], ...]
"""Corners (x, y) as fractions of the displayed image's width and height."""


class Link(NamedTuple):
    """Two images, as paths within the dataset with `a < b`, and what ties them."""

    a: str
    b: str
    kind: str
    evidence: str
    overlap: tuple[Polygon, Polygon] | None = None
    """The shared region in `a` and in `b`, where it is known."""
