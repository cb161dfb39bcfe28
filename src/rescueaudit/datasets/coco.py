"""COCO JSON files."""

import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from posixpath import dirname
from typing import Any

from rescueaudit.datasets.boxes import Labels, LabelSet
from rescueaudit.datasets.dataset import Box, Finding
from rescueaudit.datasets.layout import folders, split_among, stem
from rescueaudit.datasets.names import ImageNames, shared_folders
from rescueaudit.errors import InputError
from rescueaudit.spelling import composed, folded
from rescueaudit.textfiles import read_json

Record = dict[str, Any]
_CROWD = {"0": 0, "0.0": 0, "false": 0, "no": 0, "none": 0, "": 0, "1": 1, "1.0": 1, "true": 1, "yes": 1}


def read_coco_json(path: Path) -> Record:
    """A COCO truth file with standard keys. The images themselves are not needed.

    Images have `id, file_name, width, height` (0 where not stated); annotations have `id, image_id,
    category_id, bbox, area, iscrowd`, with sizes made positive; categories have `id, name`. Other
    keys are kept.
    """

    def refuse(annotation: Record, problem: str) -> None:
        raise InputError(f"{path}, annotation {annotation['id']}: {problem}")

    content = normalise_coco(read_json(path), path, refuse)
    for annotation in content["annotations"]:
        x, y, width, height = annotation["bbox"]
        annotation["bbox"] = [min(x, x + width), min(y, y + height), abs(width), abs(height)]
    return content


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and isinstance(_lower_keys(content).get("images"), list)


def _lower_keys(content: Record) -> Record:
    return {key.lower(): value for key, value in content.items()}


def normalise_coco(content: Any, path: Path, reject: Callable[[Record, str], None]) -> Record:
    """`content` with standard keys. An unusable annotation is left out and passed to `reject`."""
    if not is_coco(content):
        raise InputError(f"{path} is not COCO truth: it needs `images`, `annotations` and `categories`.")
    content = _lower_keys(content)
    content.setdefault("annotations", content.pop("annotation", []))
    images = [_image(record, path) for record in _records(content, "images", path)]
    image_ids = _unique_ids(images, "images", path)
    annotations = _records(content, "annotations", path)
    categories = [
        {
            **record,
            "id": normalise_id(record.get("id")),
            "name": composed(str(record.get("name") or record.get("id"))).strip(),
        }
        for record in _records(content, "categories", path)
    ]
    category_ids = _unique_ids(categories, "categories", path)
    if not all(isinstance(category, int) for category in category_ids):
        raise InputError(f"{path}: every category's `id` must be a whole number.")

    usable = []
    for number, record in enumerate(annotations, 1):
        annotation = {
            "id": number,
            **record,
            **{k: normalise_id(record.get(k)) for k in ("image_id", "category_id")},
        }
        stated = record.get("bbox")
        box = [_number(value) for value in stated] if isinstance(stated, list) else []
        if annotation["image_id"] not in image_ids:
            reject(annotation, f"no image has the id {annotation['image_id']!r}. Add it, or remove the box.")
        elif annotation["category_id"] not in category_ids:
            reject(
                annotation, f"no category has the id {annotation['category_id']!r}. Add it to `categories`."
            )
        elif len(box) != 4 or not all(map(math.isfinite, box)):
            reject(annotation, f"`bbox` is {str(stated)[:60]}. Write four numbers: [x, y, width, height].")
        elif (crowd := _crowd(record.get("iscrowd"))) is None:
            reject(annotation, f"`iscrowd` is {str(record['iscrowd'])[:60]}. Write 0 or 1.")
        else:
            area = _number(record.get("area"))
            area = area if 0 < area < math.inf else abs(box[2] * box[3])
            usable.append({**annotation, "bbox": box, "area": area, "iscrowd": crowd})
    return {**content, "images": images, "annotations": usable, "categories": categories}


def read_coco(root: Path, contents: Mapping[str, Any], names: ImageNames) -> LabelSet:
    """The labels of several parsed COCO files, keyed by path within the dataset. Classes join by name."""
    rejected: dict[str, list[tuple[Record, str]]] = {file: [] for file in contents}
    parsed = {
        file: normalise_coco(content, root / file, lambda *fault, to=rejected[file]: to.append(fault))  # type: ignore[misc]
        for file, content in contents.items()
    }
    spellings: dict[tuple[int, str], str] = {}
    for category in (category for content in parsed.values() for category in content["categories"]):
        category["name"] = spellings.setdefault((category["id"], folded(category["name"])), category["name"])
    categories = sorted({(c["id"], c["name"]) for content in parsed.values() for c in content["categories"]})
    classes = tuple(dict.fromkeys(name for _, name in categories))
    ids = tuple(dict.fromkeys(category for category, _ in categories))
    result = LabelSet(classes, {}, category_ids=ids if len(ids) == len(classes) == len(categories) else ())

    positions = {name: index for index, name in enumerate(classes)}
    for file, content in parsed.items():
        by_id = {
            record["id"]: Labels(file, stated_size=size if min(size) > 0 else None)
            for record in content["images"]
            for size in [(record["width"], record["height"])]
        }
        index_of = {category["id"]: positions[category["name"]] for category in content["categories"]}
        for annotation in content["annotations"]:
            x, y, width, height = annotation["bbox"]
            box = Box(index_of[annotation["category_id"]], x, y, width, height, bool(annotation["iscrowd"]))
            by_id[annotation["image_id"]].boxes.append((f"annotation {annotation['id']}", box))
        for annotation, problem in rejected[file]:
            place = f"annotation {annotation['id']}"
            if annotation["image_id"] in by_id:
                by_id[annotation["image_id"]].problems.append((place, problem))
            else:
                result.findings.append(
                    Finding(file, "warning", "orphan-label", f"{file}, {place}: {problem}")
                )
        split = split_among([*re.split(r"[_.\s-]+", stem(file)), *folders(file)])
        for record, image in _match_images(content["images"], file, split, names):
            if image:
                _add(result, image, by_id[record["id"]], split)
            else:
                message = f"{file} lists it, and the dataset has no such image."
                result.findings.append(Finding(record["file_name"], "warning", "orphan-label", message))
    return result


def _match_images(
    records: list[Record], file: str, split: str | None, names: ImageNames
) -> list[tuple[Record, str | None]]:
    """Each record with its image. Where several could mean one image, the closest path has it."""
    matches = []
    closest: dict[str | None, int] = {}
    for record in records:
        name = record["file_name"]
        found = names.candidates(name, dirname(file))
        if len(found) > 1:
            found = [image for image in found if split and split_among(folders(image)) == split] or found
        if len(found) > 1:
            raise InputError(
                f"{file} lists {name}, which may be {found[0]} or {found[1]}. Give its path there."
            )
        image, closeness = (found[0], shared_folders(name, found[0])) if found else (None, 0)
        closest[image] = max(closeness, closest.get(image, 0))
        matches.append((record, image, closeness))
    return [(record, image if closeness == closest[image] else None) for record, image, closeness in matches]


def _add(result: LabelSet, image: str, labels: Labels, split: str | None) -> None:
    if split:
        result.splits.setdefault(image, set()).add(split)
    first = result.labels.setdefault(image, labels)
    if first is not labels and sorted(b for _, b in first.boxes) != sorted(b for _, b in labels.boxes):
        problem = f"the image is listed again, with other boxes, in {labels.source}. Keep one entry"
        first.problems.append(("", f"{problem}, or name one file with `dataset.labels` (--labels)."))


def _records(content: Record, key: str, path: Path) -> list[Record]:
    records = content.get(key, [])
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path}: `{key}` must be a list of objects.")
    return records


def _image(record: Record, path: Path) -> Record:
    name = record.get("file_name") or record.get("filename") or record.get("id")
    sides = {side: _number(record.get(side) or 0) for side in ("width", "height")}
    if not all(0 <= side < math.inf for side in sides.values()):
        raise InputError(f"{path}, image {name}: `width` and `height` must be numbers of pixels.")
    return {**record, "id": normalise_id(record.get("id")), "file_name": str(name)} | {
        side: round(value) for side, value in sides.items()
    }


def _unique_ids(records: list[Record], key: str, path: Path) -> set[int | str]:
    ids: set[int | str] = set()
    for number, record in enumerate(records, 1):
        if record["id"] is None or record["id"] in ids:
            fault = "has no `id`" if record["id"] is None else f"repeats the id {record['id']!r}"
            raise InputError(f"{path}: entry {number} of `{key}` {fault}. Give each its own.")
        ids.add(record["id"])
    return ids


def normalise_id(value: Any) -> int | str | None:
    """7, 7.0 and "7" are one id; "007" is another."""
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"0|[1-9][0-9]{0,30}", value) else value
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return None


def _crowd(value: Any) -> int | None:
    if isinstance(value, int | float):
        return int(value > 0)
    return _CROWD.get(str(value).strip().lower())


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
