"""Scoring an RGB-IR network with a modality blank or out of register."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from rescueaudit.datasets.listing import dataset_root
from rescueaudit.evaluation.evaluators import evaluate
from rescueaudit.evaluation.runs import prediction_source
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.inference.degraded import conditions
from rescueaudit.inference.images import read_audited
from rescueaudit.inference.letterbox import fit
from rescueaudit.inference.predict import fp32_detector
from rescueaudit.layout import Layout
from rescueaudit.seal.scorings import record_scoring
from rescueaudit.study import Study
from rescueaudit.textfiles import write_json
from rescueaudit.training.run import BEST

FORMAT_VERSION = 1


def score_degraded(study: Study, model: str, seed: int, threads: int) -> None:
    """Store the test AP under each condition. The predictions, many times a study's own, are not kept."""
    layout, entry, root = Layout(study.name), study.model(model), dataset_root(study.dataset)
    truth, changes = read_truth(layout.split("test")), conditions(study.robustness.shifts)
    checkpoint = layout.run(model, seed) / BEST
    detector, card = fp32_detector(checkpoint, study.evaluate, entry.device, threads, entry.module)

    def load(condition: str, index: int) -> NDArray[np.uint8]:
        return fit(changes[condition](read_audited(root, truth.images[index], card.inputs)), card.image_size)

    scores = {}
    for condition in changes:
        record_scoring(study, layout, model, seed, condition=condition)
        metrics = evaluate(truth, detector.detect_all(truth, partial(load, condition)), "coco")
        scores[condition] = {metric: metrics[metric, "all"] for metric in ("ap", "ap50")}
        print(f"{model} seed {seed}, {condition}: {scores[condition]}")
    source = prediction_source(layout, model, seed, "test", study.evaluate)
    record = {"format_version": FORMAT_VERSION, "source": source, "conditions": scores}
    write_json(layout.robustness(model, seed), record)
