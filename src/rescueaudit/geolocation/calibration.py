"""The `self-calibrating` fit of one flight whose rays are grouped into people.

The altitude's prior has two parts: as good as its source promises, or grossly wrong. Each is fitted from
its own start, and weighed by its evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from rescueaudit.geolocation.adjustment import STRAY, STRAY_COST, Gaussian, adjust
from rescueaudit.geolocation.altitude_search import AltitudeSearch
from rescueaudit.geolocation.geodesy import Floats, Indices
from rescueaudit.geolocation.ground import Ground, Hits, outer
from rescueaudit.geolocation.views import ALTITUDE, Views
from rescueaudit.settings.locate import PriorSettings

DISAGREEING_SHARE = 1 / 3
_MOST_PEOPLE_AT_ONCE = 400
_MOST_DOUBTED = 20
_WELL_SEEN = 5  # rays
_CLUTTER = 30  # single sightings
_MOST_RESTARTS = 30  # of one person's rays
_NEGLIGIBLE = 0.05
_HOVER_SPREAD = 2.0  # standard deviations
_HELD_M = 0.1
_LITTLE_PARALLAX = 0.4  # of one ray's variance


@dataclass(frozen=True)
class Hypothesis:
    """What is believed of the steady errors before the fit."""

    chance: float
    deviations: Floats
    """(6,)"""
    wrong_altitude: bool

    @property
    def prior(self) -> Gaussian:
        return Gaussian(np.zeros(6), np.diag(self.deviations**2))


@dataclass(frozen=True)
class Fit:
    """m people under one hypothesis. One whose rays do not land is NaN."""

    hypothesis: Hypothesis
    steady: Gaussian
    hits: Hits
    points_enu: Floats
    """(m, 3)"""
    covariances: Floats
    """(m, 2, 2): horizontal, apart from the steady GNSS error."""
    strays: Indices
    """The rays that miss their person."""
    cost: float

    @property
    def log_evidence(self) -> float:
        """Laplace's approximation in the altitude, which is all that the hypotheses differ in."""
        narrowing = np.sqrt(self.steady.covariance[ALTITUDE, ALTITUDE]) / self.hypothesis.deviations[ALTITUDE]
        return float(np.log(self.hypothesis.chance * narrowing) - self.cost / 2)


def hypotheses(altitude_sd_m: float, priors: PriorSettings) -> tuple[Hypothesis, Hypothesis]:
    """The altitude is as promised, or grossly wrong."""
    others = [*np.radians([priors.yaw_deg, priors.tilt_deg, priors.tilt_deg]), priors.focal, priors.focal]
    wide_m = np.hypot(altitude_sd_m, priors.wrong_altitude_m)
    return (
        Hypothesis(1 - priors.wrong_altitude_chance, np.array([altitude_sd_m, *others]), False),
        Hypothesis(priors.wrong_altitude_chance, np.array([wide_m, *others]), True),
    )


def starts(
    views: Views, people: Indices | None, ground: Ground, both: tuple[Hypothesis, ...]
) -> list[Floats]:
    """Steady errors (6,) to start from under the first hypothesis and, if it suggests others, the second."""
    search = AltitudeSearch.of(views, people, ground)
    usual_m, wrong_m = (search.best_m(hypothesis.deviations[ALTITUDE]) for hypothesis in both)
    differ = abs(wrong_m - usual_m) > 3 * both[0].deviations[ALTITUDE]
    return [error_m * np.eye(6)[ALTITUDE] for error_m in (usual_m, wrong_m)[: 1 + differ]]


def calibrate(
    views: Views, people: Indices, ground: Ground, both: tuple[Hypothesis, Hypothesis]
) -> list[tuple[float, Fit]]:
    """Each fit worth considering with its probability, the likeliest first. `people` is (n,)."""
    if _hovers(views, people):
        return [(1.0, _fit_hover(views, people, ground, both[0]))]
    found = starts(views, people, ground, both)
    fits = [fit_people(views, people, ground, both[i], start) for i, start in enumerate(found)]
    if len(fits) == 1 and _chance_of(both[1], fits[0]) > _NEGLIGIBLE:
        fits.append(fit_people(views, people, ground, both[1], fits[0].steady.mean))
    chances = softmax([fit.log_evidence for fit in fits]).tolist()
    return sorted(zip(chances, fits, strict=True), key=lambda pair: -pair[0])


def fit_people(views: Views, people: Indices, ground: Ground, hypothesis: Hypothesis, start: Floats) -> Fit:
    """Fit from the steady errors `start`, and again if what is then known shows a person a better start."""
    fit = fit_once(views, people, ground, hypothesis, start)
    points_enu, restarted = fit.points_enu.copy(), False
    strays = np.bincount(people[fit.strays], minlength=len(points_enu))
    for person, rays in rays_by_person(people, fit.hits.landed).items():
        if strays[person] >= DISAGREEING_SHARE * len(rays):
            ray, support = _central(fit.hits, rays)
            if support > len(rays) - strays[person]:
                points_enu[person], restarted = fit.hits.points_enu[ray], True
    if restarted:
        again = _fit_from(views, people, ground, hypothesis, points_enu, fit.steady.mean)
        fit = min(fit, again, key=lambda candidate: candidate.cost)
    return _allow_for_ridges(_allow_for_disagreement(fit, people), people)


def fit_once(views: Views, people: Indices, ground: Ground, hypothesis: Hypothesis, start: Floats) -> Fit:
    """Each person starts where their most central ray lands."""
    hits = Hits.cast(views, ground, start, hypothesis.prior.covariance)
    points_enu = np.full((people.max() + 1, 3), np.nan)
    for person, rays in rays_by_person(people, hits.landed).items():
        points_enu[person] = hits.points_enu[_central(hits, rays)[0]]
    return _fit_from(views, people, ground, hypothesis, points_enu, start)


def rays_by_person(people: Indices, rays: Indices) -> dict[int, Indices]:
    """`rays`, kept in their order, by their number in `people`."""
    rays = rays[np.argsort(people[rays], kind="stable")]
    numbers, firsts = np.unique(people[rays], return_index=True)
    return dict(zip(numbers.tolist(), np.split(rays, firsts[1:]), strict=False))


def _fit_from(
    views: Views, people: Indices, ground: Ground, hypothesis: Hypothesis, points_enu: Floats, start: Floats
) -> Fit:
    """People seen once show no steady error, so they are placed afterwards, where their ray then lands."""
    counts = np.bincount(people)
    joint = np.flatnonzero((counts > 1) & np.isfinite(points_enu[:, 0]))
    steady = hypothesis.prior
    starts_enu, points_enu = points_enu, np.full_like(points_enu, np.nan)
    covariances = np.full((len(counts), 2, 2), np.nan)
    misfits = np.where(counts[people] > 1, np.inf, 0)
    cost, noise_scale = STRAY_COST * views.shares[(counts[people] > 1) & ~np.isin(people, joint)].sum(), 1.0
    for batch, trusted in _batches(joint, counts):
        rays = np.flatnonzero(np.isin(people, batch))
        numbers = np.searchsorted(batch, people[rays])
        adjusted = adjust(views.take(rays), numbers, starts_enu[batch], start, steady, ground)
        points_enu[batch], covariances[batch] = adjusted.points_enu, adjusted.covariances
        misfits[rays], cost = adjusted.misfits, cost + adjusted.cost
        if trusted:
            steady, start = adjusted.steady, adjusted.steady.mean
            noise_scale = max(noise_scale, adjusted.noise_scale)

    hits = Hits.cast(views, ground, steady.mean, steady.covariance, noise_scale)
    alone = hits.landed[np.isnan(points_enu[people[hits.landed], 0])]
    points_enu[people[alone]], covariances[people[alone]] = hits.points_enu[alone], hits.covariances()[alone]
    return Fit(hypothesis, steady, hits, points_enu, covariances, np.flatnonzero(misfits > STRAY), cost)


def _batches(joint: Indices, counts: Indices) -> Iterator[tuple[Indices, bool]]:
    """The people to fit together, the best seen first, and whether later ones go by their steady errors.

    Among many false boxes a few rays meet by chance, and would bend those errors toward more such meetings.
    """
    joint = joint[np.argsort(-counts[joint], kind="stable")]
    well_seen = int((counts[joint] >= _WELL_SEEN).sum())
    cluttered = well_seen > 0 and (counts == 1).sum() > max(_CLUTTER, well_seen)
    trusted = well_seen if cluttered else len(joint)
    for people, size, trust in [
        (joint[:trusted], _MOST_PEOPLE_AT_ONCE, True),
        (joint[trusted:], _MOST_DOUBTED, False),
    ]:
        for first in range(0, len(people), size):
            yield np.sort(people[first : first + size]), trust


def _hovers(views: Views, people: Indices) -> bool:
    """Whether everyone was seen from one spot, give or take the noise in its position."""
    means_enu = np.array([np.bincount(people, axis) for axis in views.origins_enu.T]) / np.bincount(people)
    spreads = ((views.origins_enu - means_enu.T[people]) / views.pose_sd[:, :3]) ** 2
    return bool((np.bincount(people, spreads.mean(axis=1)) / np.bincount(people)).max() < _HOVER_SPREAD**2)


def _fit_hover(views: Views, people: Indices, ground: Ground, hypothesis: Hypothesis) -> Fit:
    """Noise would pass for parallax and move the altitude, so it is held, and its doubt added afterwards."""
    deviations = hypothesis.deviations.copy()
    deviations[ALTITUDE] = min(deviations[ALTITUDE], _HELD_M)
    fit = fit_people(views, people, ground, replace(hypothesis, deviations=deviations), np.zeros(6))
    doubt = hypothesis.prior.covariance - np.diag(deviations**2)
    covariances = fit.covariances.copy()
    for person, rays in rays_by_person(people, fit.hits.landed).items():
        shift = np.median(fit.hits.by_height[rays], axis=0) / views.priors.dem_m
        covariances[person] += doubt[ALTITUDE, ALTITUDE] * np.outer(shift, shift)
    steady = Gaussian(fit.steady.mean, fit.steady.covariance + doubt)
    return replace(fit, hypothesis=hypothesis, steady=steady, covariances=covariances)


def _central(hits: Hits, rays: Indices) -> tuple[int, int]:
    """The ray that agrees best with the others, and how many agree with it, itself included."""
    if len(rays) == 1:
        return int(rays[0]), 1
    tried = rays[:: len(rays) // _MOST_RESTARTS + 1]
    distances = hits.apart(tried[:, None], rays)
    # Between rays that agree equally, as two always do, the surer one.
    best = np.lexsort([hits.noise[tried].trace(axis1=1, axis2=2), np.minimum(distances, STRAY).sum(axis=1)])[
        0
    ]
    return int(tried[best]), int((distances[best] < STRAY).sum())


def _allow_for_disagreement(fit: Fit, people: Indices) -> Fit:
    """Where few more rays were believed than not, the wrong ones may have been: reach out to the others."""
    covariances = fit.covariances.copy()
    counts = np.bincount(people[fit.hits.landed], minlength=len(covariances))
    for person, rays in rays_by_person(people, np.intersect1d(fit.strays, fit.hits.landed)).items():
        if len(rays) > DISAGREEING_SHARE * counts[person]:
            offsets_m = fit.hits.points_enu[rays, :2] - fit.points_enu[person, :2]
            covariances[person] += offsets_m.T @ offsets_m / counts[person]
    return replace(fit, covariances=covariances)


def _allow_for_ridges(fit: Fit, people: Indices) -> Fit:
    """Where parallax adds little to where the rays land, their doubt about a ridge stays."""
    hits, covariances = fit.hits, fit.covariances.copy()
    planar = hits.planar_covariances().trace(axis1=1, axis2=2)
    for person, rays in rays_by_person(people, hits.landed).items():
        if len(rays) > 1 and covariances[person].trace() > _LITTLE_PARALLAX * planar[rays].min():
            covariances[person] += outer(hits.jumps_m[rays]).mean(axis=0)
    return replace(fit, covariances=covariances)


def _chance_of(other: Hypothesis, fit: Fit) -> float:
    """The probability of another altitude prior, if the problem were as linear as it is near `fit`."""
    variance = fit.steady.covariance[ALTITUDE, ALTITUDE]
    own, wide = fit.hypothesis.deviations[ALTITUDE] ** 2, other.deviations[ALTITUDE] ** 2
    pull, precision = fit.steady.mean[ALTITUDE] / variance, max(1 / variance - 1 / own, 0) + 1 / wide
    log_ratio = (pull**2 * (1 / precision - variance) - np.log(precision * wide * variance / own)) / 2
    return float(softmax([np.log(other.chance) + log_ratio, np.log(fit.hypothesis.chance)])[0])
