"""The localization paper's Tables 2, 8 and 9, for this study's flights.

The paper is "Lightweight Multispectral Detection and DEM-Constrained Ray Consistency Localization for
UAV-Assisted Search and Rescue".
"""

from collections.abc import Callable

import numpy as np

from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.geolocation.methods import ABLATION, METHODS
from rescueaudit.geolocation.scoring import FEWEST_CLUSTERS
from rescueaudit.reporting.localization_results import LocalizationResults, numbers
from rescueaudit.reporting.table import Table

_STATISTICS = {
    "mean_m": "Mean error (m)",
    "median_m": "Median error (m)",
    "rmse_m": "RMSE (m)",
    "p90_m": "P90 error (m)",
    "p95_m": "P95 error (m)",
}
_INTERVAL_NOTES = {
    "flights": "Intervals resample whole flights.",
    "targets": "With so few flights, intervals resample targets, and miss the errors that a flight's share.",
    None: f"An interval needs {FEWEST_CLUSTERS} flights or targets.",
}


def flight_statistics(results: LocalizationResults) -> Table:
    data, dem = results.summary["data"], results.summary["dem"]
    cameras_enu = numbers(results.rays, "camera_east_m", "camera_north_m", "camera_up_m")
    cell, unit = (dem["cell_arcsec"], "arc-second") if dem["cell_arcsec"] else (dem["cell_m"], "m")
    sections = {
        "Data scale": {
            "Flights": data["flights"],
            "Distinct true target locations": data["locations"],
            "Temporal sequences": data["sequences"],
            "Evaluated frames": data["frames"],
        },
        "Ray validity": {
            "Rays that meet the DEM": data["valid_rays"],
            "Valid-ray rate": f"{data['valid_rays'] / data['rays']:.1%}",
        },
        "Flight geometry": {
            "UAV altitude above ground": _span(numbers(results.rays, "above_ground_m")),
            "Horizontal distance to the target": _span(np.linalg.norm(cameras_enu[:2], axis=0)),
            "Slant distance to the target": _span(np.linalg.norm(cameras_enu, axis=0)),
        },
        "Terrain data": {
            "DEM file": dem["file"],
            "DEM raster size": f"{dem['width']} × {dem['height']}",
            "DEM sampling interval": f"{' × '.join(dict.fromkeys(f'{side:.3g}' for side in cell))} {unit}",
            "DEM coordinate system": dem["crs_name"],
        },
        "Coordinates": {
            "Input": "WGS 84 latitude and longitude",
            "Optimization frame": "Local east–north–up",
        },
    }
    rows = [
        [section, name, str(value)] for section, values in sections.items() for name, value in values.items()
    ]
    notes = [
        "The geometry is that of the logged positions and the DEM, with their errors.",
        *_omissions(results),
    ]
    return Table(
        "The flights and their DEM", ["Category", "Statistic", "Value"], rows, results.provenance, notes
    )


def ablation(results: LocalizationResults) -> Table:
    rows = [
        [name, *("yes" if f"{part}1" in name else "no" for part in "GRH"), *_errors(results, name)]
        for name in ABLATION
    ]
    key = "G: all of a flight's rays. R: ray consistency. H: Huber loss."
    return Table(
        "Ablation of GCR-HRCO's three modules",
        ["Setting", *"GRH", *_error_columns(results)],
        rows,
        results.provenance,
        [key, *_scoring_notes(results)],
    )


def comparison(results: LocalizationResults) -> Table:
    """Results that were stored without `self-calibrating` and the radii give the paper's table alone."""
    radii = results.summary.get("radii", {})
    rows = [
        [label, *_errors(results, name)]
        + ([f"{radii[name]['median_m']:.1f}", f"{radii[name]['inside']:.0%}"] if radii else [])
        for name, label in METHODS.items()
        if name in results.summary["errors"]
    ]
    note = "The self-calibrating fit, which is not the paper's, sees all rays to all of a flight's targets."
    return Table(
        "GCR-HRCO and other localization methods",
        ["Method", *_error_columns(results), *["Median radius (m)", "Inside the radius"] * bool(radii)],
        rows,
        results.provenance,
        [*_scoring_notes(results), *[note] * bool(radii)],
    )


def _span(values_m: Floats) -> str:
    return f"{values_m.min():.2f}–{values_m.max():.2f} m"


def _error_columns(results: LocalizationResults) -> list[str]:
    return [*_STATISTICS.values(), *["Mean's 95% interval (m)"] * bool(results.summary.get("intervals_over"))]


def _errors(results: LocalizationResults, method: str) -> list[str]:
    cells = [f"{results.summary['errors'][method][key]:.3f}" for key in _STATISTICS]
    if results.summary.get("intervals_over"):
        cells.append("{:.2f} to {:.2f}".format(*results.summary["intervals"][method]["mean_m"]))
    return cells


def _scoring_notes(results: LocalizationResults) -> list[str]:
    pooling = (
        "GCR-HRCO and the G settings use all of a flight's rays, so its sequences share one estimate; "
        "the others see one sequence."
        if results.summary["data"]["timed"]
        else "The frames have no times, so each target has one sequence per flight and G changes nothing."
    )
    intervals = _INTERVAL_NOTES[results.summary.get("intervals_over")]
    return ["One horizontal error per sequence.", pooling, intervals, *_omissions(results)]


def _omissions(results: LocalizationResults) -> list[str]:
    data = results.summary["data"]
    counts = {
        "Detected targets without truth": data["targets_without_truth"],
        "True targets without a valid ray": data["targets_without_fix"],
    }
    return [f"{what}, left out: {count}." for what, count in counts.items() if count]


TABLES: dict[str, Callable[[LocalizationResults], Table]] = {
    "gcr-table-2": flight_statistics,
    "gcr-table-8": ablation,
    "gcr-table-9": comparison,
}
