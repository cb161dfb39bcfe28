"""How the error depends on what the localization paper left open, one factor at a time."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rescueaudit.errors import InputError
from rescueaudit.geolocation.methods import SELF_CALIBRATING
from rescueaudit.geolocation.scoring import cluster_intervals
from rescueaudit.settings.locate import EstimatorSettings, FlightSettings, SweepSettings
from rescueaudit.simulation.flights import CONSUMER_ERRORS
from rescueaudit.simulation.trials import run_trial
from rescueaudit.textfiles import write_json

FORMAT_VERSION = 1
SWEPT_METHODS = ("median", "gcr-hrco", SELF_CALIBRATING)
FACTORS = {
    "dem_cell_arcsec": "DEM cell (arc-seconds)",
    "dem_error_m": "DEM error (m)",
    "slope_deg": "Mean slope (°)",
    "range_m": "Range (m)",
    "photos": "Rays per person",
    "arc_deg": "Arc flown (°)",
    "attitude_scale": "Attitude errors (× usual)",
    "outlier_share": "Share of outliers",
}

_BASE = {"pattern": "arc", "targets": 4, "slope_deg": 10, "roughness_m": 0.5, **CONSUMER_ERRORS}
_ATTITUDE_ERRORS = ("attitude_noise_deg", "yaw_bias_deg", "tilt_bias_deg")


def sweep_factors(sweeps: SweepSettings, settings: EstimatorSettings, path: Path) -> None:
    """Write each method's mean error at each value of each factor, as JSON. The priors stay as they are."""
    base = FlightSettings.model_validate(_BASE | {"flights": sweeps.flights, "seed": sweeps.seed})

    @cache
    def score(flights: FlightSettings) -> dict[str, Any] | None:
        trial = run_trial(flights, SWEPT_METHODS, settings)
        if not trial.flights:
            return None
        intervals = cluster_intervals(trial.errors_m, trial.flights, lambda errors_m: errors_m.mean(axis=1))
        methods = {
            name: {
                "mean_m": float(trial.errors_m[i].mean()),
                "interval_m": None if intervals is None else intervals[i].tolist(),
                "median_radius_m": float(np.median(trial.radii_m[i])),
                "inside": float(np.mean(trial.errors_m[i] <= trial.radii_m[i])),
            }
            for i, name in enumerate(SWEPT_METHODS)
        }
        return {"people": len(trial.flights), "methods": methods}

    points = []
    for factor in FACTORS:
        for value in sorted(set(getattr(sweeps, factor))):
            scaled = {name: getattr(base, name) * value for name in _ATTITUDE_ERRORS}
            scores = score(base.model_copy(update=scaled if factor == "attitude_scale" else {factor: value}))
            if scores is None:
                raise InputError(f"locate.sweeps: at {factor} {value:g} no one is in view. Add flights.")
            points.append({"factor": factor, "value": value, **scores})
    write_json(path, {"format_version": FORMAT_VERSION, "base": base.model_dump(), "points": points})
