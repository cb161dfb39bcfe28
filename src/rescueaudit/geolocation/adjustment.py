"""The joint fit of people, a flight's steady errors and each photo's pose: a robust bundle adjustment.

Gauss-Newton steps under reweighting. Each photo's six unknowns are eliminated by a Schur complement,
which leaves a system of three unknowns per person and six for the flight.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import bsr_array

from rescueaudit.geolocation.geodesy import Floats, Indices
from rescueaudit.geolocation.ground import Ground
from rescueaudit.geolocation.views import ALTITUDE, Linearised, Views, squared_distances

STRAY = 12.0
"""The squared Mahalanobis distance at which a ray has half its weight. One in 400 good rays is beyond it."""
STRAY_COST = STRAY * np.pi / 2
"""What a ray costs that fits nothing."""

_LENIENCE = (25.0, 9.0, 3.0)  # on that distance in the first steps, while the steady errors are unknown
_MOST_STEPS = 25
_TOLERANCE = 0.03  # the root mean square of a step, in standard deviations
_LONGEST_STEP = 0.3  # of a person's distance from the nearest camera
_GROUND_HUBER = 2.5  # standard deviations: people stand on roofs, and DEMs on treetops
_CHI2_MEDIAN = 2 * np.log(2)
_MOST_NOISE_SCALE = 9.0
_NOISE_PRIOR_RAYS = 10
_MOST_DENSE_BLOCKS = 3000


@dataclass(frozen=True)
class Gaussian:
    mean: Floats
    covariance: Floats


@dataclass(frozen=True)
class Adjusted:
    """The fit of m people to n rays."""

    steady: Gaussian
    points_enu: Floats
    """(m, 3)"""
    covariances: Floats
    """(m, 2, 2): horizontal, apart from the steady GNSS error."""
    misfits: Floats
    """(n,): each ray's squared Mahalanobis distance from its person."""
    noise_scale: float
    """The rays' variance as a multiple of the expected one; at least 1."""
    cost: float
    """Minus twice the log posterior density, up to a constant."""


def adjust(
    views: Views, people: Indices, points_enu: Floats, steady: Floats, prior: Gaussian, ground: Ground
) -> Adjusted:
    """Start at `points_enu` (m, 3) on the ground and `steady` (6,). `people` (n,) uses all m numbers."""
    layout = _Layout(views, people)
    precision, headroom_m = np.linalg.inv(prior.covariance), views.headroom_m
    points_enu, steady = points_enu.copy(), steady.copy()
    poses = np.zeros((len(layout.photo_starts), 6))  # in standard deviations
    above_m, slopes = np.zeros(len(points_enu)), np.zeros((len(points_enu), 2))
    noise_scale = 1.0
    for step in range(_MOST_STEPS):
        pose_errors = poses[layout.photos] * views.pose_sd
        model = views.linearise(points_enu[people], steady, pose_errors)
        # A ray is judged as if its photo's pose were not adjusted, which could absorb a false box.
        logged = model.residuals - (model.by_pose @ pose_errors[:, :, None])[:, :, 0]
        misfits = squared_distances(logged, model.covariance)
        lenient = step < len(_LENIENCE)
        noise_scale = 1.0 if lenient else _noise_scale(misfits, views.shares)
        distrust = (misfits / (STRAY * (_LENIENCE[step] if lenient else noise_scale))) ** 2
        variances = model.own_variance + distrust * np.trace(model.covariance, axis1=1, axis2=2) / 2

        system = _Reduced(layout, views, model, views.shares / variances, poses)
        normal = system.normal / noise_scale
        ground_cost = _add_ground(normal, above_m, slopes, views.priors.dem_m)
        normal[-7:-1, -7:-1] += precision
        normal[-7:-1, -1] += precision @ (steady - prior.mean)
        factor = cho_factor(normal[:-1, :-1], check_finite=False)
        change = -cho_solve(factor, normal[:-1, -1], check_finite=False)

        settled = -change @ normal[:-1, -1] < _TOLERANCE**2 * len(change)
        moves_m = change[:-6].reshape(-1, 3)
        lengths_m = np.linalg.norm(moves_m, axis=1)
        limits_m = _LONGEST_STEP * np.minimum.reduceat(model.depths_m[layout.by_person], layout.person_starts)
        moves_m *= (limits_m / np.maximum(lengths_m, limits_m))[:, None]
        change[-6 + ALTITUDE] = min(change[-6 + ALTITUDE], headroom_m - steady[ALTITUDE])
        poses += system.pose_change(change)
        points_enu += moves_m
        steady += change[-6:]
        if settled and not lenient:
            break
        # Over a void or off the DEM, the last known tangent plane goes on.
        planar_m = above_m + moves_m[:, 2] - (slopes * moves_m[:, :2]).sum(axis=1)
        above_m, new_slopes = ground.below(points_enu)
        known = np.isfinite(above_m)
        above_m, slopes = np.where(known, above_m, planar_m), np.where(known[:, None], new_slopes, slopes)

    covariance = cho_solve(factor, np.eye(len(change)), check_finite=False)
    east_north = layout.columns[:, :2]
    misfits /= noise_scale
    ray_cost = views.shares @ (STRAY * np.arctan(misfits / STRAY) + 2 * np.log(noise_scale))
    return Adjusted(
        steady=Gaussian(steady, covariance[-6:, -6:]),
        points_enu=points_enu,
        covariances=covariance[east_north[:, :, None], east_north[:, None]],
        misfits=misfits,
        noise_scale=noise_scale,
        cost=float(ray_cost + ground_cost + (steady - prior.mean) @ precision @ (steady - prior.mean)),
    )


def _noise_scale(misfits: Floats, shares: Floats) -> float:
    """From the median ray, drawn toward 1 where there are few."""
    excess = min(max(float(np.median(misfits)) / _CHI2_MEDIAN, 1), _MOST_NOISE_SCALE) - 1
    rays = float(shares.sum())
    return 1 + excess * rays / (rays + _NOISE_PRIOR_RAYS)


def _add_ground(normal: Floats, above_m: Floats, slopes: Floats, deviation_m: float) -> float:
    """Add each person's pull toward the DEM to the normal equations, and return its cost."""
    sizes = np.abs(above_m) / deviation_m
    weights = _GROUND_HUBER / np.maximum(sizes, _GROUND_HUBER) / deviation_m**2
    rows = np.column_stack([-slopes, np.ones(len(slopes))])
    columns = np.arange(rows.size).reshape(-1, 3)
    normal[columns[:, :, None], columns[:, None]] += weights[:, None, None] * rows[:, :, None] * rows[:, None]
    normal[columns, -1] += (weights * above_m)[:, None] * rows
    within = np.minimum(sizes, _GROUND_HUBER)
    return float(within @ (2 * sizes - within))


class _Layout:
    """Which photo and which person each ray belongs to, arranged for sums."""

    def __init__(self, views: Views, people: Indices) -> None:
        _, self.photo_starts, self.photos = np.unique(views.photos, return_index=True, return_inverse=True)
        self.people = people
        self.by_person = np.argsort(people, kind="stable")
        _, self.person_starts = np.unique(people[self.by_person], return_index=True)
        self.columns = np.arange(3 * len(self.person_starts)).reshape(-1, 3)


class _Reduced:
    """The rays' normal equations without the photos' unknowns.

    `normal` has rows and columns for each person's three unknowns, the steady six, and the residual.
    """

    def __init__(
        self, layout: _Layout, views: Views, model: Linearised, weights: Floats, poses: Floats
    ) -> None:
        columns = [
            model.by_pose * views.pose_sd[:, None],
            model.by_pose[:, :, :3],
            model.by_steady,
            model.residuals[:, :, None],
        ]
        pose, point, rest = slice(6), slice(6, 9), slice(9, 16)
        rows = np.concatenate(columns, axis=2)
        products = (rows.mT * weights[:, None, None]) @ rows

        by_photo = np.add.reduceat(products[:, pose], layout.photo_starts)
        shares = views.shares[layout.photo_starts, None]
        by_photo[:, :, -1] += shares * poses
        self._whiten = np.linalg.inv(np.linalg.cholesky(by_photo[:, :, pose] + shares[:, None] * np.eye(6)))
        self._rest = (self._whiten @ by_photo[:, :, rest]).reshape(-1, 7)
        blocks = self._whiten[layout.photos] @ products[:, pose, point]
        photos, people = len(poses), len(layout.columns)
        if photos * people <= _MOST_DENSE_BLOCKS:
            dense = np.zeros((photos, 6, people, 3))
            dense[layout.photos, :, layout.people] = blocks
            self._points = dense.reshape(6 * photos, -1)
            coupling = self._points.T @ self._points
        else:
            starts = np.append(layout.photo_starts, len(blocks))
            sparse = bsr_array((blocks, layout.people, starts), shape=(6 * photos, 3 * people))
            self._points, coupling = sparse, (sparse.T @ sparse).toarray()

        by_person = np.add.reduceat(products[layout.by_person, point], layout.person_starts)
        self.normal = np.empty((3 * people + 7, 3 * people + 7))
        self.normal[:-7, :-7] = -coupling
        self.normal[layout.columns[:, :, None], layout.columns[:, None]] += by_person[:, :, point]
        self.normal[:-7, -7:] = by_person[:, :, rest].reshape(-1, 7) - self._points.T @ self._rest
        self.normal[-7:, :-7] = self.normal[:-7, -7:].T
        self.normal[-7:, -7:] = products[:, rest, rest].sum(axis=0) - self._rest.T @ self._rest

    def pose_change(self, change: Floats) -> Floats:
        """The photos' step (photos, 6) that goes with the other unknowns'."""
        pull = self._points @ change[:-6] + self._rest @ np.append(change[-6:], 1)
        return -(self._whiten.mT @ pull.reshape(-1, 6, 1))[:, :, 0]
