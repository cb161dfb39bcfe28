"""LMF-YOLO's trained fusion weights, which its section 5.4 leaves to later work."""

from dataclasses import dataclass
from typing import Any

from rescueaudit.layout import Layout
from rescueaudit.reporting.provenance import study_provenance
from rescueaudit.reporting.seeds import number, spread
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study
from rescueaudit.textfiles import read_json


@dataclass(frozen=True)
class FusionResults:
    models: dict[str, Any]
    """`initial`, and `trained` by seed: the [neck, backbone] coefficients of each level."""
    seeds: list[str]
    provenance: str


def read(study: Study, layout: Layout) -> FusionResults:
    models = read_json(layout.fusion_weights)["models"] if layout.fusion_weights.exists() else {}
    return FusionResults(models, list(map(str, study.seeds)), study_provenance(study, layout, models or None))


def fusion_table(results: FusionResults) -> Table:
    rows = []
    for model, own in results.models.items():
        for level, (_, initial) in own["initial"].items():
            neck, backbone = zip(*(own["trained"][seed][level] for seed in results.seeds), strict=True)
            by_seed = (number(value, 4) for value in backbone)
            rows.append([model, level, spread(neck, 4), spread(backbone, 4), number(initial, 4), *by_seed])
    columns = ["Model", "Level", "Neck", "Backbone", "Backbone, initial"]
    columns += [f"Backbone, seed {seed}" for seed in results.seeds]
    note = "Normalised coefficients, read from the selected checkpoints: mean ± SD over seeds."
    if not rows:
        note = "The weights have not been read from the checkpoints. Run the study to add them."
    return Table("Trained fusion weights", columns, rows, results.provenance, [note])


TABLES = {"fusion-weights": fusion_table}
