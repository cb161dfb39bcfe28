"""numbers.tex: the numbers that a manuscript quotes, as macros."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rescueaudit.atomic import write_text
from rescueaudit.audit.manifest import Manifest
from rescueaudit.claims.verdicts import VERDICTS
from rescueaudit.datasets.dataset import SPLITS
from rescueaudit.evaluation.comparison import Comparison
from rescueaudit.evaluation.intervals import Estimate
from rescueaudit.evaluation.rescue_comparison import Key
from rescueaudit.reporting.intervals_results import points
from rescueaudit.reporting.macros import Words, to_macros
from rescueaudit.reporting.page import Chapter
from rescueaudit.reporting.rescue_results import RescueResults
from rescueaudit.reporting.seeds import mean_and_sd
from rescueaudit.reporting.table import UNDEFINED, Table, is_numeric
from rescueaudit.seal.usage import Usage

Numbers = Iterator[tuple[Words, str]]

_METRIC_WORDS = {"ap50": "ap fifty", "ap75": "ap seventy five"}
_PUBLISHED = ("claims", "arithmetic", "regenerated")
"""Sections whose tables hold other people's numbers."""
_COVERED = ("intervals", "rescue")
"""Sections whose estimates have macros of their own, split into mean and interval."""


def write_numbers(
    path: Path,
    provenance: str,
    results: Mapping[str, Any],
    chapters: Mapping[str, Chapter],
    usage: Usage | None = None,
) -> None:
    """`results` and `chapters` are those of each section, by name. Only `intervals` is required."""
    intervals = results["intervals"]
    groups: dict[str, Any] = {
        "What the numbers were measured on": {("provenance",): provenance},
        "Test metrics in percent, and differences in percentage points": dict(_metrics(intervals.comparison)),
    }
    if intervals.validation:
        groups["The same on validation"] = {
            ("val", *key): text for key, text in _metrics(intervals.validation)
        }
    if "rescue" in results:
        groups["Rescue metrics in percent; counts per 100 images"] = dict(_rescue(results["rescue"]))
    if "dataset" in results:
        groups["The dataset"] = dict(_dataset(results["dataset"].manifest))
    if usage:
        groups["The test set's use"] = {
            ("test scorings",): str(usage.scorings) if usage.sealed else UNDEFINED
        }
    if "claims" in results:
        verdicts = Counter(finding.verdict for finding in results["claims"].findings)
        counts = {"total": verdicts.total()} | {verdict: verdicts[verdict] for verdict in VERDICTS}
        groups["Published claims"] = {("claims", name): str(count) for name, count in counts.items()}
    for section, chapter in chapters.items():
        for name, table in chapter.tables.items() if section not in _PUBLISHED else ():
            if (section not in _COVERED or name in ("seeds-needed", "strata-support")) and table.rows:
                groups[f"{name}: {table.caption}. {table.provenance}"] = dict(_cells(name, table))
    heading = [
        r"Written by rescueaudit. \input it in the preamble, and quote a number as \raProvenance{}.",
        provenance,
    ]
    write_text(path, to_macros(heading, groups))


def _quoted(model: str) -> str:
    """Keeps the words of a model named `small` or `high` apart from those of a stratum or an interval."""
    return f'"{model}"'


def _estimate(words: Words, estimate: Estimate, signed: bool = False, corrected: bool = False) -> Numbers:
    yield words, points(estimate.mean, signed)
    intervals = {(): estimate.interval} | ({("corrected",): estimate.corrected} if corrected else {})
    for kind, interval in intervals.items():
        for name, end in zip(("low", "high"), interval or (None, None), strict=True):
            yield (*words, *kind, name), points(end, signed)


def _metrics(comparison: Comparison) -> Numbers:
    for model in comparison.models:
        yield ("seeds", _quoted(model)), str(len(comparison.seeds(model)))
    for metric, stratum in comparison.keys:
        words = (_METRIC_WORDS.get(metric, metric), *[stratum] * (stratum != "all"))
        for model in comparison.models:
            estimate = comparison.estimate(model, metric, stratum)
            yield from _estimate((*words, _quoted(model)), estimate)
            yield (
                (*words, _quoted(model), "sd"),
                points((mean_and_sd(list(estimate.per_seed.values())) or (0, None))[1]),
            )
        for rival in comparison.rivals:
            change = comparison.difference(rival, metric, stratum)
            yield from _estimate(("delta", *words, _quoted(rival)), change, signed=True, corrected=True)


def _rescue(results: RescueResults) -> Numbers:
    comparison = results.comparison
    names: dict[Key, Words] = {
        **{
            (kind, rate): ("recall at", kind, str(rate).removesuffix(".0"))
            for kind, rate in results.recall_names
        },
        **{("threshold", name): ("threshold", name) for name in ("recall", "false_alarms", "overlooked")},
        **{("calibration", name): (name,) for name in ("ece", "chance_ece", "overconfidence")},
        **{("gain", kind): ("cost of", kind) for kind in results.error_names},
        **{("count", kind): ("count of", kind) for kind in results.error_names},
    }
    for key, words in names.items():
        for model in comparison.models:
            yield from _estimate((*words, _quoted(model)), comparison.estimate(model, key))
        for rival in comparison.models[1:]:
            yield from _estimate(
                ("delta", *words, _quoted(rival)), comparison.difference(rival, key), signed=True
            )


def _dataset(manifest: Manifest) -> Numbers:
    counts = manifest.summary["counts"]
    for part in ("source", "excluded", *SPLITS):
        for what in ("images", "boxes"):
            yield (part, what), f"{counts[part][what]:,}"
    yield ("linked pairs",), f"{len(manifest.pairs):,}"
    yield ("groups",), f"{counts['groups']:,}"
    yield ("largest group",), f"{counts['largest_group']:,}"
    if own := manifest.summary.get("source_split"):
        yield ("leaking images",), f"{own['leaking_images']:,}"
        for split in SPLITS[1:]:
            yield ("leaking", split, "copies"), f"{own[split]['copy_in_train']:,}"


def _cells(name: str, table: Table) -> Numbers:
    """Each number, under its table, its column, and as many of its row's first cells as tell rows apart."""
    widths = range(1, len(table.columns))
    width = next((n for n in widths if len({tuple(row[:n]) for row in table.rows}) == len(table.rows)), None)
    if width is None:
        return
    for row in table.rows:
        for column, cell in zip(table.columns[width:], row[width:], strict=True):
            if cell and is_numeric(cell) and table.columns.count(column) == 1:
                yield (name, *row[:width], column), cell
