"""Finds a dataset's label files and class names, and hands them to the reader of their format."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from posixpath import basename, dirname

from rescueaudit.datasets.boxes import LabelSet
from rescueaudit.datasets.class_lists import is_class_list, listed_classes
from rescueaudit.datasets.coco import is_coco, read_coco
from rescueaudit.datasets.data_yaml import DataYaml
from rescueaudit.datasets.dataset import Finding
from rescueaudit.datasets.layout import find_companions, find_orphans, folders, split_named, stem, suffix
from rescueaudit.datasets.listing import list_files, relative_name
from rescueaudit.datasets.names import ImageNames
from rescueaudit.datasets.voc import read_voc
from rescueaudit.datasets.yolo import read_yolo
from rescueaudit.errors import InputError
from rescueaudit.settings.dataset import DatasetSettings
from rescueaudit.textfiles import read_json

_SUFFIXES = {"yolo": ".txt", "voc": ".xml"}


def read_labels(
    settings: DatasetSettings,
    root: Path,
    files: Sequence[str],
    images: Sequence[str],
    description: DataYaml | None,
) -> LabelSet:
    """The labels of `images`, in the chosen format or the one that covers the most of them."""
    if settings.labels:
        label_files = list_files(settings.labels, root)
    elif suffix(settings.path.name) == ".json" and settings.path.is_file():
        label_files = [relative_name(settings.path, root)]
    else:
        label_files = list(files)

    stems = set(map(stem, images))
    candidates = {
        name: [
            f for f in label_files if suffix(f) == ending and (stem(f) in stems or not _is_about_dataset(f))
        ]
        for name, ending in _SUFFIXES.items()
        if settings.format in ("auto", name)
    }
    covered = {name: len(stems.intersection(map(stem, found))) for name, found in candidates.items()}
    best = max(covered, key=covered.__getitem__, default=None)

    if settings.format in ("auto", "coco") and (best is None or 2 * covered[best] <= len(stems)):
        parsed = {f: read_json(root / f) for f in _json_files(label_files, stems)}
        coco = {f: content for f, content in parsed.items() if is_coco(content) or len(label_files) == 1}
        if coco:
            result = read_coco(root, coco, ImageNames(images))
            if best is None or len(result.labels) >= covered[best]:
                return result
    if best is None:
        raise InputError(f"{settings.labels or root} holds no COCO JSON file. Check the path and the format.")

    companions = find_companions(images, candidates[best], "labels")
    names = (
        settings.classes or (description and description.names) or listed_classes(root, label_files, files)
    )
    if best == "voc":
        result = read_voc(root, companions, names)
    else:
        result = read_yolo(root, companions, names, keypoints=bool(description and description.keypoints))
    result.findings += _stray_files(candidates[best], companions)
    return result


def _json_files(files: Sequence[str], stems: set[str]) -> list[str]:
    """Those that may be COCO boxes: none named after an image, nor captions beside `instances_*` files."""
    found = [file for file in files if suffix(file) == ".json" and stem(file) not in stems]
    return [file for file in found if stem(file).startswith("instances_")] or found


def _is_about_dataset(file: str) -> bool:
    """Whether a text file is a class list, an image list or a note, and so no label."""
    name = basename(file).lower()
    return (
        is_class_list(name)
        or name.startswith(("readme", "license", "licence", "trainval."))
        or split_named(stem(name)) is not None
        or "imagesets" in folders(file)
    )


def _stray_files(label_files: Sequence[str], companions: dict[str, str]) -> list[Finding]:
    """Label files that serve no image, or several."""
    in_use = {dirname(file) for file in companions.values()}
    findings = [
        Finding(file, "warning", "orphan-label", "No image has this label file's name, so it is not used.")
        for file in find_orphans(label_files, companions)
        if dirname(file) in in_use or {"labels", "annotations"}.intersection(folders(file))
    ]
    uses = Counter(companions.values())
    return findings + [
        Finding(image, "warning", "shared-label", f"{file} labels {uses[file]} images with the same stem.")
        for image, file in companions.items()
        if uses[file] > 1
    ]
