"""The figures of docs/localization.md: `python benchmarks/localization_accuracy.py [FLIGHTS [SEED]]`.

The surveyed flight is scored too where `RESCUEAUDIT_DATA` names the folder of third-party files.
"""

import os
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rescueaudit.geolocation.detections import Detections, read_detections
from rescueaudit.geolocation.frames import Frames, read_frames
from rescueaudit.geolocation.geodesy import horizontal_distance_m
from rescueaudit.geolocation.methods import METHODS, SELF_CALIBRATING
from rescueaudit.geolocation.scoring import cluster_intervals
from rescueaudit.geolocation.targets import Target, locate_people
from rescueaudit.geolocation.terrain import open_terrain
from rescueaudit.geolocation.truth import read_truth
from rescueaudit.settings.locate import EstimatorSettings, FlightSettings
from rescueaudit.simulation.flights import CONSUMER_ERRORS, draw_flights
from rescueaudit.simulation.trials import run_trial

SETTINGS = EstimatorSettings()
SEARCH = {"pattern": "search", "targets": 6, **CONSUMER_ERRORS}
STEADY = ("gnss_bias_m", "altitude_bias_m", "yaw_bias_deg", "tilt_bias_deg", "focal_bias")
# Each with its share of the flights, and a gross altitude error.
SCENARIOS: dict[str, tuple[dict[str, Any], float, float]] = {
    "Search": (SEARCH, 1, 0),
    "Search at 150 m": (SEARCH | {"range_m": 150}, 1, 0),
    "Search, altitudes 57 m too high": (SEARCH, 0.2, 57),
    "Search without steady errors": (SEARCH | dict.fromkeys(STEADY, 0), 0.2, 0),
    "The paper's setting": ({}, 0.2, 0),
    "Hover": (SEARCH | {"pattern": "arc", "arc_deg": 0, "targets": 3}, 0.2, 0),
    "Straight line": (SEARCH | {"pattern": "line", "targets": 3}, 0.2, 0),
    "Search without a steady GNSS error": (SEARCH | {"gnss_bias_m": 0}, 0.2, 0),
}
Truth = dict[str, tuple[float, float]]


def simulated(flights: int, seed: int) -> None:
    print(
        "Flights | Count | median | gcr-hrco | self-calibrating | Ratio (95%) | Inside, each | Median radius"
    )
    for number, (name, (options, share, altitude_error_m)) in enumerate(SCENARIOS.items()):
        settings = FlightSettings(flights=max(round(flights * share), 5), seed=seed + number, **options)
        trial = run_trial(settings, ["median", "gcr-hrco", SELF_CALIBRATING], SETTINGS, altitude_error_m)
        means = trial.errors_m.mean(axis=1)
        interval = cluster_intervals(trial.errors_m, trial.flights, lambda e: e[2].mean() / e[1].mean())
        ratio = f"{means[2] / means[1]:.3f} ({np.round(interval, 3) if interval is not None else 'n/a'})"
        inside = ", ".join(f"{share:.1%}" for share in (trial.errors_m <= trial.radii_m).mean(axis=1))
        cells = [settings.flights, *means.round(2), ratio, inside, np.median(trial.radii_m[2]).round(1)]
        print(name, *cells, sep=" | ", flush=True)


def simulated_association(flights: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        dem = Path(folder, "dem.tif")
        drawn = draw_flights(FlightSettings(flights=flights, seed=seed, **SEARCH), dem)
        association(f"{flights} simulated searches", drawn.frames, drawn.detections, dem, drawn.truth)


def association(title: str, frames: Frames, named: Detections, dem: Path, truth: Truth) -> None:
    """A person is recovered by the group with most of their boxes, if those are also most of the group."""
    with open_terrain(dem) as terrain:
        unnamed = replace(named, targets=[""] * len(named.images))
        targets = locate_people(frames, unnamed, terrain, SELF_CALIBRATING, SETTINGS).targets
    recovered: dict[str, tuple[int, Target]] = {}
    for target in targets:
        ((name, count),) = Counter(named.targets[ray] for ray in target.track.sightings).most_common(1)
        if count > len(target.track.sightings) / 2 and count > recovered.get(name, (0,))[0]:
            recovered[name] = count, target
    score = _score({name: target for name, (_, target) in recovered.items()}, truth)
    singles = sum(len(target.track.sightings) == 1 for target in targets)
    print(
        f"{title}, unnamed: {len(recovered)} of {len(set(named.targets))} people recovered, with "
        f"{sum(count for count, _ in recovered.values())} of {len(named.images)} boxes; "
        f"{len(targets)} listed, {singles} of them single; {score}"
    )


def surveyed(folder: Path) -> None:
    named, truth = read_detections(folder / "detections.csv"), read_truth(folder / "truth.csv")
    for file in ("frames.csv", "frames-as-logged.csv"):
        frames = read_frames(folder / file)
        with open_terrain(folder / "ground.tif") as terrain:
            for method in METHODS:
                located = locate_people(frames, named, terrain, method, SETTINGS)
                print(file, method, _score({target.name: target for target in located.targets}, truth))
        print(
            *(f"{e.name} {e.estimate:.1f} ± {e.sd:.1f} {e.unit}" for e in located.steady_errors[""]), sep=", "
        )
        association(file, frames, named, folder / "ground.tif", truth)


def _score(targets: dict[str, Target], truth: Truth) -> str:
    scored = {name: target for name, target in targets.items() if name in truth and target.mgrs}
    errors_m = np.array(
        [horizontal_distance_m(t.geodetic, np.array(truth[name])) for name, t in scored.items()]
    )
    radii_m = np.array([target.radius95_m for target in scored.values()])
    return (
        f"mean error {errors_m.mean():.2f} m, {(errors_m <= radii_m).sum()} of {len(scored)} inside a median "
        f"radius of {np.median(radii_m):.1f} m"
    )


def main(flights: int = 1000, seed: int = 5000) -> None:
    if data := os.environ.get("RESCUEAUDIT_DATA"):
        surveyed(Path(data, "surveyed-flight"))
    simulated(flights, seed)
    simulated_association(max(flights // 10, 1), seed + len(SCENARIOS) - 1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
