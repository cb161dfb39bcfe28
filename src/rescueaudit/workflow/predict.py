"""Storing the predictions of one of a study's runs."""

from rescueaudit.datasets.listing import dataset_root
from rescueaudit.evaluation.runs import prediction_source
from rescueaudit.inference.predict import predict_split
from rescueaudit.layout import Layout
from rescueaudit.seal.scorings import record_scoring
from rescueaudit.study import Study
from rescueaudit.textfiles import write_json
from rescueaudit.training.run import BEST


def predict_run(study: Study, model: str, seed: int, split: str, threads: int) -> None:
    layout, device = Layout(study.name), study.model(model).device
    checkpoint, folder = layout.run(model, seed) / BEST, layout.evaluation(model, seed, split)
    root = dataset_root(study.dataset)
    if split == "test":
        record_scoring(study, layout, model, seed)
    predict_split(
        checkpoint, layout.split(split), root, study.evaluate, device, threads, folder / "predictions.json"
    )
    write_json(folder / "source.json", prediction_source(layout, model, seed, split, study.evaluate))
