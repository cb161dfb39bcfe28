"""Grouping unnamed rays into people by where they land, never two from one photo.

A person is a position and a height over the DEM, which parallax shows. Photo by photo, the Hungarian
method assigns rays to the people found so far. Grouping and the fit of the steady errors take turns.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from rescueaudit.geolocation.calibration import Fit, Hypothesis, fit_once, starts
from rescueaudit.geolocation.geodesy import Floats, Indices
from rescueaudit.geolocation.ground import Ground, Hits, outer
from rescueaudit.geolocation.views import ALTITUDE, Views, squared_distances

# Costs are minus twice a log probability.
_GATE = 16.0  # one in 3,000 of a person's rays is farther, as a squared Mahalanobis distance
_NEW_COST = 18.0  # against a density of one new person in five hectares
_MOST_SPREAD_COST = 11.0  # so that the rays of a far person can still be grouped
_PERSON_COST = 12.0
_INDEPENDENT_RAYS = 6  # a person's further rays mostly repeat the errors of these
# Shares of the priors that the first groups allow for. Among few people one wrong join can fix the steady
# errors at wrong values, so there both are tried.
_FIRST_LENIENCES = (0.3, 1.0)
_MOST_RAYS_RETRIED = 1000
_MOST_ROUNDS = 4
_SETTLED_SHARE = 0.005
_MOST_NEIGHBOURS = 12
_UNIT_HEIGHT = np.diag([1e-12, 1e-12, 1.0])


def associate(views: Views, ground: Ground, both: tuple[Hypothesis, Hypothesis]) -> tuple[Indices, Fit]:
    """A person's number (n,) for each ray, and the fit that the grouping rests on."""
    leniences = _FIRST_LENIENCES if len(views) <= _MOST_RAYS_RETRIED else _FIRST_LENIENCES[:1]
    tried = [
        _alternate(views, ground, both[i], start, lenience)
        for i, start in enumerate(starts(views, None, ground, both))
        for lenience in leniences
    ]
    return max(tried, key=lambda pair: pair[1].log_evidence - _PERSON_COST / 2 * (pair[0].max() + 1))


def group_hits(hits: Hits, photos: Indices) -> Indices:
    """A person's number (n,) for each hit, in order of first sighting. A ray that missed stands alone."""
    people = -1 - np.arange(len(photos))
    if len(landed := hits.landed):
        groups = _Groups(hits, landed, photos[landed])
        groups.assign()
        groups.merge()
        groups.assign()
        groups.merge()
        people[landed] = groups.people
    return renumber(people)


def renumber(people: Indices) -> Indices:
    """The same groups, numbered from 0 in order of appearance."""
    _, firsts, numbers = np.unique(people, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers]


def _alternate(
    views: Views, ground: Ground, hypothesis: Hypothesis, start: Floats, lenience: float
) -> tuple[Indices, Fit]:
    deviations = lenience * hypothesis.deviations
    deviations[ALTITUDE] = min(deviations[ALTITUDE], views.priors.dem_m)
    people = group_hits(Hits.cast(views, ground, start, np.diag(deviations**2)), views.photos)
    fit = fit_once(views, people, ground, hypothesis, start)
    for _ in range(_MOST_ROUNDS - 1):
        previous, people = people, group_hits(fit.hits, views.photos)
        if _changes(previous, people) <= _SETTLED_SHARE * len(people):
            return previous, fit
        fit = fit_once(views, people, ground, hypothesis, fit.steady.mean)
    return people, fit


def _changes(previous: Indices, people: Indices) -> int:
    """How many groups were split or joined."""
    pairs = len(np.unique(np.column_stack([previous, people]), axis=0))
    return int(2 * pairs - (previous.max() + 1) - (people.max() + 1))


class _Groups:
    """People as sums of their rays' information about east, north and height, in n slots for n rays."""

    def __init__(self, hits: Hits, landed: Indices, photos: Indices) -> None:
        count = len(landed)
        self._photos = photos
        self._points_m = hits.points_enu[landed, :2]
        self._noise = (hits.covariances() - outer(hits.by_height))[landed]
        self._reach_m = np.sqrt(_GATE * hits.covariances()[landed].trace(axis1=1, axis2=2))
        self._design = np.concatenate([np.tile(np.eye(2), (count, 1, 1)), hits.by_height[landed, :, None]], 2)
        weighted = self._design.mT @ np.linalg.inv(self._noise)
        # (n, 3, 4): the information matrix, with the information vector as a last column.
        self._own = weighted @ np.concatenate([self._design, self._points_m[:, :, None]], axis=2)

        self.people = np.full(count, -1)
        self._sums, self._counts = np.zeros((count, 3, 4)), np.zeros(count, dtype=np.intp)
        self._means, self._covariances = np.zeros((count, 3)), np.zeros((count, 3, 3))
        self._spreads_m = np.zeros(count)

    def assign(self) -> None:
        """Take out each photo's rays in turn, and give them to the people that all other rays show."""
        _, firsts = np.unique(self._photos, return_index=True)
        for rays in np.split(np.arange(len(self.people)), firsts[1:]):
            if self.people[rays[0]] >= 0:
                self._count(rays, -1)
            known, costs = self._costs(rays)
            new = np.where(np.eye(len(rays), dtype=bool), _NEW_COST, np.inf)
            _, choices = linear_sum_assignment(np.hstack([costs, new]))
            free = np.flatnonzero(self._counts == 0)[: len(rays)]
            self.people[rays] = np.concatenate([known, free])[choices]
            self._count(rays, 1)

    def merge(self) -> None:
        """Join people who were never seen together and may be one, the likeliest first."""
        while (first_second := self._mergeable()).size:
            busy: set[int] = set()
            for kept, gone in first_second.tolist():
                ours, theirs = self.people == kept, self.people == gone
                if busy & {kept, gone} or np.isin(self._photos[ours], self._photos[theirs]).any():
                    continue
                busy |= {kept, gone}
                self.people[theirs] = kept
                self._sums[kept] += self._sums[gone]
                self._counts[kept] += self._counts[gone]
                self._sums[gone], self._counts[gone] = 0, 0
            if not busy:
                break
            self._refresh(np.array(sorted(busy)))

    def _costs(self, rays: Indices) -> tuple[Indices, Floats]:
        """The people (k,) near one photo's rays, and each pairing's cost (rays, k)."""
        known = np.flatnonzero(self._counts)
        offsets_m = self._points_m[rays, None] - self._means[known, :2]
        reach_m = self._reach_m[rays, None] + self._spreads_m[known]
        known = known[(np.hypot(offsets_m[..., 0], offsets_m[..., 1]) < reach_m).any(axis=0)]
        design = self._design[rays, None]
        offsets_m = self._points_m[rays, None] - (design @ self._means[known, :, None])[..., 0]
        spreads = self._noise[rays, None] + design @ self._covariances[known] @ design.mT
        distances = squared_distances(offsets_m, spreads)
        familiarity = 2 * np.log(np.minimum(self._counts[known], _INDEPENDENT_RAYS))
        costs = distances + np.minimum(np.log(np.linalg.det(spreads)), _MOST_SPREAD_COST) - familiarity
        return known, np.where(distances < _GATE, costs, np.inf)

    def _mergeable(self) -> Indices:
        """Pairs (k, 2) of people whose rays fit one point nearly as well as two, the best first."""
        known = np.flatnonzero(self._counts)
        if len(known) < 2:
            return np.empty((0, 2), dtype=np.intp)
        points_m = self._means[known, :2]
        _, nearest = KDTree(points_m).query(points_m, min(_MOST_NEIGHBOURS, len(known)))
        pairs = np.column_stack([np.repeat(known, nearest.shape[1]), known[nearest].ravel()])
        pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
        first, second = (self._information(side) for side in pairs.T)
        (explained_a, volume_a), (explained_b, volume_b), (explained, volume) = map(
            _explained, (first, second, first + second)
        )
        distances = explained_a + explained_b - explained
        costs = distances + np.minimum(volume - volume_a - volume_b, _MOST_SPREAD_COST)
        order = np.argsort(costs, kind="stable")
        return pairs[order[((distances < _GATE) & (costs < _NEW_COST))[order]]]

    def _count(self, rays: Indices, sign: int) -> None:
        people = self.people[rays]
        self._counts[people] += sign
        self._sums[people] = (self._sums[people] + sign * self._own[rays]) * (self._counts[people] > 0)[
            :, None, None
        ]
        self._refresh(people)

    def _refresh(self, people: Indices) -> None:
        information = self._information(people)
        covariances = np.linalg.inv(information[:, :, :3] + _UNIT_HEIGHT)
        self._covariances[people] = covariances
        self._means[people] = (covariances @ information[:, :, 3:])[:, :, 0]
        self._spreads_m[people] = np.sqrt(_GATE * (covariances[:, 0, 0] + covariances[:, 1, 1]))

    def _information(self, people: Indices) -> Floats:
        shares = _INDEPENDENT_RAYS / np.maximum(self._counts[people], _INDEPENDENT_RAYS)
        return self._sums[people] * shares[:, None, None]


def _explained(information: Floats) -> tuple[Floats, Floats]:
    """The χ² (k,) that each group's (k, 3, 4) best point removes, and its precision's log determinant."""
    precision, vector = information[:, :, :3] + _UNIT_HEIGHT, information[:, :, 3:]
    return (vector * np.linalg.solve(precision, vector)).sum(axis=(1, 2)), np.linalg.slogdet(precision)[1]
