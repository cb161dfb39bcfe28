"""What each section is called, and what it shows, in the order in which a report gives them."""

from collections.abc import Iterable
from typing import NamedTuple


class Topic(NamedTuple):
    title: str
    about: str = ""


_TOPICS = {
    "intervals": Topic(
        "Intervals and differences",
        "Each metric and difference with a 95% interval over the seeds and the sample of images, and the "
        "seeds that a gain would need.",
    ),
    "rescue": Topic(
        "Rescue metrics",
        "How much is found for a given amount of review, whether scores can be read as probabilities, and "
        "which errors cost most.",
    ),
    "accuracy": Topic(
        "Accuracy by seed",
        "The training configuration, and each run's scores. A standard deviation here describes the seeds, "
        "and is no confidence interval.",
    ),
    "afc_comparison": Topic(
        "Visible and infrared", "Detectors by their inputs, and their accuracy against cost."
    ),
    "afc_ablation": Topic("AFC-Det's ablations", "AFC-Det with its modules left out or changed."),
    "robustness": Topic("Robustness", "The AP that is kept when a modality is blank or out of register."),
    "second_dataset": Topic("Second dataset", "AP on images that no model was trained or selected on."),
    "fusion": Topic("Fusion weights", "The weights that LMF-YOLO learned for its neck and its backbone."),
    "activations": Topic("Activation maps", "Where in an image each network responds."),
    "dataset": Topic(
        "Dataset and split", "What the audit kept, and how its groups of linked images are split."
    ),
    "leak_cost": Topic("What a leak costs", "One model, trained with and without copies of its test images."),
    "protocol": Topic("Protocol checks", "Whether the runs that are compared were trained alike."),
    "cost": Topic("Size and speed", "Parameters, operations and batch-one latency."),
    "localization": Topic(
        "Localization", "The error on the ground of each way to turn sightings into positions."
    ),
    "rendered_flights": Topic(
        "Rendered flights", "Localization from a trained detector's own boxes, in simulation."
    ),
    "claims": Topic("Published claims", "Each number of the papers that the study names, against ours."),
    "arithmetic": Topic("The papers' arithmetic", "Whether a paper's numbers follow from one another."),
    "regenerated": Topic("Regenerated tables", "A paper's tables, rebuilt from its own published runs."),
}


def topic(section: str) -> Topic:
    return _TOPICS.get(section, Topic(section.replace("_", " ").capitalize()))


def in_reading_order(sections: Iterable[str]) -> list[str]:
    """Sections without a topic follow those on accuracy."""
    rank = {name: 2 * index for index, name in enumerate(_TOPICS)}
    return sorted(sections, key=lambda name: rank.get(name, rank["accuracy"] + 1))
