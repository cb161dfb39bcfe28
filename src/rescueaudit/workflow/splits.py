"""Auditing a study's dataset, and handing each split to the later stages as a file of its own."""

from rescueaudit.atomic import write_text
from rescueaudit.audit.manifest import ANNOTATIONS
from rescueaudit.audit.pipeline import audit_dataset
from rescueaudit.datasets.dataset import SPLITS
from rescueaudit.datasets.listing import dataset_digest
from rescueaudit.datasets.subset import coco_subset
from rescueaudit.digests import value_digest
from rescueaudit.layout import Layout
from rescueaudit.seal.lock import Fingerprint
from rescueaudit.seal.sealing import require_sealed, reseal
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json, write_json
from rescueaudit.workflow.triggers import manifest_digest


def audit_study(study: Study, threads: int, redraw: bool = False, reason: str | None = None) -> None:
    """A test set other than the sealed one gets no further, unless it is redrawn or has a `reason`."""
    layout = Layout(study.name)
    digests = {"dataset": dataset_digest(study.dataset)}  # first, so that an edit during the audit is seen
    audit_dataset(
        study.dataset,
        study.audit,
        study.split,
        strata_size=study.evaluate.strata_size,
        out=layout.manifests,
        cache=layout.cache / "audit" / study.name,
        threads=threads,
        report=layout.results / "audit.html",
        redraw=redraw,
    )
    digests["manifest"] = manifest_digest(layout)
    coco = read_json(layout.manifests / ANNOTATIONS)
    test = Fingerprint.of(coco, "test")
    if redraw or reason:
        if entry := reseal(layout, test, "redraw" if redraw else "reseal", reason):
            print(f"Resealed the test set (changes: {entry.changed}). Run the study to score it.")
        elif not redraw:
            print("The test set is the sealed one, so there is nothing to reseal.")
    require_sealed(layout, test)
    for split in SPLITS:
        part = coco_subset(coco, {image["file_name"] for image in coco["images"] if image["split"] == split})
        write_json(layout.split(split), part, compact=True)
        digests[split] = value_digest(part)
        digests[f"{split}-images"] = value_digest([part["images"], part["categories"]])
    for subject, digest in digests.items():
        write_text(layout.digest(subject), digest + "\n")
