"""Every method on flights with known targets, scored by one horizontal error per sequence."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from rescueaudit.csvfiles import write_csv
from rescueaudit.errors import InputError
from rescueaudit.geolocation.bundle import Bundle
from rescueaudit.geolocation.detections import Detections, read_detections
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Floats, LocalFrame, horizontal_distance_m, to_ecef
from rescueaudit.geolocation.methods import ABLATION, METHODS, PAPER_METHODS, SELF_CALIBRATING
from rescueaudit.geolocation.rays import Rays, cast_rays, split_unplaced
from rescueaudit.geolocation.scoring import FEWEST_CLUSTERS, STATISTICS, cluster_intervals, error_statistics
from rescueaudit.geolocation.sightings import METRE_DIGITS, Sightings, fixed, position_cells, write_rays
from rescueaudit.geolocation.solution import Belief, Solution, radii_about_m
from rescueaudit.geolocation.steady_errors import describe
from rescueaudit.geolocation.telemetry.reading import read_flight
from rescueaudit.geolocation.telemetry.sar_dag import is_sar_dag, read_sar_dag_boxes
from rescueaudit.geolocation.terrain import Terrain, open_terrain
from rescueaudit.geolocation.tracks import Track, name_by_flight
from rescueaudit.geolocation.truth import read_truth
from rescueaudit.geolocation.truth_matching import name_by_truth
from rescueaudit.settings.locate import MATCH_M, EstimatorSettings
from rescueaudit.settings.telemetry import TelemetrySettings
from rescueaudit.spelling import NameIndex
from rescueaudit.textfiles import write_json

FORMAT_VERSION = 1
ESTIMATE_COLUMNS = (
    *("method", "flight", "target", "sequence"),
    *("latitude", "longitude", "height_m", "east_m", "north_m", "error_m"),
)
"""Those that every `estimates.csv` has. `radius95_m` follows them."""

Scored = list[tuple[Track, Floats]]
"""Tracks, each with its target's true geodetic position (3,)."""


def compare_methods(
    frames: Path,
    dem: Path,
    detections: Path | None,
    truth: Path,
    settings: EstimatorSettings,
    out: Path,
    telemetry: TelemetrySettings | None = None,
    match_m: float = MATCH_M,
) -> None:
    """Write `rays.csv`, `estimates.csv` and `summary.json` into `out`. Their offsets start at the truth."""
    true_positions = read_truth(truth)
    with open_terrain(dem) as terrain:
        poses = read_flight(frames, terrain, telemetry or TelemetrySettings())
        boxes, unplaced, _ = split_unplaced(poses, _read_boxes(detections, frames, poses))
        sightings, solution = _solve(poses, boxes, true_positions, terrain, settings, match_m)
        scored = _match_truth(sightings.tracks, true_positions, terrain, truth)

    estimates, cases, beliefs = defaultdict[str, list](list), [], []
    for track, true_geodetic in scored:
        if belief := solution.belief_of(track.valid):
            for name, positions in _estimate(track, sightings.rays, belief, settings):
                estimates[name] += positions
            cases += [(track, number + 1, true_geodetic) for number in range(len(track.sequences))]
            beliefs += [belief] * len(track.sequences)
    if not cases:
        raise InputError(f"No ray to a target of {truth} met the ground of {dem}: {sightings.failures()}.")

    radii_m = {name: radii_about_m(beliefs, np.array(estimates[name])) for name in METHODS}
    rows, errors_m = [], {name: np.empty(len(cases)) for name in estimates}
    for i, (track, sequence, true_geodetic) in enumerate(cases):
        at_truth = LocalFrame.at(true_geodetic)
        for name, positions in estimates.items():
            errors_m[name][i] = horizontal_distance_m(positions[i], true_geodetic)
            radius_m = radii_m[name][i] if name in radii_m else np.nan
            lengths_m = [*at_truth.to_enu(to_ecef(positions[i]))[:2], errors_m[name][i], radius_m]
            cells = [*position_cells(positions[i]), *(fixed(length, METRE_DIGITS) for length in lengths_m)]
            rows.append([name, track.flight, track.target, sequence, *cells])

    summary = {
        "format_version": FORMAT_VERSION,
        "data": _describe_data(sightings, scored, len(true_positions)),
        "dem": {"file": dem.name}
        | {name: getattr(terrain, name) for name in ("crs_name", "width", "height", "cell_arcsec", "cell_m")},
        "settings": settings.model_dump(),
        **_summarise(errors_m, radii_m, [track for track, _, _ in cases]),
        "steady_errors": {flight: list(map(asdict, describe(fit))) for flight, fit in solution.fits.items()},
    }
    write_rays(out / "rays.csv", sightings, _offsets_from_truth(sightings.rays, scored), unplaced)
    write_csv(out / "estimates.csv", [*ESTIMATE_COLUMNS, "radius95_m"], rows)
    write_json(out / "summary.json", summary)


def _read_boxes(detections: Path | None, source: Path, frames: Frames) -> Detections:
    if detections is not None:
        return read_detections(detections)
    if not is_sar_dag(source):
        raise InputError(f"{source} holds no boxes, as a SAR-DAG_raycast folder would. Give `detections`.")
    return read_sar_dag_boxes(source, frames)


def _solve(
    frames: Frames,
    detections: Detections,
    truth: dict[str, tuple[float, float]],
    terrain: Terrain,
    settings: EstimatorSettings,
    match_m: float,
) -> tuple[Sightings, Solution]:
    """Unnamed detections are grouped and named by `truth`, unless it has one person for each whole flight."""
    rays = cast_rays(frames, detections, terrain, settings)
    names, index = name_by_flight(frames, detections, rays), NameIndex(truth)
    one_per_flight = len(set(rays.frame)) == len(rays) and any(index.find(n) is not None for n in set(names))
    if any(detections.targets) or one_per_flight:
        sightings = Sightings.named(frames, detections, rays, names, settings)
        return sightings, Solution.of(frames, rays, names, terrain, settings)
    solution = Solution.of(frames, rays, None, terrain, settings)
    names = name_by_truth(frames, rays, solution, truth, match_m)
    if truth.keys().isdisjoint(names):
        raise InputError(
            f"None of the {len(solution.beliefs)} people found is within {match_m:g} m of a true one."
        )
    return Sightings.named(frames, detections, rays, names, settings), solution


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


def _estimate(
    track: Track, rays: Rays, belief: Belief, settings: EstimatorSettings
) -> Iterator[tuple[str, list[Floats]]]:
    """Each method's name, and its geodetic estimate (3,) for each sequence."""
    flight = Bundle.of(rays.take(track.valid), settings)
    sequences = [Bundle.of(rays.take(members), settings) for members in track.sequences]
    for name, method in (ABLATION | PAPER_METHODS).items():
        bundles = [flight] if method.whole_flight else sequences
        estimates = [bundle.on_ground(method.fit_enu(bundle, settings)) for bundle in bundles]
        yield name, estimates * len(sequences) if method.whole_flight else estimates
    yield SELF_CALIBRATING, [belief.geodetic] * len(sequences)


def _summarise(
    errors_m: dict[str, Floats], radii_m: dict[str, Floats], tracks: list[Track]
) -> dict[str, Any]:
    """`tracks` has one entry for each error. Intervals are over flights or, where few, over targets."""
    table = np.array(list(errors_m.values()))
    over = "flights" if len({track.flight for track in tracks}) >= FEWEST_CLUSTERS else "targets"
    clusters = [track.flight if over == "flights" else track.target for track in tracks]
    intervals = cluster_intervals(table, clusters, error_statistics)

    def by_name(values: list[list[Any]]) -> dict[str, dict[str, Any]]:
        return {
            name: dict(zip(STATISTICS, row, strict=True)) for name, row in zip(errors_m, values, strict=True)
        }

    return {
        "errors": by_name(error_statistics(table).tolist()),
        "intervals": by_name(
            [[None] * len(STATISTICS)] * len(table) if intervals is None else intervals.tolist()
        ),
        "intervals_over": None if intervals is None else over,
        "radii": {
            name: {"median_m": float(np.median(radii)), "inside": float(np.mean(errors_m[name] <= radii))}
            for name, radii in radii_m.items()
        },
    }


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
