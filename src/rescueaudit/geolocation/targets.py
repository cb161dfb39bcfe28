"""From a flight's frames and detections to a ranked list of people, each with a position and a radius."""

from dataclasses import dataclass, replace

import numpy as np
from mgrs import MGRS

from rescueaudit.geolocation.bundle import Bundle
from rescueaudit.geolocation.detections import Detections
from rescueaudit.geolocation.flags import FLAGS, flag_estimate
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Floats, to_ecef
from rescueaudit.geolocation.methods import Method, find_method
from rescueaudit.geolocation.rays import cast_rays
from rescueaudit.geolocation.sightings import Sightings
from rescueaudit.geolocation.solution import Solution, radii_about_m
from rescueaudit.geolocation.steady_errors import SteadyError, correct, describe
from rescueaudit.geolocation.terrain import Terrain
from rescueaudit.geolocation.tracks import Track
from rescueaudit.settings.locate import EstimatorSettings

_UNKNOWN_SCORE = 0.5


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
        return str(MGRS().toMGRS(*self.geodetic[:2])) if np.isfinite(self.geodetic).all() else ""


@dataclass(frozen=True)
class Located:
    targets: list[Target]
    """By the sum of their rays' scores; then the single sightings, then those without a fix."""
    sightings: Sightings
    """Its rays are cast from the `corrected` frames."""
    steady_errors: dict[str, list[SteadyError]]
    """By flight; empty unless the method is `self-calibrating`."""
    corrected: Frames
    """All frames, without those errors."""

    def renamed(self, names: list[str]) -> "Located":
        """With a new name for each target."""
        targets = [
            replace(t, track=replace(t.track, target=n)) for t, n in zip(self.targets, names, strict=True)
        ]
        return replace(
            self, targets=targets, sightings=replace(self.sightings, tracks=[t.track for t in targets])
        )


def person_name(number: int) -> str:
    return f"person-{number}"


def locate_people(
    frames: Frames, detections: Detections, terrain: Terrain, method: str, settings: EstimatorSettings
) -> Located:
    """Every method gets all of a person's rays in a flight. Unnamed people are numbered by rank."""
    chosen, named = find_method(method), any(detections.targets)
    rays = cast_rays(frames, detections, terrain, settings)
    if named:  # refuses a name that is twice in a photo
        Sightings.named(frames, detections, rays, detections.targets, settings)
    solution = Solution.of(frames, rays, detections.targets if named else None, terrain, settings)
    corrected, steady_errors = frames, {}
    if chosen is None:
        corrected = correct(frames, solution.fits, terrain)
        steady_errors = {flight: describe(fit) for flight, fit in solution.fits.items()}
        rays = cast_rays(corrected, detections, terrain, settings)
    names = detections.targets if named else [f"{person:09}" for person in solution.people]
    sightings = Sightings.named(frames, detections, rays, names, settings)

    targets = [_locate(track, sightings, solution, chosen, settings) for track in sightings.tracks]
    beliefs = {i: b for i, target in enumerate(targets) if (b := solution.belief_of(target.track.valid))}
    radii_m = radii_about_m(list(beliefs.values()), np.array([targets[i].geodetic for i in beliefs]))
    for i, radius_m in zip(beliefs, radii_m.tolist(), strict=True):
        targets[i] = replace(targets[i], radius95_m=radius_m)
    scores = np.nan_to_num(rays.scores, nan=_UNKNOWN_SCORE)
    targets.sort(key=lambda target: (-min(len(target.track.valid), 2), -scores[target.track.valid].sum()))
    located = Located(targets, sightings, steady_errors, corrected)
    return located if named else located.renamed([person_name(rank + 1) for rank in range(len(targets))])


def _locate(
    track: Track, sightings: Sightings, solution: Solution, method: Method | None, settings: EstimatorSettings
) -> Target:
    """The target, as yet without its radius."""
    frames, seen = sightings.frames, sightings.rays.take(track.sightings)
    best = np.lexsort([seen.ranges_m, -seen.scores])[0]  # NaN sorts last
    geodetic, flags = _position(track, sightings, solution, method, settings)
    return Target(
        track=track,
        geodetic=geodetic,
        flags=[flag for flag in FLAGS if flag in flags],
        radius95_m=np.nan,
        best=int(track.sightings[best]),
        score=float(seen.scores[best]),
        best_image=frames.images[seen.frame[best]],
        first_seen=frames.times[seen.frame[0]],
        last_seen=frames.times[seen.frame[-1]],
    )


def _position(
    track: Track, sightings: Sightings, solution: Solution, method: Method | None, settings: EstimatorSettings
) -> tuple[Floats, set[str]]:
    belief = solution.belief_of(track.valid)
    if belief is None:
        return np.full(3, np.nan), {"no-fix"}
    used = track.valid
    if belief.last_ray is not None:
        used = np.array([belief.last_ray if belief.last_ray in used else used[-1]])
    bundle = Bundle.of(sightings.rays.take(used), settings)
    if method is None:
        geodetic = belief.geodetic
        fit_enu = bundle.frame.to_enu(to_ecef(geodetic))
    else:
        fit_enu = method.fit_enu(bundle, settings)
        geodetic = bundle.on_ground(fit_enu)
    flags = set(flag_estimate(bundle, fit_enu, geodetic, bool(method and method.fits_rays), settings))
    if belief.last_ray is not None:
        flags = flags - {"few-rays"} | {"moving"}
    if len(track.valid) == 1:
        flags.add("single-sighting")
    if solution.fits[track.flight].hypothesis.wrong_altitude:
        flags.add("wrong-altitude")
    return geodetic, flags
