"""Part of an audited dataset, as COCO JSON."""

from collections.abc import Collection, Mapping
from typing import Any

_IMAGE_KEYS = ("file_name", "width", "height", "sha256", "partner", "partner_sha256")


def coco_subset(coco: Mapping[str, Any], file_names: Collection[str]) -> dict[str, Any]:
    """The named images and their labels, numbered afresh so that no other image affects the result."""
    images = [image for image in coco["images"] if image["file_name"] in file_names]
    ids = {image["id"]: number for number, image in enumerate(images, 1)}
    labels = [label for label in coco["annotations"] if label["image_id"] in ids]
    return {
        "info": {},
        "images": [{"id": ids[i["id"]], **{key: i[key] for key in _IMAGE_KEYS if key in i}} for i in images],
        "annotations": [
            {**a, "id": number, "image_id": ids[a["image_id"]]} for number, a in enumerate(labels, 1)
        ],
        "categories": coco["categories"],
    }
