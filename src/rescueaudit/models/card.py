"""What a checkpoint says of itself. Importing this does not import torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from rescueaudit.errors import InputError
from rescueaudit.settings.section import Inputs
from rescueaudit.textfiles import canonical_json, check_format_version

FORMAT_VERSION = 2
"""Version 1 has neither `inputs` nor `definition`."""
_METADATA_KEY = "rescueaudit"


@dataclass(frozen=True)
class ModelCard:
    """What is needed, beside the weights, to run a detector."""

    architecture: str
    classes: list[str]
    image_size: int
    search_threshold: float | None
    """The score with the best F2 on validation, which favours recall. None if nothing was found there."""
    inputs: Inputs = "rgb"
    definition: dict[str, Any] | None = None
    """The content of the Ultralytics YAML, for a network that was built from one."""

    def metadata(self) -> dict[str, str]:
        """One key, since safetensors writes several in no fixed order."""
        return {_METADATA_KEY: canonical_json({"format_version": FORMAT_VERSION, **asdict(self)})}


@contextmanager
def opened_safetensors(path: Path, framework: str) -> Iterator[Any]:
    try:
        with safe_open(path, framework=framework) as file:
            yield file
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot read {path} as a safetensors file: {error}.") from None


def read_card(path: Path) -> ModelCard:
    with opened_safetensors(path, "np") as file:
        text = (file.metadata() or {}).get(_METADATA_KEY, "{}")
    try:
        record = json.loads(text)
        check_format_version(record, FORMAT_VERSION, path)
        del record["format_version"]
        return ModelCard(**record)
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"The description of the model in {path} is damaged.") from None
