"""Drawing the activation maps of a study's networks."""

from functools import partial

import numpy as np

from rescueaudit.datasets.listing import dataset_root
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.inference.activations import activation_map
from rescueaudit.inference.images import read_audited
from rescueaudit.layout import Layout
from rescueaudit.models.checkpoint import load_checkpoint
from rescueaudit.models.numerics import Numerics
from rescueaudit.reporting.activations import Scene, activation_figure
from rescueaudit.reporting.afc_rows import activation_rows
from rescueaudit.reporting.figure import write_figure
from rescueaudit.reporting.provenance import study_provenance
from rescueaudit.study import Study
from rescueaudit.training.run import BEST


def draw_activations(study: Study) -> None:
    """The first seed of each model, on the two validation images with the most boxes."""
    Numerics.resolve("cpu", "fp32", 1).apply()
    layout, root = Layout(study.name), dataset_root(study.dataset)
    truth = read_truth(layout.split("val"))
    chosen = np.argsort(-np.bincount(truth.image, minlength=len(truth.images)), kind="stable")[:2]
    for name, models in activation_rows(study).items():
        scenes = [
            Scene(read_audited(root, truth.images[index]), truth.xywh[truth.image == index], {})
            for index in chosen
        ]
        for model in models:
            network, card = load_checkpoint(
                layout.run(model, study.seeds[0]) / BEST, study.model(model).module
            )
            for scene, index in zip(scenes, chosen, strict=True):
                pixels = read_audited(root, truth.images[index], card.inputs)
                scene.maps[model] = activation_map(network, pixels, card.image_size)
        caption = f"Seed {study.seeds[0]}, validation images. {study_provenance(study, layout, models)}"
        write_figure(partial(activation_figure, scenes), caption, layout.activations / name)
