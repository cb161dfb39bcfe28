"""What AFC-Det's tables show: standard COCO metrics on the test split, sizes and speeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rescueaudit.claims.files import published_sizes
from rescueaudit.evaluation.evaluators import evaluate
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.evaluation.study_comparison import study_runs
from rescueaudit.layout import Layout
from rescueaudit.reporting.provenance import study_provenance
from rescueaudit.reporting.seeds import Values, number
from rescueaudit.reporting.table import UNDEFINED
from rescueaudit.study import Study
from rescueaudit.training.run import read_record

METRICS = {
    "AP": "ap",
    "AP50": "ap50",
    "AP75": "ap75",
    "APs": "aps",
    "APm": "apm",
    "AR@100": "ar100",
    "F1": "f1",
}


@dataclass(frozen=True)
class ModelResult:
    architecture: str
    points: dict[str, list[float | None]]
    """By column of `METRICS`, then seed, in percent."""
    record: dict[str, Any]
    """The first seed's `run.json`."""

    @property
    def millions(self) -> float | None:
        return self.record["parameters"] / 1e6 if "parameters" in self.record else None

    def sizes(self, digits: int) -> list[str]:
        return [number(self.millions, digits), number(self.record.get("gflops"), 1)]


@dataclass(frozen=True)
class AfcResults:
    models: dict[str, ModelResult]
    seeds: Sequence[int]
    provenance: str

    @property
    def notes(self) -> list[str]:
        return [
            f"Test split, in percent: seed {self.seeds[0]}, with the range over seeds "
            f"{', '.join(map(str, self.seeds))}. Standard COCO metrics, at native pixels and 100 detections. "
            "Sizes are of the fused network at 640 px."
        ]


def read_models(study: Study, layout: Layout, names: Sequence[str]) -> AfcResults:
    truth = read_truth(layout.split("test"))
    models = {
        name: ModelResult(
            study.model(name).architecture,
            {column: [] for column in METRICS},
            read_record(layout.run(name, study.seeds[0])),
        )
        for name in names
    }
    chosen = study.model_copy(update={"models": tuple(map(study.model, names))})
    for run in study_runs(chosen, layout, "test", truth):
        threshold = run.threshold if study.evaluate.threshold is None else study.evaluate.threshold
        ours = evaluate(
            truth, run.detections, "rescueaudit", study.evaluate.model_copy(update={"threshold": threshold})
        )
        scores = evaluate(truth, run.detections, "coco") | {("f1", "all"): ours["f1", "all"]}
        for column, metric in METRICS.items():
            value = scores[metric, "all"]
            models[run.model].points[column].append(None if value is None else 100 * value)
    return AfcResults(models, study.seeds, study_provenance(study, layout, names))


def first_with_range(values: Values) -> str:
    """The paper's notation: the first seed, and how far the best and the worst seed lie from it."""
    defined = [value for value in values if value is not None]
    if len(defined) < len(values):
        return UNDEFINED
    first = defined[0]
    return f"{first:.1f}" + f" (+{max(defined) - first:.1f}/-{first - min(defined):.1f})" * (len(defined) > 1)


def published_size(architecture: str, digits: int) -> str:
    parameters, gflops = published_sizes()[architecture]
    return f"{parameters / 1e6:.{digits}f} / {gflops:.1f}"
