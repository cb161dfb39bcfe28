"""A flight's detections as rays and tracks, and the `rays.csv` that lists them."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rescueaudit.csvfiles import write_csv
from rescueaudit.geolocation.detections import Detections
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.geolocation.rays import Rays, cast_rays
from rescueaudit.geolocation.terrain import Terrain
from rescueaudit.geolocation.tracks import Track, group_tracks
from rescueaudit.settings.locate import EstimatorSettings

DEGREE_DIGITS = 9  # 0.1 mm
METRE_DIGITS = 4


@dataclass(frozen=True)
class Sightings:
    frames: Frames
    detections: Detections
    rays: Rays
    tracks: list[Track]

    @classmethod
    def cast(
        cls, frames: Frames, detections: Detections, terrain: Terrain, settings: EstimatorSettings
    ) -> Self:
        rays = cast_rays(frames, detections, terrain, settings)
        return cls(frames, detections, rays, group_tracks(frames, detections, rays, settings.sequence_gap_s))

    def failures(self) -> str:
        """How many rays gave no fix, by reason, in words; empty if all did."""
        counts = Counter(reason for reason in self.rays.reasons if reason)
        return ", ".join(f"{count} {reason}" for reason, count in counts.most_common())


def fixed(value: float, digits: int) -> str:
    """A number for a CSV cell, without an exponent; empty for NaN."""
    return f"{value:z.{digits}f}" if math.isfinite(value) else ""


def position_cells(geodetic: Floats) -> list[str]:
    """Latitude, longitude and height."""
    return list(map(fixed, geodetic, (DEGREE_DIGITS, DEGREE_DIGITS, METRE_DIGITS)))


def write_rays(path: Path, sightings: Sightings, extra: dict[str, Floats]) -> None:
    """One row per detection: its point on the ground or the reason for none, then `extra` columns (n,)."""
    frames, rays = sightings.frames, sightings.rays
    targets = list(sightings.detections.targets)
    sequences: dict[int, int] = {}
    for track in sightings.tracks:
        for ray in track.sightings:
            targets[ray] = track.target
        for number, members in enumerate(track.sequences, start=1):
            sequences.update(dict.fromkeys(members.tolist(), number))
    u, v = sightings.detections.pixels.T
    numbers = {
        "u": u,
        "v": v,
        "range_m": rays.ranges_m,
        "depression_deg": rays.depressions_deg,
        "above_ground_m": rays.above_ground_m,
    } | extra
    rows = (
        [
            *(
                frames.images[frame],
                frames.flights[frame],
                targets[ray],
                sequences.get(ray),
                rays.reasons[ray],
            ),
            *position_cells(rays.hits_geodetic[ray]),
            *(fixed(values[ray], METRE_DIGITS) for values in numbers.values()),
        ]
        for ray, frame in enumerate(rays.frame)
    )
    columns = ["image", "flight", "target", "sequence", "reason", "latitude", "longitude", "height_m"]
    write_csv(path, [*columns, *numbers], rows)
