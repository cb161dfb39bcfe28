"""Decides each image's split: drawn anew, kept from an earlier audit, or adopted from the dataset."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rescueaudit.audit.groups import NOWHERE, TRAIN, connected_groups, crossing, spanning_groups
from rescueaudit.audit.kept import REDRAW, KeptSplit
from rescueaudit.audit.links import Link
from rescueaudit.audit.placement import adopt, draw, extend
from rescueaudit.audit.survey import Survey
from rescueaudit.datasets.dataset import SPLITS, Dataset, Finding
from rescueaudit.errors import InputError
from rescueaudit.settings.dataset import SplitSettings

_BORDER_MESSAGES = {
    "cut": "It lies at a cut through a chain of overlapping frames, and is left out to part two splits.",
    "links-splits": "It is linked to images in two splits, and is left out to keep them apart.",
    "leak-repair": "It is left out to end a leak in the dataset's own split.",
}


@dataclass(frozen=True)
class Split:
    """Arrays run over the dataset's images."""

    placement: np.ndarray
    groups: np.ndarray
    """An exact duplicate is in its twin's group. Other excluded images are in none."""
    links: list[Link]
    findings: list[Finding]
    obstacle: str | None
    """Why no honest split exists. Every usable image is then under training."""


def split_dataset(
    dataset: Dataset, survey: Survey, counts: np.ndarray, settings: SplitSettings, kept: KeptSplit | None
) -> Split:
    images = survey.images
    if settings.use_existing and not kept and (survey.own == NOWHERE).all():
        raise InputError(
            f"`split.use_existing` is set, but {dataset.root} has no split of its own. Unset it."
        )
    fixed, border = np.full(len(images), NOWHERE), dict[int, str]()
    priority = survey.own * settings.use_existing
    if kept:
        fixed, border = kept.recall(images, [survey.fingerprints[image].sha256 for image in images])
        known = {image for image, _, _ in kept.places}
        priority = np.array([image in known for image in images])
    faulty = {f.image for f in (*dataset.findings, *survey.findings) if f.severity == "error"}
    usable = np.array([image not in faulty for image in images])
    twins = _twins(dataset, survey, usable, priority)
    duplicate = twins != np.arange(len(images))
    usable &= ~duplicate
    border = {image: code for image, code in border.items() if usable[image]}
    usable[list(border)] = False
    fixed[~usable] = NOWHERE

    def plan(edges: np.ndarray) -> np.ndarray:
        edges = twins[edges]
        edges = edges[edges[:, 0] != edges[:, 1]]
        if kept:
            _refuse_crossing(edges, fixed, images, kept)
            return extend(edges, usable, fixed, counts, settings)
        if not usable.any():
            return fixed
        if settings.use_existing:
            return adopt(edges, usable, survey.own, counts, settings)
        return draw(edges, usable, counts, settings)

    placement, links = survey.settle(plan, fixed)
    empty = [name for index, name in enumerate(SPLITS) if not (placement == index).any()]
    obstacle = None
    findings = [
        Finding(
            images[i], "error", "exact-duplicate", f"It is the same file as {images[twins[i]]}, which stays."
        )
        for i in np.flatnonzero(duplicate)
    ]
    edges = twins[survey.edges(links)]
    if empty and not kept:
        obstacle = _explain_obstacle(connected_groups(edges, usable), links, settings)
        placement = np.where(usable, TRAIN, NOWHERE)
        findings.append(Finding("", "warning", "no-split", obstacle))
    elif empty:
        findings.append(Finding("", "warning", "empty-split", f"No image is left in {empty[0]}. {REDRAW}"))

    for image in np.flatnonzero(usable & (placement == NOWHERE)).tolist():
        repaired = not kept and survey.own[image] != NOWHERE
        border[image] = "leak-repair" if settings.use_existing and repaired else "links-splits"
        if not kept and not settings.use_existing:
            border[image] = "cut"
    findings += [Finding(images[i], "error", code, _BORDER_MESSAGES[code]) for i, code in border.items()]

    groups = connected_groups(edges, placement != NOWHERE)
    if len(spanning_groups(groups, placement)):
        raise AssertionError("a group crosses splits")
    return Split(placement, groups[twins], links, findings, obstacle)


def _twins(dataset: Dataset, survey: Survey, usable: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """For each image, the one of its byte-identical files that stays: itself, unless it is a duplicate.

    That is the one of highest `priority`, then with the most boxes, then first by path.
    """
    copies = defaultdict(list)
    for number, sample in enumerate(dataset.samples):
        if usable[number]:
            files = filter(None, (sample.image, sample.partner))
            copies[tuple(survey.fingerprints[file].sha256 for file in files)].append(number)
    twins = np.arange(len(usable))
    for numbers in copies.values():
        if len(numbers) > 1:
            twins[numbers] = max(numbers, key=lambda n: (priority[n], len(dataset.samples[n].boxes)))
    return twins


def _refuse_crossing(edges: np.ndarray, fixed: np.ndarray, images: list[str], kept: KeptSplit) -> None:
    crossers = edges[crossing(edges, fixed)]
    if len(crossers):
        a, b = (f"{images[image]} ({SPLITS[fixed[image]]})" for image in crossers[0])
        others = f", as are {len(crossers) - 1} more pairs" if len(crossers) > 1 else ""
        raise InputError(
            f"The split in {kept.folder} leaks: {a} and {b} are now linked{others}. Exclude one of them, "
            f"or list the pair under `audit.different` if they share no scene. {REDRAW}"
        )


def _explain_obstacle(groups: np.ndarray, links: list[Link], settings: SplitSettings) -> str:
    sizes = np.bincount(groups[groups != NOWHERE])
    if sizes.sum() < len(SPLITS):
        return (
            f"No honest split exists: three splits need three images, and {sizes.sum()} of {len(groups)} "
            "are usable. Add images, or correct the excluded ones."
        )
    remedies = ["Add images of other scenes"]
    if any(link.kind == "sequence" for link in links):
        remedies.append("lower `audit.frame_gap` or change `audit.families` if numbered files are not frames")
    if settings.use_existing:
        remedies.append("unset `split.use_existing`")
    elif not settings.refine:
        remedies.append("set `split.refine: true`, which cuts chains of frames")
    return (
        f"No honest split exists: links tie the {sizes.sum()} usable images into {len(sizes)} "
        f"group{'s' * (len(sizes) > 1)}, the largest of {sizes.max()}, and three splits that share no scene "
        f"cannot be made of them. {'; or '.join(remedies)}."
    )
