"""A study's stored latency measurements."""

from pathlib import Path
from typing import Any

from rescueaudit.textfiles import check_format_version, read_json

FORMAT_VERSION = 2


def read_timings(path: Path) -> dict[str, Any]:
    """The content of `latency.json`. Version 1 timed PyTorch alone, and named no engine."""
    record = read_json(path)
    check_format_version(record, FORMAT_VERSION, path)
    return record | {"results": [{"engine": "torch", **result} for result in record["results"]]}
