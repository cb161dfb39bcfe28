"""Links between images that share a scene: which candidate pairs get verified, and in what order."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from rescueaudit.audit.cache import Store
from rescueaudit.audit.candidates import find_candidates
from rescueaudit.audit.fingerprints import Fingerprints
from rescueaudit.audit.links import LARGE_GROUP, Link
from rescueaudit.audit.verification import Match, match_images, same_picture
from rescueaudit.audit.workers import Progress, map_in_order

Pair = tuple[str, str]

_ROWS_AT_ONCE = 4096
_BATCH = 64  # Fixed, so that what gets skipped does not depend on the number of threads.
_MAX_FAILURES = 8  # An image's candidates come best first; after this many false ones it gives up.


class SceneMatcher:
    """Verifies pairs of images, remembering each verdict by the two files' contents."""

    def __init__(self, fingerprints: Fingerprints, store: Store, threads: int, progress: Progress) -> None:
        self._fingerprints, self._store = fingerprints, store
        self._threads, self._progress = threads, progress

    def confirm(self, links: list[Link]) -> list[Link]:
        """The pHash `links` that the pixels bear out. Borders or an overlay can decide a hash alone."""

        def alike(pair: Pair) -> bool:
            a, b = (self._fingerprints.features(image, self._store) for image in pair)
            return same_picture(a, b) or match_images(a, b) is not None

        verdicts = self._verdicts("alike", alike, [(link.a, link.b) for link in links])
        return [link for link, verdict in zip(links, verdicts, strict=True) if verdict]

    def links(
        self, known: Collection[Pair], different: Collection[Pair], splits: Mapping[str, str]
    ) -> list[Link]:
        """Feature links beyond the `known` visual ones, leaving out the pairs declared `different`."""
        images = sorted(self._fingerprints)
        candidates = self._candidates(images)
        search = _Search(splits, known)

        settled = {*known, *different}

        def wanted(step: str, wants: Callable[[str, str], bool]) -> Iterator[Pair]:
            for start in range(0, len(candidates), _ROWS_AT_ONCE):
                self._progress(step, start, len(candidates))
                for i, j, _ in candidates[start : start + _ROWS_AT_ONCE].tolist():
                    if (images[i], images[j]) not in settled and wants(images[i], images[j]):
                        yield images[i], images[j]
            self._progress(step, len(candidates), len(candidates))

        links = []
        # Groups are joined first: only then is it known which are small enough to list in full.
        for step, wants in (
            ("Joining scenes", search.may_join),
            ("Listing overlaps", search.is_worth_listing),
        ):
            pairs = wanted(step, wants)
            while batch := list(islice(pairs, _BATCH)):
                settled.update(batch)
                for (a, b), verdict in zip(batch, self._verdicts("match", self._match, batch), strict=True):
                    search.record(a, b, verdict is not None)
                    if verdict is not None:
                        links.append(_link(a, b, Match(*verdict)))
        return links

    def _match(self, pair: Pair) -> Match | None:
        a, b = (self._fingerprints.features(image, self._store) for image in pair)
        return match_images(a, b)

    def _candidates(self, images: list[str]) -> np.ndarray:
        """The index's pairs. Only those of the latest set of images are kept."""
        contents = hashlib.sha256(
            "".join(self._fingerprints[image].sha256 for image in images).encode()
        ).digest()
        stored = self._store.get("candidates") or b""
        if stored.startswith(contents):
            return np.frombuffer(stored, np.int32, offset=len(contents)).reshape(-1, 3)
        points = (self._fingerprints.features(image, self._store).points for image in images)
        candidates = find_candidates(points, len(images), self._threads, self._progress)
        self._store.put("candidates", contents + candidates.tobytes())
        return candidates

    def _verdicts(self, test: str, judge: Callable[[Pair], object], pairs: list[Pair]) -> list[Any]:
        """`judge` of each pair, as JSON gives it back."""
        keys = [f"{test} {self._fingerprints[a].sha256} {self._fingerprints[b].sha256}" for a, b in pairs]
        stored = {key: data for key in keys if (data := self._store.get(key))}
        missing = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in stored}
        for key, verdict in zip(missing, map_in_order(judge, missing.values(), self._threads), strict=True):
            stored[key] = json.dumps(verdict).encode()
            self._store.put(key, stored[key])
        return [json.loads(stored[key]) for key in keys]


class _Search:
    """What is linked so far, and so which pairs are still worth verifying."""

    def __init__(self, splits: Mapping[str, str], known: Iterable[Pair]) -> None:
        self._splits = splits
        self._groups: dict[str, list[str]] = {}
        self._matched: set[tuple[str, str | None]] = set()
        self._failures: Counter[tuple[str, str | None]] = Counter()
        for a, b in known:
            self.record(a, b, True)

    def may_join(self, a: str, b: str) -> bool:
        """Whether the pair lies in two groups, and one of its images has not given up."""
        return (
            not self._joined(a, b) and min(self._failures[a, None], self._failures[b, None]) < _MAX_FAILURES
        )

    def is_worth_listing(self, a: str, b: str) -> bool:
        """Whether the pair lies in one small group, or could be a held-out image's first leak."""
        if not self._joined(a, b):
            return False
        return len(self._groups[a]) <= LARGE_GROUP or any(
            goal not in self._matched and self._failures[goal] < 4 * _MAX_FAILURES
            for goal in self._goals(a, b)
        )

    def _joined(self, a: str, b: str) -> bool:
        return self._groups.get(a, ()) is self._groups.get(b)

    def record(self, a: str, b: str, linked: bool) -> None:
        if not linked:
            self._failures.update([(a, None), (b, None), *self._goals(a, b)])
            return
        self._matched.update(self._goals(a, b))
        smaller, larger = sorted((self._groups.setdefault(image, [image]) for image in (a, b)), key=len)
        if smaller is not larger:
            larger += smaller
            self._groups.update(dict.fromkeys(smaller, larger))

    def _goals(self, a: str, b: str) -> list[tuple[str, str | None]]:
        """Each held-out image of a pair that crosses splits, with the split that it would leak into."""
        ours, theirs = self._splits.get(a), self._splits.get(b)
        if ours is None or theirs is None or ours == theirs:
            return []
        return [
            (image, other) for image, own, other in ((a, ours, theirs), (b, theirs, ours)) if own != "train"
        ]


def _link(a: str, b: str, match: Match) -> Link:
    evidence = f"{match.inliers} points agree; overlap {match.shares[0]:.0%} and {match.shares[1]:.0%}"
    in_a, in_b = (tuple((x, y) for x, y in polygon) for polygon in match.overlap)
    return Link(a, b, "features", evidence + ("; mirrored" if match.mirrored else ""), (in_a, in_b))
