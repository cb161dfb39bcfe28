"""A flight, from whichever files describe it."""

import math
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from rescueaudit.datasets.images import is_image_name
from rescueaudit.datasets.listing import list_files
from rescueaudit.datasets.photos import is_video_name
from rescueaudit.errors import InputError
from rescueaudit.geolocation.camera import Cameras
from rescueaudit.geolocation.frames import UNDERGROUND_FIXES, Frames, frames_of, read_frame_rows
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.geolocation.telemetry.altitude import Altitudes, LoggedAltitudes, resolve_altitudes
from rescueaudit.geolocation.telemetry.photos import read_photos
from rescueaudit.geolocation.telemetry.sar_dag import is_sar_dag, read_sar_dag
from rescueaudit.geolocation.telemetry.shots import Log, Shot, UnplacedError
from rescueaudit.geolocation.telemetry.videos import beside, is_subtitle_name, read_video
from rescueaudit.geolocation.terrain import Terrain
from rescueaudit.settings.telemetry import TelemetrySettings

_YAW_DISAGREEMENT_DEG = 10
_LANDED_M = 1.0  # above take-off
_FOR_CSV = {"takeoff", "altitude_datum", "altitude_offset_m", "dem_datum", "geoid"}


def read_flight(source: Path, terrain: Terrain, settings: TelemetrySettings) -> Frames:
    """The frames of a CSV, a photo, a video or its subtitles, a folder of those, or SAR-DAG_raycast.

    Names are POSIX paths within the folder, and `<video>#<index from 0>` for a video's frames. Heights are in
    the DEM's datum. An image without a usable pose goes to `unplaced`; if all do, that is an error.
    """
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    log = Log()
    if is_sar_dag(source):
        read_sar_dag(source, settings, log)
    elif source.is_dir():
        _read_files(source, list_files(source, source), terrain, settings, log)
    elif is_image_name(source.name) or is_video_name(source) or is_subtitle_name(source):
        _read_files(source.parent, [source.name], terrain, settings, log)
    else:
        return _read_csv(source, terrain, settings)
    _refuse_empty(source, log)
    altitudes = resolve_altitudes(_logged_altitudes(log.shots), terrain, settings)
    kept = _airborne(source, log, altitudes, terrain)
    shots = [log.shots[i] for i in kept]
    times_s, times = _times(shots)
    notes = [
        *_unplaced_notes(log),
        *log.notes,
        *altitudes.notes,
        *_supplied_notes(settings),
        *_yaw_notes(shots),
    ]
    flights = [shot.flight for shot in shots]
    one_flight = len(set(flights)) == 1 and not is_sar_dag(source)
    return Frames(
        images=[shot.image for shot in shots],
        cameras=_cameras(shots, altitudes.heights_m[kept]),
        flights=[""] * len(shots)
        if one_flight
        else [source.resolve().name if f == "." else f for f in flights],
        times_s=times_s,
        times=times,
        sources=[shot.source for shot in shots],
        altitude_sd_m=altitudes.sd_m[kept],
        position_sd_m=np.array([shot.position_sd_m for shot in shots]),
        altitude_sources=altitudes.sources[kept].tolist(),
        paths=[shot.path for shot in shots],
        notes=list(dict.fromkeys(notes)),
        unplaced=log.unplaced,
    )


def _read_csv(path: Path, terrain: Terrain, settings: TelemetrySettings) -> Frames:
    rows = read_frame_rows(path)
    frames = frames_of(rows)
    positions, stated_m = frames.cameras.geodetic[:, :2], frames.cameras.geodetic[:, 2]
    logged = LoggedAltitudes(
        positions=positions,
        absolute_m=stated_m,
        relative_m=np.array(
            [row.number("relative_altitude_m", np.nan) if settings.takeoff else np.nan for row in rows]
        ),
        homes=np.full_like(positions, np.nan),
        rtk=np.zeros(len(rows), dtype=bool),
        datums=np.full(len(rows), None),
        flights=np.array(frames.flights),
    )
    altitudes = resolve_altitudes(logged, terrain, settings, stated=True)
    if unused := [name for name, value in settings if value is not None and name not in _FOR_CSV]:
        options = ", ".join(f"--{name.replace('_', '-')}" for name in unused)
        altitudes.notes.append(f"Not used, since {path.name} states every angle and lens: {options}.")
    return replace(
        frames,
        cameras=replace(frames.cameras, geodetic=np.column_stack([positions, altitudes.heights_m])),
        altitude_sd_m=altitudes.sd_m,
        altitude_sources=altitudes.sources.tolist(),
        paths=[_photo_beside(path, image) for image in frames.images],
        notes=altitudes.notes,
    )


def _photo_beside(table: Path, image: str) -> Path | None:
    try:
        return photo if is_image_name(image) and (photo := table.parent / image).is_file() else None
    except OSError:  # a name too long for a path
        return None


def _read_files(
    folder: Path, names: list[str], terrain: Terrain, settings: TelemetrySettings, log: Log
) -> None:
    read_photos({name: folder / name for name in names if is_image_name(name)}, settings, log)
    for name in names:
        path = folder / name
        alone = is_subtitle_name(path) and (len(names) == 1 or not beside(path, is_video_name))
        if alone or is_video_name(path):
            try:
                read_video(name, path, terrain, settings, log)
            except UnplacedError as error:
                log.unplaced[name] = str(error)


def _refuse_empty(source: Path, log: Log) -> None:
    if log.shots:
        return
    if not log.unplaced:
        raise InputError(f"{source} holds no photo, video or subtitle file. Give those, or a frames CSV.")
    reason = Counter(log.unplaced.values()).most_common(1)[0][0]
    name = next(name for name in log.unplaced if log.unplaced[name] == reason)
    others = f" None of the other {len(log.unplaced) - 1} has a usable pose either." * (len(log.unplaced) > 1)
    raise InputError(f"{(source if source.is_dir() else source.parent) / name} {reason}{others}")


def _logged_altitudes(shots: list[Shot]) -> LoggedAltitudes:
    return LoggedAltitudes(
        positions=np.array([(shot.latitude, shot.longitude) for shot in shots]),
        absolute_m=np.array([shot.absolute_m for shot in shots]),
        relative_m=np.array([shot.relative_m for shot in shots]),
        homes=np.array([shot.home for shot in shots]),
        rtk=np.array([shot.rtk for shot in shots]),
        datums=np.array([shot.datum for shot in shots], dtype=object),
        flights=np.array([shot.flight for shot in shots]),
    )


def _airborne(source: Path, log: Log, altitudes: Altitudes, terrain: Terrain) -> list[int]:
    """The shots that have a height and had taken off. If most are underground, the heights are wrong."""
    ground_m = terrain.sample(np.array([(shot.latitude, shot.longitude) for shot in log.shots]))[0]
    buried = altitudes.heights_m <= ground_m
    kept = []
    for i, shot in enumerate(log.shots):
        if math.isnan(altitudes.heights_m[i]):
            log.unplaced[shot.image] = (
                "has only a height above take-off. Give --takeoff LAT,LON."
                if math.isfinite(shot.relative_m)
                else "has no altitude. Give its pose in a frames CSV."
            )
        elif buried[i] and abs(shot.relative_m) < _LANDED_M and altitudes.heights_m[i] > ground_m[i] - 10:
            log.unplaced[shot.image] = "was taken with the drone on the ground."
        else:
            kept.append(i)
    _refuse_empty(source, replace(log, shots=log.shots if kept else []))
    if 2 * buried[kept].sum() > len(kept):
        i = kept[buried[kept].argmax()]
        raise InputError(
            f"{log.shots[i].source}: the camera is underground in {buried[kept].sum()} of {len(kept)} "
            f"frames. Here its altitude is {altitudes.heights_m[i]:.1f} m, and {terrain.path} has the ground "
            f"at {ground_m[i]:.1f} m. {UNDERGROUND_FIXES[altitudes.sources[i]]}"
        )
    return kept


def _cameras(shots: list[Shot], heights_m: Floats) -> Cameras:
    return Cameras(
        np.column_stack([[(shot.latitude, shot.longitude) for shot in shots], heights_m]),
        np.array([shot.attitude_deg for shot in shots], dtype=float),
        *(
            np.array([getattr(shot.lens, name) for shot in shots], dtype=float)
            for name in ("size_px", "focal_px", "principal_px", "distortion")
        ),
    )


def _times(shots: list[Shot]) -> tuple[Floats, list[str]]:
    """In seconds and as text. Unless every shot has a time, none has."""
    times = [shot.time for shot in shots]
    seconds = np.array(
        [t.replace(tzinfo=t.tzinfo or UTC).timestamp() if isinstance(t, datetime) else t for t in times]
    )
    if np.isnan(seconds).any():
        return np.full(len(shots), np.nan), [""] * len(shots)
    return seconds, [time.isoformat() if isinstance(time, datetime) else str(time) for time in times]


def _unplaced_notes(log: Log) -> list[str]:
    first = {reason: name for name, reason in reversed(log.unplaced.items())}
    return [
        f"Left out{f', with {count - 1} more like it' * (count > 1)}: {first[reason]} {reason}"
        for reason, count in Counter(log.unplaced.values()).items()
    ]


def _supplied_notes(settings: TelemetrySettings) -> list[str]:
    if (settings.yaw_deg, settings.pitch_deg, settings.roll_deg) == (None, None, None):
        return []
    return [
        "The given angles are used only where none is logged, and are trusted like a gimbal's. "
        "If they are rough, the radius is too small."
    ]


def _yaw_notes(shots: list[Shot]) -> list[str]:
    def apart_deg(shot: Shot) -> float:
        yaw, _, roll = shot.attitude_deg
        # Looking down, DJI may log half a turn of yaw together with half a turn of roll.
        return abs(math.remainder(yaw + 180 * (abs(roll) > 135) - shot.heading_deg, 360))

    apart = [shot for shot in shots if apart_deg(shot) > _YAW_DISAGREEMENT_DEG]
    if not apart:
        return []
    worst = max(apart, key=apart_deg)
    return [
        f"The gimbal's yaw and the flight yaw disagree in {len(apart)} of {len(shots)} frames, by up to "
        f"{apart_deg(worst):.0f}° in {worst.image}. The gimbal's is used. Unless the camera was panned, it "
        "has drifted, and positions are turned about the drone by as much."
    ]
