"""The audit's record: images.csv, pairs.csv, findings.csv and manifest.json."""

import filecmp
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rescueaudit.atomic import PARTIAL, atomic_path
from rescueaudit.csvfiles import Row, read_csv, write_csv
from rescueaudit.datasets.dataset import EXCLUDED, SPLITS, Finding
from rescueaudit.errors import InputError
from rescueaudit.textfiles import read_versioned, write_json

FORMAT_VERSION = 1
IMAGES, PAIRS, FINDINGS = "images.csv", "pairs.csv", "findings.csv"
SUMMARY, ANNOTATIONS = "manifest.json", "annotations.json"
DESCRIPTION = "Labels cleaned and split by rescueaudit"
"""Stands at the top of annotations.json."""


class ImageRecord(NamedTuple):
    """A row of images.csv."""

    image: str
    sha256: str
    phash: str
    width: int
    height: int
    boxes: int
    group: str
    """Empty for an excluded image, except that an exact duplicate has its twin's."""
    split: str
    reason: str = ""
    """The code of the finding that excludes the image."""
    source_split: str = ""
    """The split that the dataset came with."""
    partner: str = ""


class Pair(NamedTuple):
    """A row of pairs.csv."""

    a: str
    b: str
    kind: str
    evidence: str


@dataclass(frozen=True)
class Manifest:
    images: Sequence[ImageRecord]
    pairs: Sequence[Pair]
    findings: Sequence[Finding]
    summary: dict[str, Any]
    """The content of manifest.json: settings and counts."""


def read_manifest(folder: Path) -> Manifest:
    images, summary = read_images(folder), read_summary(folder)
    pairs = [Pair(*(row[name] for name in Pair._fields)) for row in read_csv(folder / PAIRS, Pair._fields)]
    findings = [
        Finding._make(row[name] for name in Finding._fields)
        for row in read_csv(folder / FINDINGS, Finding._fields)
    ]
    return Manifest(images, pairs, findings, summary)


def read_images(folder: Path) -> list[ImageRecord]:
    if not (folder / IMAGES).is_file():
        raise InputError(f"{folder} holds no {IMAGES}. Run the audit first.")
    required = [name for name in ImageRecord._fields if name not in ImageRecord._field_defaults]
    records = [_image_record(row) for row in read_csv(folder / IMAGES, required)]
    for image, rows in Counter(record.image for record in records).items():
        if rows > 1:
            raise InputError(f"{folder / IMAGES} lists {image} {rows} times. Keep one row.")
    return records


def read_summary(folder: Path) -> dict[str, Any]:
    """The content of manifest.json; empty where only the CSV files were kept."""
    if not (folder / SUMMARY).exists():
        return {}
    return read_versioned(folder / SUMMARY, FORMAT_VERSION)


def refuse_foreign_files(folder: Path) -> None:
    """Stop before a first audit overwrites a file of the user's that has one of the manifest's names."""
    if (folder / SUMMARY).exists() or (folder / IMAGES).exists():
        return
    signatures = {
        PAIRS: ",".join(Pair._fields),
        FINDINGS: ",".join(Finding._fields),
        ANNOTATIONS: DESCRIPTION,
    }
    for name, signature in signatures.items():
        if (folder / name).exists():
            with (folder / name).open("rb") as file:
                if signature.encode() not in file.read(200):
                    raise InputError(f"{folder / name} exists, and no audit wrote it. Choose another folder.")


def write_manifest(folder: Path, manifest: Manifest, annotations: dict[str, Any], *, new_split: bool) -> None:
    """Write the files whose content has changed.

    images.csv is the split, so it is replaced last. For a `new_split` the old one goes first, so that an
    interruption never leaves it beside settings that it was not drawn with.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=PARTIAL, dir=folder) as name:
        staged = Path(name)
        write_json(staged / SUMMARY, manifest.summary)
        write_csv(staged / PAIRS, Pair._fields, manifest.pairs)
        write_csv(staged / FINDINGS, Finding._fields, manifest.findings)
        write_json(staged / ANNOTATIONS, annotations, compact=True)
        write_csv(staged / IMAGES, ImageRecord._fields, manifest.images)
        changed = [
            file
            for file in (SUMMARY, PAIRS, FINDINGS, ANNOTATIONS, IMAGES)
            if not ((folder / file).is_file() and filecmp.cmp(staged / file, folder / file, shallow=False))
        ]
        if new_split and IMAGES in changed:
            (folder / IMAGES).unlink(missing_ok=True)
        for file in changed:
            (staged / file).replace(folder / file)


def archive_manifest(folder: Path) -> Path:
    """Copy the manifest into the next numbered folder under `archive/`."""
    taken = [int(old.name) for old in folder.glob("archive/*") if old.name.isdecimal()]
    destination = folder / "archive" / f"{max(taken, default=0) + 1:03d}"
    with atomic_path(destination) as temporary:
        temporary.mkdir()
        for file in (IMAGES, PAIRS, FINDINGS, SUMMARY, ANNOTATIONS):
            if (folder / file).is_file():
                shutil.copyfile(folder / file, temporary / file)
    return destination


def _image_record(row: Row) -> ImageRecord:
    if row["split"] not in (*SPLITS, EXCLUDED):
        raise row.error(f"the split is {row['split']!r}. Write one of {', '.join(SPLITS)} or {EXCLUDED}.")
    return ImageRecord._make(
        int(row.number(name)) if name in ("width", "height", "boxes") else row[name]
        for name in ImageRecord._fields
    )
