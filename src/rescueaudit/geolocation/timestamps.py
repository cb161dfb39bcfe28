"""The `time` column: seconds, or dates and times as cameras and spreadsheets spell them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from rescueaudit.csvfiles import Row
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.geolocation.records import read_names

_SECONDS = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")
_YEAR_FIRST = re.compile(r"^(\d{4})[-:/.](\d\d?)[-:/.](\d\d?)")
_DOTTED = re.compile(r"^(\d\d?)\.(\d\d?)\.(\d{4})")
_EPOCH = datetime(1970, 1, 1)
_SERIAL_DAYS = (36526, 73051)  # the years 2000 to 2099
_FIX = "Write it like 2026-05-03 14:07:09, or as seconds."


def read_times(rows: Sequence[Row]) -> tuple[Floats, list[str]]:
    """Each row's time in seconds (n,) and as text, dates in ISO 8601. NaN and empty without the column."""
    texts = read_names(rows, "time", optional=True)
    if not any(texts):
        return np.full(len(rows), np.nan), texts
    if _SECONDS.fullmatch(texts[0]):
        seconds = [row.number("time") for row in rows]
        if _SERIAL_DAYS[0] < min(seconds) < max(seconds) < min(min(seconds) + 0.5, _SERIAL_DAYS[1]):
            raise rows[0].error(
                f"`time` is {texts[0]}, which looks like a spreadsheet's count of days. {_FIX}"
            )
        return np.array(seconds), list(map(str, seconds))
    moments = [_read_moment(row, text) for row, text in zip(rows, texts, strict=True)]
    for row, moment in zip(rows, moments, strict=True):
        if (moment.tzinfo is None) != (moments[0].tzinfo is None):
            raise row.error("some times have a time zone and some do not. Give it on all rows or on none.")
    return (
        np.array([moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() for moment in moments]),
        [moment.isoformat().removeprefix(f"{_EPOCH.date()}T") for moment in moments],
    )


def _read_moment(row: Row, text: str) -> datetime:
    ordered = _YEAR_FIRST.sub(r"\1-\2-\3", _DOTTED.sub(r"\3-\2-\1", text))
    day_first = [False] if ordered[:4].isdigit() else [False, True]
    readings = set()
    if ":" in text or "T" in text:  # a date alone cannot order frames
        with suppress(ValueError, OverflowError):
            readings = {parser.parse(ordered, default=_EPOCH, dayfirst=order) for order in day_first}
    if len(readings) != 1:
        problem = "could have the day or the month first" if readings else "is no time of day"
        raise row.error(f"`time` is {text!r}, which {problem}. {_FIX}")
    return readings.pop()
