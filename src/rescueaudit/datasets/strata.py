"""Object sizes, measured as if the image were letterboxed to one common size."""

import math
from typing import TypeVar

import numpy as np

Length = TypeVar("Length", float, np.ndarray)

STRATA = {
    "all": (0.0, math.inf),
    "tiny": (0.0, 16.0**2),
    "small": (16.0**2, 32.0**2),
    "medium_plus": (32.0**2, math.inf),
}
"""Half-open ranges [low, high) of box area."""


def scaled_area(box_width: Length, box_height: Length, longer_side: Length, strata_size: int) -> Length:
    """A box's area once its image's `longer_side` is scaled to `strata_size`.

    Rounded, so that floating-point noise cannot move a box of exactly 32×32 across a boundary.
    """
    return (box_width * box_height * (strata_size / longer_side) ** 2 * 1e6 + 0.5) // 1 / 1e6
