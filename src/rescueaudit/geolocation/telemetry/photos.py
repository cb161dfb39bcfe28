"""The poses in the EXIF and XMP of DJI, Autel, Parrot and Skydio photos."""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from rescueaudit.errors import InputError
from rescueaudit.geolocation.frames import GNSS_SD_M
from rescueaudit.geolocation.telemetry.lens import MISSING_FOCAL, Lens
from rescueaudit.geolocation.telemetry.photo_lens import photo_lens, zoom_of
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
from rescueaudit.geolocation.telemetry.tags import Tags, read_tags
from rescueaudit.settings.telemetry import Datum, TelemetrySettings

# The name of each maker's yaw, pitch and roll, and the pitch that its 0 stands for.
_ATTITUDES = (
    ("gimbal{}degree", 0),  # DJI and newer Autel
    ("camera{}degree", 0),  # Parrot
    ("cameraorientationned/{}", 0),  # Skydio
    ("{}", -90),  # the `Camera:` tags of older Autel, which Parrot also writes
)
_CLOCKWISE_QUARTERS = {6: 1, 3: 2, 8: 3}
_MIRRORED = (2, 4, 5, 7)
_RTK_FIXED = 50
_RTK_SD_M = 0.05


def read_photos(paths: Mapping[str, Path], settings: TelemetrySettings, log: Log) -> None:
    """Add photos, by name, to the log. Each folder is a flight."""
    tagged = {}
    for name, path in paths.items():
        try:
            tagged[name] = read_tags(path)
        except (InputError, UnplacedError) as error:
            log.unplaced[name] = str(error).removeprefix(f"{path} ")
    at_no_zoom = {
        _lens_name(tags): tags.number("exif:focallengthin35mmfilm")
        for tags in tagged.values()
        if zoom_of(tags) == 1
    }
    for name, tags in tagged.items():
        try:
            position = _position(tags)
            lens = photo_lens(tags, at_no_zoom.get(_lens_name(tags), math.nan), settings)
            log.shots.append(_shot(name, paths[name], tags, position, lens, settings))
        except UnplacedError as error:
            log.unplaced[name] = str(error)
    if zoomed := [name for name, tags in tagged.items() if zoom_of(tags) > 1]:
        log.notes.append(
            f"Photos with digital zoom: {len(zoomed)}, such as {zoomed[0]}. Cameras differ in how they log "
            "it; if the focal length is known, give --focal-px."
        )


def quarter_turns(tags: Tags) -> int:
    """How often the stored pixels are turned clockwise for display, which is what boxes refer to."""
    orientation = tags.number("exif:orientation")
    if orientation in _MIRRORED:
        raise UnplacedError("is mirrored by its EXIF orientation. Give the original.")
    return next((turns for code, turns in _CLOCKWISE_QUARTERS.items() if code == orientation), 0)


def _shot(
    name: str,
    path: Path,
    tags: Tags,
    position: tuple[float, float],
    lens: Lens | None,
    settings: TelemetrySettings,
) -> Shot:
    turns = quarter_turns(tags)
    heading_deg = tags.number("flightyawdegree", "droneyawdegree", "vehicleorientationned/yaw")
    yaw, pitch, roll = _attitude(tags)
    attitude = supply_angles([yaw, pitch, math.remainder(roll - 90 * turns, 360)], heading_deg, settings)
    refuse_missing(missing_angles(attitude, heading_deg) | ({} if lens else MISSING_FOCAL))
    assert lens is not None
    rtk = tags.number("rtkflag") == _RTK_FIXED
    return Shot(
        name,
        str(path),
        path,
        str(PurePosixPath(name).parent),
        *position,
        attitude_deg=attitude,
        lens=lens.turned(turns),
        absolute_m=_absolute_m(tags, rtk),
        relative_m=tags.number("relativealtitude", "abovegroundaltitude"),
        time=_time(tags),
        heading_deg=heading_deg,
        rtk=rtk,
        datum="ellipsoid" if rtk else _datum(tags),
        position_sd_m=_RTK_SD_M if rtk else GNSS_SD_M,
    )


def _lens_name(tags: Tags) -> tuple[str, ...]:
    return tags.text("exif:make"), tags.text("exif:model"), tags.text("exif:focallength")


def _position(tags: Tags) -> tuple[float, float]:
    """From XMP, which has more digits, or else from EXIF."""
    xmp = tags.number("gpslatitude", "latitude"), tags.number("gpslongitude", "gpslongtitude", "longitude")
    exif = _exif_degrees(tags, "latitude", "NS"), _exif_degrees(tags, "longitude", "EW")
    for position in (xmp, exif):
        if is_position(*position):
            return position
    if (0, 0) in (xmp, exif):
        raise UnplacedError("was taken before the drone had a GNSS fix: its position is 0, 0.")
    raise UnplacedError(
        "has no position in its EXIF or XMP. Give the drone's original file, or its pose in a frames CSV."
    )


def _exif_degrees(tags: Tags, name: str, hemispheres: str) -> float:
    parts = tags.numbers(f"exif:gps{name}")
    sign = dict(zip(hemispheres, (1, -1), strict=True)).get(tags.text(f"exif:gps{name}ref")[:1].upper())
    return sign * sum(part / 60**i for i, part in enumerate(parts)) if parts and sign else math.nan


def _attitude(tags: Tags) -> list[float]:
    for pattern, pitch_of_zero in _ATTITUDES:
        angles = [tags.number(pattern.format(axis)) for axis in ("yaw", "pitch", "roll")]
        if any(map(math.isfinite, angles)):
            yaw, pitch, roll = logged_angles(angles)
            return [yaw, pitch + pitch_of_zero, roll]
    return [math.nan] * 3


def _absolute_m(tags: Tags, rtk: bool) -> float:
    altitude_m = tags.number(*["rtkalt"] * rtk, "absolutealtitude")
    if math.isfinite(altitude_m):
        return altitude_m
    exif_m = tags.number("exif:gpsaltitude")
    return -abs(exif_m) if tags.number("exif:gpsaltituderef") == 1 else exif_m


def _datum(tags: Tags) -> Datum | None:
    """Only Parrot's is settled by the model."""
    model = tags.text("exif:model").lower().replace(" ", "").replace("_", "")
    if not model.startswith("anafi"):
        return None
    return "ellipsoid" if model.startswith("anafiai") else "sea-level"


def _time(tags: Tags) -> datetime | float:
    try:
        moment = datetime.strptime(tags.text("exif:datetimeoriginal"), "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return math.nan
    digits = tags.text("exif:subsectimeoriginal")[:6]
    return moment + timedelta(microseconds=int(digits.ljust(6, "0"))) if digits.isdecimal() else moment
