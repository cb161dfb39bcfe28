"""A start for the fit when the altitude may be far off: the one at which the rays land in tight groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rescueaudit.geolocation.geodesy import Floats, Indices
from rescueaudit.geolocation.ground import Ground
from rescueaudit.geolocation.views import Views

_REACH = 4  # standard deviations of a grossly wrong altitude
_STEP = 1.07  # between the heights above ground that are tried
_LOWEST_M = 5.0
_MOST_RAYS = 250
_GROUP_RAD = 0.02  # how far a person's rays scatter while the other steady errors are unknown
_GROUP_M = 0.5
_SURROUNDINGS = 3.0  # times that
_VIEWPOINT_M = 3.0


@dataclass(frozen=True)
class AltitudeSearch:
    errors_m: Floats
    """(k,): the altitude errors that were tried, 0 among them."""
    scores: Floats
    """(k,): about the number of rays that land in a group."""

    @classmethod
    def of(cls, views: Views, people: Indices | None, ground: Ground) -> Self:
        """Any two photos' rays may form a group or, where `people` (n,) are known, one person's."""
        chosen = _sample(views, people)
        paired = views.photos[chosen, None] != views.photos[chosen]
        if people is not None:
            paired &= people[chosen, None] == people[chosen]
        heights_m = views.above_ground_m[np.isfinite(views.above_ground_m)]
        if not paired.any() or not len(heights_m):
            return cls(np.zeros(1), np.zeros(1))
        errors_m = _candidates(float(np.median(heights_m)), views)

        origins_enu, directions = views.take(chosen).corrected(np.zeros(6))
        origins_enu = origins_enu - errors_m[:, None, None] * [0, 0, 1]
        ranges_m = ground.ranges_m(origins_enu.reshape(-1, 3), np.tile(directions, (len(errors_m), 1)))
        ranges_m = ranges_m.reshape(len(errors_m), -1)
        east, north = (origins_enu[..., i] + ranges_m * directions[:, i] for i in range(2))
        variances = _GROUP_M**2 + (_GROUP_RAD * ranges_m) ** 2 / np.maximum(-directions[:, 2], 0.1)

        first, second = np.nonzero(paired)
        squares = (east[:, first] - east[:, second]) ** 2 + (north[:, first] - north[:, second]) ** 2
        squares = np.fmin(squares / (2 * (variances[:, first] + variances[:, second])), 200)
        _, starts = np.unique(first, return_index=True)
        # Against the surroundings, or the height that crowds all rays together would win.
        near, around = (np.add.reduceat(np.exp(-squares / s**2), starts, axis=1) for s in (1, _SURROUNDINGS))
        return cls(errors_m, (near / (around + 1)).sum(axis=1))

    def best_m(self, deviation_m: float) -> float:
        """The most promising error under a prior of this standard deviation."""
        return float(self.errors_m[np.argmax(self.scores - (self.errors_m / deviation_m) ** 2 / 2)])


def _candidates(height_m: float, views: Views) -> Floats:
    reach_m = _REACH * views.priors.wrong_altitude_m
    lowest_m = max(height_m - min(views.headroom_m, reach_m), _LOWEST_M)
    low, high = np.log(np.array([min(lowest_m, height_m), height_m + reach_m]) / height_m) / np.log(_STEP)
    return height_m * (1 - _STEP ** np.arange(np.ceil(low), high))


def _sample(views: Views, people: Indices | None) -> Indices:
    """Rays from distinct viewpoints: whole people, or else those of one neighbourhood."""
    cells = np.round(views.origins_enu / _VIEWPOINT_M)
    if people is not None:
        _, distinct = np.unique(np.column_stack([people, cells]), axis=0, return_index=True)
        counts = np.bincount(people[distinct])[people[distinct]]
        return distinct[np.argsort(-counts, kind="stable")[:_MOST_RAYS]]
    _, firsts = np.unique(cells, axis=0, return_index=True)
    distinct = np.flatnonzero(np.isin(views.photos, views.photos[firsts]))
    origins_enu = views.origins_enu[distinct]
    distances_m = np.linalg.norm(origins_enu - np.median(origins_enu, axis=0), axis=1)
    return distinct[np.argsort(distances_m, kind="stable")[:_MOST_RAYS]]
