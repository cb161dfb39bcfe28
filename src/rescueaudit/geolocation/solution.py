"""Who was seen in each flight, and what all its rays together say about where they are.

This is `self-calibrating`'s answer. It also gives every other method its people and its radius.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rescueaudit.geolocation.association import associate, renumber
from rescueaudit.geolocation.calibration import Fit, calibrate, hypotheses, rays_by_person
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Floats, Indices, enu_axes, to_ecef, to_geodetic
from rescueaudit.geolocation.ground import Ground, Hits
from rescueaudit.geolocation.motion import find_movers, last_position, link_walkers
from rescueaudit.geolocation.radius import radii95_m
from rescueaudit.geolocation.raycast import NoFix
from rescueaudit.geolocation.rays import Rays
from rescueaudit.geolocation.terrain import Terrain
from rescueaudit.geolocation.views import Views
from rescueaudit.settings.locate import EstimatorSettings

# Rays that fail for another reason may land once the altitude is corrected.
_UNUSABLE = {NoFix.NOT_A_PERSON, NoFix.OUTSIDE_LENS_MODEL, NoFix.NEAR_OR_ABOVE_HORIZON}
_WALK_OR_ALTITUDE = np.array([0.6, 0.4])


@dataclass(frozen=True)
class Belief:
    """Where one person may be: in one of two Gaussians, the likelier first."""

    chances: Floats
    """(2,)"""
    points_ecef: Floats
    """(2, 3)"""
    covariances: Floats
    """(2, 2, 2): east and north."""
    last_ray: int | None
    """For a person who moved, the ray that gives the position."""

    @property
    def geodetic(self) -> Floats:
        return to_geodetic(self.points_ecef[0])


@dataclass(frozen=True)
class Solution:
    people: Indices
    """(n,): each ray's person. A ray that cannot land has a number of its own."""
    beliefs: dict[int, Belief]
    """By person, for those with a ray that lands."""
    fits: dict[str, Fit]
    """By flight."""

    @classmethod
    def of(
        cls,
        frames: Frames,
        rays: Rays,
        names: Sequence[str] | None,
        terrain: Terrain,
        settings: EstimatorSettings,
    ) -> Self:
        """`names` gives each ray's target, at most once in a photo. Without them, geometry groups them."""
        solution = cls(np.arange(len(rays)), {}, {})
        usable = np.flatnonzero([reason not in _UNUSABLE for reason in rays.reasons])
        flights, flight_of_frame = np.unique(np.array(frames.flights, dtype=str), return_inverse=True)
        named = None if names is None else np.unique(np.array(names, dtype=str), return_inverse=True)[1]
        for number, chosen in rays_by_person(flight_of_frame[rays.frame], usable).items():
            views = Views.of(frames, rays, chosen, settings.priors)
            flight = _Flight(frames, rays.frame[views.rays], views, Ground(terrain, views.local, settings))
            people = flight.group() if named is None else renumber(named[views.rays])
            solution.fits[str(flights[number])], beliefs = flight.solve(people)
            # A person's number is that of their first ray, which no other flight has.
            numbers = views.rays[np.unique(people, return_index=True)[1]]
            solution.people[views.rays] = numbers[people]
            solution.beliefs.update({int(numbers[person]): belief for person, belief in beliefs.items()})
        return solution

    def belief_of(self, valid_rays: Indices) -> Belief | None:
        """That of the person whose rays these are."""
        return self.beliefs.get(int(self.people[valid_rays[0]])) if len(valid_rays) else None


def radii_about_m(beliefs: Sequence[Belief], geodetic: Floats) -> Floats:
    """The 95% radii (m,) about the positions (m, 3) that any method gives for these people."""
    if not beliefs:
        return np.empty(0)
    offsets_ecef = np.array([belief.points_ecef for belief in beliefs]) - to_ecef(geodetic)[:, None]
    offsets_m = offsets_ecef @ enu_axes(geodetic)[:, :2].mT
    chances, covariances = np.array([b.chances for b in beliefs]), np.array([b.covariances for b in beliefs])
    return radii95_m(chances, offsets_m, covariances)


class _Flight:
    def __init__(self, frames: Frames, frame: Indices, views: Views, ground: Ground) -> None:
        self._views, self._ground = views, ground
        self._both = hypotheses(float(frames.altitude_sd_m[frame].max()), views.priors)
        self._gnss_sd_m = frames.position_sd_m[frame]

    def group(self) -> Indices:
        people, fit = associate(self._views, self._ground, self._both)
        return link_walkers(self._views, fit.hits, people)

    def solve(self, people: Indices) -> tuple[Fit, dict[int, Belief]]:
        """The likeliest fit, and a belief for each number in `people` (n,) that has a ray on the ground."""
        views, ground = self._views, self._ground
        weighed = as_still = calibrate(views, people, ground, self._both)
        movers = find_movers(views, people, ground, weighed[0][1], self._both[0])
        # A mover's rays say nothing about one another, so each stands alone.
        points = people
        if movers:
            points = renumber(np.where(np.isin(people, movers), -1 - np.arange(len(people)), people))
            weighed = calibrate(views, points, ground, self._both)
        best = weighed[0][1]

        beliefs = {}
        for person, rays in rays_by_person(people, best.hits.landed).items():
            ray = last_position(views, best.hits, rays) if person in movers else int(rays[0])
            parts = [(chance, *_place(fit, points[ray])) for chance, fit in weighed]
            if person in movers and as_still[0][1].hypothesis.wrong_altitude > best.hypothesis.wrong_altitude:
                places = _place(best, points[ray]), _place(as_still[0][1], person)
                parts = [(chance, *place) for chance, place in zip(_WALK_OR_ALTITUDE, places, strict=True)]
            beliefs[person] = self._belief(parts, ray, moved=person in movers)
        if len(beliefs) <= people.max():  # some rays may land only as logged, where other methods use them
            logged = Hits.cast(views, ground, np.zeros(6), self._both[0].prior.covariance)
            covariances = logged.covariances()
            for ray in logged.landed.tolist():
                if (person := int(people[ray])) not in beliefs:
                    parts = [(1.0, logged.points_enu[ray], covariances[ray])]
                    beliefs[person] = self._belief(parts, ray, moved=False)
        return best, beliefs

    def _belief(self, parts: list[tuple[float, Floats, Floats]], ray: int, moved: bool) -> Belief:
        parts = [part for part in parts if np.isfinite(part[1]).all()]
        chances, points_enu, covariances = map(np.array, zip(parts[0], parts[-1], strict=True))
        covariances += self._gnss_sd_m[ray] ** 2 * np.eye(2)
        last_ray = int(self._views.rays[ray]) if moved else None
        return Belief(chances / chances.sum(), self._views.local.to_ecef(points_enu), covariances, last_ray)


def _place(fit: Fit, person: int) -> tuple[Floats, Floats]:
    return fit.points_enu[person], fit.covariances[person]
