"""What a flight's files leave out, and the user knows."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from rescueaudit.settings.section import Section, StudyPath

Datum = Literal["ellipsoid", "sea-level"]
"""What heights are measured from: the WGS 84 ellipsoid, or a geoid."""

_Angle = Annotated[float, Field(ge=-360, le=360)]
_Side = Annotated[int, Field(ge=16, le=20000)]


def _split(value: Any) -> Any:
    """`45.5,16.5` and `3840x2160`, as a command line gives them."""
    if not isinstance(value, str):
        return value
    return value.lower().replace("−", "-").translate(str.maketrans("x×,", "   ")).split()


class TelemetrySettings(Section):
    """What the flight's photos, subtitles or CSV do not say."""

    takeoff: Annotated[tuple[float, ...], BeforeValidator(_split)] | None = None
    """Take-off point: latitude, longitude and, if the DEM lacks it, its elevation in the DEM's datum."""
    yaw_deg: _Angle | Literal["flight"] | None = None
    """Camera yaw where none is logged, clockwise from true north; `flight` takes the aircraft's heading."""
    pitch_deg: Annotated[float, Field(ge=-180, le=90)] | None = None
    """Camera pitch where none is logged: 0 is level, and −90 straight down."""
    roll_deg: _Angle | None = None
    """Camera roll where none is logged; 0 for a gimbal that keeps the horizon level."""
    focal_px: Annotated[float, Field(gt=0)] | None = None
    """Focal length in pixels of the images as given, zoom included. It replaces the logged one."""
    focal_35mm: Annotated[float, Field(ge=6, le=5000)] | None = None
    """Focal length as a 35 mm equivalent, before digital zoom. It replaces the logged one."""
    frame_size: Annotated[tuple[_Side, _Side], BeforeValidator(_split)] | None = None
    """Width and height in pixels of a video that is not beside its subtitles."""
    frame_rate: Annotated[float, Field(ge=0.1, le=1000)] | None = None
    """Frames a second of a video that is not beside its subtitles."""
    altitude_datum: Datum | None = None
    """What absolute altitudes are measured from. By default, what the maker or an RTK fix implies."""
    altitude_offset_m: Annotated[float, Field(ge=-9000, le=9000)] = 0.0
    """Added to absolute altitudes, where their error is known."""
    dem_datum: Datum | None = None
    """What the DEM's heights are measured from. By default, what its file says."""
    geoid: StudyPath | None = None
    """Geoid grid (`.gtx` or PROJ GeoTIFF) to convert between the two. By default, one installed for PROJ."""

    @field_validator("takeoff")
    @classmethod
    def _a_place(cls, point: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if point is None:
            return None
        if len(point) not in (2, 3) or abs(point[0]) > 90 or abs(point[1]) > 180:
            raise ValueError("give LAT,LON or LAT,LON,HEIGHT in decimal degrees, such as 45.5,-16.25")
        if len(point) == 3 and not -500 <= point[2] <= 9000:
            raise ValueError("give the take-off point's elevation in metres, from −500 to 9000")
        return point

    @model_validator(mode="after")
    def _one_focal_length(self) -> Self:
        if self.focal_px and self.focal_35mm:
            raise ValueError("give the focal length in pixels or as a 35 mm equivalent, not both")
        return self
