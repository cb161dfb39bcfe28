"""A digital elevation model (DEM), as a bilinear surface through its cell centres."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from rescueaudit.errors import InputError
from rescueaudit.geolocation.geodesy import WGS84, Floats, horizontal_distance_m, unpack

_BLOCK = 256
_CACHED_BLOCKS = 128
_LAND_M = (-500, 9000)
_USUAL_VOIDS = (-32768, -32767, -9999)
_METRES_PER_UNIT = {
    **dict.fromkeys(["m", "metre", "metres", "meter", "meters"], 1.0),
    **dict.fromkeys(["cm", "centimetre", "centimeter"], 0.01),
    **dict.fromkeys(["ft", "foot", "feet", "international foot"], 0.3048),
    **dict.fromkeys(["us survey foot", "us survey feet", "us-ft", "ftus", "foot_us"], 1200 / 3937),
}


class Terrain:
    """Heights in metres, in the file's own vertical datum. Only the blocks that are asked for are read."""

    def __init__(self, path: Path, raster: rasterio.DatasetReader) -> None:
        if raster.crs is None or raster.transform.is_identity:
            raise InputError(f"{path} is not georeferenced. Export the DEM with its coordinate system.")
        if raster.count > 2 or (raster.dtypes[0] == "uint8" and raster.scales[0] == 1):
            raise InputError(
                f"{path} holds a picture, not heights. Give a DEM, not an orthophoto or hillshade."
            )
        crs = CRS.from_user_input(raster.crs)
        self.path = path
        self.width: int = raster.width
        self.height: int = raster.height
        self.crs_name: str = crs.name
        self._raster = raster
        self._from_wgs84 = _transformer_from_wgs84(path, crs.to_2d())
        self._metres_per_unit = _vertical_unit_m(path, crs, raster.units[0])
        self._block = lru_cache(_CACHED_BLOCKS)(self._read_block)
        unit = crs.axis_info[0].unit_conversion_factor
        self._full_turn = round(math.tau / unit, 6) if crs.is_geographic else None
        self.cell_arcsec: list[float] | None = (
            [math.degrees(side * unit) * 3600 for side in raster.res] if crs.is_geographic else None
        )
        """A cell's width and height, if the grid is one of angles."""
        centre, *neighbours = self._to_geodetic(np.array([[0, 0], [1, 0], [0, 1]]) + self._size / 2)
        self.cell_m = [horizontal_distance_m(centre, neighbour) for neighbour in neighbours]
        """A cell's width and height on the ground, in the middle of the DEM."""
        if not all(side > 0 for side in self.cell_m):
            raise InputError(f"{path} lies outside its coordinate system, {crs.name}. Assign the right one.")

    def extent(self) -> str:
        """The area covered, in words."""
        corners = self._to_geodetic(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * self._size)
        (south, west), (north, east) = corners.min(axis=0), corners.max(axis=0)
        return f"latitude {south:.4f} to {north:.4f}, longitude {west:.4f} to {east:.4f}"

    def sample(self, geodetic: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """The ground's height (...) below points (..., 2 or 3), and whether the DEM covers them.

        The height is NaN off the DEM and next to a void. The outer half cell repeats the edge.
        """
        grid = self._to_grid(geodetic.reshape(-1, geodetic.shape[-1]))
        covered = np.asarray(((grid >= 0) & (grid <= self._size)).all(axis=1))
        heights_m = np.full(len(grid), np.nan)
        heights_m[covered] = self._interpolate(np.clip(grid[covered] - 0.5, 0, self._size - 1))
        return heights_m.reshape(geodetic.shape[:-1]), covered.reshape(geodetic.shape[:-1])

    @property
    def _size(self) -> Floats:
        return np.array([self.width, self.height], dtype=float)

    def _to_grid(self, geodetic: Floats) -> Floats:
        """Column and row (n, 2) from the raster's corner."""
        latitude, longitude, *_ = unpack(geodetic)
        x, y = np.atleast_1d(*self._from_wgs84.transform(longitude, latitude))
        with np.errstate(invalid="ignore"):  # a point outside the projection is infinite
            if self._full_turn:
                middle, _ = _apply(self._raster.transform, self._size / 2)
                x = x - np.round((x - middle) / self._full_turn) * self._full_turn
            return _apply(~self._raster.transform, np.column_stack([x, y]))

    def _to_geodetic(self, grid: Floats) -> Floats:
        x, y = _apply(self._raster.transform, grid).T
        return np.column_stack(self._from_wgs84.transform(x, y, direction="INVERSE")[::-1])

    def _interpolate(self, centres: Floats) -> Floats:
        """Heights (n,) at columns and rows (n, 2) counted from the first cell's centre."""
        cells = centres.astype(np.intp)
        blocks_across = self.width // _BLOCK + 1
        blocks = cells[:, 1] // _BLOCK * blocks_across + cells[:, 0] // _BLOCK
        heights_m = np.empty(len(centres))
        for key in np.unique(blocks).tolist():
            inside = blocks == key
            block = self._block(*divmod(key, blocks_across))
            column, row = (cells[inside] % _BLOCK).T
            across, down = (centres[inside] - cells[inside]).T
            upper = block[row, column] * (1 - across) + block[row, column + 1] * across
            lower = block[row + 1, column] * (1 - across) + block[row + 1, column + 1] * across
            heights_m[inside] = upper * (1 - down) + lower * down
        return heights_m

    def _read_block(self, down: int, across: int) -> Floats:
        """One block with the next row and column, in metres; NaN in voids."""
        window = Window(across * _BLOCK, down * _BLOCK, _BLOCK + 1, _BLOCK + 1).crop(self.height, self.width)
        try:
            values = self._raster.read(1, window=window, masked=True).astype(float).filled(np.nan)
        except RasterioError:
            raise InputError(f"{self.path} is damaged or cut short. Copy or export it again.") from None
        heights_m = (values * self._raster.scales[0] + self._raster.offsets[0]) * self._metres_per_unit
        heights_m[np.isin(values, _USUAL_VOIDS) | (heights_m < _LAND_M[0]) | (heights_m > _LAND_M[1])] = (
            np.nan
        )
        return np.pad(heights_m, (0, 1), mode="edge")


@contextmanager
def open_terrain(path: Path) -> Iterator[Terrain]:
    """Open a GeoTIFF or an SRTM `.hgt` tile. Other formats can point at URLs, so they stay closed."""
    if not path.is_file():
        raise InputError(f"The DEM {path} is no file. Give one GeoTIFF or .hgt file.")
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            raster = rasterio.open(
                path.resolve(), driver="SRTMHGT" if path.suffix.lower() == ".hgt" else "GTiff"
            )
    except RasterioError:
        raise InputError(
            f"Cannot read {path} as a DEM. Give a GeoTIFF, or a whole .hgt tile under its own name, "
            "such as N45E016.hgt."
        ) from None
    with raster:
        yield Terrain(path, raster)


def _apply(transform: rasterio.Affine, points: Floats) -> Floats:
    a, b, c, d, e, f = transform[:6]
    return points @ np.array([[a, d], [b, e]]) + (c, f)


def _transformer_from_wgs84(path: Path, crs: CRS) -> Transformer:
    """Without a known datum shift PROJ would apply none, which can be hundreds of metres wrong."""
    try:
        return Transformer.from_crs("EPSG:4326", crs, always_xy=True, allow_ballpark=False)
    except ProjError:
        if crs.ellipsoid is None or crs.ellipsoid.semi_major_metre != WGS84.a:
            raise InputError(
                f"{path}: no conversion is known from WGS 84 to its coordinate system, {crs.name}. "
                "Assign its EPSG code, or reproject it."
            ) from None
    logging.getLogger(__name__).warning("%s: taking the datum of %s to be WGS 84.", path, crs.name)
    return Transformer.from_crs("EPSG:4326", crs, always_xy=True)


def _vertical_unit_m(path: Path, crs: CRS, band_unit: str | None) -> float:
    """Metres per stored unit, from the vertical CRS or the band."""
    fix = f"State it with `rio edit-info {path.name} --bidx 1 --units m` (or `ft`, `us-ft`)."
    if any(axis.direction == "down" for axis in crs.axis_info):
        raise InputError(f"{path} holds depths. Give a DEM of heights.")
    stated = [axis.unit_conversion_factor for axis in crs.axis_info if axis.direction == "up"]
    if band_unit:
        if band_unit.strip().lower() not in _METRES_PER_UNIT:
            raise InputError(f"{path}: the unit of its heights, {band_unit!r}, is unknown. {fix}")
        stated.append(_METRES_PER_UNIT[band_unit.strip().lower()])
    if not stated:
        if crs.is_projected and crs.axis_info[0].unit_conversion_factor != 1:
            raise InputError(
                f"{path} has its grid in {crs.axis_info[0].unit_name} and no unit for its heights. {fix}"
            )
        return 1.0
    if not math.isclose(stated[0], stated[-1], rel_tol=1e-5):
        raise InputError(f"{path}: its band and its coordinate system disagree on the unit of height. {fix}")
    return float(stated[0])
