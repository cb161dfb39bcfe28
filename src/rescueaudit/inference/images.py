"""Reading the images that an audit recorded."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rescueaudit.datasets.images import read_image
from rescueaudit.digests import require_unchanged


def read_audited(root: Path, record: Mapping[str, Any]) -> NDArray[np.uint8]:
    """The pixels of a COCO image record, provided that the file is still the one that was audited."""
    path = root / record["file_name"]
    require_unchanged(path, record["sha256"])
    return read_image(path)
