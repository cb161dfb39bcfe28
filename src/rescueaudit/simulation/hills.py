"""Random rolling hills on a one-arc-second grid, like SRTM's."""

from pathlib import Path

import numpy as np
import rasterio
from scipy.ndimage import gaussian_filter

from rescueaudit.atomic import atomic_path
from rescueaudit.geolocation.geodesy import Floats

CENTRE_DEG = (45.5, 16.5)
"""Latitude and longitude of the grid's middle. The hills are not that place's."""
CELL_DEG = 1 / 3600
CELLS = 241


def make_hills(random: np.random.Generator) -> Floats:
    """Heights (CELLS, CELLS) in metres, north row first: slopes of about 10°, a few hundred metres long."""
    return 300 + 25 * _smooth_noise(random, 5)


def survey_error(random: np.random.Generator, deviation_m: float) -> Floats:
    """A DEM's height errors (CELLS, CELLS), which neighbouring cells partly share."""
    return deviation_m * _smooth_noise(random, 1.5)


def write_dem(path: Path, heights_m: Floats) -> None:
    half_deg = CELLS * CELL_DEG / 2
    transform = rasterio.Affine(CELL_DEG, 0, CENTRE_DEG[1] - half_deg, 0, -CELL_DEG, CENTRE_DEG[0] + half_deg)
    grid = {"width": CELLS, "height": CELLS, "crs": "EPSG:4326", "transform": transform}
    with (
        atomic_path(path) as temporary,
        rasterio.open(temporary, "w", driver="GTiff", count=1, dtype="float32", **grid) as raster,
    ):
        raster.write(heights_m.astype(np.float32), 1)


def _smooth_noise(random: np.random.Generator, width_cells: float) -> Floats:
    field = gaussian_filter(random.standard_normal((CELLS, CELLS)), width_cells, mode="wrap")
    return (field - field.mean()) / field.std()
