"""Networks from Ultralytics' model YAML."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from torch import nn

from rescueaudit.errors import InputError
from rescueaudit.models.parts import Conv, Detect, DetectionModel, layer_classes
from rescueaudit.yamlfiles import read_yaml

_SCALED_NAME = re.compile(r"(yolo[a-z]?\d+)([nsmlx])(.*)")
_ACTIVATION = re.compile(r"(torch\.)?nn\.[A-Z]\w*\([\d., ]*\)")


def read_definition(name: str) -> dict[str, Any]:
    """The YAML at an absolute path, or the one that Ultralytics ships under a name such as `yolov8n.yaml`."""
    path, scaled = Path(name), _SCALED_NAME.fullmatch(Path(name).name)
    if not path.is_absolute():
        # Read from the package itself: given a name, Ultralytics prefers a file in the working folder.
        shipped = {file.name: file for file in Path(str(files("ultralytics") / "cfg/models")).rglob("*.yaml")}
        found = shipped.get(name) or (scaled and shipped.get(scaled[1] + scaled[3]))
        if not found:
            raise InputError(f"{name} is neither a file beside the study nor a model of Ultralytics.")
        path = found
    _, definition = read_yaml(path)
    if not isinstance(definition, dict) or not {"backbone", "head"} <= set(definition):
        raise InputError(f"{path} is not an Ultralytics model: it needs `backbone` and `head`.")
    return {**({"scale": scaled[2]} if scaled else {}), **definition}


def build(classes: int, definition: dict[str, Any], channels: int = 3) -> DetectionModel:
    """Ultralytics evaluates a definition's text, so only plain layers and activations get that far."""
    try:
        for _, _, layer, _ in definition["backbone"] + definition["head"]:
            if layer not in layer_classes():
                raise ValueError(f"`{layer}` is not a layer that can be used here")
        if "activation" in definition and not _ACTIVATION.fullmatch(definition["activation"]):
            raise ValueError("`activation` must look like nn.ReLU()")
        network = DetectionModel({**definition, "nc": classes}, ch=channels, verbose=False)
    except (ValueError, TypeError, KeyError, IndexError, RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot build the model's YAML: {error}.") from None
    finally:
        Conv.default_act = nn.SiLU()  # a definition's activation would stay for the next network
    head = type(list(network.get_submodule("model").children())[-1])
    if not issubclass(head, Detect) or head.__name__ not in ("Detect", "v10Detect"):
        raise InputError(f"The model ends in {head.__name__}, not Detect. Train it as a `command` instead.")
    return network
