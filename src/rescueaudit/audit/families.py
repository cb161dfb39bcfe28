"""Links between frames of one recording, told by their file names.

A family is the files of one folder whose stems agree apart from their last number. Folders named for a
split count as one folder.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import PurePosixPath
from typing import NamedTuple

import cv2
import numpy as np

from rescueaudit.audit.fingerprints import Fingerprints
from rescueaudit.audit.hashes import is_blank
from rescueaudit.audit.links import Link
from rescueaudit.datasets.dataset import Finding
from rescueaudit.settings.dataset import AuditSettings

_SPLIT_FOLDER = re.compile(
    r"(?:(?:images?|imgs?)[_-])?(?:train(?:ing|val)?|val(?:id(?:ation)?)?|test(?:ing)?)"
    r"(?:\d{4}|[_-]?(?:set|dev|images?|imgs?))?",
    re.IGNORECASE,
)
_ROBOFLOW = re.compile(r"(.+?)(?:_(?:jpe?g|png|bmp|webp|tiff?))?\.rf\.[0-9a-z]+", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)([^0-9]*)", re.DOTALL)

_MIN_RESEMBLANCE = 0.5  # Unrelated photographs seldom reach this.
_RANDOM_PAIRS = 2000
_RANDOM_QUANTILE = 0.95
_MIN_ALIKE_SHARE = 0.25  # Of a family's neighbours: five times what chance gives.


class Frame(NamedTuple):
    number: int
    image: str


def find_families(images: Iterable[str]) -> dict[str, list[Frame]]:
    """Families of two or more, in frame order, by a pattern such as `flight/DJI_#`."""
    families: dict[str, list[Frame]] = defaultdict(list)
    for image in images:
        folder, stem, _ = _origin(image)
        if parts := _LAST_NUMBER.fullmatch(stem):
            families[f"{folder}{parts[1]}#{parts[3]}"].append(Frame(int(parts[2]), image))
    return {pattern: sorted(frames) for pattern, frames in sorted(families.items()) if len(frames) > 1}


def sequence_links(fingerprints: Fingerprints, settings: AuditSettings) -> tuple[list[Link], list[Finding]]:
    """The links that names give under `settings.families`, and a finding for each family left unlinked."""
    if settings.families == "never":
        return [], []
    links, findings = list(_export_links(fingerprints)), []
    for pattern, frames in find_families(fingerprints).items():
        pairs = _pairs_within(frames, settings.frame_gap)
        if len(pairs) and settings.families == "checked":
            pairs, reason = _alike_pairs(frames, pairs, fingerprints)
            if reason:
                message = (
                    f"The {len(frames)} files named {pattern} are not linked as a sequence: {reason}. "
                    "Set `audit.families: always` to link them all the same."
                )
                findings.append(Finding(frames[0].image, "info", "family-dropped", message))
        for i, j in pairs.tolist():
            a, b = sorted((frames[i].image, frames[j].image))
            links.append(Link(a, b, "sequence", f"frame gap {frames[j].number - frames[i].number}"))
    return links, findings


def _origin(image: str) -> tuple[str, str, bool]:
    """The folder without split names, the stem before any Roboflow export, and whether there was one."""
    path = PurePosixPath(image)
    folder = "".join(f"{part}/" for part in path.parts[:-1] if not _SPLIT_FOLDER.fullmatch(part))
    exported = _ROBOFLOW.fullmatch(path.stem)
    return folder, exported[1] if exported else path.stem, exported is not None


def _export_links(images: Iterable[str]) -> Iterator[Link]:
    """Roboflow names each augmented copy after its source, which holds however unlike they look."""
    copies = defaultdict(list)
    for image in sorted(images):
        folder, stem, exported = _origin(image)
        if exported:
            copies[folder, stem].append(image)
    for (_, stem), members in copies.items():
        for a, b in combinations(members, 2):
            yield Link(a, b, "sequence", f"Roboflow copies of {stem}")


def _pairs_within(frames: list[Frame], gap: int) -> np.ndarray:
    """Index pairs, n × 2, of frames whose numbers are at most `gap` apart."""
    pairs, first = [], 0
    for j, frame in enumerate(frames):
        while frame.number - frames[first].number > gap:
            first += 1
        pairs.append(np.column_stack([np.arange(first, j), np.full(j - first, j)]))
    return np.concatenate(pairs)


def _alike_pairs(
    frames: list[Frame], pairs: np.ndarray, fingerprints: Fingerprints
) -> tuple[np.ndarray, str | None]:
    """The `pairs` that look alike and have no change of scene between them, or why there are none.

    The bar comes from the family alone, so that adding other images cannot move it.
    """
    looks = np.array([_look(fingerprints.thumbnail(frame.image)) for frame in frames])
    random = np.sort(np.random.default_rng(0).integers(len(frames), size=(_RANDOM_PAIRS, 2)))
    distant = random[random[:, 1] - random[:, 0] > np.diff(pairs).max()]
    bar = _MIN_RESEMBLANCE
    if len(distant):
        bar = max(bar, float(np.quantile(_resemblance(looks, distant), _RANDOM_QUANTILE)))
    neighbours = pairs[pairs[:, 1] - pairs[:, 0] == 1]
    alike = neighbours[_resemblance(looks, neighbours) > bar]
    if len(alike) < _MIN_ALIKE_SHARE * len(neighbours):
        return pairs[:0], f"{len(alike)} of {len(neighbours)} neighbours look more alike than random pairs"
    starts_scene = np.ones(len(frames), bool)
    starts_scene[alike[:, 1]] = False
    scene = np.cumsum(starts_scene)
    pairs = pairs[scene[pairs[:, 0]] == scene[pairs[:, 1]]]
    return pairs[_resemblance(looks, pairs) > bar], None


def _look(thumbnail: np.ndarray) -> np.ndarray:
    """A unit vector of coarse shapes, without the broad shading that unrelated images share."""
    if is_blank(thumbnail):
        return np.zeros(thumbnail.size // 4, np.float32)
    small = cv2.resize(thumbnail.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    shapes = (small - cv2.blur(small, (5, 5), borderType=cv2.BORDER_REPLICATE)).ravel()
    shapes = np.sign(shapes) * np.sqrt(np.abs(shapes))  # A bright caption must not outweigh the scene.
    shapes -= shapes.mean()
    return shapes / max(float(np.linalg.norm(shapes)), 1e-6)


def _resemblance(looks: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The correlation of each pair's looks."""
    chunks = np.array_split(pairs, len(pairs) // 10_000 + 1)
    return np.concatenate([np.einsum("ij,ij->i", looks[c[:, 0]], looks[c[:, 1]]) for c in chunks])
