"""Every method on flights with known targets, scored by one horizontal error per sequence."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rescueaudit.csvfiles import write_csv
from rescueaudit.errors import InputError
from rescueaudit.geolocation.bundle import Bundle
from rescueaudit.geolocation.detections import read_detections
from rescueaudit.geolocation.frames import read_frames
from rescueaudit.geolocation.geodesy import Floats, LocalFrame, horizontal_distance_m, to_ecef
from rescueaudit.geolocation.methods import ABLATION, METHODS
from rescueaudit.geolocation.rays import Rays
from rescueaudit.geolocation.records import NameIndex
from rescueaudit.geolocation.scoring import error_statistics
from rescueaudit.geolocation.sightings import METRE_DIGITS, Sightings, fixed, position_cells, write_rays
from rescueaudit.geolocation.terrain import Terrain, open_terrain
from rescueaudit.geolocation.tracks import Track
from rescueaudit.geolocation.truth import read_truth
from rescueaudit.settings.locate import EstimatorSettings
from rescueaudit.textfiles import write_json

FORMAT_VERSION = 1
ESTIMATE_COLUMNS = (
    *("method", "flight", "target", "sequence"),
    *("latitude", "longitude", "height_m", "east_m", "north_m", "error_m"),
)

Scored = list[tuple[Track, Floats]]
"""Tracks, each with its target's true geodetic position (3,)."""


def compare_methods(
    frames: Path, dem: Path, detections: Path, truth: Path, settings: EstimatorSettings, out: Path
) -> None:
    """Write `rays.csv`, `estimates.csv` and `summary.json` into `out`. Their offsets start at the truth."""
    true_positions = read_truth(truth)
    with open_terrain(dem) as terrain:
        sightings = Sightings.cast(read_frames(frames), read_detections(detections), terrain, settings)
        scored = _match_truth(sightings.tracks, true_positions, terrain, truth)
    if not any(track.sequences for track, _ in scored):
        raise InputError(f"No ray to a target of {truth} met the ground of {dem}: {sightings.failures()}.")

    rows = []
    errors_m = defaultdict(list)
    for track, true_geodetic in scored:
        at_truth = LocalFrame.at(true_geodetic)
        for name, sequence, geodetic in _estimate(track, sightings.rays, settings):
            errors_m[name].append(horizontal_distance_m(geodetic, true_geodetic))
            offsets_m = [*at_truth.to_enu(to_ecef(geodetic))[:2], errors_m[name][-1]]
            cells = [*position_cells(geodetic), *(fixed(offset, METRE_DIGITS) for offset in offsets_m)]
            rows.append([name, track.flight, track.target, sequence, *cells])

    summary = {
        "format_version": FORMAT_VERSION,
        "data": _describe_data(sightings, scored, len(true_positions)),
        "dem": {"file": dem.name}
        | {name: getattr(terrain, name) for name in ("crs_name", "width", "height", "cell_arcsec", "cell_m")},
        "settings": settings.model_dump(),
        "errors": {name: error_statistics(errors) for name, errors in errors_m.items()},
    }
    write_rays(out / "rays.csv", sightings, _offsets_from_truth(sightings.rays, scored))
    write_csv(out / "estimates.csv", ESTIMATE_COLUMNS, rows)
    write_json(out / "summary.json", summary)


def _match_truth(
    tracks: list[Track], truth: dict[str, tuple[float, float]], terrain: Terrain, path: Path
) -> Scored:
    """The tracks whose target is in `truth`, which is placed on the DEM."""
    index, positions = NameIndex(truth), np.array(list(truth.values()))
    geodetic = np.column_stack([positions, terrain.sample(positions)[0]])
    scored = [(track, geodetic[i]) for track in tracks if (i := index.find(track.target)) is not None]
    if not scored:
        seen = ", ".join(sorted({track.target for track in tracks})[:5]) or "no people"
        raise InputError(f"{path} names none of the detected targets ({seen}). Use the same names in both.")
    for track, (latitude, longitude, height_m) in scored:
        if np.isnan(height_m):
            raise InputError(
                f"{path}: {track.target}, at latitude {latitude}, longitude {longitude}, is off the DEM "
                f"or in a void. {terrain.path} covers {terrain.extent()}."
            )
    return scored


def _estimate(track: Track, rays: Rays, settings: EstimatorSettings) -> Iterator[tuple[str, int, Floats]]:
    """Each method's name, each sequence's number, and the geodetic estimate (3,)."""
    if not track.sequences:
        return
    flight = Bundle.of(rays.take(track.valid), settings)
    sequences = [Bundle.of(rays.take(members), settings) for members in track.sequences]
    for name, method in (ABLATION | METHODS).items():
        bundles = [flight] if method.whole_flight else sequences
        estimates = [bundle.on_ground(method.fit_enu(bundle, settings)) for bundle in bundles]
        for index in range(len(sequences)):
            yield name, index + 1, estimates[0 if method.whole_flight else index]


def _offsets_from_truth(rays: Rays, scored: Scored) -> dict[str, Floats]:
    """Columns (n,) that place each ray's camera and hit relative to its target; NaN without truth."""
    offsets_m = np.full((len(rays), 5), np.nan)
    for track, true_geodetic in scored:
        at_truth, seen = LocalFrame.at(true_geodetic), rays.take(track.sightings)
        offsets_m[track.sightings] = np.hstack(
            [at_truth.to_enu(seen.hits_ecef)[:, :2], at_truth.to_enu(seen.origins_ecef)]
        )
    names = ("east_m", "north_m", "camera_east_m", "camera_north_m", "camera_up_m")
    return dict(zip(names, offsets_m.T, strict=True))


def _describe_data(sightings: Sightings, scored: Scored, true_targets: int) -> dict[str, Any]:
    tracks = [track for track, _ in scored]
    rays = sightings.rays.take(np.concatenate([track.sightings for track in tracks]))
    located = {track.target for track in tracks if track.sequences}
    return {
        "flights": len({track.flight for track in tracks}),
        "locations": len({tuple(geodetic) for _, geodetic in scored}),
        "sequences": sum(len(track.sequences) for track in tracks),
        "frames": len(set(rays.frame)),
        "rays": len(rays),
        "valid_rays": sum(len(track.valid) for track in tracks),
        "timed": bool(np.isfinite(sightings.frames.times_s).all()),
        "targets_without_truth": len({t.target for t in sightings.tracks} - {t.target for t in tracks}),
        "targets_without_fix": max(true_targets - len(located), 0),
    }
