"""Timing a study's models."""

from rescueaudit.datasets.listing import dataset_root
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.inference.images import read_audited
from rescueaudit.inference.latency import measure_latency
from rescueaudit.layout import Layout
from rescueaudit.study import Study
from rescueaudit.textfiles import write_json
from rescueaudit.training.run import BEST


def time_models(study: Study, threads: int) -> None:
    """Time each model's first seed on the first validation image."""
    layout = Layout(study.name)
    checkpoints = {model.name: layout.run(model.name, study.seeds[0]) / BEST for model in study.models}
    image = read_audited(dataset_root(study.dataset), read_truth(layout.split("val")).images[0])
    record = measure_latency(checkpoints, image, study.latency, study.train.device, threads)
    write_json(layout.latency, record)
    for result in record["results"]:
        print("{model}, {precision}: median {median_ms:.1f} ms, P95 {p95_ms:.1f} ms".format(**result))
