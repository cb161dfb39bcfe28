"""From a flight's files to a position for each person, and the `targets.csv` that lists them."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mgrs import MGRS

from rescueaudit.csvfiles import write_csv
from rescueaudit.errors import InputError
from rescueaudit.geolocation.bundle import Bundle
from rescueaudit.geolocation.detections import Detections, read_detections
from rescueaudit.geolocation.flags import flag_estimate
from rescueaudit.geolocation.frames import Frames, read_frames
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.geolocation.methods import Method, find_method
from rescueaudit.geolocation.sightings import Sightings, fixed, position_cells, write_rays
from rescueaudit.geolocation.terrain import Terrain, open_terrain
from rescueaudit.geolocation.tracks import Track
from rescueaudit.settings.locate import EstimatorSettings

_COLUMNS = (
    *("target", "latitude", "longitude", "mgrs", "height_m", "radius95_m", "rays", "score"),
    *("first_seen", "last_seen", "best_image", "flags", "flight"),
)


@dataclass(frozen=True)
class Target:
    """One person in one flight."""

    track: Track
    geodetic: Floats
    """(3,), with the height in the DEM's vertical datum; NaN without a fix."""
    flags: list[str]
    radius95_m: float
    """NaN without a fix."""
    best: int
    """The index of its best ray: the highest score, then the nearest."""
    score: float
    """That ray's score; NaN where unknown."""
    best_image: str
    first_seen: str
    last_seen: str

    @property
    def name(self) -> str:
        return self.track.target

    @property
    def flight(self) -> str:
        return self.track.flight

    @property
    def mgrs(self) -> str:
        """The 1 m square that holds the position; empty without a fix."""
        return str(MGRS().toMGRS(*self.geodetic[:2])) if len(self.track.valid) else ""


@dataclass(frozen=True)
class SteadyError:
    name: str
    unit: str
    estimate: float
    sd: float
    observable: bool


@dataclass(frozen=True)
class Located:
    targets: list[Target]
    sightings: Sightings
    steady_errors: dict[str, list[SteadyError]]
    corrected: Frames


def locate_people(
    frames: Frames, detections: Detections, terrain: Terrain, method: str, settings: EstimatorSettings
) -> Located:
    """Each person's position. Every method gets all of a target's rays in a flight."""
    chosen = find_method(method)
    sightings = Sightings.cast(frames, detections, terrain, settings)
    return Located([_locate(t, sightings, chosen, settings) for t in sightings.tracks], sightings, {}, frames)


def locate_targets(
    frames: Path, dem: Path, detections: Path, method: str, settings: EstimatorSettings, out: Path
) -> list[Target]:
    """Write `targets.csv` and `rays.csv` into `out`. Every method gets all of a target's rays in a flight."""
    chosen = find_method(method)
    targets_path, rays_path = out / "targets.csv", out / "rays.csv"
    for source in (frames, detections):
        if source.resolve() in (targets_path.resolve(), rays_path.resolve()):
            raise InputError(f"The output would replace {source}. Choose another folder.")
    with open_terrain(dem) as terrain:
        sightings = Sightings.cast(read_frames(frames), read_detections(detections), terrain, settings)
    targets = [_locate(track, sightings, chosen, settings) for track in sightings.tracks]
    try:
        write_rays(rays_path, sightings, {})
        write_csv(targets_path, _COLUMNS, (_row(target, sightings) for target in targets))
    except OSError as error:
        raise InputError(f"Cannot write into {out}: {error.strerror}. Choose another folder.") from None
    if not any(len(track.valid) for track in sightings.tracks):
        raise InputError(
            f"No detection gave a position ({sightings.failures()}); {rays_path} lists them. Check that "
            "pitch is 0 when level and −90 straight down, that the DEM covers the view, and that the class "
            "is `person`."
        )
    if failures := sightings.failures():
        logging.getLogger(__name__).warning("Rays without a fix: %s. See %s.", failures, rays_path)
    return targets


def _locate(track: Track, sightings: Sightings, method: Method, settings: EstimatorSettings) -> Target:
    frames, seen = sightings.frames, sightings.rays.take(track.sightings)
    best = np.lexsort([seen.ranges_m, -seen.scores])[0]
    times = frames.times[seen.frame[0]], frames.times[seen.frame[-1]]
    rest = np.nan, int(track.sightings[best]), seen.scores[best], frames.images[seen.frame[best]], *times
    if not len(track.valid):
        return Target(track, np.full(3, np.nan), ["no-fix"], *rest)
    bundle = Bundle.of(sightings.rays.take(track.valid), settings)
    fit_enu = method.fit_enu(bundle, settings)
    flags = flag_estimate(bundle, fit_enu, method, settings)
    if len(track.valid) > 1 and not sightings.detections.targets[track.valid[0]]:
        flags.append("assumed-one-target")
    return Target(track, bundle.on_ground(fit_enu), flags, *rest)


def _row(target: Target, sightings: Sightings) -> list[object]:
    track, frames = target.track, sightings.frames
    seen = sightings.rays.take(track.sightings)
    best = np.lexsort([seen.ranges_m, -seen.scores])[0]  # the highest score, then the nearest; NaN sorts last
    latitude, longitude, height_m = position_cells(target.geodetic)
    return [
        *(track.target, latitude, longitude, target.mgrs, height_m, None, len(track.valid)),
        *(fixed(seen.scores[best], 3), frames.times[seen.frame[0]], frames.times[seen.frame[-1]]),
        *(frames.images[seen.frame[best]], " ".join(target.flags), track.flight),
    ]
