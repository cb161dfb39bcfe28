"""A dataset's fingerprints and links, and the check of a proposed split against its images."""

from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

import numpy as np

from rescueaudit.audit.fingerprints import fingerprint_images
from rescueaudit.audit.groups import NOWHERE, connected_groups, crossing, spanning_groups
from rescueaudit.audit.links import KINDS, LARGE_GROUP, Link
from rescueaudit.audit.matching import find_links
from rescueaudit.audit.repair import smallest_repair
from rescueaudit.audit.workers import Progress
from rescueaudit.datasets.dataset import SPLITS, Dataset, Finding
from rescueaudit.datasets.names import ImageNames
from rescueaudit.errors import InputError
from rescueaudit.settings.dataset import AuditSettings

DECLARED = "declared"
"""The kind of a pair that only the study links."""
_MOST_PLANS = 6
_MOST_REPAIRS = 6


class Survey:
    """Images are numbered in the order of `dataset.samples`. Links between infrared partners count too."""

    def __init__(
        self, dataset: Dataset, settings: AuditSettings, *, cache: Path, threads: int, progress: Progress
    ) -> None:
        self.images = [sample.image for sample in dataset.samples]
        self.numbers = {image: number for number, image in enumerate(self.images)}
        self._partners = {sample.image: sample.partner for sample in dataset.samples if sample.partner}
        self._cache, self._threads, self._progress = cache, threads, progress
        self._settings = _with_paths(settings, self.images)

        files = [*self.images, *self._partners.values()]
        self.fingerprints = fingerprint_images(
            dataset.root,
            files,
            features=settings.match_features,
            cache=cache,
            threads=threads,
            progress=progress,
        )
        self.own = np.array([SPLITS.index(s.split) if s.split else NOWHERE for s in dataset.samples])
        """The placement that the dataset came with."""
        self.links, self.findings = self._find(self.own)
        self.findings += [
            Finding(sample.image, "error", "unreadable-image", problem)
            for sample in dataset.samples
            for file in filter(None, (sample.image, sample.partner))
            if (problem := self.fingerprints[file].problem)
        ]
        self._edges = self.edges(self.links)
        self._groups = connected_groups(self._edges, np.ones(len(self.images), bool))

    def edges(self, links: Iterable[Link]) -> np.ndarray:
        ends = (self.numbers[image] for link in links for image in (link.a, link.b))
        return np.fromiter(ends, np.int64).reshape(-1, 2)

    def settle(
        self, plan: Callable[[np.ndarray], np.ndarray], fixed: np.ndarray | None = None
    ) -> tuple[np.ndarray, list[Link]]:
        """A placement that `plan` makes from the edges and that no link crosses, and the links under it.

        In a large group not every linked pair is listed. So a placement that divides one is checked
        against the images, and planned again with what that finds. If new links keep turning up, the
        last plan is repaired where it stands, sparing the images that `fixed` places.
        """
        fixed = np.full(len(self.images), NOWHERE) if fixed is None else fixed
        edges = self._edges
        placement = plan(edges)
        for attempt in count(1):
            if not self._divides_large_group(placement):
                return placement, self.links
            links = self._find(placement)[0]
            found = self.edges(links)
            edges = np.unique(np.concatenate([edges, found]), axis=0)
            crossers = found[crossing(found, placement)]
            if not len(crossers):
                break
            movable = fixed[crossers] == NOWHERE
            if attempt < _MOST_PLANS or not movable.any(axis=1).all():
                placement = plan(edges)
            elif attempt < _MOST_PLANS + _MOST_REPAIRS and (fixed == NOWHERE).all():
                placement = smallest_repair(edges, placement)
            else:
                later = np.where(movable, placement[crossers], NOWHERE).argmax(axis=1)
                placement[crossers[np.arange(len(crossers)), later]] = NOWHERE
        return placement, _merge([*self.links, *links])

    def _divides_large_group(self, placement: np.ndarray) -> bool:
        return bool((np.bincount(self._groups)[spanning_groups(self._groups, placement)] > LARGE_GROUP).any())

    def _find(self, placement: np.ndarray) -> tuple[list[Link], list[Finding]]:
        splits = {image: SPLITS[i] for image, i in zip(self.images, placement, strict=True) if i != NOWHERE}
        links, findings = self._match(self.images, self._settings, splits)
        if self._partners:
            links += self._infrared_links(splits)
        declared = [Link(a, b, DECLARED, "the study declares them the same") for a, b in self._settings.same]
        return _merge([*links, *declared]) if self._partners or declared else links, findings

    def _match(
        self, files: list[str], settings: AuditSettings, splits: dict[str, str]
    ) -> tuple[list[Link], list[Finding]]:
        return find_links(
            self.fingerprints.subset(files),
            settings,
            existing_split=splits,
            cache=self._cache,
            threads=self._threads,
            progress=self._progress,
        )

    def _infrared_links(self, splits: dict[str, str]) -> list[Link]:
        """Two night frames may be black, and their infrared partners show one scene."""
        partners = self._partners
        visible = {partner: image for image, partner in partners.items()}
        different = [(partners.get(a, a), partners.get(b, b)) for a, b in self._settings.different]
        settings = self._settings.model_copy(update={"families": "never", "different": tuple(different)})
        links = self._match(sorted(visible), settings, {p: splits.get(i, "") for p, i in visible.items()})[0]
        renamed = []
        for link in links:
            a, b = visible[link.a], visible[link.b]
            overlap = link.overlap and (link.overlap if a < b else link.overlap[::-1])
            renamed.append(Link(min(a, b), max(a, b), link.kind, f"infrared: {link.evidence}", overlap))
        return renamed


def _merge(links: list[Link]) -> list[Link]:
    """One link for each pair, under its first kind, sorted by path."""
    rank = {kind: index for index, kind in enumerate((*KINDS, DECLARED))}
    merged: dict[tuple[str, str], Link] = {}
    for link in sorted(links, key=lambda link: (link.a, link.b, rank[link.kind])):
        merged.setdefault((link.a, link.b), link)
    return list(merged.values())


def _with_paths(settings: AuditSettings, images: list[str]) -> AuditSettings:
    """`settings`, with each declared pair as two paths within the dataset, in order."""
    names = ImageNames(images if settings.same or settings.different else ())
    pairs = {}
    for key in ("same", "different"):
        resolved = [
            sorted(names.resolve(n, f"`audit.{key}`") for n in pair) for pair in getattr(settings, key)
        ]
        pairs[key] = tuple((a, b) for a, b in resolved if a != b)
    for a, b in set(pairs["same"]) & set(pairs["different"]):
        raise InputError(f"{a} and {b} are declared both `audit.same` and `audit.different`. Keep one.")
    return settings.model_copy(update=pairs)
