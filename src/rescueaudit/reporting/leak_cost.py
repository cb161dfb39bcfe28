"""The leak section: how much copies of test images in training raise AP."""

from dataclasses import dataclass
from typing import Any

from rescueaudit.audit.leak_cost import ARMS
from rescueaudit.evaluation.metrics import strata_metrics
from rescueaudit.evaluation.scoring import match_files
from rescueaudit.layout import Layout
from rescueaudit.reporting.provenance import training_provenance
from rescueaudit.reporting.seeds import paired_points, spread
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json
from rescueaudit.training.run import read_record


@dataclass(frozen=True)
class LeakResults:
    model: str
    seeds: tuple[int, ...]
    metrics: dict[str, list[dict[str, Any]]]
    """By arm, then seed."""
    images: dict[str, set[str]]
    """Of the test set and each arm."""
    provenance: str


def read(study: Study, layout: Layout) -> LeakResults:
    folder, model = layout.leak_cost, study.leak_model.name

    def score(arm: str, seed: int) -> dict[str, Any]:
        predictions = folder / arm / str(seed) / "predictions.json"
        return strata_metrics(match_files(folder / "test.json", predictions, study.evaluate, "truth"))["all"]

    return LeakResults(
        model,
        study.seeds,
        {arm: [score(arm, seed) for seed in study.seeds] for arm in ARMS},
        {
            name: {i["file_name"] for i in read_json(folder / f"{name}.json")["images"]}
            for name in ("test", *ARMS)
        },
        training_provenance(study, {model: read_record(folder / ARMS[0] / str(study.seeds[0]))}),
    )


def leak_table(results: LeakResults) -> Table:
    selections = {str(seed): slice(index, index + 1) for index, seed in enumerate(results.seeds)}
    rows = []
    for label, seeds in {**selections, "Mean ± SD": slice(None)}.items():
        row = [label]
        for metric in ("ap", "ap50"):
            leaky, clean = ([run[metric] for run in results.metrics[arm][seeds]] for arm in ARMS)
            row += [spread(leaky, 4), spread(clean, 4), paired_points(leaky, clean)]
        rows.append(row)
    headings = ("with copies", "without", "paired delta pp")
    columns = ["Seed", *(f"{metric} {heading}" for metric in ("AP", "AP50") for heading in headings)]
    leaky_images, clean_images = (results.images[arm] for arm in ARMS)
    copies = len(leaky_images - clean_images)
    note = (
        f"Both arms train on {len(leaky_images)} images, and are scored on the same "
        f"{len(results.images['test'])}. One arm holds {copies} copies of those; the other, unrelated images."
    )
    return Table(
        f"What a leak adds to the score of {results.model}", columns, rows, results.provenance, [note]
    )


TABLES = {"leak-cost": leak_table}
