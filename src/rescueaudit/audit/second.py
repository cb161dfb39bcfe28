"""A second dataset as a test set: only what shares no scene with the images that the models learned from."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rescueaudit.audit.annotations import to_coco
from rescueaudit.audit.groups import connected_groups
from rescueaudit.audit.manifest import ImageRecord
from rescueaudit.audit.progress import ProgressLine
from rescueaudit.audit.survey import Survey
from rescueaudit.datasets.dataset import EXCLUDED, Dataset, Sample
from rescueaudit.errors import InputError
from rescueaudit.settings.dataset import AuditSettings

COPY = "copy-of-training-image"


def audit_second(
    second: Dataset,
    root: Path,
    seen: Sequence[Mapping[str, Any]],
    settings: AuditSettings,
    cache: Path,
    threads: int,
) -> tuple[dict[str, Any], list[ImageRecord]]:
    """The usable images as COCO JSON, and every image's fate. `seen` are COCO records under `root`."""

    def full(folder: Path, name: str | None) -> str:
        return (folder / name).resolve().as_posix().lstrip("/") if name else ""

    own = {
        full(second.root, s.image): replace(
            s, image=full(second.root, s.image), partner=full(second.root, s.partner) or None, split="test"
        )
        for s in second.samples
    }
    trained = {
        full(root, r["file_name"]): Sample(
            full(root, r["file_name"]),
            r["width"],
            r["height"],
            split="train",
            partner=full(root, r.get("partner")) or None,
        )
        for r in seen
    }
    both = Dataset(Path("/"), second.classes, tuple(sample for _, sample in sorted((own | trained).items())))
    with ProgressLine() as progress:
        undeclared = settings.model_copy(update={"same": (), "different": ()})
        survey = Survey(both, undeclared, cache=cache, threads=threads, progress=progress)
    groups = connected_groups(survey.edges(survey.links), np.ones(len(both.samples), bool))
    leaking = {groups[survey.numbers[image]] for image in trained}
    faults = {full(second.root, f.image): f.code for f in second.findings if f.severity == "error"}
    faults |= {f.image: f.code for f in survey.findings if f.severity == "error"}

    records, hashes, names, counted = [], {}, dict[int, str](), Counter[str]()
    for sample in second.samples:
        image = full(second.root, sample.image)
        fingerprint, group = survey.fingerprints[image], groups[survey.numbers[image]]
        counted[fingerprint.sha256] += 1
        reason = faults.get(image) or (
            COPY if group in leaking else "duplicate" * (counted[fingerprint.sha256] > 1)
        )
        names.setdefault(group, "g" + hashlib.sha256(sample.image.encode()).hexdigest()[:12])
        place = (
            names[group],
            EXCLUDED if reason else "test",
            reason,
            sample.split or "",
            sample.partner or "",
        )
        sizes = (sample.width, sample.height, len(sample.boxes))
        records.append(ImageRecord(sample.image, fingerprint.sha256, fingerprint.phash, *sizes, *place))
        if sample.partner:
            hashes[sample.partner] = survey.fingerprints[full(second.root, sample.partner)].sha256
    if all(record.split == EXCLUDED for record in records):
        reasons = ", ".join(
            f"{count} {reason}" for reason, count in Counter(r.reason for r in records).items()
        )
        raise InputError(f"No image of the second dataset {second.root} can be scored: {reasons}.")
    return to_coco(second, records, hashes), records


def in_study_classes(
    second: Dataset, categories: Sequence[Mapping[str, Any]], rename: Mapping[str, str]
) -> Dataset:
    """`second` with the study's classes, joined by name. Boxes of any other class are dropped."""
    names = [category["name"] for category in categories]
    index = {name.casefold(): number for number, name in enumerate(names)}
    for theirs, ours in rename.items():
        if theirs not in second.classes or ours.casefold() not in index:
            raise InputError(
                f"`second_dataset.rename` has {theirs}: {ours}. The second dataset's classes are "
                f"{', '.join(second.classes)}, and the study's {', '.join(names)}."
            )
    moved = [index.get(rename.get(name, name).casefold(), -1) for name in second.classes]
    if max(moved, default=-1) < 0:
        raise InputError(
            f"The second dataset's classes ({', '.join(second.classes)}) have none of the study's names "
            f"({', '.join(names)}). Match them with `second_dataset.rename`."
        )
    samples = tuple(
        replace(
            s,
            boxes=tuple(
                b._replace(class_index=moved[b.class_index]) for b in s.boxes if moved[b.class_index] >= 0
            ),
        )
        for s in second.samples
    )
    return replace(
        second, classes=tuple(names), samples=samples, category_ids=tuple(c["id"] for c in categories)
    )
