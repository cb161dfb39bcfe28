"""Storing the predictions of one of a study's runs."""

from rescueaudit.evaluation.runs import prediction_source
from rescueaudit.layout import Layout
from rescueaudit.seal.scorings import record_scoring
from rescueaudit.study import Study
from rescueaudit.textfiles import write_json
from rescueaudit.workflow.running import predict_with


def predict_run(study: Study, model: str, seed: int, split: str, threads: int) -> None:
    layout = Layout(study.name)
    folder = layout.evaluation(model, seed, split)
    if split == "test":
        record_scoring(study, layout, model, seed)
    predict_with(
        study, model, layout.run(model, seed), layout.split(split), threads, folder / "predictions.json"
    )
    write_json(folder / "source.json", prediction_source(layout, model, seed, split, study.evaluate))
