"""Tables of intervals, corrected differences, seeds needed, and the evidence in each stratum."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rescueaudit.evaluation.comparison import PRIMARY, Comparison
from rescueaudit.evaluation.evaluators import EVALUATORS, Key
from rescueaudit.evaluation.intervals import MAX_SEEDS, Estimate
from rescueaudit.evaluation.resampling import FEW_GROUPS, FEW_INSTANCES
from rescueaudit.reporting.intervals_results import IntervalResults, key_name, points, span, with_interval
from rescueaudit.reporting.seeds import mean_and_sd
from rescueaudit.reporting.table import UNDEFINED, Table

__all__ = ["TABLES", "finding", "verdict", "with_interval"]

_FEW = (
    f"Few: under {FEW_INSTANCES} instances or {FEW_GROUPS} effective groups, so the interval is not reliable."
)
_SIZES = {"aps": "small", "apm": "medium", "apl": "large"}


def verdict(comparison: Comparison, rival: str) -> str:
    """In plain words: whether `rival` is better than the baseline, and how sure that is."""
    change, baseline = comparison.difference(rival), comparison.baseline
    if change.mean is None:
        return f"{rival} cannot be compared with {baseline}: the scored images hold no labelled object."
    figures = f"{points(change.mean, signed=True)} points of mAP50-95"
    if change.reason:
        return (
            f"{rival} scores {figures} against {baseline}. With {change.reason} there is no interval, "
            "so this may be luck."
        )
    corrected = f" corrected for {change.family} comparisons," * (change.family > 1)
    figures += f" (95% interval{corrected} {span(change.corrected, signed=True)})"
    if doubt := _doubt(comparison, rival, change):
        return f"{rival} scores {figures} against {baseline}. This decides nothing: {doubt}."
    if change.sign:
        return f"{rival} is {'better' if change.sign > 0 else 'worse'} than {baseline}: {figures}."
    return f"{rival} cannot be told from {baseline}: {figures}."


def finding(comparison: Comparison, rival: str, key: Key = PRIMARY) -> str:
    """One of "better", "worse", "not shown" and "no verdict", by the corrected interval."""
    change = comparison.difference(rival, *key)
    if change.reason or _doubt(comparison, rival, change):
        return "no verdict"
    return ("not shown", "better", "worse")[change.sign]


def _doubt(comparison: Comparison, rival: str, change: Estimate) -> str:
    if change.support.few:
        return "too few instances or groups"
    repeated = any(map(comparison.repeated_seeds, (rival, comparison.baseline)))
    return "seeds with identical results" * repeated


def shown_keys(comparison: Comparison) -> list[Key]:
    """Those with a value for some run, and the primary metric always."""
    return [key for key in comparison.keys if key == PRIMARY or comparison.has_values(key)]


def _notes(comparison: Comparison) -> list[str]:
    groups, columns = comparison.resamples.weights.shape
    notes = [
        f"Scored by {EVALUATORS[comparison.evaluator].description}.",
        f"Intervals cover the seeds and the sample of {len(comparison.resamples.group)} images, "
        f"by {columns - 1} resamples of their {groups} groups.",
    ]
    for model in comparison.models:
        if repeated := comparison.repeated_seeds(model):
            notes.append(
                f"Seed {', '.join(map(str, repeated))} of {model} repeats another seed's results exactly, "
                "so its intervals are too narrow."
            )
    return notes


def _caution(estimate: Estimate) -> str:
    cautions = [estimate.reason, "few" * estimate.support.few, "unpaired" * (not estimate.paired)]
    return ", ".join(filter(None, cautions))


def intervals_table(results: IntervalResults) -> Table:
    comparison, rows = results.comparison, []
    for key in shown_keys(comparison):
        for model in comparison.models:
            estimate = comparison.estimate(model, *key)
            _, sd = mean_and_sd(list(estimate.per_seed.values())) or (None, None)
            rows.append(
                [
                    key_name(key),
                    model,
                    str(len(estimate.per_seed)),
                    points(estimate.mean),
                    points(sd),
                    span(estimate.interval),
                    span(estimate.sample_interval),
                    _caution(estimate),
                ]
            )
    columns = ["Metric", "Model", "Seeds", "Mean", "Seed SD", "95% interval", "These runs only", "Caution"]
    notes = [*_notes(comparison), '"These runs only" covers the images, and not the seeds.', _FEW]
    return Table("Metrics with 95% intervals, in percent", columns, rows, results.provenance, notes)


def differences_table(results: IntervalResults) -> Table:
    comparison, rows = results.comparison, []
    for key in shown_keys(comparison):
        for rival in comparison.rivals:
            change = comparison.difference(rival, *key)
            rows.append(
                [
                    key_name(key),
                    rival,
                    points(change.mean, signed=True),
                    span(change.interval, signed=True),
                    span(change.corrected, signed=True),
                    str(change.family),
                    finding(comparison, rival, key),
                    _caution(change),
                ]
            )
    columns = [
        "Metric",
        "Model",
        "Difference",
        "95% interval",
        "Corrected",
        "Comparisons",
        "Finding",
        "Caution",
    ]
    notes = [
        *_notes(comparison),
        "The finding follows the corrected interval (Bonferroni): mAP50-95 is corrected for the number of "
        "rivals, and each other row for the whole table. Where it holds zero, a difference is not shown.",
        _FEW,
    ]
    caption = f"Differences from {comparison.baseline}, in percentage points"
    return Table(caption, columns, rows, results.provenance, notes if rows else [_ALONE])


_ALONE = "There is only one model, and nothing to compare it with."


def seeds_table(results: IntervalResults) -> Table:
    comparison, rows = results.comparison, []
    for rival in comparison.rivals:
        change = comparison.difference(rival)
        seeds = min(len(comparison.seeds(model)) for model in (rival, comparison.baseline))
        needed = (_seeds(change.seeds_needed(gain / 100)) for gain in results.gains)
        limits = (points(change.detectable(count)) for count in (seeds, math.inf))
        rows.append([rival, str(seeds), *limits, *needed, _caution(change)])
    columns = ["Model", "Seeds", "Detectable now, pp", "With endless seeds, pp"]
    columns += [f"Seeds for {gain:g} pp" for gain in results.gains]
    note = (
        "Seeds per model at which the corrected 95% interval excludes zero four times in five. Where the "
        "test set is too small, no number of seeds does. These are rough: they rest on the seeds at hand."
    )
    caption = f"Seeds needed to detect a gain in mAP50-95 over {comparison.baseline}"
    return Table(caption, [*columns, "Caution"], rows, results.provenance, [note if rows else _ALONE])


def _seeds(needed: float | None) -> str:
    if needed is None:
        return UNDEFINED
    if math.isinf(needed):
        return "test set too small"
    return f"over {MAX_SEEDS}" if needed > MAX_SEEDS else str(needed)


def support_table(results: IntervalResults) -> Table:
    comparison, rows = results.comparison, []
    for metric, stratum in comparison.keys:
        if metric == "ap" or metric in _SIZES:
            support = comparison.support(metric, stratum)
            caution = "no instances" if not support.instances else "few" * support.few
            name = _SIZES.get(metric, stratum).replace("_", "-").capitalize()
            rows.append(
                [
                    name,
                    str(support.instances),
                    str(support.groups),
                    f"{support.effective_groups:.1f}",
                    caution,
                ]
            )
    columns = ["Object size", "Instances", "Groups", "Effective groups", "Caution"]
    notes = ["Unequal groups give the precision of fewer equal ones: the effective groups.", _FEW]
    return Table("The evidence in each stratum", columns, rows, results.provenance, notes)


def runs_table(results: IntervalResults) -> Table:
    comparison = results.comparison
    keys = [key for key in shown_keys(comparison) if key[1] == "all" or key[0] in ("ap", "ar")]
    rows = []
    for model in comparison.models:
        values = [comparison.estimate(model, *key).per_seed for key in keys]
        rows += [[model, str(seed), *(points(v[seed]) for v in values)] for seed in comparison.seeds(model)]
    columns = ["Model", "Seed", *map(key_name, keys)]
    return Table("Metrics of each run, in percent", columns, rows, results.provenance, _notes(comparison)[:1])


def _on_validation(table: Callable[[IntervalResults], Table], results: IntervalResults) -> Table:
    assert results.validation is not None
    made = table(replace(results, comparison=results.validation))
    note = "Checkpoints and thresholds were chosen on these images, so the figures are optimistic."
    return replace(made, caption=f"{made.caption}, on validation", notes=[note, *made.notes])


TABLES: dict[str, Callable[[IntervalResults], Table]] = {
    "intervals": intervals_table,
    "differences": differences_table,
    "seeds-needed": seeds_table,
    "strata-support": support_table,
    "intervals-validation": partial(_on_validation, intervals_table),
    "differences-validation": partial(_on_validation, differences_table),
}
