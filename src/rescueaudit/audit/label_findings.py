"""What is wrong with labels that shows only across images."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rescueaudit.audit.balance import MEASURES
from rescueaudit.audit.links import Link, Polygon
from rescueaudit.datasets.boxes import same_class_iou
from rescueaudit.datasets.dataset import SPLITS, Dataset, Finding, Sample

_SAME_BOX_IOU = 0.5
_COPY_COVERAGE = 0.9  # A copy shows this much shared scene. Frames that overlap less may differ by right.
_WHOLE: Polygon = ((0, 0), (1, 0), (1, 1), (0, 1))


def disagreeing_copies(dataset: Dataset, links: Sequence[Link]) -> list[Finding]:
    """One finding for each image that lacks a box which a copy of it has."""
    unread = {f.image for f in dataset.findings if f.code in ("bad-label", "missing-label", "size-mismatch")}
    samples = {sample.image: sample for sample in dataset.samples if sample.image not in unread}
    findings: dict[str, Finding] = {}
    for link in links:
        regions = link.overlap or ((_WHOLE, _WHOLE) if link.kind in ("exact", "phash") else None)
        if not regions or link.a not in samples or link.b not in samples:
            continue
        if max(abs(_area(region)) for region in regions) < _COPY_COVERAGE:
            continue
        sides = list(zip((samples[link.a], samples[link.b]), regions, strict=True))
        for (sample, region), (copy, copy_region) in (sides, sides[::-1]):
            if sample.image in findings:
                continue
            if link.kind == "exact":
                found = same_class_iou(copy.boxes, sample.boxes).max(axis=1, initial=0) >= _SAME_BOX_IOU
                lacking = Counter(
                    box.class_index for box, ok in zip(copy.boxes, found, strict=True) if not ok
                )
            else:
                lacking = _classes_in(copy, copy_region, wholly=True) - _classes_in(
                    sample, region, wholly=False
                )
            if lacking:
                boxes = ", ".join(f"{n} {dataset.classes[index]}" for index, n in sorted(lacking.items()))
                message = f"Its copy {copy.image} has boxes that it lacks ({boxes}). Compare their labels."
                findings[sample.image] = Finding(sample.image, "warning", "labels-disagree", message)
    return list(findings.values())


def missing_classes(classes: Sequence[str], held: np.ndarray, whose: str) -> list[Finding]:
    """A finding for each class in use that some split lacks. `held` is shaped (3, measures)."""
    findings = []
    for name, boxes in zip(classes, held[:, len(MEASURES) :].T, strict=True):
        lacking = [SPLITS[split] for split in np.flatnonzero((boxes == 0) & (held[:, 0] > 0))]
        if lacking and boxes.any():
            message = f"In {whose}, {name} has no box in {' or '.join(lacking)} ({boxes.sum()} in all)."
            findings.append(Finding("", "warning", "class-missing", message))
    return findings


def _edges(polygon: Polygon) -> list[tuple[tuple[float, float], tuple[float, float]]]:
    return list(zip(polygon, (*polygon[1:], *polygon[:1]), strict=True))


def _area(polygon: Polygon) -> float:
    """Signed by the direction of travel."""
    return sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in _edges(polygon)) / 2


def _classes_in(sample: Sample, region: Polygon, *, wholly: bool) -> Counter[int]:
    """The classes of the boxes that lie `wholly` within a convex region, or else may touch it."""
    sign, edges = _area(region), _edges(region)
    test = all if wholly else any
    classes: Counter[int] = Counter()
    for box in sample.boxes:
        xs = (box.x / sample.width, (box.x + box.width) / sample.width)
        ys = (box.y / sample.height, (box.y + box.height) / sample.height)
        classes[box.class_index] += all(
            test(sign * ((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) >= -1e-6 for x in xs for y in ys)
            for (x1, y1), (x2, y2) in edges
        )
    return classes
