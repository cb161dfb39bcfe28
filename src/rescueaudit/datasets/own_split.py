"""The split that a dataset comes with: from its data.yaml, its list files or its folder names."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from posixpath import dirname

from rescueaudit.datasets.data_yaml import DataYaml
from rescueaudit.datasets.dataset import Finding
from rescueaudit.datasets.layout import folders, split_among, split_named, stem, suffix
from rescueaudit.datasets.listing import relative_name
from rescueaudit.datasets.names import ImageNames
from rescueaudit.textfiles import read_text

Splits = dict[str, set[str]]
"""The splits under which each image is listed."""


def listed_splits(
    root: Path, images: Sequence[str], files: Sequence[str], description: DataYaml | None
) -> tuple[Splits, list[Finding]]:
    """What the data.yaml lists or, where it lists nothing, what files such as `train.txt` do."""
    findings = []
    sources = []
    if description:
        sources = [(split, relative_name(path, root)) for split, path in description.sources]
        for entry in description.missing:
            message = f"{description.path.name} has `{entry}`, which does not exist."
            findings.append(Finding("", "warning", "missing-source", message))
    sources = sources or _list_files(files, images)

    splits: Splits = defaultdict(set)
    names = ImageNames(images if any(not (root / source).is_dir() for _, source in sources) else ())
    for split, source in sources:
        if (root / source).is_dir():
            for image in images:
                if source == "." or image.startswith(f"{source}/"):
                    splits[image].add(split)
            continue
        for number, line in enumerate(read_text(root / source).split("\n"), 1):
            if name := line.strip():
                found = names.candidates(name, dirname(source))
                if len(found) == 1:
                    splits[found[0]].add(split)
                else:
                    fault = "could be several images. Give its path" if found else "is not in the dataset"
                    message = f"{source}, line {number}: {name} {fault}."
                    findings.append(Finding(source, "warning", "missing-source", message))
    return dict(splits), findings


def folder_splits(images: Sequence[str]) -> Splits:
    return {image: {split} for image in images if (split := split_among(folders(image)))}


def _list_files(files: Sequence[str], images: Sequence[str]) -> list[tuple[str, str]]:
    """Files named for a split, from one folder: VOC's `ImageSets/Main`, or else the topmost."""
    stems = set(map(stem, images))
    lists = [f for f in files if suffix(f) == ".txt" and split_named(stem(f)) and stem(f) not in stems]
    if not lists:
        return []
    folder = dirname(min(lists, key=lambda file: ("main" not in folders(file), file.count("/"))))
    return [(split_named(stem(file)) or "", file) for file in lists if dirname(file) == folder]
