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
    import torch  # noqa: F401  # first, or Ultralytics limits it to one thread
    import torchvision  # noqa: F401  # Ultralytics uses its compiled NMS only if it is loaded
    from ultralytics.data.augment import Compose, MixUp, Mosaic, RandomFlip, RandomHSV, RandomPerspective
    from ultralytics.nn.modules import Conv
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils import DEFAULT_CFG
    from ultralytics.utils.instance import Instances
    from ultralytics.utils.nms import non_max_suppression
    from ultralytics.utils.torch_utils import ModelEMA, get_flops, initialize_weights

__all__ = [
    "DEFAULT_CFG",
    "Compose",
    "Conv",
    "DetectionModel",
    "Instances",
    "MixUp",
    "ModelEMA",
    "Mosaic",
    "RandomFlip",
    "RandomHSV",
    "RandomPerspective",
    "get_flops",
    "initialize_weights",
    "non_max_suppression",
]
