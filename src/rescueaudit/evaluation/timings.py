"""A study's stored latency measurements."""

from pathlib import Path
from typing import Any

from rescueaudit.textfiles import read_versioned

FORMAT_VERSION = 2


def read_timings(path: Path) -> dict[str, Any]:
    """The content of `latency.json`. Version 1 timed PyTorch alone, and named no engine."""
    record = read_versioned(path, FORMAT_VERSION)
    return record | {"results": [{"engine": "torch", **result} for result in record["results"]]}
