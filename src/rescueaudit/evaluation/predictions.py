"""Predictions as COCO results JSON."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain, pairwise
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import msgspec
import numpy as np

from rescueaudit.datasets.coco import normalise_id
from rescueaudit.errors import InputError
from rescueaudit.evaluation.boxes import Detections, Truth, index_by_id
from rescueaudit.textfiles import read_json, read_text, write_json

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


class _Entry(msgspec.Struct, gc=False):
    bbox: tuple[float, float, float, float]
    score: float
    category_id: int
    image_id: int | str | None = None
    file_name: str | None = None


def read_predictions(path: Path, truth: Truth, category_ids: CategoryIds = "auto") -> Detections:
    """Read any tool's predictions on the images of `truth`. A `file_name` outranks an `image_id`."""
    entries, class_names = _read_entries(path)
    count = len(entries)
    xywh = np.fromiter(chain.from_iterable([entry.bbox for entry in entries]), float, 4 * count).reshape(
        -1, 4
    )
    score = np.fromiter([entry.score for entry in entries], float, count)
    if not (np.isfinite(score).all() and np.isfinite(xywh).all() and xywh[:, 2:].min(initial=0) >= 0):
        index = int(np.argmin(np.isfinite(score) & np.isfinite(xywh).all(1) & (xywh[:, 2:] >= 0).all(1)))
        raise _unusable(path, index, msgspec.structs.asdict(entries[index]))

    # Tools write an image's predictions together, so few entries need looking up.
    starts = [0] * bool(entries) + [
        index
        for index, (before, entry) in enumerate(pairwise(entries), 1)
        if entry.image_id != before.image_id or entry.file_name != before.file_name
    ]
    finder, images = _ImageFinder(truth), []
    for index in starts:
        try:
            images.append(finder.index(entries[index].file_name, entries[index].image_id))
        except InputError as error:
            raise InputError(f"{path}, prediction {index + 1}: {error}") from None
    image = np.repeat(np.array(images, np.int64), np.diff([*starts, count]))

    stated = [entry.category_id for entry in entries]
    ids = sorted(set(stated))
    named = all(i in class_names and truth.class_names.count(class_names[i]) == 1 for i in ids)
    if named and category_ids == "auto":
        indices = [truth.class_names.index(class_names[i]) for i in ids]
    else:
        indices = _category_indices(path, ids, truth, (entries[index] for index in starts), category_ids)
    category = np.fromiter(map(dict(zip(ids, indices, strict=True)).__getitem__, stated), np.int64, count)
    return Detections(image, category, xywh, score)


def _read_entries(path: Path) -> tuple[list[_Entry], dict[Any, str]]:
    """The entries, and the file's own name for each category id if it has any."""
    with suppress(msgspec.MsgspecError, RecursionError):
        return msgspec.json.decode(read_text(path), type=list[_Entry]), {}
    # Not a plain list of plain values: a whole COCO file, numbers in quotes, or a fault to be named.
    content, file_names, class_names = read_json(path), {}, {}
    if isinstance(content, dict) and isinstance(content.get("annotations"), list):
        file_names = _field_by_id(content.get("images"), "file_name")
        class_names = _field_by_id(content.get("categories"), "name")
        content = content["annotations"]
    if not isinstance(content, list):
        raise InputError(f"{path} is not COCO predictions: a list of image_id, category_id, bbox and score.")
    entries = []
    for index, entry in enumerate(content):
        try:
            x, y, width, height = map(float, entry["bbox"] if isinstance(entry["bbox"], list) else ())
            image, category = entry.get("image_id"), float(entry["category_id"])
            image = image if isinstance(image, str) else normalise_id(image)
            name = entry.get("file_name", file_names.get(normalise_id(image)))
            if not category.is_integer():
                raise ValueError
            box, score = (x, y, width, height), float(entry["score"])
            entries.append(_Entry(box, score, int(category), image, str(name) if name else None))
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            raise _unusable(path, index, entry) from None
    return entries, class_names


def _field_by_id(records: Any, field: str) -> dict[Any, str]:
    usable = [r for r in records if isinstance(r, dict) and r.get(field)] if isinstance(records, list) else []
    return {normalise_id(record.get("id")): str(record[field]).strip() for record in usable}


def _unusable(path: Path, index: int, entry: Any) -> InputError:
    return InputError(
        f"{path}, prediction {index + 1} is {str(entry)[:150]}. It needs `image_id` or "
        "`file_name`, and numbers for `category_id`, `score` and `bbox` (x, y, width ≥ 0, height ≥ 0)."
    )


class _ImageFinder:
    def __init__(self, truth: Truth) -> None:
        self._images, self._by_id = truth.images, index_by_id(truth.images)
        self.index = cache(self._find)

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[int]]:
        found = defaultdict(list)
        for index, image in enumerate(self._images):
            path = _path(image["file_name"])
            for key in (("path", str(path)), ("name", path.name), ("stem", str(_ultralytics_id(path)))):
                found[key].append(index)
        return found

    def _find(self, name: Any, image_id: Any) -> int:
        if name:
            found = self._by_name["path", str(_path(name))] or self._by_name["name", _path(name).name]
        elif normalise_id(image_id) in self._by_id:
            found = [self._by_id[normalise_id(image_id)]]
        else:
            found = self._by_name["stem", image_id] if isinstance(image_id, str) else []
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
    path: Path, ids: list[int], truth: Truth, entries: Iterable[_Entry], reading: CategoryIds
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
            f"{path} uses the category ids {', '.join(map(str, ids))}, and the truth has "
            f"{', '.join(str(c['id']) for c in truth.categories)}. "
            "Use the truth's, or --category-ids ultralytics if they are class + 1."
        )
    return list(readings.pop())


def _looks_like_ultralytics(entry: _Entry) -> bool:
    name = str(entry.file_name)
    return "/" not in name and entry.image_id == _ultralytics_id(PurePosixPath(name))
