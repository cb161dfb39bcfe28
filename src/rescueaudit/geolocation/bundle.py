"""A target's rays in a local frame centred on the median of their ground intersections."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rescueaudit.geolocation.geodesy import Floats, LocalFrame, to_geodetic
from rescueaudit.geolocation.rays import Rays
from rescueaudit.settings.locate import EstimatorSettings

_WEISZFELD_STEPS = 500
_WEISZFELD_TOLERANCE_M = 1e-6


@dataclass(frozen=True)
class Bundle:
    """n rays that met the ground. The origin is every fit's start, and what regularisation pulls toward."""

    rays: Rays
    frame: LocalFrame
    origins_enu: Floats
    """(n, 3)"""
    hits_enu: Floats
    """(n, 3)"""
    projectors: Floats
    """(n, 3, 3): I − r rᵀ, which keeps the part of a vector across each ray."""

    @classmethod
    def of(cls, rays: Rays, settings: EstimatorSettings) -> Self:
        hits_ecef = rays.hits_ecef
        rough = LocalFrame.at(to_geodetic(hits_ecef.mean(axis=0)))
        hits_enu = rough.to_enu(hits_ecef)
        median_enu = _geometric_median(hits_enu) if settings.median == "geometric" else np.median(hits_enu, 0)
        frame = LocalFrame(rough.to_ecef(median_enu), rough.axes)
        projectors = across(rays.directions_ecef @ frame.axes.T)
        return cls(rays, frame, frame.to_enu(rays.origins_ecef), hits_enu - median_enu, projectors)

    def misses_m(self, points_enu: Floats) -> Floats:
        """The distance (..., n) of points (..., 3) from each ray's line."""
        offsets = points_enu[..., None, :] - self.origins_enu
        return np.linalg.norm(np.einsum("nij,...nj->...ni", self.projectors, offsets), axis=-1)

    def nearest_enu(self, weights: Floats, tikhonov: float) -> Floats:
        """The points (..., 3) of least squared distance to the rays under `weights` (..., n)."""
        normal = np.einsum("...n,nij->...ij", weights, self.projectors) + tikhonov * np.eye(3)
        right = weights @ np.einsum("nij,nj->ni", self.projectors, self.origins_enu)
        return np.linalg.solve(normal, right[..., None])[..., 0].astype(np.float64)

    def on_ground(self, point_enu: Floats) -> Floats:
        """The point's latitude and longitude with the intersections' median height, as geodetic (3,)."""
        geodetic = to_geodetic(self.frame.to_ecef(point_enu))
        geodetic[2] = np.median(self.rays.hits_geodetic[:, 2])
        return geodetic


def across(directions: Floats) -> Floats:
    """Projectors (n, 3, 3) onto the planes normal to unit `directions` (n, 3)."""
    return np.eye(3) - directions[:, :, None] * directions[:, None, :]


def _geometric_median(points: Floats) -> Floats:
    median = points.mean(axis=0)
    for _ in range(_WEISZFELD_STEPS):
        distances = np.maximum(np.linalg.norm(points - median, axis=1), _WEISZFELD_TOLERANCE_M)
        previous, median = median, np.average(points, axis=0, weights=1 / distances)
        if np.linalg.norm(median - previous) < _WEISZFELD_TOLERANCE_M:
            break
    return median
