"""Cameras' heights in the DEM's datum, from the best of what the drone logged.

In order: an RTK fix; the height above a take-off or home point; the absolute altitude, under a wide prior.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rescueaudit.errors import InputError
from rescueaudit.geolocation.datums import MissingGeoidError, convert_heights
from rescueaudit.geolocation.frames import STATED_ALTITUDE_SD_M, AltitudeSource
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.geolocation.terrain import Terrain
from rescueaudit.settings.telemetry import Datum, TelemetrySettings

# Standard deviations of the error that stays for a flight.
_RTK_SD_M = 0.5  # centimetres from the receiver, and the rest from the geoid model
_RELATIVE_SD_M = 3.0  # the barometer's drift, and the DEM's error at the take-off point
_KNOWN_DATUM_SD_M = 15.0  # a plain GNSS height
_UNKNOWN_DATUM_SD_M = 50.0  # the geoid lies up to 106 m from the ellipsoid, and a barometer is no nearer
_DATUMS: tuple[Datum, ...] = ("ellipsoid", "sea-level")

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class LoggedAltitudes:
    """Of n frames. An unknown number is NaN."""

    positions: Floats
    """(n, 2)"""
    absolute_m: Floats
    relative_m: Floats
    homes: Floats
    """(n, 2)"""
    rtk: Mask
    datums: NDArray[np.object_]
    """What the maker measures each absolute altitude from, or None."""
    flights: NDArray[np.str_]


@dataclass
class Altitudes:
    """Of n frames. A height is NaN where nothing gives it."""

    heights_m: Floats
    sd_m: Floats
    sources: NDArray[np.object_]
    notes: list[str] = field(default_factory=list)

    def offer(self, heights_m: Floats, sd_m: Floats | float, source: AltitudeSource) -> Mask:
        """Take the finite heights for frames that have none yet, and say which those are."""
        taken = np.isnan(self.heights_m) & np.isfinite(heights_m)
        self.heights_m[taken], self.sources[taken] = heights_m[taken], source
        self.sd_m = np.where(taken, sd_m, self.sd_m)
        return taken


def resolve_altitudes(
    logged: LoggedAltitudes, terrain: Terrain, settings: TelemetrySettings, *, stated: bool = False
) -> Altitudes:
    """`stated` altitudes are a frames CSV's, which are in the DEM's datum unless the user says otherwise."""
    count = len(logged.positions)
    found = Altitudes(np.full(count, np.nan), np.full(count, np.nan), np.full(count, "", dtype=object))
    above_takeoff_m = _takeoff_m(terrain, settings) + logged.relative_m
    above_home_m = terrain.sample(logged.homes)[0] + logged.relative_m
    otherwise_known = np.isfinite(np.fmin(above_takeoff_m, above_home_m))

    try:
        _offer_rtk(found, logged, above_takeoff_m, terrain, settings)
    except MissingGeoidError:
        if not otherwise_known[logged.rtk].all():
            raise
        found.notes.append("The RTK altitudes are not used, since there is no geoid grid. Give --geoid.")
    found.offer(above_takeoff_m, _RELATIVE_SD_M, AltitudeSource.TAKEOFF)
    found.offer(above_home_m, _RELATIVE_SD_M, AltitudeSource.HOME)
    if settings.takeoff and np.isnan(logged.relative_m).all():
        found.notes.append("--takeoff is not used, since no height above take-off is logged.")

    absolute_m, converted = _absolute_m(logged, np.isnan(found.heights_m), terrain, settings)
    if stated:
        found.offer(absolute_m, STATED_ALTITUDE_SD_M, AltitudeSource.STATED)
        return found
    sd_m = np.where(converted, _KNOWN_DATUM_SD_M, _UNKNOWN_DATUM_SD_M)
    taken = found.offer(absolute_m, sd_m, AltitudeSource.ABSOLUTE)
    if (taken & logged.rtk).any():
        found.notes.append(
            f"{terrain.path.name} does not say what its heights are measured from, so the RTK altitudes may "
            "be up to 100 m off it. Give --dem-datum (ellipsoid or sea-level), or --takeoff LAT,LON."
        )
    elif taken.any():
        better = " Give --takeoff LAT,LON for better positions." * bool(np.isfinite(logged.relative_m).any())
        found.notes.append(f"Absolute altitudes are used, which can be tens of metres off.{better}")
    return found


def _takeoff_m(terrain: Terrain, settings: TelemetrySettings) -> float:
    if settings.takeoff is None:
        return np.nan
    if len(settings.takeoff) == 3:
        return settings.takeoff[2]
    ground_m, covered = terrain.sample(np.array(settings.takeoff))
    if np.isnan(ground_m):
        where = f"in a void of {terrain.path}" if covered else f"off {terrain.path} ({terrain.extent()})"
        raise InputError(
            f"--takeoff {settings.takeoff[0]},{settings.takeoff[1]} is {where}. Check its order "
            "and signs, or add its elevation: LAT,LON,HEIGHT."
        )
    return float(ground_m)


def _offer_rtk(
    found: Altitudes,
    logged: LoggedAltitudes,
    above_takeoff_m: Floats,
    terrain: Terrain,
    settings: TelemetrySettings,
) -> None:
    """A fix counts where the DEM's datum is known, or where the take-off point shows it to be the same."""
    heights_m, converted = _absolute_m(logged, logged.rtk, terrain, settings)
    found.offer(np.where(converted, heights_m, np.nan), _RTK_SD_M, AltitudeSource.RTK)
    for flight in np.unique(logged.flights[logged.rtk]):
        own = logged.flights == flight
        apart_m = _median((heights_m - above_takeoff_m)[own])
        if abs(apart_m) <= _RELATIVE_SD_M:
            found.offer(np.where(own, heights_m, np.nan), _RELATIVE_SD_M, AltitudeSource.RTK)
        elif abs(apart_m) > 3 * _RELATIVE_SD_M:
            used = "RTK's" if converted[own].any() else "the latter, as the DEM's datum is unknown"
            found.notes.append(
                f"The RTK altitudes differ by {apart_m:+.0f} m from those above --takeoff. Using {used}."
            )
        # Photos that lost the fix keep the level of the take-off point that the others show.
        level_m = _median((found.heights_m - logged.relative_m)[own])
        found.offer(
            np.where(own, level_m + logged.relative_m, np.nan), _RELATIVE_SD_M, AltitudeSource.TAKEOFF
        )


def _median(values: Floats) -> float:
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else np.nan


def _absolute_m(
    logged: LoggedAltitudes, wanted: Mask, terrain: Terrain, settings: TelemetrySettings
) -> tuple[Floats, Mask]:
    """The `wanted` absolute altitudes, and which of them are known to be in the DEM's datum."""
    heights_m = np.where(wanted, logged.absolute_m + settings.altitude_offset_m, np.nan)
    converted = np.zeros(len(heights_m), dtype=bool)
    dem_datum = settings.dem_datum or terrain.datum
    if dem_datum is None:
        if (settings.altitude_datum or settings.geoid) and np.isfinite(heights_m).any():
            raise InputError(
                f"{terrain.path} does not say what its heights are measured from, so altitudes cannot be "
                "converted to it. Give --dem-datum: sea-level, as for most DEMs, or ellipsoid."
            )
        return heights_m, converted
    for datum in _DATUMS:
        measured = settings.altitude_datum == datum if settings.altitude_datum else logged.datums == datum
        if (these := np.isfinite(heights_m) & measured).any():
            geodetic = np.column_stack([logged.positions[these], heights_m[these]])
            heights_m[these] = convert_heights(
                geodetic, datum, dem_datum, settings.geoid, terrain.vertical_crs
            )
            converted |= these
    return heights_m, converted
