"""The circle about a reported position that holds the person with 95% probability."""

import numpy as np

from rescueaudit.geolocation.geodesy import Floats

COVERAGE = 0.95

_ANGLES = (np.arange(32) + 0.5) * np.pi / 16
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_BISECTIONS = 20


def radii95_m(chances: Floats, offsets_m: Floats, covariances: Floats) -> Floats:
    """The radii (m,) for m people, each believed to be in one of k Gaussians.

    `chances` (m, k) sum to 1, `offsets_m` (m, k, 2) lead from the reported positions to the Gaussians'
    means, and `covariances` are (m, k, 2, 2). Along each direction from a mean the mass inside a circle has
    a closed form, so only the directions are summed.
    """
    spokes_m = np.linalg.cholesky(covariances) @ _DIRECTIONS
    squares = (spokes_m**2).sum(axis=2)
    along = -(spokes_m * offsets_m[..., None]).sum(axis=2) / squares
    distances_m = np.linalg.norm(offsets_m, axis=2)
    inner = along**2 - distances_m[..., None] ** 2 / squares
    low_m, high_m = np.zeros(len(chances)), (distances_m + 3 * np.sqrt(squares.max(axis=2))).max(axis=1)
    for _ in range(_BISECTIONS):
        middle_m = (low_m + high_m) / 2
        half = np.sqrt(np.maximum(inner + middle_m[:, None, None] ** 2 / squares, 0))
        enter, leave = np.maximum(along - half, 0), np.maximum(along + half, 0)
        mass = (np.exp(-(enter**2) / 2) - np.exp(-(leave**2) / 2)).mean(axis=2)
        enough = (chances * mass).sum(axis=1) >= COVERAGE
        low_m, high_m = np.where(enough, low_m, middle_m), np.where(enough, middle_m, high_m)
    return high_m
