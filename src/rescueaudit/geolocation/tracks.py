"""Which rays belong together: one target in one flight, and its unbroken sequences."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rescueaudit.errors import InputError
from rescueaudit.geolocation.detections import Detections
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Indices
from rescueaudit.geolocation.raycast import NoFix
from rescueaudit.geolocation.rays import Rays

_UNNAMED_TARGET = "target"


@dataclass(frozen=True)
class Track:
    """The sightings of one target in one flight, as indices of rays in time order."""

    flight: str
    target: str
    sightings: Indices
    valid: Indices
    """The sightings that met the ground."""
    sequences: list[Indices]
    """`valid`, cut at each long pause. Without times, it is one sequence."""


def name_by_flight(frames: Frames, detections: Detections, rays: Rays) -> list[str]:
    """Each ray's target. Without names a flight has one, named after it, as the paper assumes."""
    flights = (frames.flights[frame] for frame in rays.frame)
    return [
        name or flight or _UNNAMED_TARGET for name, flight in zip(detections.targets, flights, strict=True)
    ]


def group_tracks(
    frames: Frames, detections: Detections, rays: Rays, names: Sequence[str], gap_s: float
) -> list[Track]:
    """Tracks by flight and by each ray's target in `names`."""
    members: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for ray in np.flatnonzero(rays.reasons != NoFix.NOT_A_PERSON.value).tolist():
        frame = int(rays.frame[ray])
        first = members[frames.flights[frame], names[ray]].setdefault(frame, ray)
        if first != ray:
            fix = (
                f"Both are named {names[ray]!r}: rename or remove one."
                if detections.targets[ray]
                else "Without a `target` column a flight must show one person: add that column, naming each."
            )
            raise InputError(
                f"{detections.sources[ray]}: a second detection in {frames.images[frame]} "
                f"(the first: {detections.sources[first]}). {fix}"
            )
    times_s = frames.times_s[rays.frame]
    tracks = []
    for (flight, target), by_frame in sorted(members.items()):
        sightings = np.array([by_frame[frame] for frame in sorted(by_frame)])
        sightings = sightings[np.argsort(times_s[sightings], kind="stable")]
        valid = sightings[rays.reasons[sightings] == ""]
        # Rounding keeps a pause of exactly `gap_s` from depending on the last bit of a timestamp.
        breaks = np.flatnonzero(np.diff(times_s[valid]).round(5) > gap_s) + 1
        tracks.append(Track(flight, target, sightings, valid, np.split(valid, breaks) if len(valid) else []))
    return tracks
