"""A trained detector as one safetensors file."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from rescueaudit.atomic import write_bytes
from rescueaudit.datasets.modalities import Inputs
from rescueaudit.errors import InputError
from rescueaudit.models.network import build_network
from rescueaudit.models.parts import DetectionModel
from rescueaudit.textfiles import canonical_json, check_format_version

FORMAT_VERSION = 1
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


def save_checkpoint(path: Path, state: Mapping[str, Tensor], card: ModelCard) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in state.items()}
    # One key, since safetensors writes several in no fixed order.
    metadata = {_METADATA_KEY: canonical_json({"format_version": FORMAT_VERSION, **asdict(card)})}
    write_bytes(path, save(tensors, metadata))


def read_safetensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the metadata of any safetensors file."""
    try:
        with safe_open(path, framework="pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot read {path} as a safetensors file: {error}.") from None


def load_checkpoint(path: Path) -> tuple[DetectionModel, ModelCard]:
    state, metadata = read_safetensors(path)
    record = json.loads(metadata.get(_METADATA_KEY, "{}"))
    check_format_version(record, FORMAT_VERSION, path)
    del record["format_version"]
    card = ModelCard(**record)
    network = build_network(card.architecture, len(card.classes))
    network.load_state_dict(state)
    return network.eval(), card
