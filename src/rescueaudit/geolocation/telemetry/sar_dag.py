"""The SAR-DAG_raycast layout: `drone_data/CSVs/<flight>.csv` and `flights/<flight>/{REC,GT}/`."""

import math
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PureWindowsPath

import numpy as np

from rescueaudit.csvfiles import Row, read_csv
from rescueaudit.datasets.images import stored_size
from rescueaudit.datasets.listing import list_files
from rescueaudit.datasets.yolo import read_yolo
from rescueaudit.errors import InputError
from rescueaudit.geolocation.detections import Detections
from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.records import read_names
from rescueaudit.geolocation.telemetry.lens import MISSING_FOCAL, Lens, supplied_lens
from rescueaudit.geolocation.telemetry.photo_lens import photo_lens
from rescueaudit.geolocation.telemetry.shots import (
    Log,
    Shot,
    UnplacedError,
    is_position,
    logged_angles,
    missing_angles,
    refuse_missing,
    supply_angles,
)
from rescueaudit.geolocation.telemetry.tags import read_tags
from rescueaudit.geolocation.timestamps import read_times
from rescueaudit.settings.telemetry import TelemetrySettings
from rescueaudit.spelling import NameIndex

_TABLES = "drone_data/CSVs"
_ANGLES = tuple(f"gimbal_{axis}_degree" for axis in ("yaw", "pitch", "roll"))
_IDENTITY = ("file_name", "time", "gps_n", "gps_e")
_REQUIRED = ("file_name", "gps_n", "gps_e", *_ANGLES, "resolution_x", "resolution_y")


def is_sar_dag(folder: Path) -> bool:
    return (folder / _TABLES).is_dir()


def read_sar_dag(folder: Path, settings: TelemetrySettings, log: Log) -> None:
    """Add every flight's photos to the log. A CSV that combines other CSVs is left out."""
    tables = {
        path: read_csv(path, _REQUIRED)
        for path in (folder / name for name in list_files(folder / _TABLES, folder))
        if path.suffix.lower() == ".csv"
    }
    if not any(tables.values()):
        raise InputError(f"{folder / _TABLES} has no CSV with rows. Copy the dataset again.")
    taken = {path: {tuple(row[name] for name in _IDENTITY) for row in rows} for path, rows in tables.items()}
    has_photos = {path: (folder / "flights" / path.stem).is_dir() for path in tables}
    seen: set[tuple[str, ...]] = set()
    for path in sorted(tables, key=lambda path: (not has_photos[path], len(taken[path]), path)):
        if taken[path] & seen:
            log.notes.append(f"{path.name} is left out, since it repeats photos of other flights.")
        elif tables[path]:
            seen |= taken[path]
            _read_flight(folder, path.stem, tables[path], settings, log)
    log.shots.sort(key=lambda shot: shot.flight)


def read_sar_dag_boxes(folder: Path, frames: Frames) -> Detections:
    """The `GT` boxes of the frames. Each flight shows one person, who is named after it."""
    files = [name for name in list_files(folder / "flights", folder) if name.lower().endswith(".txt")]
    index = NameIndex(files)
    images, boxes_px, targets, sources = [], [], [], []
    for image, size_px in zip(frames.images, frames.cameras.size_px, strict=True):
        flight = Path(image).parts[1]
        found = index.find(f"flights/{flight}/GT/{Path(image).stem}.txt")
        if found is None:
            continue
        labels = read_yolo(folder, {image: files[found]}, None).labels[image]
        for place, problem in labels.problems:
            raise InputError(f"{folder / labels.source}, {place}: {problem}")
        for place, box in labels.boxes:
            images.append(image)
            boxes_px.append(
                np.array([box.x, box.y, box.x + box.width, box.y + box.height]) * np.tile(size_px, 2)
            )
            targets.append(flight)
            sources.append(f"{folder / labels.source}, {place}")
    if not images:
        raise InputError(f"{folder} has no box in flights/<flight>/GT/ for a listed photo. Give detections.")
    count = len(images)
    return Detections(
        images, np.array(boxes_px), np.full(count, np.nan), ["person"] * count, targets, sources
    )


def _read_flight(folder: Path, flight: str, rows: list[Row], settings: TelemetrySettings, log: Log) -> None:
    photos = folder / "flights" / flight / "REC"
    present = list_files(photos, photos) if photos.is_dir() else []
    index = NameIndex(present)
    done = set()
    for row, file, seconds, shown in zip(rows, read_names(rows, "file_name"), *read_times(rows), strict=True):
        file = PureWindowsPath(file).name
        found = index.find(file)
        name = f"flights/{flight}/REC/{file if found is None else present[found]}"
        if name in done:  # a row repeats for each detection
            continue
        done.add(name)
        time = datetime.fromisoformat(shown) if "T" in shown else float(seconds)
        try:
            path = None if found is None else folder / name
            log.shots.append(_shot(name, path, flight, row, time, settings))
        except UnplacedError as error:
            log.unplaced[name] = str(error)


def _shot(
    name: str, path: Path | None, flight: str, row: Row, time: datetime | float, settings: TelemetrySettings
) -> Shot:
    position = row.number("gps_n"), row.number("gps_e")
    if not is_position(*position):
        raise UnplacedError(f"has no position in {row.place}.")
    heading_deg = row.number("flight_yaw_degree", math.nan)
    attitude = supply_angles(logged_angles([row.number(a, math.nan) for a in _ANGLES]), heading_deg, settings)
    lens = _lens(path, row, settings)
    refuse_missing(missing_angles(attitude, heading_deg) | ({} if lens else MISSING_FOCAL))
    assert lens is not None
    return Shot(
        *(name, row.place, path, flight, *position, attitude, lens),
        absolute_m=row.number("absolute_altitude", math.nan),
        relative_m=row.number("relative_altitude", math.nan),
        time=time,
        heading_deg=heading_deg,
    )


def _lens(path: Path | None, row: Row, settings: TelemetrySettings) -> Lens | None:
    """The photo's own lens, or else the CSV's `FOV` as the angle across the image's width."""
    if path and (lens := photo_lens(read_tags(path), math.nan, settings)):
        return lens
    taken_px = row.number("resolution_x"), row.number("resolution_y")
    if min(taken_px) < 1:
        raise row.error("the resolution is below one pixel. Give the photo's size.")
    size_px = stored_size(path) if path else taken_px
    fov = replace(row, cells={"fov": row["fov"].strip().removesuffix("deg")}).number("fov", math.nan)
    lens = supplied_lens(settings, taken_px, size_px, 1.0)
    if lens is None and 0 < fov < 180:
        focal_px = taken_px[0] / 2 / math.tan(math.radians(fov) / 2)
        lens = Lens(taken_px, (focal_px, focal_px)).fitted(size_px)
    return lens if lens and lens.is_plausible else None
