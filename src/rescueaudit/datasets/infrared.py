"""Registered pairs of a visible and an infrared image."""

from collections.abc import Sequence

from rescueaudit.datasets.dataset import Finding
from rescueaudit.datasets.layout import (
    INFRARED_FOLDERS,
    VISIBLE_FOLDERS,
    find_companions,
    find_orphans,
    folders,
)


def pair_images(
    images: Sequence[str], infrared: Sequence[str] | None
) -> tuple[list[str], dict[str, str], list[Finding]]:
    """The images that carry labels, their infrared partners, and the files that lack the other half.

    Unless the `infrared` images are given, they are recognised by their folder's name.
    """
    given = infrared is not None
    if infrared is None:
        infrared = [image for image in images if INFRARED_FOLDERS.intersection(folders(image))]
    others = sorted(set(images).difference(infrared))
    visible = [image for image in others if VISIBLE_FOLDERS.intersection(folders(image))] or others
    partners = find_companions(visible, infrared, "infrared") if infrared else {}
    if not given and 2 * len(partners) < max(min(len(visible), len(infrared)), 1):
        return list(images), {}, []  # images of two kinds, which are not pairs

    findings = [
        Finding(
            image, "error", "missing-partner", "No infrared image has its name. Add it, or remove this one."
        )
        for image in visible
        if image not in partners
    ]
    findings += [
        Finding(file, "warning", "orphan-infrared", "No visible image has its name, so it is not used.")
        for file in find_orphans(infrared, partners)
    ]
    return visible, partners, findings
