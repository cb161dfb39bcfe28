"""Warnings that an estimate's own rays give about it."""

import numpy as np

from rescueaudit.geolocation.bundle import Bundle, across
from rescueaudit.geolocation.geodesy import Floats, to_ecef
from rescueaudit.geolocation.methods import Method
from rescueaudit.settings.locate import EstimatorSettings

_LOW_PARALLAX_DEG = 5
_SHALLOW_DEG = 10
_DISAGREEING_SHARE = 1 / 3

FLAGS = {
    "no-fix": "none of its rays met the ground; rays.csv gives the reasons",
    "rays-disagree": "a third or more of its rays miss the position: suspect several people, "
    "a moving one, or a wrong altitude or compass",
    "far-from-intersections": "the method's point is far from where the rays meet the ground: "
    "suspect a wrong altitude, or views that are too alike",
    "low-parallax": "the views are too alike to triangulate, which draws the position toward the drone: "
    "use --method median",
    "shallow-rays": "it was seen near the horizon, where a small angle error moves the position far",
    "few-rays": "it has too few rays to check one against another",
    "stray-rays": "some of its rays miss the position: false detections, or another person",
    "assumed-one-target": "the detections name no targets, so all of the flight's were taken as one person",
}
"""What each flag means, the gravest first."""


def flag_estimate(bundle: Bundle, fit_enu: Floats, method: Method, settings: EstimatorSettings) -> list[str]:
    """The keys of `FLAGS` that apply to a fit (3,). None of them can see an error that all rays share."""
    reported_enu = bundle.frame.to_enu(to_ecef(bundle.on_ground(fit_enu)))
    missing = np.mean(bundle.misses_m(reported_enu) > settings.disagreement_m)
    few = len(bundle.rays) < settings.min_rays
    raised = {
        "rays-disagree": missing >= _DISAGREEING_SHARE,
        "far-from-intersections": np.linalg.norm(fit_enu) > settings.disagreement_m,
        "low-parallax": method.fits_rays and not few and _parallax_deg(bundle) < _LOW_PARALLAX_DEG,
        "shallow-rays": np.median(bundle.rays.depressions_deg) < _SHALLOW_DEG,
        "few-rays": few,
        "stray-rays": 0 < missing < _DISAGREEING_SHARE,
    }
    return [flag for flag, applies in raised.items() if applies]


def _parallax_deg(bundle: Bundle) -> float:
    """The RMS angle of the cameras about their main direction, seen from the ground.

    It comes from their positions, since a stray ray would pass for parallax.
    """
    views = bundle.origins_enu / np.linalg.norm(bundle.origins_enu, axis=1, keepdims=True)
    mean_squared_sine = np.linalg.eigvalsh(across(views).mean(axis=0))[0]
    return float(np.degrees(np.arcsin(np.sqrt(max(mean_squared_sine, 0)))))
