"""Predictions as COCO results JSON."""

import math
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import numpy as np

from rescueaudit.datasets.coco import normalise_id
from rescueaudit.errors import InputError
from rescueaudit.evaluation.boxes import Detections, Truth, index_by_id
from rescueaudit.textfiles import read_json, write_json

CategoryIds = Literal["auto", "truth", "ultralytics"]


def write_predictions(path: Path, truth: Truth, detections: Detections) -> None:
    """Each entry carries its `file_name` too, so that it can be joined to a truth file with other ids."""
    columns = (detections.image, detections.category, detections.xywh, detections.score)
    entries = [
        {
            "image_id": truth.images[image]["id"],
            "file_name": truth.images[image]["file_name"],
            "category_id": truth.categories[category]["id"],
            "bbox": box,
            "score": score,
        }
        for image, category, box, score in zip(*(column.tolist() for column in columns), strict=True)
    ]
    write_json(path, entries, compact=True)


def read_predictions(path: Path, truth: Truth, category_ids: CategoryIds = "auto") -> Detections:
    """Read any tool's predictions on the images of `truth`. A `file_name` outranks an `image_id`."""
    entries = read_json(path)
    if isinstance(entries, dict) and isinstance(entries.get("annotations"), list):
        names = {image.get("id"): image.get("file_name") for image in entries.get("images", [])}
        entries = [
            {"file_name": names.get(entry.get("image_id")), **entry} for entry in entries["annotations"]
        ]
    if not isinstance(entries, list):
        raise InputError(f"{path} is not COCO predictions: a list of image_id, category_id, bbox and score.")
    finder = _ImageFinder(truth)
    rows = np.empty((len(entries), 7))
    for index, entry in enumerate(entries):
        try:
            x, y, width, height = entry["bbox"]
            rows[index] = (finder.index(entry), entry["category_id"], x, y, width, height, entry["score"])
        except InputError as error:
            raise InputError(f"{path}, prediction {index + 1}: {error}") from None
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            rows[index] = math.nan
    for index in np.flatnonzero(~np.isfinite(rows).all(axis=1) | (rows[:, 4:6] < 0).any(axis=1))[:1]:
        raise InputError(
            f"{path}, prediction {index + 1} is {str(entries[index])[:150]}. It needs `image_id` or "
            "`file_name`, and numbers for `category_id`, `score` and `bbox` (x, y, width ≥ 0, height ≥ 0)."
        )
    ids, inverse = np.unique(rows[:, 1], return_inverse=True)
    categories = _category_indices(path, ids.tolist(), truth, entries, category_ids)
    return Detections(
        rows[:, 0].astype(np.int64), np.array(categories, np.int64)[inverse], rows[:, 2:6], rows[:, 6]
    )


class _ImageFinder:
    def __init__(self, truth: Truth) -> None:
        self._by_id = index_by_id(truth.images)
        self._by_path, self._by_name, self._by_stem = (defaultdict[str, list[int]](list) for _ in range(3))
        for index, image in enumerate(truth.images):
            path = _path(image["file_name"])
            self._by_path[str(path)].append(index)
            self._by_name[path.name].append(index)
            self._by_stem[str(_ultralytics_id(path))].append(index)
        self._found: dict[tuple[Any, Any], int] = {}

    def index(self, entry: dict[str, Any]) -> int:
        key = (entry.get("file_name"), entry.get("image_id"))
        if key not in self._found:
            self._found[key] = self._find(*key)
        return self._found[key]

    def _find(self, name: Any, image_id: Any) -> int:
        if name:
            found = self._by_path[str(_path(name))] or self._by_name[_path(name).name]
        elif normalise_id(image_id) in self._by_id:
            found = [self._by_id[normalise_id(image_id)]]
        else:
            found = self._by_stem[image_id] if isinstance(image_id, str) else []
        if not found:
            raise InputError(
                f"the truth has no image {name or image_id!r}. Give the truth of the same split."
            )
        if len(found) > 1:
            raise InputError(f"{name or image_id!r} fits several images. Give its whole path as `file_name`.")
        return found[0]


def _path(name: Any) -> PurePosixPath:
    return PurePosixPath(str(name).replace("\\", "/"))


def _ultralytics_id(path: PurePosixPath) -> int | str:
    return int(path.stem) if path.stem.isdecimal() else path.stem


def _category_indices(
    path: Path, ids: list[float], truth: Truth, entries: list[dict[str, Any]], reading: CategoryIds
) -> list[int]:
    """Ultralytics writes a class's position plus 1, where other tools write the truth's id."""
    maps = {
        "truth": index_by_id(truth.categories),
        "ultralytics": {position + 1: position for position in range(len(truth.categories))},
    }
    if reading != "auto":
        maps = {reading: maps[reading]}
    elif not all(_looks_like_ultralytics(entry) for entry in entries):
        del maps["ultralytics"]
    readings = {tuple(known[i] for i in ids) for known in maps.values() if all(i in known for i in ids)}
    if len(readings) > 1:
        raise InputError(
            f"{path}: `category_id` may be the truth's id, or Ultralytics' class + 1. "
            "Say which with --category-ids truth or --category-ids ultralytics."
        )
    if not readings:
        raise InputError(
            f"{path} uses the category ids {', '.join(f'{i:g}' for i in ids)}, and the truth has "
            f"{', '.join(str(c['id']) for c in truth.categories)}. "
            "Use the truth's, or --category-ids ultralytics if they are class + 1."
        )
    return list(readings.pop())


def _looks_like_ultralytics(entry: dict[str, Any]) -> bool:
    name = str(entry.get("file_name"))
    return "/" not in name and entry.get("image_id") == _ultralytics_id(PurePosixPath(name))
