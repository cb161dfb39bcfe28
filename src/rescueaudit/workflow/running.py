"""Predicting with a finished run, whether it is a network's or an outside command's."""

from pathlib import Path

from rescueaudit.datasets.listing import dataset_root
from rescueaudit.layout import Layout
from rescueaudit.study import Study
from rescueaudit.training.run import BEST


def predict_with(
    study: Study, model: str, run: Path, split: Path, threads: int, out: Path, root: Path | None = None
) -> None:
    """Write predictions for the COCO file `split`, whose images lie under `root` or in the dataset."""
    entry, root = study.model(model), root or dataset_root(study.dataset)
    if entry.command:
        from rescueaudit.outside.command import predict_outside

        predict_outside(entry, run, split, root, study.evaluate, Layout(study.name).cache, threads, out)
    else:
        from rescueaudit.inference.predict import predict_split

        predict_split(run / BEST, split, root, study.evaluate, entry.device, threads, out, entry.module)
