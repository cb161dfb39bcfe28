"""The whole audit: read, fingerprint, link, split, record."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rescueaudit.audit.annotations import to_coco
from rescueaudit.audit.balance import MEASURES, count_measures, sum_by
from rescueaudit.audit.explain import summarise
from rescueaudit.audit.groups import NOWHERE
from rescueaudit.audit.kept import holds_split, read_kept_split
from rescueaudit.audit.label_findings import disagreeing_copies, missing_classes
from rescueaudit.audit.leaks import find_leaks
from rescueaudit.audit.manifest import (
    FORMAT_VERSION,
    IMAGES,
    ImageRecord,
    Manifest,
    Pair,
    archive_manifest,
    refuse_foreign_files,
    write_manifest,
)
from rescueaudit.audit.page import write_page
from rescueaudit.audit.placement import CUT_TOLERANCE
from rescueaudit.audit.progress import ProgressLine
from rescueaudit.audit.splitting import Split, split_dataset
from rescueaudit.audit.survey import Survey
from rescueaudit.datasets.dataset import EXCLUDED, SPLITS, Dataset, Finding
from rescueaudit.datasets.listing import refuse_inside_dataset
from rescueaudit.datasets.reading import read_dataset
from rescueaudit.errors import InputError
from rescueaudit.settings.dataset import AuditSettings, DatasetSettings, SplitSettings


class NoSplitError(InputError):
    """No honest split exists. The rest of the audit is in `manifest`."""

    def __init__(self, message: str, manifest: Manifest) -> None:
        super().__init__(message)
        self.manifest = manifest


def audit_dataset(
    dataset: DatasetSettings,
    audit: AuditSettings,
    split: SplitSettings,
    *,
    strata_size: int,
    out: Path,
    cache: Path,
    threads: int,
    report: Path | None,
    redraw: bool = False,
    embed_images: bool = False,
) -> Manifest:
    """Audit a dataset, write its manifest into `out` and its page to `report`, and print a summary.

    A split already in `out` is kept, unless `redraw` archives it. With `embed_images` the page holds
    its own thumbnails, which takes longer than pointing at the dataset's files.
    """
    for destination in filter(None, (out, cache, report)):
        refuse_inside_dataset(destination, dataset)
    refuse_foreign_files(out)
    kept = None if redraw else read_kept_split(out, split)
    data = read_dataset(dataset)
    counts = count_measures(data.samples, len(data.classes), strata_size)
    with ProgressLine() as progress:
        survey = Survey(data, audit, cache=cache, threads=threads, progress=progress)
        leaks, leak_findings = find_leaks(data, survey)
        result = split_dataset(data, survey, counts, split, kept)
    if result.obstacle and holds_split(out):
        raise InputError(f"{result.obstacle} The split in {out} stays as it is.")

    held = sum_by(result.placement, counts, 3)
    findings = sorted(
        {
            *data.findings,
            *survey.findings,
            *leak_findings,
            *result.findings,
            *disagreeing_copies(data, result.links),
            *missing_classes(data.classes, held, "the clean split"),
            *missing_classes(data.classes, sum_by(survey.own, counts, 3), "the dataset's own split"),
            *([] if result.obstacle else _imbalance(held, split)),
        }
    )
    records = _records(data, survey, result, findings)
    summary = {
        "format_version": FORMAT_VERSION,
        "settings": {
            "dataset": dataset.model_dump(mode="json", exclude={"path", "labels", "infrared"}),
            "audit": audit.model_dump(mode="json"),
            "split": split.model_dump(mode="json"),
            "strata_size": strata_size,
        },
        "split_drawn": result.obstacle is None,
        "classes": list(data.classes),
        "counts": _counts(counts, held, result),
        "source_split": leaks,
        "departed": kept.departures(records) if kept else [],
    }
    manifest = Manifest(records, [Pair(*link[:4]) for link in result.links], findings, summary)
    hashes = {file: fingerprint.sha256 for file, fingerprint in survey.fingerprints.items()}

    if redraw and (out / IMAGES).exists():
        print(f"The old split is archived in {archive_manifest(out)}.")
    write_manifest(out, manifest, to_coco(data, records, hashes), new_split=kept is None)
    if report:
        write_page(report, data, manifest, result.links, embed=embed_images, threads=threads)
    print(summarise(manifest), flush=True)
    if result.obstacle:
        raise NoSplitError(result.obstacle, manifest)
    return manifest


def _records(
    dataset: Dataset, survey: Survey, split: Split, findings: Sequence[Finding]
) -> list[ImageRecord]:
    errors = sorted(
        (f for f in findings if f.severity == "error"), key=lambda f: f.code == "unreadable-image"
    )
    reasons = {finding.image: finding.code for finding in errors}
    # A group is named after its first image, so that adding images elsewhere renames nothing.
    names = {NOWHERE: ""}
    for image, group, place in zip(survey.images, split.groups.tolist(), split.placement, strict=True):
        if group not in names and place != NOWHERE:
            names[group] = "g" + hashlib.sha256(image.encode()).hexdigest()[:12]
    return [
        ImageRecord(
            sample.image,
            survey.fingerprints[sample.image].sha256,
            survey.fingerprints[sample.image].phash,
            sample.width,
            sample.height,
            len(sample.boxes),
            names[group],
            EXCLUDED if place == NOWHERE else SPLITS[place],
            reasons.get(sample.image, ""),
            sample.split or "",
            sample.partner or "",
        )
        for sample, group, place in zip(dataset.samples, split.groups.tolist(), split.placement, strict=True)
    ]


def _counts(counts: np.ndarray, held: np.ndarray, split: Split) -> dict[str, Any]:
    def named(row: np.ndarray) -> dict[str, Any]:
        return dict(zip(MEASURES, row.tolist(), strict=False)) | {"classes": row[len(MEASURES) :].tolist()}

    sizes = np.bincount(split.groups[split.placement != NOWHERE])
    return {
        "source": named(counts.sum(axis=0)),
        EXCLUDED: named(counts.sum(axis=0) - held.sum(axis=0)),
        **{name: named(row) for name, row in zip(SPLITS, held, strict=True)},
        "pairs": dict(sorted(Counter(link.kind for link in split.links).items())),
        "groups": len(sizes),
        "largest_group": int(sizes.max(initial=0)),
    }


def _imbalance(held: np.ndarray, settings: SplitSettings) -> list[Finding]:
    shares = held[:, 0] / max(held[:, 0].sum(), 1)
    if np.abs(shares - settings.fractions).max() <= CUT_TOLERANCE:
        return []
    actual, wanted = (" / ".join(f"{share:.1%}" for share in row) for row in (shares, settings.fractions))
    return [
        Finding("", "warning", "unbalanced-split", f"The splits hold {actual} of the images, not {wanted}.")
    ]
