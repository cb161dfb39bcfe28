"""Warnings that an estimate's own rays give about it."""

import numpy as np

from rescueaudit.geolocation.bundle import Bundle, across
from rescueaudit.geolocation.calibration import DISAGREEING_SHARE
from rescueaudit.geolocation.geodesy import Floats, to_ecef
from rescueaudit.settings.locate import EstimatorSettings

_LOW_PARALLAX_DEG = 5
_SHALLOW_DEG = 10

FLAGS = {
    "no-fix": "none of its rays met the ground; rays.csv gives the reasons",
    "moving": "the person moved, so this is only where they were last seen",
    "wrong-altitude": "the flight's altitudes are far from what its rays show. Only self-calibrating "
    "corrects that: check the take-off point and the vertical datum",
    "rays-disagree": "a third or more of its rays miss the position: suspect several people, "
    "a moving one, or a wrong altitude or compass",
    "far-from-intersections": "the method's point is far from where the rays meet the ground: "
    "suspect a wrong altitude, or views that are too alike",
    "low-parallax": "the views are too alike to triangulate, which draws the position toward the drone: "
    "use the default method",
    "shallow-rays": "it was seen near the horizon, where a small angle error moves the position far",
    "single-sighting": "it was seen in one photo only, as most false detections are: look at that photo",
    "few-rays": "it has too few rays to check one against another",
    "stray-rays": "some of its rays miss the position: false detections, or another person",
}
"""What each flag means, the gravest first."""


def flag_estimate(
    bundle: Bundle, fit_enu: Floats, geodetic: Floats, triangulated: bool, settings: EstimatorSettings
) -> list[str]:
    """The keys of `FLAGS` that a target's own rays raise about a fit (3,) that is reported as `geodetic`."""
    reported_enu = bundle.frame.to_enu(to_ecef(geodetic))
    missing = np.mean(bundle.misses_m(reported_enu) > settings.disagreement_m)
    few = len(bundle.rays) < settings.min_rays
    raised = {
        "rays-disagree": missing >= DISAGREEING_SHARE,
        "far-from-intersections": np.linalg.norm(fit_enu) > settings.disagreement_m,
        "low-parallax": triangulated and not few and _parallax_deg(bundle) < _LOW_PARALLAX_DEG,
        "shallow-rays": np.median(bundle.rays.depressions_deg) < _SHALLOW_DEG,
        "few-rays": few,
        "stray-rays": 0 < missing < DISAGREEING_SHARE,
    }
    return [flag for flag, applies in raised.items() if applies]


def _parallax_deg(bundle: Bundle) -> float:
    """The RMS angle of the cameras about their main direction, seen from the ground.

    It comes from their positions, since a stray ray would pass for parallax.
    """
    views = bundle.origins_enu / np.linalg.norm(bundle.origins_enu, axis=1, keepdims=True)
    mean_squared_sine = np.linalg.eigvalsh(across(views).mean(axis=0))[0]
    return float(np.degrees(np.arcsin(np.sqrt(max(mean_squared_sine, 0)))))
