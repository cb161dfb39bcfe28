"""Which image files other programs show just as rescueaudit reads them."""

from pathlib import Path

from PIL import ExifTags, Image


def is_portable(path: Path) -> bool:
    """Whether the file is a plainly named, upright, 8-bit JPEG or PNG."""
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        return False
    try:
        with Image.open(path, formats=("JPEG", "PNG")) as image:
            upright = "exif" not in image.info or image.getexif().get(ExifTags.Base.Orientation, 1) in (0, 1)
            return upright and image.mode in ("L", "P", "RGB", "RGBA")
    except (OSError, ValueError, SyntaxError):
        return False
