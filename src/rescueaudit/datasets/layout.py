"""What a dataset's folder names mean, and which files belong together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from posixpath import basename, dirname, splitext

from rescueaudit.errors import InputError

VISIBLE_FOLDERS = frozenset({"rgb", "vi", "vis", "visible", "images_rgb"})
INFRARED_FOLDERS = frozenset({"ir", "infrared", "thermal", "lwir", "images_ir"})
MASK_FOLDERS = frozenset({"masks", "segmentationclass", "segmentationobject"})
_ROLE_FOLDERS = (
    VISIBLE_FOLDERS
    | INFRARED_FOLDERS
    | {"image", "images", "img", "imgs", "jpegimages", "rec"}
    | {"label", "labels", "annotation", "annotations", "gt", "txt", "xml", ".."}
)
_SPLIT_NAME = re.compile(r"(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing|-dev)?)(?:_?set)?\d*")


def stem(path: str) -> str:
    return splitext(basename(path))[0]


def suffix(path: str) -> str:
    return splitext(path)[1].lower()


def folders(path: str) -> list[str]:
    """The lower-case names of the folders above a file."""
    return path.lower().split("/")[:-1]


@lru_cache(maxsize=4096)
def split_named(name: str) -> str | None:
    """The split that a name such as `valid` or `train2017` stands for."""
    match = _SPLIT_NAME.fullmatch(name.lower())
    return match[match.lastindex or 0] if match else None


def split_among(names: Iterable[str]) -> str | None:
    """The split that the first such name stands for."""
    return next(filter(None, map(split_named, names)), None)


def in_different_splits(a: str, b: str) -> bool:
    """Whether two files lie under folders that name different splits."""
    return len({split_among(folders(a)), split_among(folders(b))} - {None}) > 1


def find_companions(images: Sequence[str], files: Sequence[str], setting: str) -> dict[str, str]:
    """For each image that has one, the label or infrared file with its stem.

    Their folders must agree apart from names such as `images` and `labels`. Folders in which nothing
    agrees in that way are matched by stem, each file to the one image whose path is most like its own.
    """
    by_place = defaultdict(list)
    for file in files:
        by_place[_place(file)].append(file)
    options = {image: found for image in images if (found := by_place.get(_place(image)))}

    matched = {dirname(path) for image, found in options.items() for path in (image, *found)}
    namesakes = defaultdict(list)
    for image in images:
        if dirname(image) not in matched:
            namesakes[stem(image)].append(image)
    for file in files:
        if dirname(file) not in matched:
            possible = [image for image in namesakes[stem(file)] if not in_different_splits(file, image)]
            if possible and len(nearest := _nearest(file, possible)) == 1:
                options.setdefault(nearest[0], []).append(file)

    companions = {}
    for image, found in options.items():
        first, *others = _nearest(image, found)
        if others:
            raise InputError(
                f"Both {first} and {others[0]} could belong to {image}. "
                f"Name the folder to use with `dataset.{setting}` (--{setting})."
            )
        companions[image] = first
    return companions


def find_orphans(files: Sequence[str], companions: dict[str, str]) -> list[str]:
    """The files that belong to no image."""
    taken = {_place(file) for file in companions.values()}
    return [file for file in files if _place(file) not in taken]


def _place(path: str) -> tuple[str, ...]:
    return (*(split_named(f) or f for f in folders(path) if f not in _ROLE_FOLDERS), stem(path))


def _nearest(path: str, others: Sequence[str]) -> list[str]:
    """Those of `others` that share the most folder names with `path`."""
    if len(others) == 1:
        return list(others)
    own = set(folders(path))
    shared = [(len(own.intersection(folders(other))), dirname(other) == dirname(path)) for other in others]
    most = max(shared)
    return [other for other, count in zip(others, shared, strict=True) if count == most]
