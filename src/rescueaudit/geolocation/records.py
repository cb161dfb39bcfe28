"""What the frames, detections and truth files have in common: rows, names and positions."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from rescueaudit.csvfiles import Row, read_csv
from rescueaudit.errors import InputError


def read_records(
    path: Path, required: Sequence[str], optional: Sequence[str], *, may_be_empty: bool = False
) -> list[Row]:
    """The rows, none cut short. Other columns get a warning, since they may be misspelt."""
    rows = read_csv(path, required)
    if not rows and not may_be_empty:
        raise InputError(f"{path} has no rows below its header.")
    filled = dict.fromkeys(name for row in rows for name in row.cells if name and row[name].strip())
    for row in rows:
        if absent := [name for name in filled if name not in row.cells]:
            raise row.error(f"the row ends before `{absent[0]}`. Give every column a cell, empty or not.")
    if ignored := [name for name in filled if name not in (*required, *optional)]:
        logging.getLogger(__name__).warning(
            "%s: ignoring the columns %s. The optional ones are: %s.",
            path,
            ", ".join(ignored),
            ", ".join(optional) or "none",
        )
    return rows


def read_names(rows: Sequence[Row], column: str, *, optional: bool = False) -> list[str]:
    """A column that every row fills or, if `optional`, that none does."""
    names = [row[column].strip() for row in rows]
    if not all(names) and (any(names) or not optional):
        fix = "Fill it in on every row, or on none." if optional else "Fill it in."
        raise rows[names.index("")].error(f"`{column}` is empty. {fix}")
    return names


def read_labels(rows: Sequence[Row], column: str) -> list[str]:
    """An optional column whose equal names group rows, so that two spellings of one name are refused."""
    names = [unicodedata.normalize("NFC", name) for name in read_names(rows, column, optional=True)]
    spellings: dict[str, str] = {}
    for row, name in zip(rows, names, strict=True):
        if (first := spellings.setdefault(_fold(name), name)) != name:
            raise row.error(
                f"`{column}` is {name!r} here and {first!r} above. Spell them alike, or rename one."
            )
    return names


def refuse_repeats(rows: Sequence[Row], names: Sequence[str], fix: str) -> None:
    lines: dict[str, int] = {}
    for row, name in zip(rows, names, strict=True):
        if lines.setdefault(name, row.line) != row.line:
            raise row.error(f"{name!r} is also on line {lines[name]}. {fix}")


def read_position(row: Row) -> tuple[float, float]:
    """Latitude and longitude, in degrees."""
    latitude, longitude = row.number("latitude"), row.number("longitude")
    if abs(latitude) > 90 or not -180 <= longitude <= 360:
        raise row.error(
            f"latitude {latitude}, longitude {longitude} is no place on Earth. "
            "Give WGS 84 decimal degrees, and check that the two are not swapped."
        )
    return latitude, longitude


class NameIndex:
    """Finds a name in a list: as spelt or, if that is unique, apart from case and slashes."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {name: index for index, name in enumerate(names)}
        self._loose: dict[str, int | None] = {}
        for name, index in self._exact.items():
            key = _fold(name)
            self._loose[key] = None if key in self._loose else index

    def find(self, name: str) -> int | None:
        return self._exact.get(name, self._loose.get(_fold(name)))


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
