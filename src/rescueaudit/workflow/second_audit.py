"""Auditing a study's second dataset."""

from rescueaudit.atomic import write_text
from rescueaudit.audit.second import COPY, audit_second, in_study_classes
from rescueaudit.csvfiles import write_csv
from rescueaudit.datasets.listing import dataset_digest, dataset_root, refuse_inside_dataset
from rescueaudit.datasets.reading import read_dataset
from rescueaudit.layout import Layout
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json, write_json
from rescueaudit.workflow.provide import provide


def audit_second_dataset(study: Study, threads: int) -> None:
    """Write `truth.json` and `images.csv`. Validation images count as seen, since they chose the weights."""
    layout, settings = Layout(study.name), study.second_dataset
    assert settings is not None
    provide(settings)
    refuse_inside_dataset(layout.results.absolute(), settings)
    digest = dataset_digest(settings)  # first, so that an edit during the audit is seen
    train, val = (read_json(layout.split(split)) for split in ("train", "val"))
    source = read_dataset(settings)
    second = in_study_classes(source, train["categories"], settings.rename)
    cache, seen = layout.cache / "second-audit" / study.name, train["images"] + val["images"]
    coco, records = audit_second(second, dataset_root(study.dataset), seen, study.audit, cache, threads)
    rows = [
        [
            record.image,
            record.sha256,
            record.boxes,
            len(sample.boxes) - record.boxes,
            record.group,
            record.split,
            record.reason,
        ]
        for record, sample in zip(records, source.samples, strict=True)
    ]
    columns = ["image", "sha256", "boxes", "other_boxes", "group", "split", "reason"]
    write_csv(layout.second_dataset / "images.csv", columns, rows)
    write_json(layout.second_dataset / "truth.json", coco, compact=True)
    write_text(layout.digest("second_dataset"), digest + "\n")
    copies = sum(record.reason == COPY for record in records)
    print(f"{len(coco['images'])} of {len(records)} images are scored; {copies} share a scene with training.")
