"""A study's runs with intervals, from its stored splits, groups and predictions alone."""

from collections.abc import Iterator

from rescueaudit.audit.manifest import IMAGES
from rescueaudit.evaluation.boxes import Truth
from rescueaudit.evaluation.comparison import Comparison, Run, compare
from rescueaudit.evaluation.evaluators import OURS
from rescueaudit.evaluation.groups import read_groups
from rescueaudit.evaluation.predictions import read_predictions
from rescueaudit.evaluation.resampling import Resamples
from rescueaudit.evaluation.runs import current_predictions
from rescueaudit.evaluation.scoring import read_truth, validation_threshold
from rescueaudit.layout import Layout
from rescueaudit.study import Study


def study_resamples(study: Study, layout: Layout, truth: Truth) -> Resamples:
    return Resamples.draw(read_groups(layout.manifests / IMAGES, truth), study.evaluate.resamples)


def study_runs(study: Study, layout: Layout, split: str, truth: Truth) -> Iterator[Run]:
    """Every model and seed on `truth`, the split's labels, each with the threshold that validation gives."""
    settings, validation = study.evaluate, read_truth(layout.split("val"))
    for model in study.models:
        for seed in study.seeds:
            detections = {
                name: read_predictions(
                    current_predictions(layout, model.name, seed, name, settings), labels, "truth"
                )
                for name, labels in {"val": validation, split: truth}.items()
            }
            threshold = validation_threshold(validation, detections["val"], settings)
            yield Run(model.name, seed, detections[split], threshold)


def compare_study(study: Study, layout: Layout, split: str = "test", evaluator: str = OURS) -> Comparison:
    truth = read_truth(layout.split(split))
    runs = study_runs(study, layout, split, truth)
    return compare(truth, runs, study_resamples(study, layout, truth), evaluator, study.evaluate)
