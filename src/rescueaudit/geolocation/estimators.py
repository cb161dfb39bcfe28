"""GCR-HRCO, its parts and its baselines. Each turns a `Bundle` into a point (3,) in the bundle's frame.

Equation numbers are those of "Lightweight Multispectral Detection and DEM-Constrained Ray Consistency
Localization for UAV-Assisted Search and Rescue".
"""

import math
from collections.abc import Callable

import numpy as np

from rescueaudit.geolocation.bundle import Bundle
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.settings.locate import EstimatorSettings

Estimator = Callable[[Bundle, EstimatorSettings], Floats]


def single_frame(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    """The middle frame's intersection."""
    return bundle.hits_enu[(len(bundle.rays) - 1) // 2]


def intersection_mean(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    return bundle.hits_enu.mean(axis=0)


def intersection_median(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    return np.zeros(3)


def intersection_huber(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    """H without R: the intersections' mean under Huber's loss."""

    def refit(point_enu: Floats) -> Floats:
        weights = _huber_weights(np.linalg.norm(bundle.hits_enu - point_enu, axis=1), settings)
        return weights @ bundle.hits_enu / weights.sum()

    return _iterate(refit, np.zeros(3), settings)


def ray_consistency(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    """R without H: equation 22."""
    return _clip(bundle.nearest_enu(quality_weights(bundle, settings), settings.tikhonov), settings)


def huber_ray_consistency(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    """R with H: equation 24, from the median."""
    quality = quality_weights(bundle, settings)

    def refit(point_enu: Floats) -> Floats:
        weights = quality * _huber_weights(bundle.misses_m(point_enu), settings)
        return _clip(bundle.nearest_enu(weights, settings.tikhonov), settings)

    return _iterate(refit, np.zeros(3), settings)


def least_squares(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    return bundle.nearest_enu(np.ones(len(bundle.rays)), settings.tikhonov)


def huber_m_estimator(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    """Huber's loss on equally weighted rays, from the least-squares point."""

    def refit(point_enu: Floats) -> Floats:
        return bundle.nearest_enu(_huber_weights(bundle.misses_m(point_enu), settings), settings.tikhonov)

    return _iterate(refit, least_squares(bundle, settings), settings)


def ransac(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    """Least squares on the inliers of the best pair of rays; the median if no pair has enough."""
    count = len(bundle.rays)
    if count * (count - 1) // 2 <= settings.ransac_trials:
        first, second = np.triu_indices(count, k=1)
    else:
        random = np.random.default_rng(0)
        first = random.integers(count, size=settings.ransac_trials)
        second = (first + random.integers(1, count, size=settings.ransac_trials)) % count
    pairs = (np.arange(count) == first[:, None]) | (np.arange(count) == second[:, None])
    misses_m = bundle.misses_m(bundle.nearest_enu(pairs.astype(float), settings.tikhonov))
    inliers = misses_m <= settings.ransac_threshold_m
    best = inliers[np.lexsort([(misses_m * inliers).sum(axis=1), -inliers.sum(axis=1)])[0]]
    if best.sum() < settings.min_rays:
        return np.zeros(3)
    return bundle.nearest_enu(best.astype(float), settings.tikhonov)


def quality_weights(bundle: Bundle, settings: EstimatorSettings) -> Floats:
    """Equation 26 (n,): steep, short rays count most."""
    rays = bundle.rays
    errors_rad = np.radians(settings.platform_error_deg) + np.arctan(settings.box_error_px / rays.focal_px)
    return np.abs(np.sin(np.radians(rays.depressions_deg))) / (rays.ranges_m * (1 + errors_rad))


def _huber_weights(residuals_m: Floats, settings: EstimatorSettings) -> Floats:
    """Equation 25."""
    return settings.huber_delta_m / np.maximum(residuals_m, settings.huber_delta_m)


def _clip(point_enu: Floats, settings: EstimatorSettings) -> Floats:
    """The point, drawn straight back toward the median until it is within the horizontal limit."""
    shift_m = math.hypot(point_enu[0], point_enu[1])
    return point_enu if shift_m <= settings.max_shift_m else point_enu * (settings.max_shift_m / shift_m)


def _iterate(refit: Callable[[Floats], Floats], point_enu: Floats, settings: EstimatorSettings) -> Floats:
    for _ in range(settings.iterations):
        previous_enu, point_enu = point_enu, refit(point_enu)
        if math.dist(point_enu.tolist(), previous_enu.tolist()) < settings.tolerance_m:
            break
    return point_enu
