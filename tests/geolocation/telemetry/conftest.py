import numpy as np
import pytest
from PIL import ExifTags, Image

from rescueaudit.geolocation.telemetry.reading import read_flight
from rescueaudit.geolocation.terrain import open_terrain
from rescueaudit.settings.telemetry import TelemetrySettings

DJI = {
    "AbsoluteAltitude": "+150.0",
    "RelativeAltitude": "+100.0",
    "GimbalYawDegree": "+30.0",
    "GimbalPitchDegree": "-60.0",
    "GimbalRollDegree": "+0.00",
}
EXIF = {
    "GPSLatitudeRef": "N",
    "GPSLatitude": (45.0, 30.0, 0.0),
    "GPSLongitudeRef": "E",
    "GPSLongitude": (16.0, 30.0, 0.0),
    "FocalLengthIn35mmFilm": 24,
    "DateTimeOriginal": "2026:05:03 14:07:09",
}


@pytest.fixture
def photo(tmp_path):
    """Write a photo into flight/ from its differences to a DJI one. None removes a tag."""

    def photo(name="a.jpg", size=(400, 300), exif=None, xmp=None, **dji):
        tags = Image.Exif()
        for key, value in (EXIF | (exif or {})).items():
            if value is None:
                continue
            if key.startswith("GPS"):
                tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS[key]] = value
            else:
                directory = (
                    tags if key in ("Make", "Model", "Orientation") else tags.get_ifd(ExifTags.IFD.Exif)
                )
                directory[ExifTags.Base[key]] = value
        attributes = " ".join(f'drone-dji:{k}="{v}"' for k, v in (DJI | dji).items() if v is not None)
        body = f"<rdf:Description {attributes if xmp is None else ''}>{xmp or ''}</rdf:Description>"
        packet = f"<x:xmpmeta><rdf:RDF>{body}</rdf:RDF></x:xmpmeta>\0".encode()
        path = tmp_path / "flight" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size).save(path, exif=tags, xmp=packet)
        return path

    return photo


@pytest.fixture
def read(make_dem):
    """Read a flight over level ground, or over the given DEM."""

    def read(source, dem=None, ground_m=0, **settings):
        with open_terrain(dem or make_dem(np.full((99, 99), ground_m, np.float32))) as terrain:
            return read_flight(source, terrain, TelemetrySettings(**settings))

    return read


@pytest.fixture
def geoid(tmp_path):
    """A grid with the geoid 30 m below the ellipsoid, from 45° N 16° E to 46° N 17° E."""
    header = np.array([45, 16, 1, 1], ">f8").tobytes() + np.array([2, 2], ">i4").tobytes()
    (tmp_path / "my geoid.gtx").write_bytes(header + np.full(4, -30, ">f4").tobytes())
    return tmp_path / "my geoid.gtx"
