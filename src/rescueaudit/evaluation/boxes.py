"""Truth and detections as arrays."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Boxes:
    """N boxes. `image` and `category` index the lists of a `Truth`."""

    image: NDArray[np.int64]
    category: NDArray[np.int64]
    xywh: NDArray[np.float64]
    """(N, 4), in pixels of the original image."""


@dataclass(frozen=True)
class Detections(Boxes):
    score: NDArray[np.float64]


@dataclass(frozen=True)
class Truth(Boxes):
    crowd: NDArray[np.bool_]
    images: list[dict[str, Any]]
    """COCO image records, by ascending id."""
    categories: list[dict[str, Any]]
    """COCO category records, by ascending id."""
    area: NDArray[np.float64] | None = None
    """The file's own `area` of each box, which standard COCO sorts into sizes by."""

    @classmethod
    def from_coco(cls, coco: Mapping[str, Any]) -> "Truth":
        images, categories = (
            sorted(coco[key], key=lambda record: (isinstance(record["id"], str), record["id"]))
            for key in ("images", "categories")
        )
        image_index, category_index = index_by_id(images), index_by_id(categories)
        labels = coco["annotations"]
        return cls(
            image=np.array([image_index[label["image_id"]] for label in labels], dtype=np.int64),
            category=np.array([category_index[label["category_id"]] for label in labels], dtype=np.int64),
            xywh=np.array([label["bbox"] for label in labels], dtype=np.float64).reshape(-1, 4),
            crowd=np.array([bool(label.get("iscrowd")) for label in labels], dtype=np.bool_),
            images=images,
            categories=categories,
            area=np.array([label.get("area", math.prod(label["bbox"][2:])) for label in labels], np.float64),
        )

    @property
    def class_names(self) -> list[str]:
        return [category["name"] for category in self.categories]


def index_by_id(records: list[dict[str, Any]]) -> dict[Any, int]:
    return {record["id"]: index for index, record in enumerate(records)}
