"""AP on a second dataset, which no model was trained or selected on."""

from collections import Counter
from dataclasses import dataclass

from rescueaudit.csvfiles import read_csv
from rescueaudit.evaluation.comparison import Comparison, Run, compare
from rescueaudit.evaluation.predictions import read_predictions
from rescueaudit.evaluation.resampling import Resamples
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.layout import Layout
from rescueaudit.reporting.intervals_tables import with_interval
from rescueaudit.reporting.provenance import study_provenance
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study

_METRICS = {"ap": "AP", "ap50": "AP50", "ap75": "AP75", "ar": "AR"}


@dataclass(frozen=True)
class SecondResults:
    comparison: Comparison
    audit: str
    provenance: str


def read(study: Study, layout: Layout) -> SecondResults:
    assert study.second_dataset is not None
    truth = read_truth(layout.second_dataset / "truth.json")
    runs = (
        Run(model.name, seed, read_predictions(layout.second_predictions(model.name, seed), truth, "truth"))
        for model in study.models
        for seed in study.seeds
    )
    resamples = Resamples.draw([image["group"] for image in truth.images], study.evaluate.resamples)
    rows = read_csv(layout.second_dataset / "images.csv", ["image", "reason", "other_boxes"])
    reasons = Counter(row["reason"] for row in rows if row["reason"])
    excluded = ", ".join(f"{count} ({reason})" for reason, count in sorted(reasons.items())) or "none"
    others = sum(int(row.number("other_boxes")) for row in rows if not row["reason"])
    audit = f"{len(truth.images)} of {len(rows)} images are scored. Excluded: {excluded}."
    audit += f" {others} boxes of classes that the study lacks are not scored." * bool(others)
    scored_on = "simulated scenes" if study.second_dataset.simulate else study.second_dataset.path.name
    provenance = f"Scored on {scored_on}, with models from this study. {study_provenance(study, layout)}"
    return SecondResults(compare(truth, runs, resamples, settings=study.evaluate), audit, provenance)


def second_table(results: SecondResults) -> Table:
    scores = results.comparison
    rows = [[model, *(with_interval(scores.estimate(model, m)) for m in _METRICS)] for model in scores.models]
    rows += [
        [
            f"{model} − {scores.baseline}",
            *(with_interval(scores.difference(model, m), True) for m in _METRICS),
        ]
        for model in scores.rivals
    ]
    notes = ["In points: the mean over seeds, and a 95% interval over seeds and images.", results.audit]
    return Table(
        "Accuracy on a second dataset", ["Model", *_METRICS.values()], rows, results.provenance, notes
    )


TABLES = {"second-dataset": second_table}
