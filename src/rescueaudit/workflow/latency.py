"""Timing a study's models."""

from rescueaudit.datasets.listing import dataset_root
from rescueaudit.errors import InputError
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.inference.accuracy import Splits
from rescueaudit.inference.deploy import Model
from rescueaudit.inference.latency import measure_latency
from rescueaudit.layout import Layout
from rescueaudit.study import Study
from rescueaudit.textfiles import write_json
from rescueaudit.training.run import BEST


def study_splits(study: Study, layout: Layout) -> Splits:
    if not layout.split("val").is_file():
        raise InputError(f"{layout.results} holds no split. Run the study first, from this folder.")
    train, val = (read_truth(layout.split(split)) for split in ("train", "val"))
    return Splits(dataset_root(study.dataset), train, val, study.evaluate)


def time_models(study: Study, threads: int) -> None:
    """Time and score the first seed of each model that has a checkpoint."""
    layout = Layout(study.name)
    models = {
        entry.name: Model(layout.run(entry.name, study.seeds[0]) / BEST, entry.module, use_cache=False)
        for entry in study.networks
    }
    record = measure_latency(models, study_splits(study, layout), study.latency, study.train.device, threads)
    write_json(layout.latency, record)
    for result in record["results"]:
        print(
            "{model}, {engine} {precision}: median {median_ms:.1f} ms, P95 {p95_ms:.1f} ms".format(**result)
        )
    for sentence in record["skipped"]:
        print(sentence)
