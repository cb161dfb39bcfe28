"""The leak experiment's jobs. It draws on the training split alone, and leaves the frozen test set unseen."""

from rescueaudit.audit.leak_cost import design_experiment
from rescueaudit.audit.manifest import read_manifest
from rescueaudit.datasets.listing import dataset_root
from rescueaudit.datasets.subset import coco_subset
from rescueaudit.layout import Layout
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json, write_json
from rescueaudit.training.run import BEST, read_record
from rescueaudit.workflow.train import stored_run


def write_design(study: Study) -> None:
    """Write `test.json`, `with_copies.json` and `without_copies.json`."""
    layout = Layout(study.name)
    manifest, coco = read_manifest(layout.manifests), read_json(layout.split("train"))
    groups = {record.image: record.group for record in manifest.images if record.split == "train"}
    copies = [(pair.a, pair.b) for pair in manifest.pairs if pair.kind != "sequence"]
    for name, images in design_experiment(groups, copies, study.leak_experiment.seed)._asdict().items():
        write_json(layout.leak_cost / f"{name}.json", coco_subset(coco, set(images)), compact=True)
        print(f"{name}: {len(images)} images")


def run_arm(study: Study, arm: str, seed: int, threads: int) -> None:
    """Train on one of the two training sets, and predict the experiment's test images."""
    from rescueaudit.inference.predict import predict_split

    folder, model = Layout(study.name).leak_cost, study.leak_model
    run = stored_run(study, model.name, seed, folder / f"{arm}.json", threads)
    out, root = folder / arm / str(seed), dataset_root(study.dataset)
    predict_split(
        run / BEST,
        folder / "test.json",
        root,
        study.evaluate,
        model.device,
        threads,
        out / "predictions.json",
    )
    write_json(out / "run.json", read_record(run))
