import numpy as np
import pytest
import rasterio
from pyproj import CRS, Transformer

from rescueaudit.csvfiles import write_csv
from rescueaudit.geolocation.detections import read_detections
from rescueaudit.geolocation.frames import read_frames
from rescueaudit.geolocation.sightings import Sightings
from rescueaudit.geolocation.terrain import open_terrain
from rescueaudit.settings.locate import EstimatorSettings

NADIR_SHOT = {
    **{"latitude": 45.5, "longitude": 16.5, "altitude_m": 100, "yaw_deg": 0, "pitch_deg": -90, "roll_deg": 0},
    **{"width": 4000, "height": 3000, "fx": 2000, "u": 2000, "v": 1500},
}
DETECTION_COLUMNS = {"u", "v", "target", "class", "score"}


@pytest.fixture
def make_dem(tmp_path):
    """Write heights as a north-up GeoTIFF of square cells, centred on a latitude and longitude."""

    def make_dem(heights, crs="EPSG:4326", cell=1 / 3600, centre=(45.5, 16.5), nodata=None, **band):
        plane = CRS(crs).to_2d()
        x, y = Transformer.from_crs("EPSG:4326", plane, always_xy=True).transform(*centre[::-1])
        rows, columns = heights.shape
        transform = rasterio.Affine(cell, 0, x - columns * cell / 2, 0, -cell, y + rows * cell / 2)
        profile = {"count": 1, "dtype": heights.dtype, "crs": crs, "transform": transform, "nodata": nodata}
        with rasterio.open(tmp_path / "dem.tif", "w", "GTiff", columns, rows, **profile) as raster:
            raster.write(heights, 1)
            for name, value in band.items():
                setattr(raster, name, [value])
        return tmp_path / "dem.tif"

    return make_dem


@pytest.fixture
def flat(make_dem):
    """Sea level for about 6 km east and west, and 9 km north and south."""
    return make_dem(np.zeros((601, 601), np.float32))


@pytest.fixture
def write_shots(tmp_path):
    """Write frames.csv and detections.csv from each shot's differences to a nadir view from 100 m."""

    def write_shots(shots):
        shots = [{"image": f"{i}.jpg"} | NADIR_SHOT | shot for i, shot in enumerate(shots)]
        names = dict.fromkeys(name for shot in shots for name in shot)
        files = {
            "frames": (
                [n for n in names if n not in DETECTION_COLUMNS],
                {s["image"]: s for s in shots}.values(),
            ),
            "detections": (["image", *(n for n in names if n in DETECTION_COLUMNS)], shots),
        }
        for stem, (columns, records) in files.items():
            write_csv(tmp_path / f"{stem}.csv", columns, ([r.get(name) for name in columns] for r in records))
        return tmp_path / "frames.csv", tmp_path / "detections.csv"

    return write_shots


@pytest.fixture
def cast(write_shots):
    def cast(dem, *shots, **settings):
        frames, detections = write_shots(shots)
        with open_terrain(dem) as terrain:
            inputs = read_frames(frames), read_detections(detections), terrain
            return Sightings.cast(*inputs, EstimatorSettings(**settings))

    return cast


@pytest.fixture
def aimed():
    """A shot from an offset (east, north, up) of a target, whose middle pixel points at it.

    The angles come from PROJ's topocentric conversion, not from the package's geometry.
    """

    def topocentric(latitude, longitude, height):
        return Transformer.from_pipeline(
            "+proj=pipeline +step +proj=cart +ellps=WGS84 +step +proj=topocentric +ellps=WGS84 "
            f"+lat_0={latitude:.12f} +lon_0={longitude:.12f} +h_0={height:.6f}"
        )

    def aimed(offset_enu, target=(45.5, 16.5, 0), miss_enu=(0, 0, 0)):
        longitude, latitude, altitude = topocentric(*target).transform(*offset_enu, direction="INVERSE")
        aim = topocentric(*target).transform(*miss_enu, direction="INVERSE")
        east, north, up = topocentric(latitude, longitude, altitude).transform(*aim)
        yaw, pitch = np.degrees([np.arctan2(east, north), np.arctan2(up, np.hypot(east, north))]).tolist()
        position = {"latitude": latitude, "longitude": longitude, "altitude_m": altitude}
        return position | {"yaw_deg": yaw, "pitch_deg": pitch}

    return aimed
