"""LMF-YOLO's Tables 4 to 6, made by the code of our own tables from the single runs of its Appendix C."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rescueaudit.claims.files import read_stored
from rescueaudit.claims.schema import Paper
from rescueaudit.layout import Layout
from rescueaudit.reporting import accuracy_tables
from rescueaudit.reporting.accuracy_results import SPLIT_NAMES, AccuracyResults, RunResult
from rescueaudit.reporting.arithmetic import PROVENANCE, summary_checks
from rescueaudit.reporting.protocol import protocol_warnings
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study

_CLAIMS = "lmf-yolo-pdd"
_EVALUATORS = {4: "ultralytics-8.4.144", 5: "ultralytics-8.4.144", 6: "rescueaudit"}


@dataclass(frozen=True)
class PublishedRuns:
    paper: Paper
    provenance: str


def read(study: Study, layout: Layout) -> PublishedRuns:
    paper = read_stored(layout, study.claims)[study.claims.index(_CLAIMS)]
    records: dict[str, dict[int, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    for claim in paper.claims():
        if claim.seed is not None and claim.quantity.metric.endswith("_epochs"):
            records[claim.subject][claim.seed][claim.quantity.metric] = round(claim.printed.value)
    warnings = [warning.text for warning in protocol_warnings(records)]
    return PublishedRuns(paper, " ".join([PROVENANCE, f"From {paper.name}'s Appendix C.", *warnings]))


def _as_results(published: PublishedRuns, evaluator: str) -> AccuracyResults:
    """The paper's runs, in the shape of a study's."""
    claims, protocol = published.paper.claims(), published.paper.protocol
    counts = {
        (c.subject, c.quantity.metric): round(c.printed.value) for c in claims if c.quantity.kind == "count"
    }

    def unscored(split: str) -> dict[str, Any]:
        columns = {"all": "boxes"} | {name: name for name in ("tiny", "small", "medium_plus")}
        strata = {stratum: {"instances": counts[split, column]} for stratum, column in columns.items()}
        return {**strata, **protocol.model_dump(), "threshold_source": None}

    runs: dict[str, dict[int, RunResult]] = defaultdict(dict)
    for claim in claims:
        if claim.seed is not None and claim.table.evaluator == evaluator:
            new = RunResult(claim.seed, {split: unscored(split) for split in SPLIT_NAMES}, [], {}, "")
            metrics = runs[claim.subject].setdefault(claim.seed, new).metrics[claim.table.split]
            metrics[claim.quantity.stratum][claim.quantity.metric] = claim.printed.value
    return AccuracyResults({model: list(own.values()) for model, own in runs.items()}, published.provenance)


def regenerated_table(number: int, published: PublishedRuns) -> Table:
    table = accuracy_tables.TABLES[f"lmf-table-{number}"](_as_results(published, _EVALUATORS[number]))
    checks = [check for check in summary_checks(published.paper) if check.source == f"Table {number}"]
    outcome = (
        f"{sum(check.agrees for check in checks)} of the {len(checks)} printed numbers agree to rounding."
    )
    caption = f"{published.paper.name}'s Table {number}, regenerated: {table.caption}"
    return replace(
        table, caption=caption, notes=[table.notes[0], outcome]
    )  # the other notes are of our scoring


TABLES = {f"lmf-regenerated-{number}": partial(regenerated_table, number) for number in _EVALUATORS}
