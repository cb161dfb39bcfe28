"""The leaks in the split that a dataset came with, and their smallest repair."""

from typing import Any

import numpy as np

from rescueaudit.audit.groups import NOWHERE, TRAIN, crossing
from rescueaudit.audit.links import Link
from rescueaudit.audit.repair import smallest_repair
from rescueaudit.audit.survey import Survey
from rescueaudit.datasets.dataset import SPLITS, Dataset, Finding


def find_leaks(dataset: Dataset, survey: Survey) -> tuple[dict[str, Any] | None, list[Finding]]:
    """Counts for manifest.json, or None if the dataset has no split, and a finding for each leak.

    Every image counts, even one that the audit excludes: this is the split as others use it.
    """
    own = survey.own
    if (own == NOWHERE).all():
        return None, []
    # For each image and each split that it is listed in: its best link into each earlier split.
    best: dict[tuple[str, str, str], Link] = {}
    for index in np.flatnonzero(crossing(survey.edges(survey.links), own)):
        link = survey.links[index]
        source, image = sorted((link.a, link.b), key=lambda name: own[survey.numbers[name]])
        key = (image, SPLITS[own[survey.numbers[image]]], SPLITS[own[survey.numbers[source]]])
        if key not in best or (best[key].kind == "sequence" and link.kind != "sequence"):
            best[key] = link
    for sample in dataset.samples:
        for split in sample.also_in:
            best[sample.image, split, sample.split or ""] = Link(sample.image, sample.image, "exact", "")

    counts: dict[str, Any] = {
        split: {"images": sum(split in (sample.split, *sample.also_in) for sample in dataset.samples)}
        for split in SPLITS
    }
    for split in SPLITS[1:]:
        kinds = [link.kind for key, link in best.items() if key[1:] == (split, SPLITS[TRAIN])]
        counts[split]["linked_to_train"] = len(kinds)
        counts[split]["copy_in_train"] = len(kinds) - kinds.count("sequence")
    counts["test"]["linked_to_val"] = sum(key[1:] == ("test", "val") for key in best)
    findings = [_leak(*key, link) for key, link in best.items()]

    repaired = survey.settle(lambda edges: smallest_repair(edges, own))[0]
    removals = [(survey.images[image], SPLITS[own[image]]) for image in np.flatnonzero(repaired != own)]
    removals += [(sample.image, split) for sample in dataset.samples for split in sample.also_in]
    findings += [
        Finding(
            image, "info", "repair", f"The smallest repair of the dataset's split takes it out of {split}."
        )
        for image, split in removals
    ]
    counts["leaking_images"] = len({image for image, _, _ in best})
    counts["repair"] = {split: sum(split == source for _, source in removals) for split in SPLITS}
    return counts, findings


def _leak(image: str, split: str, source: str, link: Link) -> Finding:
    if link.a == link.b:
        return Finding(image, "warning", "leak", f"The dataset lists it in both {source} and {split}.")
    other = link.a if image == link.b else link.b
    message = f"The dataset has it in {split}, and {other} in {source} ({link.kind}: {link.evidence})."
    return Finding(image, "warning", "leak", message)
