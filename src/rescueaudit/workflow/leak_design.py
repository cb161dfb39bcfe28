"""The leak experiment's images. They come from the training split alone, so the test set stays unseen."""

from rescueaudit.audit.leak_cost import design_experiment
from rescueaudit.audit.manifest import read_manifest
from rescueaudit.datasets.subset import coco_subset
from rescueaudit.layout import Layout
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json, write_json


def write_design(study: Study) -> None:
    """Write `test.json`, `with_copies.json` and `without_copies.json`."""
    layout = Layout(study.name)
    manifest, coco = read_manifest(layout.manifests), read_json(layout.split("train"))
    groups = {record.image: record.group for record in manifest.images if record.split == "train"}
    copies = [(pair.a, pair.b) for pair in manifest.pairs if pair.kind != "sequence"]
    for name, images in design_experiment(groups, copies, study.leak_experiment.seed)._asdict().items():
        write_json(layout.leak_cost / f"{name}.json", coco_subset(coco, set(images)), compact=True)
        print(f"{name}: {len(images)} images")
