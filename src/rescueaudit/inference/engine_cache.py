"""Converted networks, kept in the user's cache folder. Damage to it costs time and nothing else."""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from rescueaudit.atomic import atomic_path
from rescueaudit.digests import file_digest, value_digest

_KEPT = 16
_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = ("torch", "ultralytics-opencv-headless")


def cached(checkpoint: Path, target: str, convert: Callable[[], list[bytes]]) -> list[bytes]:
    """The result of `convert`, kept under the content of the checkpoint and of the code that converts."""
    code = [_PACKAGE / "inference" / "graphs.py", *sorted((_PACKAGE / "models").rglob("*.py"))]
    key = value_digest([target, *map(file_digest, [checkpoint, *code]), *map(version, _LIBRARIES)])
    folder = user_cache_path("rescueaudit") / "engines"
    path = folder / f"{key}.zip"
    if parts := _read(path):
        with suppress(OSError):
            path.touch()
        return parts
    parts = convert()
    with suppress(OSError):
        with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for index, part in enumerate(parts):
                archive.writestr(f"{index}-of-{len(parts)}", part)
        for old in sorted(folder.glob("[0-9a-f]*.zip"), key=lambda file: file.stat().st_mtime)[:-_KEPT]:
            old.unlink()
    return parts


def _read(path: Path) -> list[bytes]:
    """The parts, checked against their checksums; none if the file is missing or damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            count = len(archive.namelist())
            return [archive.read(f"{index}-of-{count}") for index in range(count)]
    except Exception:  # zipfile raises many kinds on a damaged header
        return []
