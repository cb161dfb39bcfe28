"""Copies the clean split into a folder of its own, for Ultralytics and as COCO."""

import shutil
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from PIL import Image

from rescueaudit.atomic import PARTIAL
from rescueaudit.audit.manifest import ANNOTATIONS
from rescueaudit.datasets.coco import read_coco_json
from rescueaudit.datasets.dataset import SPLITS, Box
from rescueaudit.datasets.images import read_image
from rescueaudit.datasets.layout import stem
from rescueaudit.datasets.listing import dataset_places, dataset_root, refuse_inside_dataset
from rescueaudit.datasets.portable import is_portable
from rescueaudit.datasets.yolo import format_row
from rescueaudit.digests import require_unchanged
from rescueaudit.errors import InputError
from rescueaudit.settings.dataset import DatasetSettings
from rescueaudit.textfiles import write_json

_MARKER = ".rescueaudit-export"
_CONTENTS = ("images", "infrared", "labels", "annotations", "data.yaml")


def check_export_folder(folder: Path, dataset: DatasetSettings) -> None:
    """Refuse a folder in which an export could overwrite anything but an earlier export."""
    refuse_inside_dataset(folder, dataset)
    for place in dataset_places(dataset):
        if any(place.is_relative_to(folder.resolve() / name) for name in _CONTENTS):
            raise InputError(f"An export to {folder} would replace {place}. Choose another folder.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the export.")
    for name in _CONTENTS:
        if (folder / name).exists() and not (folder / _MARKER).exists():
            raise InputError(f"{folder / name} exists, and no export made it. Choose another folder.")


def export_split(manifests: Path, dataset: DatasetSettings, folder: Path) -> Path:
    """Export the split recorded in `manifests`, replacing an earlier export. Returns its data.yaml.

    Images are copies, never links, because Ultralytics rewrites files that it takes for damaged.
    """
    check_export_folder(folder, dataset)
    coco = read_coco_json(manifests / ANNOTATIONS)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=PARTIAL, dir=folder) as name:
        staged = Path(name)
        _write_export(coco, dataset_root(dataset), staged)
        (folder / _MARKER).touch()
        # data.yaml goes first and returns last, so that an interrupted export cannot be trained on.
        for entry in reversed(_CONTENTS):
            if (folder / entry).exists():
                (folder / entry).replace(staged / f"old-{entry}")
        for entry in _CONTENTS:
            if (staged / entry).exists():
                (staged / entry).replace(folder / entry)
    return folder / "data.yaml"


def _write_export(coco: dict[str, Any], root: Path, folder: Path) -> None:
    class_index = {category["id"]: index for index, category in enumerate(coco["categories"])}
    by_image = defaultdict(list)
    for annotation in coco["annotations"]:
        by_image[annotation["image_id"]].append(annotation)
    names = _unique_stems(coco["images"])

    for split in SPLITS:
        (folder / "labels" / split).mkdir(parents=True)
        (folder / "images" / split).mkdir(parents=True)
        images = []
        for image in (image for image in coco["images"] if image["split"] == split):
            name = names[image["id"]]
            entry = {key: image[key] for key in ("id", "width", "height", "group")}
            entry["source"] = image["file_name"]
            entry["file_name"] = _copy(
                root / image["file_name"], image["sha256"], folder / "images" / split, name
            )
            if partner := image.get("partner"):
                entry["partner"] = _copy(
                    root / partner, image["partner_sha256"], folder / "infrared" / split, name
                )
            images.append(entry)
            boxes = [
                Box(class_index[a["category_id"]], *a["bbox"])
                for a in by_image[image["id"]]
                if not a["iscrowd"]
            ]
            rows = "".join(format_row(box, image["width"], image["height"]) + "\n" for box in boxes)
            (folder / "labels" / split / f"{name}.txt").write_text(rows, encoding="utf-8")
        annotations = [annotation for image in images for annotation in by_image[image["id"]]]
        content = coco | {"images": images, "annotations": annotations}
        write_json(folder / "annotations" / f"{split}.json", content, compact=True)

    description: dict[str, Any] = {split: f"images/{split}" for split in SPLITS}
    description["names"] = dict(enumerate(category["name"] for category in coco["categories"]))
    text = yaml.safe_dump(description, sort_keys=False, allow_unicode=True)
    (folder / "data.yaml").write_text(text, encoding="utf-8")


def _unique_stems(images: list[dict[str, Any]]) -> dict[int, str]:
    """Each image's own stem, with its id added where another folder has the same."""
    names = {image["id"]: stem(image["file_name"]) for image in images}
    while True:
        uses = Counter(name.casefold() for name in names.values())
        clashes = {image: f"{name}-{image}" for image, name in names.items() if uses[name.casefold()] > 1}
        if not clashes:
            return names
        names |= clashes


def _copy(source: Path, sha256: str, folder: Path, name: str) -> str:
    """Copy an image, as an upright 8-bit PNG if other tools would misread it. Returns the file's name."""
    require_unchanged(source, sha256)
    folder.mkdir(parents=True, exist_ok=True)
    if is_portable(source):
        return Path(shutil.copyfile(source, folder / f"{name}{source.suffix}")).name
    Image.fromarray(read_image(source)).save(folder / f"{name}.png", compress_level=1)
    return f"{name}.png"
