"""Starting a network from another's weights, wherever its detection head now sits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rescueaudit.errors import InputError
from rescueaudit.models.checkpoint import read_tensors
from rescueaudit.models.parts import DetectionModel

_LAYER = re.compile(r"model\.(\d+)\.")


@dataclass(frozen=True)
class Transfer:
    """Source tensors under the target's names, and an account of them."""

    tensors: dict[str, Tensor]
    report: dict[str, Any]

    def verify(self, network: nn.Module) -> None:
        """Fail unless `network` holds every transferred tensor."""
        state = network.state_dict()
        for name, tensor in self.tensors.items():
            if not torch.equal(state[name].cpu(), tensor.to(state[name].dtype)):
                raise RuntimeError(f"The pretrained tensor {name} did not reach the network that trains.")


def transfer_weights(path: Path, network: DetectionModel) -> Transfer:
    """Copy into `network` every tensor of `path` that fits it.

    Layers that only `network` has, and a class branch built for another number of classes, keep their
    fresh weights. So do the parts of a head that reads two YOLO11n streams and is wider for it. Any other
    misfit means that the file is of another network, and is an error.
    """
    source = {name: tensor for name, tensor in read_weights(path).items() if _LAYER.match(name)}
    target = network.state_dict()
    if not source:
        raise InputError(f"{path} holds no YOLO layers. Use YOLO11n weights or a rescueaudit checkpoint.")
    source_head, target_head = max(map(_layer, source)), max(map(_layer, target))
    head = f"model.{target_head}."
    streams = getattr(network, "yolo11n_layers", {}) if source_head != target_head else {}
    origins = (streams or {layer: layer for layer in range(source_head)}) | {target_head: source_head}
    tensors, fresh = {}, []
    for name, wanted in target.items():
        layer = _layer(name)
        found = source.get(_LAYER.sub(f"model.{origins.get(layer)}.", name, count=1))
        if found is not None and origins[layer] == 0:
            found = _with_infrared(found, wanted)
        if found is not None and found.shape == wanted.shape:
            tensors[name] = found
        elif layer not in origins or name.startswith(head if streams else f"{head}cv3."):
            fresh.append(name)
        else:
            raise InputError(
                f"{path} does not fit this model at {name}. Use its own kind's weights, unfused."
            )
    network.load_state_dict(tensors, strict=False)
    in_head = sum(name.startswith(head) for name in tensors)
    report = {
        "source_head_layer": source_head,
        "target_head_layer": target_head,
        "target_tensors": len(target),
        "transferred_tensors": len(tensors),
        "transferred_values": sum(tensor.numel() for tensor in tensors.values()),
        "head_tensors": in_head,
        "remapped_tensors": in_head if source_head != target_head else 0,
        "fresh_tensors": fresh,
    }
    return Transfer(tensors, report)


def _with_infrared(kernel: Tensor, wanted: Tensor) -> Tensor:
    """A first layer's RGB kernels for one grey channel, or for RGB and a fourth that starts as their mean."""
    match kernel.shape[1:2], wanted.shape[1:2]:
        case (3,), (1,):
            return kernel.float().sum(dim=1, keepdim=True)
        case (3,), (4,):
            return torch.cat([kernel, kernel.mean(dim=1, keepdim=True)], dim=1)
    return kernel


def _layer(name: str) -> int:
    return int(name.split(".")[1])


class _Inert(nn.Module):
    """Stands in for every class and function that a pickle names, so that none of them runs."""

    def __init__(self, *_: object) -> None:
        super().__init__()

    def __setstate__(self, state: object) -> None:
        super().__init__()
        if isinstance(state, dict):
            vars(self).update(
                {key: state[key] for key in ("_modules", "_parameters", "_buffers") if key in state}
            )


def read_weights(path: Path) -> Mapping[str, Tensor]:
    """The tensors of a safetensors file, an Ultralytics checkpoint or a saved state dictionary."""
    if path.suffix.lower() == ".safetensors":
        return read_tensors(path)
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Inert, name) for name in named]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # a damaged pickle can raise anything
        raise InputError(f"{path} is damaged, or is not a PyTorch checkpoint of plain weights.") from None
    if isinstance(content, dict):
        inner = (content.get(key) for key in ("ema", "model"))
        content = next((part for part in inner if isinstance(part, nn.Module | dict) and part), content)
    state = content.state_dict() if isinstance(content, nn.Module) else content
    return {name: t for name, t in state.items() if isinstance(t, Tensor)} if isinstance(state, dict) else {}
