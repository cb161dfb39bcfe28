"""YOLO labels: one text file per image, one box or polygon per line."""

import math
from collections.abc import Mapping
from pathlib import Path

from rescueaudit.datasets.boxes import Labels, LabelSet
from rescueaudit.datasets.dataset import Box
from rescueaudit.errors import InputError
from rescueaudit.limits import MAX_BOXES_PER_IMAGE, MAX_LABEL_BYTES
from rescueaudit.textfiles import read_text

_MOST_UNNAMED_CLASSES = 10_000
_FORM = "Write `class x_centre y_centre width height`, with spaces between."


def read_yolo(
    root: Path, files: Mapping[str, str], names: tuple[str, ...] | None, *, keypoints: bool = False
) -> LabelSet:
    """Read each image's label file. Without `names`, classes are called by their numbers."""
    labels = {image: _read_file(root, file, names, keypoints) for image, file in files.items()}
    highest = max((box.class_index for entry in labels.values() for _, box in entry.boxes), default=-1)
    return LabelSet(names or tuple(map(str, range(highest + 1))), labels)


def format_row(box: Box, width: int, height: int) -> str:
    centre_x, centre_y = box.x + box.width / 2, box.y + box.height / 2
    shares = (centre_x / width, centre_y / height, box.width / width, box.height / height)
    return " ".join([str(box.class_index), *(f"{share:.8f}" for share in shares)])


def parse_row(line: str, *, keypoints: bool = False) -> Box:
    """A row's box, in shares of the image. A ValueError says what is wrong with it."""
    fields = line.replace(";", " ").split()
    if len(fields) < 5 or fields[0].endswith(","):
        fields = line.replace(",", " ").split()
        if len(fields) > 6:
            raise ValueError(f"the row has {len(fields)} fields between commas. {_FORM}")
    numbers = [_number(field) for field in (fields[:5] if keypoints else fields)]
    if len(numbers) == 6:
        raise ValueError("the row has a sixth column, so these are probably predictions. Give true labels.")
    if len(numbers) < 5 or len(numbers) % 2 == 0:
        raise ValueError(f"the row has {len(numbers)} fields. {_FORM}")
    index, *values = numbers
    if index < 0 or not index.is_integer():
        raise ValueError(f"the class is {fields[0]}. Write a whole number from 0.")
    if len(values) > 4:
        xs, ys = values[0::2], values[1::2]
        values = [(min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, max(xs) - min(xs), max(ys) - min(ys)]
    x, y, width, height = values
    if not (0 <= x <= 1 and 0 <= y <= 1):
        raise ValueError(
            f"the centre ({x:g}, {y:g}) is not within 0 to 1. Divide pixels by the image's size."
        )
    if not (0 < width <= 1 and 0 < height <= 1):
        raise ValueError(f"the size is {width:g}×{height:g}. Both must be above 0 and at most 1.")
    return Box(int(index), x - width / 2, y - height / 2, width, height)


def _number(field: str) -> float:
    try:
        value = float(field.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{field[:40]!r} is not a finite number. {_FORM}")
    return value


def _read_file(root: Path, file: str, names: tuple[str, ...] | None, keypoints: bool) -> Labels:
    labels = Labels(file, normalised=True)
    try:
        lines = read_text(root / file, MAX_LABEL_BYTES).split("\n")
    except InputError as error:
        labels.problems.append(("", str(error).replace(str(root / file), "the file")))
        return labels
    classes = len(names) if names else _MOST_UNNAMED_CLASSES
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if labels.entries > MAX_BOXES_PER_IMAGE:
            break  # `check_labels` reports it
        try:
            box = parse_row(line, keypoints=keypoints)
            if box.class_index >= classes:
                raise ValueError(
                    f"the class is {box.class_index}, and the last class is {classes - 1}. "
                    "Correct it, or add its name."
                )
            labels.boxes.append((f"line {number}", box))
        except ValueError as error:
            labels.problems.append((f"line {number}", str(error)))
    return labels
