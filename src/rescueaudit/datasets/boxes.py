"""Labels as a file states them, and the checks that turn them into boxes on an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rescueaudit.datasets.dataset import Box, Finding
from rescueaudit.limits import MAX_BOXES_PER_IMAGE

TOLERANCE = 1e-6
"""How far past an edge, as a share of the image's side, a corner still counts as inside."""
_REPEAT_IOU = 0.95
_BLOCK = 64


@dataclass
class Labels:
    """One image's labels, before they are checked against the image."""

    source: str
    """The label file, as a path within the dataset."""
    boxes: list[tuple[str, Box]] = field(default_factory=list)
    """Each box with its place in the file, such as `line 3`."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """The place and the fault of each entry that cannot be read."""
    normalised: bool = False
    """Whether coordinates are shares of the image's sides instead of pixels."""
    stated_size: tuple[float, float] | None = None

    @property
    def entries(self) -> int:
        return len(self.boxes) + len(self.problems)


@dataclass
class LabelSet:
    """What a format's reader makes of a dataset."""

    classes: tuple[str, ...]
    labels: dict[str, Labels]
    findings: list[Finding] = field(default_factory=list)
    category_ids: tuple[int, ...] = ()
    splits: dict[str, set[str]] = field(default_factory=dict)


def check_labels(
    image: str, labels: Labels, width: int, height: int, *, clip: bool
) -> tuple[tuple[Box, ...], list[Finding]]:
    """The valid boxes in pixels, and what was wrong with the others."""

    def at(place: str, text: str) -> str:
        return f"{labels.source}, {place}: {text}" if place else f"{labels.source}: {text}"

    if fault := _fault_of_all(labels):
        return (), [Finding(image, "error", "bad-label", at("", fault))]
    findings = [Finding(image, "error", "bad-label", at(*problem)) for problem in labels.problems]
    if labels.stated_size and labels.stated_size != (width, height):
        return (), [*findings, Finding(image, "error", "size-mismatch", at("", _size(labels, width, height)))]

    scale_x, scale_y = (width, height) if labels.normalised else (1, 1)
    kept: dict[Box, str] = {}
    for place, box in labels.boxes:
        x, y, w, h = box.x * scale_x, box.y * scale_y, box.width * scale_x, box.height * scale_y
        if not all(map(math.isfinite, (x, y, w, h))):
            findings.append(Finding(image, "error", "bad-label", at(place, "a coordinate is not finite.")))
            continue
        if w < 0 or h < 0:
            x, y, w, h = min(x, x + w), min(y, y + h), abs(w), abs(h)
            text = f"the box has a negative size, and is read as [{x:g}, {y:g}, {w:g}, {h:g}]."
            findings.append(Finding(image, "warning", "flipped-box", at(place, text)))
        left, top, right, bottom = max(x, 0), max(y, 0), min(x + w, width), min(y + h, height)
        inside = Box(box.class_index, *(round(float(v), 6) for v in (left, top, right - left, bottom - top)))  # type: ignore[arg-type]
        if inside.width <= 0 or inside.height <= 0:
            text = "the box has no area inside the image. Redraw or remove it."
            findings.append(Finding(image, "error", "bad-label", at(place, text)))
            continue
        past_x, past_y = max(-x, x + w - width), max(-y, y + h - height)
        if past_x > TOLERANCE * width or past_y > TOLERANCE * height:
            text = f"the box reaches {max(past_x, past_y):.3g} pixels past the {width}×{height} image"
            if max(past_x, past_y) > 1 and not clip:
                text += ". Redraw it, or set `dataset.clip_boxes` (--clip-boxes)."
                findings.append(Finding(image, "error", "bad-label", at(place, text)))
                continue
            findings.append(Finding(image, "warning", "clipped-box", at(place, f"{text}, and is clipped.")))
        inside = inside._replace(crowd=box.crowd)
        if inside in kept:
            text = f"the box repeats {kept[inside]}, and is counted once."
            findings.append(Finding(image, "warning", "repeated-box", at(place, text)))
        else:
            kept[inside] = place

    boxes, places = tuple(kept), list(kept.values())
    for first, second in _near_repeats(boxes):
        text = f"the box nearly repeats {places[first]}. Remove one if both mark one object."
        findings.append(Finding(image, "warning", "repeated-box", at(places[second], text)))
    return boxes, findings


def _fault_of_all(labels: Labels) -> str:
    if labels.entries > MAX_BOXES_PER_IMAGE:
        return f"the image has over {MAX_BOXES_PER_IMAGE:,} boxes. Cut it into tiles."
    shares = (0 <= min(b[1:5]) <= max(b[1:5]) <= 1 and 0 < b.width * b.height < 1 for _, b in labels.boxes)
    if labels.boxes and not labels.normalised and all(shares):
        return "every coordinate is at most 1. Give pixels, not fractions of the image."
    return ""


def _near_repeats(boxes: Sequence[Box]) -> list[tuple[int, int]]:
    """Each box that nearly repeats an earlier one, after the first of those.

    Such boxes start at nearly the same x, so a crowd is compared in blocks from left to right.
    """
    if len(boxes) < 2:
        return []
    values = np.array(boxes, float)
    order = np.argsort(values[:, 1])
    lefts, pairs = values[order, 1], list[tuple[int, int]]()
    for block in np.split(order, range(_BLOCK, len(order), _BLOCK)):
        x, reach = values[block, 1], 2 * (1 - _REPEAT_IOU) * values[block, 3]
        near = np.sort(order[(lefts >= (x - reach).min()) & (lefts <= (x + reach).max())])
        repeats = (same_class_iou(values[block], values[near]) >= _REPEAT_IOU) & (near < block[:, None])
        found = repeats.any(axis=1)
        pairs += zip(near[repeats.argmax(axis=1)[found]].tolist(), block[found].tolist(), strict=True)
    return sorted(pairs)


def same_class_iou(first: Sequence[Box] | np.ndarray, second: Sequence[Box] | np.ndarray) -> np.ndarray:
    """Intersection over union, shaped (first, second); 0 between different classes."""
    a, b = np.array(first, float).reshape(-1, 1, 6), np.array(second, float).reshape(1, -1, 6)
    sides = np.minimum(a[..., 1:3] + a[..., 3:5], b[..., 1:3] + b[..., 3:5])
    sides = np.maximum(sides - np.maximum(a[..., 1:3], b[..., 1:3]), 0)
    shared = sides[..., 0] * sides[..., 1] * (a[..., 0] == b[..., 0])
    return shared / (a[..., 3] * a[..., 4] + b[..., 3] * b[..., 4] - shared)


def _size(labels: Labels, width: int, height: int) -> str:
    stated_width, stated_height = labels.stated_size or (0, 0)
    text = (
        f"the stated size is {stated_width:g}×{stated_height:g}, and the image displays as {width}×{height}."
    )
    if (stated_height, stated_width) == (width, height):
        text += " The boxes may ignore its EXIF orientation."
    return f"{text} Check them, and correct the size."
