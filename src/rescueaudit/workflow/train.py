"""Training one of a study's runs."""

import os
from pathlib import Path

from rescueaudit.atomic import atomic_path, write_text
from rescueaudit.datasets.listing import dataset_root
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.layout import Layout
from rescueaudit.models.pretrained import weights_file
from rescueaudit.seal.guard import without_test_data
from rescueaudit.study import Study
from rescueaudit.training.run import RunSpec
from rescueaudit.training.store import ensure_run


def stored_run(study: Study, model: str, seed: int, training_set: Path, threads: int) -> Path:
    """The store's folder for this run on the COCO file `training_set`, trained if it is not there."""
    layout, entry = Layout(study.name), study.model(model)
    weights = weights_file(entry.weights, layout.cache / "weights")
    spec = RunSpec(entry, seed, read_truth(training_set), read_truth(layout.split("val")), weights)
    root = dataset_root(study.dataset)

    def train_into(folder: Path) -> None:
        if entry.command:
            from rescueaudit.outside.command import train_outside

            train_outside(spec, folder, root, layout.cache, threads)
        else:
            from rescueaudit.training.image_cache import ImageCache
            from rescueaudit.training.trainer import train

            limit = round(study.cache_gb * 1e9)
            cache = ImageCache(layout.cache / "images", limit, root, entry.image_size, entry.inputs)
            train(spec, folder, cache, threads)

    with without_test_data(study, layout):
        return ensure_run(spec, layout.store, train_into)


def train_run(study: Study, model: str, seed: int, threads: int) -> None:
    """Train on the study's training split, and point `runs/<model>/<seed>` at the result."""
    layout = Layout(study.name)
    folder = stored_run(study, model, seed, layout.split("train"), threads)
    link = layout.run(model, seed)
    with atomic_path(link) as temporary:
        temporary.symlink_to(os.path.relpath(folder, link.parent), target_is_directory=True)
    write_text(layout.run_stamp(model, seed), folder.name + "\n")
