"""The parts of Ultralytics that this project uses. Import them from here, never from Ultralytics.

On its first import, Ultralytics decides from the environment whether to probe the network, install
packages and print. This module says no to each. It also restores Pillow's `open`, which Ultralytics
replaces by one that tries to install a plugin whenever a file is not recognised.
"""

import os
from unittest.mock import patch

from PIL import Image

with (
    patch.dict(os.environ, YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0"),
    patch.object(Image, "open", Image.open),
):
    import torch  # first, or Ultralytics limits it to one thread
    import torchvision  # noqa: F401  # Ultralytics uses its compiled NMS only if it is loaded
    from thop import profile as count_operations
    from ultralytics.data.augment import Compose, MixUp, Mosaic, RandomFlip, RandomHSV, RandomPerspective
    from ultralytics.nn import tasks
    from ultralytics.nn.modules import SPPF, C2f, Concat, Conv, Detect
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils import DEFAULT_CFG
    from ultralytics.utils.instance import Instances
    from ultralytics.utils.nms import non_max_suppression
    from ultralytics.utils.torch_utils import ModelEMA, initialize_weights

__all__ = [
    "DEFAULT_CFG",
    "SPPF",
    "C2f",
    "Compose",
    "Concat",
    "Conv",
    "Detect",
    "DetectionModel",
    "Instances",
    "MixUp",
    "ModelEMA",
    "Mosaic",
    "RandomFlip",
    "RandomHSV",
    "RandomPerspective",
    "count_operations",
    "initialize_weights",
    "layer_classes",
    "non_max_suppression",
]


def layer_classes() -> set[str]:
    """The layers that a model's YAML may name. `TorchVision` is left out, since it downloads weights."""
    named = vars(tasks) | {f"nn.{name}": value for name, value in vars(torch.nn).items()}
    return {
        name
        for name, value in named.items()
        if isinstance(value, type)
        and value.__module__.startswith(("ultralytics.nn.modules", "torch.nn.modules"))
    } - {"TorchVision"}
