"""A study's tables for runs that were trained elsewhere: `rescueaudit evaluate --runs`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from rescueaudit.evaluation.comparison import Comparison, compare
from rescueaudit.evaluation.evaluators import OURS
from rescueaudit.evaluation.groups import read_groups
from rescueaudit.evaluation.intervals import Estimate
from rescueaudit.evaluation.predictions import CategoryIds
from rescueaudit.evaluation.resampling import Resamples
from rescueaudit.evaluation.runs_file import load_runs, read_runs_file
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.reporting.figure import write_figure
from rescueaudit.reporting.intervals_figures import forest
from rescueaudit.reporting.intervals_results import IntervalResults
from rescueaudit.reporting.intervals_tables import TABLES, runs_table
from rescueaudit.reporting.protocol import protocol_warnings
from rescueaudit.reporting.runs_report import write_runs_report
from rescueaudit.reporting.table import write_table
from rescueaudit.settings.evaluation import EvaluateSettings
from rescueaudit.textfiles import write_json

FORMAT_VERSION = 1


def report_runs(
    truth_file: Path,
    runs_file: Path,
    groups_file: Path | None,
    out: Path,
    settings: EvaluateSettings,
    evaluator: str = OURS,
    category_ids: CategoryIds = "auto",
) -> tuple[IntervalResults, list[str]]:
    """Write the report, its tables and figures, and intervals.json. Returns the results and any cautions."""
    listed, truth = read_runs_file(runs_file), read_truth(truth_file)
    groups = read_groups(groups_file, truth) if groups_file else range(len(truth.images))
    resamples = Resamples.draw(groups, settings.resamples)
    runs, tuned_on_itself = load_runs(listed, truth, settings, category_ids)
    comparison = compare(truth, runs, resamples, evaluator, settings)

    seeds: dict[str, Any] = {
        model: {seed: {} for seed in comparison.seeds(model)} for model in comparison.models
    }
    cautions = [warning.text for warning in protocol_warnings(seeds)]
    if not groups_file:
        cautions.append(
            "No groups were given, so each image counts as independent: among near-duplicates or video "
            "frames, the intervals are too narrow."
        )
    if tuned_on_itself:
        cautions.append(
            "Thresholds were chosen on the scored images, so precision and recall are optimistic."
        )
    source = (
        f"Measured on {truth_file.name}, from the predictions in {runs_file.name}; training is not checked."
    )
    results = IntervalResults(comparison, settings.gains, " ".join([source, *cautions]))

    tables = {name: table for name, table in TABLES.items() if not name.endswith("-validation")}
    made = {name: table(results) for name, table in (tables | {"per-run": runs_table}).items()}
    for name, table in made.items():
        write_table(table, out / "tables" / name)
    write_figure(partial(forest, results), results.provenance, out / "figures" / "forest")
    thresholds = [{"model": run.model, "seed": run.seed, "threshold": run.threshold} for run in runs]
    write_json(out / "intervals.json", _record(comparison, results.provenance) | {"runs": thresholds})
    write_runs_report(out, f"Runs in {runs_file.name}", truth, runs, results, made, cautions, settings)
    return results, cautions


def _record(comparison: Comparison, provenance: str) -> dict[str, Any]:
    def entry(model: str, key: tuple[str, str], estimate: Estimate) -> dict[str, Any]:
        fields = ("mean", "per_seed", "interval", "sample_interval", "reason")
        support = asdict(estimate.support) | {"few": estimate.support.few}
        names = {"model": model, "metric": key[0], "stratum": key[1]}
        return names | {name: getattr(estimate, name) for name in fields} | support

    return {
        "format_version": FORMAT_VERSION,
        "provenance": provenance,
        "evaluator": comparison.evaluator,
        "baseline": comparison.baseline,
        "resamples": comparison.resamples.columns - 1,
        "metrics": [
            entry(model, key, comparison.estimate(model, *key))
            for key in comparison.keys
            for model in comparison.models
        ],
        "differences": [
            entry(rival, key, change)
            | {"corrected": change.corrected, "comparisons": change.family, "paired": change.paired}
            for key in comparison.keys
            for rival in comparison.rivals
            for change in [comparison.difference(rival, *key)]
        ],
    }
