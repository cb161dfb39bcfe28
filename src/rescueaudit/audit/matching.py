"""Every link between a dataset's images: equal files, close hashes, shared scenes and frame sequences."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from rescueaudit.audit.cache import open_store
from rescueaudit.audit.families import sequence_links
from rescueaudit.audit.fingerprints import Fingerprints
from rescueaudit.audit.hashes import exact_links, phash_links
from rescueaudit.audit.links import Link
from rescueaudit.audit.scenes import Pair, SceneMatcher
from rescueaudit.audit.workers import Progress
from rescueaudit.datasets.dataset import SPLITS, Finding
from rescueaudit.settings.dataset import AuditSettings


def find_links(
    fingerprints: Fingerprints,
    settings: AuditSettings,
    *,
    existing_split: Mapping[str, str],
    cache: Path,
    threads: int,
    progress: Progress,
) -> tuple[list[Link], list[Finding]]:
    """One link for each related pair, sorted by path, and findings about the families left unlinked.

    Images that cannot be decoded take no part. `settings.different` names images by their paths within
    the dataset. The result does not depend on `threads` or on what `cache` holds.

    In a visual group of more than `LARGE_GROUP` images, pairs that are already joined are skipped. Each
    validation and test image of `existing_split` is still searched for one direct match in every other
    split. To check a proposed split, such as a cut through a flight, pass it as `existing_split`, leave
    out of it the images that are excluded, and repeat until no link crosses. Only pairs that no earlier
    call has verified cost time.
    """
    readable = fingerprints.subset([image for image in fingerprints if fingerprints[image].problem is None])
    splits = {image: split for image, split in existing_split.items() if split in SPLITS}
    different = {(min(pair), max(pair)) for pair in settings.different}
    links: dict[Pair, Link] = {}

    def new(found: Iterable[Link]) -> list[Link]:
        return [link for link in found if (link.a, link.b) not in links and (link.a, link.b) not in different]

    def add(found: Iterable[Link]) -> None:
        for link in new(found):
            links.setdefault((link.a, link.b), link)

    add(exact_links(readable, splits))
    close = [
        link
        for link in phash_links(readable, settings.phash_distance, splits)
        if readable[link.a].sha256 != readable[link.b].sha256
    ]
    if settings.match_features:
        with open_store(cache) as store:
            matcher = SceneMatcher(readable, store, threads, progress)
            add(matcher.confirm(new(close)))
            add(matcher.links(links.keys(), different, splits))
    else:
        add(close)
    sequences, findings = sequence_links(readable, settings)
    add(sequences)
    return [links[pair] for pair in sorted(links)], findings
