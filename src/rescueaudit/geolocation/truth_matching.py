"""Which true position each person who was found is scored by."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from rescueaudit.geolocation.calibration import rays_by_person
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import to_ecef
from rescueaudit.geolocation.rays import Rays
from rescueaudit.geolocation.solution import Solution

_CONVINCING_RAYS = 9


def name_by_truth(
    frames: Frames, rays: Rays, solution: Solution, truth: Mapping[str, tuple[float, float]], reach_m: float
) -> list[str]:
    """Each ray's target: within a flight, people and true positions are paired one to one by distance.

    Someone seen often goes before a nearer single sighting. The rest are named `unmatched-<number>`.
    """
    names = {person: f"unmatched-{person + 1}" for person in solution.people.tolist()}
    true_names, true_ecef = list(truth), _at_sea_level(np.array(list(truth.values())))
    counts = np.bincount(solution.people)
    _, flight_of_ray = np.unique(np.array(frames.flights)[rays.frame], return_inverse=True)
    for people in rays_by_person(flight_of_ray, np.array(list(solution.beliefs), dtype=np.intp)).values():
        found = np.array([solution.beliefs[person].geodetic[:2] for person in people.tolist()])
        distances_m = cdist(_at_sea_level(found), true_ecef)
        weights = np.sqrt(np.minimum(counts[people], _CONVINCING_RAYS))[:, None]
        gains = weights * np.maximum(reach_m - distances_m, 0)
        for person, true in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[person, true] > 0:
                names[people[person]] = true_names[true]
    return [names[person] for person in solution.people.tolist()]


def _at_sea_level(positions: np.ndarray) -> np.ndarray:
    return to_ecef(np.column_stack([positions, np.zeros(len(positions))]))
