"""Seeded flights past a person on hills, written as the files that a real flight gives."""

import tempfile
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from rescueaudit.geolocation.camera import Cameras
from rescueaudit.geolocation.detections import Detections, write_detections
from rescueaudit.geolocation.frames import Frames, write_frames
from rescueaudit.geolocation.geodesy import Floats, LocalFrame, to_ecef, to_geodetic
from rescueaudit.geolocation.terrain import Terrain, open_terrain
from rescueaudit.geolocation.truth import write_truth
from rescueaudit.settings.locate import FlightSettings
from rescueaudit.simulation import hills

# The geometry of Table 2 in "Lightweight Multispectral Detection and DEM-Constrained Ray Consistency
# Localization for UAV-Assisted Search and Rescue": 7 flights, 16 sequences, 154 frames, and these ranges.
ABOVE_GROUND_M = (10.23, 41.37)
HORIZONTAL_M = (3.77, 112.36)
SLANT_M = (17.66, 118.29)
_THIRD_SEQUENCE_CHANCE = 2 / 7
_SEQUENCE_FRAMES = (3, 16)

_SPEED_M_S = (1, 5)
_PAUSE_S = (10, 40)
_AIM_DEG = 10
_SIZE_PX = (4000, 3000)
_FOCAL_PX = 2773  # a 24 mm equivalent lens
_PERSON_M = (0.6, 1.7)
_OUTLIER_M = (5, 20)


@dataclass(frozen=True)
class _Flight:
    target_geodetic: Floats
    """(3,)"""
    cameras: Cameras
    times_s: Floats
    """(n,)"""


def simulate_flights(settings: FlightSettings, out: Path) -> None:
    """Write `frames.csv`, `detections.csv`, `truth.csv` and `dem.tif` into `out`.

    A seed's flight paths stay the same whatever the errors and the number of flights.
    """
    terrain_random, *flight_randoms = np.random.default_rng(settings.seed).spawn(settings.flights + 1)
    heights_m = hills.make_hills(terrain_random)
    truth, logs, boxes, scores = {}, [], [], []
    images, flights, times_s = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        hills.write_dem(Path(folder, "true.tif"), heights_m)
        with open_terrain(Path(folder, "true.tif")) as terrain:
            for number, random in enumerate(flight_randoms, start=1):
                name, flight = f"flight{number:02}", _fly(terrain, random)
                count = len(flight.times_s)
                truth[name] = (float(flight.target_geodetic[0]), float(flight.target_geodetic[1]))
                logs.append(_log(flight, settings, random))
                boxes.append(_detect(flight, terrain, settings, random))
                scores.append(random.uniform(0.5, 0.95, count).round(3))
                images += [f"{name}/{frame:03}.jpg" for frame in range(count)]
                flights += [name] * count
                times_s += flight.times_s.tolist()

    frames = Frames(images, _join(logs), flights, np.array(times_s), list(map(str, times_s)), images)
    people = ["person"] * len(images)
    write_frames(out / "frames.csv", frames)
    write_detections(
        out / "detections.csv",
        Detections(images, np.vstack(boxes), np.hstack(scores), people, flights, images),
    )
    write_truth(out / "truth.csv", truth)
    hills.write_dem(out / "dem.tif", heights_m + hills.survey_error(terrain_random, settings.dem_error_m))


def _fly(terrain: Terrain, random: np.random.Generator) -> _Flight:
    """Two or three passes by a target in the middle half of the terrain, at one frame a second."""
    position = hills.CENTRE_DEG + random.uniform(-1, 1, 2) * hills.CELLS * hills.CELL_DEG / 4
    target_geodetic = np.append(position, terrain.sample(position)[0])
    passes: list[Cameras] = []
    times_s: list[float] = []
    for _ in range(2 + (random.random() < _THIRD_SEQUENCE_CHANCE)):
        count = int(random.integers(*_SEQUENCE_FRAMES, endpoint=True))
        while (cameras := _try_pass(terrain, target_geodetic, count, random)) is None:
            pass
        passes.append(cameras)
        start_s = times_s[-1] + int(random.integers(*_PAUSE_S)) if times_s else 0.0
        times_s += [start_s + frame for frame in range(count)]
    return _Flight(target_geodetic, _join(passes), np.array(times_s))


def _try_pass(
    terrain: Terrain, target_geodetic: Floats, count: int, random: np.random.Generator
) -> Cameras | None:
    """A straight, level pass with a fixed gimbal; None if it leaves the ranges or loses the target."""
    at_target = LocalFrame.at(target_geodetic)
    middle_enu = random.uniform(*HORIZONTAL_M) * _headings_enu(random, 1)[0]
    ground_m = terrain.sample(to_geodetic(at_target.to_ecef(middle_enu)))[0]
    middle_enu[2] = ground_m + random.uniform(*ABOVE_GROUND_M) - target_geodetic[2]
    seconds = np.arange(count)[:, None] - (count - 1) / 2
    path_enu = middle_enu + seconds * random.uniform(*_SPEED_M_S) * _headings_enu(random, 1)
    east, north, up = -middle_enu
    aim_deg = np.degrees([np.arctan2(east, north), np.arctan2(up, np.hypot(east, north))])
    yaw_deg, pitch_deg = aim_deg + random.uniform(-_AIM_DEG, _AIM_DEG, 2)
    cameras = Cameras(
        geodetic=to_geodetic(at_target.to_ecef(path_enu)),
        attitude_deg=np.tile([yaw_deg % 360, max(pitch_deg, -90), 0], (count, 1)),
        size_px=np.full((count, 2), _SIZE_PX, dtype=float),
        focal_px=np.full((count, 2), _FOCAL_PX, dtype=float),
        principal_px=np.full((count, 2), _SIZE_PX) / 2,
        distortion=np.zeros((count, 5)),
    )
    # Each line of sight, from its camera to just short of the target.
    sight_geodetic = to_geodetic(at_target.to_ecef(path_enu * np.linspace(1, 0.002, 120)[:, None, None]))
    clearance_m = sight_geodetic[..., 2] - terrain.sample(sight_geodetic)[0]
    slant_m = np.linalg.norm(path_enu, axis=1)
    checks = [
        (clearance_m[0], ABOVE_GROUND_M),
        (np.linalg.norm(path_enu[:, :2], axis=1), HORIZONTAL_M),
        (slant_m, SLANT_M),
        (clearance_m, (0, np.inf)),
        (path_enu[:, 2] / slant_m, (np.sin(np.radians(5)), 1)),
        (cameras.project(at_target.origin_ecef) / cameras.size_px, (0.05, 0.95)),
    ]
    return cameras if all(((low <= x) & (x <= high)).all() for x, (low, high) in checks) else None


def _log(flight: _Flight, settings: FlightSettings, random: np.random.Generator) -> Cameras:
    """The poses as the drone records them: off by one draw for the flight and one for each frame."""
    s, cameras = settings, flight.cameras
    bias = [s.gnss_bias_m, s.gnss_bias_m, s.altitude_bias_m, s.yaw_bias_deg, s.tilt_bias_deg, s.tilt_bias_deg]
    noise = [s.gnss_noise_m, s.gnss_noise_m, s.altitude_noise_m, *[s.attitude_noise_deg] * 3]
    errors = random.normal(0, bias) + random.normal(0, noise, (len(flight.times_s), 6))
    shifts_ecef = errors[:, :3] @ LocalFrame.at(flight.target_geodetic).axes
    return replace(
        cameras,
        geodetic=to_geodetic(to_ecef(cameras.geodetic) + shifts_ecef),
        attitude_deg=(cameras.attitude_deg + errors[:, 3:] + 180) % 360 - 180,
    )


def _detect(
    flight: _Flight, terrain: Terrain, settings: FlightSettings, random: np.random.Generator
) -> Floats:
    """Boxes (n, 4) that stand on the target or, for an outlier, on the ground nearby."""
    cameras, count = flight.cameras, len(flight.times_s)
    at_target = LocalFrame.at(flight.target_geodetic)
    others_enu = random.uniform(*_OUTLIER_M, (count, 1)) * _headings_enu(random, count)
    others_geodetic = to_geodetic(at_target.to_ecef(others_enu))
    others_geodetic[:, 2] = terrain.sample(others_geodetic)[0]
    others_px = cameras.project(to_ecef(others_geodetic))
    outlier = (random.random(count) < settings.outlier_share) & np.isfinite(others_px[:, 0])
    feet_px = np.where(outlier[:, None], others_px, cameras.project(at_target.origin_ecef))
    feet_px = np.clip(feet_px + random.normal(0, settings.box_noise_px, (count, 2)), 0, cameras.size_px)
    slant_m = np.linalg.norm(at_target.to_enu(to_ecef(cameras.geodetic)), axis=1)
    (u, v), (width, height) = feet_px.T, np.outer(_PERSON_M, _FOCAL_PX / slant_m)
    return np.column_stack([u - width / 2, v - height, u + width / 2, v])


def _headings_enu(random: np.random.Generator, count: int) -> Floats:
    """Level unit vectors (count, 3)."""
    angles = random.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.sin(angles), np.cos(angles), np.zeros(count)])


def _join(parts: list[Cameras]) -> Cameras:
    return Cameras(*(np.vstack([getattr(part, field.name) for part in parts]) for field in fields(Cameras)))
