"""The dataset section: what the audit kept, and how it is split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rescueaudit.audit.manifest import ImageRecord, Manifest, read_manifest
from rescueaudit.datasets.dataset import EXCLUDED, SPLITS
from rescueaudit.layout import Layout
from rescueaudit.reporting.provenance import data_provenance
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study

_ROLES = {
    "train": ("Training", "Parameter optimization"),
    "val": ("Validation", "Checkpoint and threshold selection"),
    "test": ("Frozen test", "Final assessment"),
}


@dataclass(frozen=True)
class DatasetResults:
    manifest: Manifest
    provenance: str

    def images(self, *splits: str) -> list[ImageRecord]:
        return [record for record in self.manifest.images if record.split in splits]


def read(study: Study, layout: Layout) -> DatasetResults:
    return DatasetResults(read_manifest(layout.manifests), data_provenance(study))


def _counts(records: Sequence[ImageRecord]) -> list[str]:
    return [str(len(records)), str(sum(record.boxes for record in records))]


def split_table(results: DatasetResults) -> Table:
    summary: dict[str, Any] = results.manifest.summary
    rows = []
    for split, (name, use) in _ROLES.items():
        records, sizes = results.images(split), summary["counts"][split]
        groups = len({record.group for record in records})
        rows.append([name, *_counts(records), str(sizes["tiny"]), str(sizes["small"]), str(groups), use])
    return Table(
        "Dataset split and labels",
        ["Split", "Images", "Instances", "Tiny", "Small", "Groups", "Use"],
        rows,
        results.provenance,
        [f"Box sizes are measured at {summary['settings']['strata_size']} px."],
    )


def audit_table(results: DatasetResults) -> Table:
    excluded, pool = results.images(EXCLUDED), results.images(*SPLITS)
    rows = [["Source dataset", *_counts(results.manifest.images), "Starting pool"]]
    for reason in sorted({record.reason for record in excluded}):
        records = [record for record in excluded if record.reason == reason]
        rows.append([reason.replace("-", " ").capitalize(), *_counts(records), "Excluded"])
    rows.append(["Cleaned pool", *_counts(pool), "Split by group"])
    for split, (name, _) in _ROLES.items():
        records = results.images(split)
        rows.append([name, *_counts(records), f"{len(records) / len(pool):.2%} of the images"])
    counts = results.manifest.summary["counts"]
    pairs = ", ".join(f"{count} {kind}" for kind, count in counts["pairs"].items()) or "none"
    note = (
        f"Linked pairs: {pairs}. {counts['groups']} groups; the largest has {counts['largest_group']} images."
    )
    return Table(
        "Cleaning and split audit",
        ["Audit item", "Images", "Boxes", "Action"],
        rows,
        results.provenance,
        [note],
    )


TABLES = {"lmf-table-2": split_table, "lmf-table-a1": audit_table}
