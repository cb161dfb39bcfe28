"""Simulated flights located as `rescueaudit locate` does it, and scored by one error for each person."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rescueaudit.geolocation.bundle import Bundle
from rescueaudit.geolocation.geodesy import Floats, horizontal_distance_m
from rescueaudit.geolocation.methods import find_method
from rescueaudit.geolocation.sightings import Sightings
from rescueaudit.geolocation.solution import Solution, radii_about_m
from rescueaudit.geolocation.terrain import open_terrain
from rescueaudit.settings.locate import EstimatorSettings, FlightSettings
from rescueaudit.simulation.flights import draw_flights


@dataclass(frozen=True)
class Trial:
    """k methods on the m people who have a ray on the ground. Every method gets all of a person's rays."""

    flights: list[str]
    """Each person's."""
    errors_m: Floats
    """(k, m)"""
    radii_m: Floats
    """(k, m)"""


def run_trial(
    flights: FlightSettings, methods: Sequence[str], settings: EstimatorSettings, altitude_error_m: float = 0
) -> Trial:
    """`altitude_error_m` is added to every logged altitude."""
    with tempfile.TemporaryDirectory() as folder:
        simulated = draw_flights(flights, Path(folder, "dem.tif"))
        frames, detections = simulated.frames, simulated.detections
        frames.cameras.geodetic[:, 2] += altitude_error_m
        with open_terrain(Path(folder, "dem.tif")) as terrain:
            # A large error in the DEM can put a low camera underground, which `locate` refuses.
            above = frames.cameras.geodetic[:, 2] > terrain.sample(frames.cameras.geodetic)[0]
            usable = set(np.array(frames.images)[above])
            detections = detections.take(np.flatnonzero([image in usable for image in detections.images]))
            sightings = Sightings.cast(frames, detections, terrain, settings)
            solution = Solution.of(frames, sightings.rays, detections.targets, terrain, settings)

    found = [(track, belief) for track in sightings.tracks if (belief := solution.belief_of(track.valid))]
    tracks, beliefs = [track for track, _ in found], [belief for _, belief in found]
    bundles = [Bundle.of(sightings.rays.take(track.valid), settings) for track in tracks]
    errors_m, radii_m = [], []
    for method in map(find_method, methods):
        positions = (
            [belief.geodetic for belief in beliefs]
            if method is None
            else [bundle.on_ground(method.fit_enu(bundle, settings)) for bundle in bundles]
        )
        truths = (np.array(simulated.truth[track.target]) for track in tracks)
        errors_m.append(list(map(horizontal_distance_m, positions, truths)))
        radii_m.append(radii_about_m(beliefs, np.array(positions)))
    return Trial([track.flight for track in tracks], np.array(errors_m), np.array(radii_m))
