"""A flight's detections as rays and tracks, and the `rays.csv` that lists them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rescueaudit.csvfiles import write_csv
from rescueaudit.geolocation.detections import Detections
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.geolocation.raycast import NoFix
from rescueaudit.geolocation.rays import Rays, cast_rays
from rescueaudit.geolocation.terrain import Terrain
from rescueaudit.geolocation.tracks import Track, group_tracks, name_by_flight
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
        """Grouped by the detections' own names, or else as one person per flight."""
        rays = cast_rays(frames, detections, terrain, settings)
        return cls.named(frames, detections, rays, name_by_flight(frames, detections, rays), settings)

    @classmethod
    def named(
        cls,
        frames: Frames,
        detections: Detections,
        rays: Rays,
        names: Sequence[str],
        settings: EstimatorSettings,
    ) -> Self:
        """Grouped by each ray's target in `names`."""
        tracks = group_tracks(frames, detections, rays, names, settings.sequence_gap_s)
        return cls(frames, detections, rays, tracks)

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


def write_rays(
    path: Path, sightings: Sightings, extra: dict[str, Floats], unplaced: Detections | None = None
) -> None:
    """One row per detection: its point on the ground or the reason for none, then `extra` columns (n,).

    Detections in photos without a pose, `unplaced`, come last.
    """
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
    rows: list[list[object]] = [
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
    ]
    if unplaced is not None:
        for image, target, pixel in zip(unplaced.images, unplaced.targets, unplaced.pixels, strict=True):
            cells = [fixed(value, METRE_DIGITS) for value in pixel] + [""] * (len(numbers) - 2)
            rows.append([image, "", target, None, NoFix.NO_POSE.value, "", "", "", *cells])
    columns = ["image", "flight", "target", "sequence", "reason", "latitude", "longitude", "height_m"]
    write_csv(path, [*columns, *numbers], rows)
