"""A photo's lens, from its maker's calibration or else from its EXIF focal length."""

import math
from dataclasses import replace

from rescueaudit.geolocation.telemetry.lens import Lens, Pair, equivalent_lens, supplied_lens, unzoomed_35mm
from rescueaudit.geolocation.telemetry.shots import UnplacedError
from rescueaudit.geolocation.telemetry.tags import Tags
from rescueaudit.settings.telemetry import TelemetrySettings

_MM_PER_RESOLUTION_UNIT = {2.0: 25.4, 3.0: 10.0, 4.0: 1.0}
_AGREEMENT = math.log(1.2)  # a calibrated and a nominal focal length differ by less


def zoom_of(tags: Tags) -> float:
    """Digital zoom. Cameras write 0, or nothing, for none."""
    zoom = tags.number("exif:digitalzoomratio")
    return zoom if zoom > 1 else 1.0


def photo_lens(tags: Tags, at_no_zoom_35mm: float, settings: TelemetrySettings) -> Lens | None:
    """The lens in stored pixels; None without a focal length."""
    if tags.text("modeltype").lower() == "fisheye":
        raise UnplacedError(
            "was taken in a fisheye mode, which Brown's lens model does not fit. Use another."
        )
    size_px, zoom = tags.stored_px, zoom_of(tags)
    taken_px = _taken_px(tags)
    nominal = _nominal(tags, taken_px, at_no_zoom_35mm)
    nominal = nominal and nominal.fitted(size_px, zoom)
    lens = _dji(tags, taken_px) or _skydio(tags, taken_px) or _pix4d(tags, taken_px)
    lens = lens and lens.fitted(size_px, zoom)
    centred = tags.number("calibratedopticalcenterx", "calibratedopticalcenter/x") > 0
    sure = centred and bool(tags.text("dewarpdata") or tags.text("calibratedfocallength/x"))
    if lens and nominal and not sure and abs(math.log(lens.focal_px[0] / nominal.focal_px[0])) > _AGREEMENT:
        # The calibration is for another zoom, or for a size that no tag states any more.
        lens = replace(nominal, distortion=lens.distortion)
    lens = lens or nominal
    if supplied := supplied_lens(settings, taken_px, size_px, zoom):
        lens = replace(lens, focal_px=supplied.focal_px) if lens else supplied
    return lens if lens and lens.is_plausible else None


def _taken_px(tags: Tags) -> Pair:
    """The size that the camera wrote, which the stored image must be a resized or centred cut of."""
    taken = tags.number("exif:exifimagewidth"), tags.number("exif:exifimageheight")
    width, height = tags.stored_px
    if not (taken[0] > 0 and taken[1] > 0):
        return width, height
    resized = abs(width * taken[1] / taken[0] - height) <= 1 + height / 200
    if not resized and width != taken[0] and height != taken[1]:
        raise UnplacedError(
            f"is {width} × {height} and was taken at {taken[0]:g} × {taken[1]:g}, so it was cropped, "
            "stretched or turned. Give the original, or a copy resized to the same shape."
        )
    return taken


def _nominal(tags: Tags, taken_px: Pair, at_no_zoom_35mm: float) -> Lens | None:
    focal_mm, focal_35mm = tags.number("exif:focallength"), tags.number("exif:focallengthin35mmfilm")
    if focal_35mm > 0:
        return equivalent_lens(unzoomed_35mm(focal_35mm, zoom_of(tags), focal_mm, at_no_zoom_35mm), taken_px)
    focal_px = focal_mm * _pixels_per_mm(tags)
    return Lens(taken_px, (focal_px, focal_px)) if focal_px > 0 else None


def _pixels_per_mm(tags: Tags) -> float:
    unit = tags.number("exif:focalplaneresolutionunit")
    unit_mm = 25.4 if math.isnan(unit) else _MM_PER_RESOLUTION_UNIT.get(unit, math.nan)
    return tags.number("exif:focalplanexresolution") / unit_mm


def _dji(tags: Tags, taken_px: Pair) -> Lens | None:
    """`DewarpData` is `date;fx,fy,cx,cy,k1,k2,p1,p2,k3`, at full resolution and from the centre."""
    full_px = _calibrated_px(
        tags.number("calibratedopticalcenterx"), tags.number("calibratedopticalcentery"), taken_px
    )
    dewarp = replace(tags, values={"": tags.text("dewarpdata").rpartition(";")[2]}).numbers("")
    focal_px = tags.number("calibratedfocallength")
    if len(dewarp) == 9 and dewarp[0] > 0:
        fx, fy, x, y, *distortion = dewarp
        if tags.number("dewarpflag") != 1:
            return Lens(full_px, (fx, fy), (x, y), tuple(distortion))
        if not focal_px > 0:
            return Lens(full_px, (fx, fy))
    return Lens(full_px, (focal_px, focal_px)) if focal_px > 0 else None


def _skydio(tags: Tags, taken_px: Pair) -> Lens | None:
    """Skydio counts pixels from the first one's centre. Its `DewarpData` is k1, k2, k3."""
    fx, fy = (tags.number(f"calibratedfocallength/{axis}") for axis in "xy")
    if not (fx > 0 and fy > 0):
        return None
    x, y = (tags.number(f"calibratedopticalcenter/{axis}") + 0.5 for axis in "xy")
    full_px = _calibrated_px(x, y, taken_px)
    offset_px = (x - full_px[0] / 2, y - full_px[1] / 2) if x > 0 and y > 0 else (0.0, 0.0)
    k1, k2, k3 = radial if len(radial := tags.numbers("dewarpdata")) == 3 else (0.0, 0.0, 0.0)
    return Lens(full_px, (fx, fy), offset_px, (k1, k2, 0.0, 0.0, k3))


def _pix4d(tags: Tags, taken_px: Pair) -> Lens | None:
    """The `Camera:` tags of Parrot and Autel: millimetres, and distortion as k1, k2, k3, p1, p2."""
    focal_px = tags.number("perspectivefocallength") * _pixels_per_mm(tags)
    if not focal_px > 0:
        return None
    k1, k2, k3, p1, p2 = terms if len(terms := tags.numbers("perspectivedistortion")) == 5 else (0.0,) * 5
    lens = Lens(taken_px, (focal_px, focal_px), distortion=(k1, k2, p1, p2, k3))
    if len(principal_mm := tags.numbers("principalpoint")) == 2:
        x, y = (mm * _pixels_per_mm(tags) - side / 2 for mm, side in zip(principal_mm, taken_px, strict=True))
        if math.hypot(x, y) < 0.03 * max(taken_px):  # otherwise it is for another crop of the sensor
            return replace(lens, offset_px=(x, y))
    return lens


def _calibrated_px(centre_x: float, centre_y: float, taken_px: Pair) -> Pair:
    """The size that a calibration is for. Its optical centre shows it, even where an editor rewrote EXIF."""
    if not (centre_x > 0 and centre_y > 0):
        return taken_px
    full_px = 2 * centre_x, 2 * centre_y
    same = all(math.isclose(a, b, rel_tol=0.08) for a, b in zip(full_px, taken_px, strict=True))
    return taken_px if same else full_px
