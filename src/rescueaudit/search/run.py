"""One search, from a flight's files to the folder that a team takes away."""

import os
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np

from rescueaudit.audit.workers import Progress
from rescueaudit.datasets.images import is_image_name
from rescueaudit.errors import InputError
from rescueaudit.geolocation.detections import Detections, read_detections, write_detections
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Indices
from rescueaudit.geolocation.methods import DEFAULT_METHOD, find_method
from rescueaudit.geolocation.rays import check_cameras, split_unplaced
from rescueaudit.geolocation.sightings import write_rays
from rescueaudit.geolocation.targets import Located, locate_people
from rescueaudit.geolocation.telemetry.reading import read_flight
from rescueaudit.geolocation.telemetry.sar_dag import is_sar_dag, read_sar_dag_boxes
from rescueaudit.geolocation.terrain import Terrain, open_terrain
from rescueaudit.search import exchange, tables
from rescueaudit.search.coverage import Coverage, measure_coverage
from rescueaudit.search.crops import cut_crops
from rescueaudit.search.imagery import find_images, thin_videos
from rescueaudit.search.page import Captions, write_page
from rescueaudit.search.wording import counted, has_fix, steady_errors
from rescueaudit.settings.detect import DetectSettings
from rescueaudit.settings.locate import EstimatorSettings
from rescueaudit.settings.search import SearchSettings
from rescueaudit.settings.telemetry import TelemetrySettings

OUTPUTS = (
    *("map.html", "targets.csv", "targets.geojson", "targets.kml", "targets.gpx"),
    *("coverage.geojson", "rays.csv", "steady_errors.csv"),
)
MODEL_DETECTIONS = "model_detections.csv"
_LOOSE_ALTITUDE_M = 10
_NAMED = 5


@dataclass(frozen=True)
class Search:
    """What to search, and how. It takes `detections` or `model`, or neither for a SAR-DAG_raycast folder."""

    frames: Path
    dem: Path
    detections: Path | None = None
    model: Path | None = None
    module: Path | None = None
    """The Python file of the model's architecture, if it is a user's own."""
    images: Path | None = None
    """The folder of the frames' pictures, if they are not beside `frames`."""
    infrared: Path | None = None
    """For an RGB-IR model: the folder of the photos' registered partners, or the video's."""
    method: str = DEFAULT_METHOD
    settings: SearchSettings = field(default_factory=SearchSettings)
    telemetry: TelemetrySettings = field(default_factory=TelemetrySettings)
    detect: DetectSettings = field(default_factory=DetectSettings)
    estimator: EstimatorSettings = field(default_factory=EstimatorSettings)
    title: str = ""
    """Of the map; by default the name of `frames`."""


@dataclass(frozen=True)
class Outcome:
    located: Located
    coverage: Coverage
    captions: Captions


@dataclass(frozen=True)
class _Seen:
    """The detections, and the frames in which they were looked for."""

    detections: Detections
    searched: Indices
    person_px: float
    warnings: list[str]


def run_search(search: Search, out: Path, progress: Progress = lambda *_: None) -> Outcome:
    """Write `OUTPUTS` into `out`, and with a model its `MODEL_DETECTIONS`."""
    find_method(search.method)
    _check_paths(search, out)
    with open_terrain(search.dem) as terrain:
        frames = read_flight(search.frames, terrain, search.telemetry)
        if search.images:
            frames = replace(frames, paths=find_images(frames, search.images))
        if search.model:
            _check_flight(frames, terrain)
            seen = _detect(search, search.model, frames, progress)
            write_detections(out / MODEL_DETECTIONS, seen.detections)  # at once, since they took longest
        else:
            seen = _read(search, frames)
        placed, unplaced, _ = split_unplaced(frames, seen.detections)
        located = locate_people(frames, placed, terrain, search.method, search.estimator)
        _check_flight(frames, terrain)
        coverage = measure_coverage(located.corrected.cameras, seen.searched, terrain, seen.person_px)
        crops, uncut = cut_crops(located, progress)
        warnings = [*frames.notes, *seen.warnings, *_warnings(located, coverage, unplaced, uncut)]
        captions = Captions(
            search.title or search.frames.resolve().name, warnings, _facts(search, located, coverage)
        )

        tables.write_targets(out / "targets.csv", located)
        tables.write_steady_errors(out / "steady_errors.csv", located)
        write_rays(out / "rays.csv", located.sightings, {}, unplaced)
        exchange.write_geojson(out / "targets.geojson", located)
        exchange.write_kml(out / "targets.kml", located)
        exchange.write_gpx(out / "targets.gpx", located)
        exchange.write_coverage(out / "coverage.geojson", coverage)
        write_page(out / "map.html", located, coverage, crops, terrain, captions)

    if search.detections and len(placed.images) and not any(map(has_fix, located.targets)):
        raise InputError(
            f"No detection gave a position ({located.sightings.failures()}); {out / 'rays.csv'} lists them. "
            "Check that pitch is 0 when level and −90 straight down, that the DEM covers the view, and that "
            "the class is `person`."
        )
    return Outcome(located, coverage, captions)


def _check_paths(search: Search, out: Path) -> None:
    """Stop before any work if the boxes have no single source, or an output would touch an input."""
    if search.detections and search.model:
        raise InputError("Give --detections or --model, not both.")
    if not search.detections and not search.model and not is_sar_dag(search.frames):
        raise InputError(
            "Give --model CHECKPOINT to search the photos, or --detections CSV with their boxes."
        )
    written = {out.resolve() / name for name in (*OUTPUTS, *([MODEL_DETECTIONS] if search.model else []))}
    sources = (
        search.frames,
        search.dem,
        search.detections,
        search.model,
        search.images,
        search.infrared,
        search.telemetry.geoid,
    )
    for source in filter(None, sources):
        if written & {source.resolve(), source.parent.resolve() / source.name}:
            raise InputError(f"The output would replace {source}. Choose another folder.")
        if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{out} is inside the input {source}. Choose a folder outside it.")
    existing = next(folder for folder in (out.resolve(), *out.resolve().parents) if folder.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write into {out}: {existing} is no writable folder. Choose another.")


def _check_flight(frames: Frames, terrain: Terrain) -> None:
    """Refuse a flight that is nowhere above the DEM, whether or not anyone is detected in it."""
    geodetic = frames.cameras.geodetic
    if not (geodetic[:, 2] > terrain.sample(geodetic)[0]).any():
        check_cameras(frames, np.arange(len(geodetic)), terrain)


def _read(search: Search, frames: Frames) -> _Seen:
    path = search.detections
    detections = read_detections(path) if path else read_sar_dag_boxes(search.frames, frames)
    return _Seen(detections, thin_videos(frames, search.settings.every_s), search.settings.person_px, [])


def _detect(search: Search, model: Path, frames: Frames, progress: Progress) -> _Seen:
    from rescueaudit.search.spotting import spot_people  # torch loads only if it is needed

    settings, folder = search.settings, search.images or search.frames
    unplaced = {n: folder / n for n in frames.unplaced if is_image_name(n) and (folder / n).is_file()}
    chosen = thin_videos(frames, settings.every_s)
    spotted = spot_people(
        *(frames, chosen, unplaced, model, search.detect, progress),
        person_class=settings.person_class,
        module=search.module,
        infrared=search.infrared,
    )
    warnings = [
        f"{counted(len(spotted.unread), 'picture')} could not be searched. The first: {reason}"
        for reason in spotted.unread[:1]
    ]
    return _Seen(spotted.detections, spotted.searched, settings.person_px * spotted.shrinking, warnings)


def _warnings(located: Located, coverage: Coverage, unplaced: Detections, uncut: list[str]) -> list[str]:
    warnings = []
    if images := list(dict.fromkeys(unplaced.images)):
        named = ", ".join(images[:_NAMED]) + " and the others in rays.csv" * (len(images) > _NAMED)
        warnings.append(
            f"Someone was detected in {counted(len(images), 'picture')} without a pose, and is not on the "
            f"map. Look at {named}."
        )
    if failures := located.sightings.failures():
        warnings.append(f"Detections without a position: {failures}. See rays.csv.")
    if blind := coverage.blind_photos:
        warnings.append(
            f"No ground counts as in view for {blind:,} of {counted(len(coverage.footprints), 'picture')}: "
            "the camera is off the DEM, underground, too far from the ground or looking away from it."
        )
    frames = located.sightings.frames
    fitted = {
        flight
        for flight, errors in located.steady_errors.items()
        if any(error.name == "altitude" and error.sd < _LOOSE_ALTITUDE_M for error in errors)
    }
    if set(compress(frames.flights, frames.altitude_sd_m > _LOOSE_ALTITUDE_M)) - fitted:
        warnings.append(
            "The altitude is uncertain by tens of metres, so the ground in view may be far smaller than "
            "drawn. Give --takeoff LAT,LON."
        )
    if uncut:
        warnings.append(f"No crops from {counted(len(uncut), 'picture')}. The first: {uncut[0]}")
    return warnings


def _facts(search: Search, located: Located, coverage: Coverage) -> dict[str, str]:
    frames, source = located.sightings.frames, search.model or search.detections
    boxes = f"{len(located.sightings.rays):,}"
    facts = {
        "Pictures": f"{len(coverage.footprints):,} of {len(frames.images) + len(frames.unplaced):,} mapped",
        "Detections": f"{boxes} {'by' if search.model else 'from'} {source.name if source else 'the labels'}",
        "Terrain": search.dem.resolve().name,
        "Method": search.method,
    }
    for flight, errors in list(located.steady_errors.items())[:_NAMED]:
        facts[f"Steady errors {flight}".strip()] = steady_errors(errors)
    if len(located.steady_errors) > _NAMED:
        facts["Other flights"] = "see steady_errors.csv"
    return facts
