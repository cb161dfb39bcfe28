"""A flight's steady errors as a user reads them, and its cameras without them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rescueaudit.geolocation.calibration import Fit
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.terrain import Terrain
from rescueaudit.geolocation.views import ALTITUDE

_NAMES_AND_UNITS = (("altitude", "m"), ("yaw", "°"), ("pitch", "°"), ("roll", "°"), ("fx", "%"), ("fy", "%"))
_PER_UNIT = np.array([1, *np.degrees(np.ones(3)), 100, 100])
_OBSERVABLE = 0.7  # of the prior's standard deviation: the rays say as much as the prior does
_LOWEST_M = 0.1
_DISTORTION_POWERS = np.array([2, 4, 1, 1, 6])


@dataclass(frozen=True)
class SteadyError:
    name: str
    unit: str
    estimate: float
    """The logged value minus the true one. The altitude's is against the DEM, so it includes the DEM's."""
    sd: float
    observable: bool
    """False where the geometry could not show it, and it stayed near its prior."""


def describe(fit: Fit) -> list[SteadyError]:
    deviations = np.sqrt(fit.steady.covariance.diagonal())
    observable = deviations < _OBSERVABLE * fit.hypothesis.deviations
    estimates = np.concatenate([fit.steady.mean[:4], np.expm1(fit.steady.mean[4:])]) * _PER_UNIT
    values = zip(estimates.tolist(), (deviations * _PER_UNIT).tolist(), observable.tolist(), strict=True)
    return [SteadyError(*label, *value) for label, value in zip(_NAMES_AND_UNITS, values, strict=True)]


def correct(frames: Frames, fits: Mapping[str, Fit], terrain: Terrain) -> Frames:
    """All frames without the errors that `fits` found in their flights. No camera sinks underground."""
    cameras = frames.cameras
    steady = np.array([fits[name].steady.mean if name in fits else np.zeros(6) for name in frames.flights])
    geodetic = cameras.geodetic.copy()
    floor_m = np.minimum(terrain.sample(geodetic)[0] + _LOWEST_M, geodetic[:, 2])
    geodetic[:, 2] = np.fmax(geodetic[:, 2] - steady[:, ALTITUDE], floor_m)
    zoom = np.exp(-steady[:, 4:])
    corrected = replace(
        cameras,
        geodetic=geodetic,
        attitude_deg=cameras.attitude_deg - np.degrees(steady[:, 1:4]),
        focal_px=cameras.focal_px * zoom,
        # The same bending of pixels, in units of the new focal length.
        distortion=cameras.distortion * zoom.mean(axis=1, keepdims=True) ** _DISTORTION_POWERS,
    )
    return replace(frames, cameras=corrected)
