"""The cleaned labels as COCO JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from rescueaudit.audit.manifest import DESCRIPTION, ImageRecord
from rescueaudit.datasets.dataset import EXCLUDED, Dataset


def to_coco(dataset: Dataset, records: Sequence[ImageRecord], hashes: Mapping[str, str]) -> dict[str, Any]:
    """The images that are in a split. An image's id is its row in images.csv, counted from 1."""
    category_ids = dataset.category_ids or range(1, len(dataset.classes) + 1)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, (sample, record) in enumerate(zip(dataset.samples, records, strict=True), 1):
        if record.split == EXCLUDED:
            continue
        images.append({"id": image_id, "file_name": record.image})
        images[-1] |= {key: getattr(record, key) for key in ("width", "height", "sha256", "split", "group")}
        if sample.partner:
            images[-1] |= {"partner": sample.partner, "partner_sha256": hashes[sample.partner]}
        for box in sample.boxes:
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": category_ids[box.class_index],
                    "bbox": [box.x, box.y, box.width, box.height],
                    "area": round(box.width * box.height, 6),
                    "iscrowd": int(box.crowd),
                }
            )
    categories = [{"id": i, "name": name} for i, name in zip(category_ids, dataset.classes, strict=True)]
    info = {"description": DESCRIPTION}
    return {"info": info, "images": images, "annotations": annotations, "categories": categories}
