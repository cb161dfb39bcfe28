"""What the interval tables are made from, and the words and cells that they share."""

from dataclasses import dataclass

from rescueaudit.evaluation.comparison import Comparison
from rescueaudit.evaluation.evaluators import Key
from rescueaudit.evaluation.intervals import Estimate, Interval
from rescueaudit.reporting.seeds import number
from rescueaudit.reporting.table import UNDEFINED

METRIC_NAMES = {
    "ap": "mAP50-95",
    "ar": "AR50-95",
    "precision": "Precision",
    "recall": "Recall",
    **{name: name.upper() for name in ("ap50", "ap75", "f1", "ar100")},
    **{f"{metric}{size}": f"{metric.upper()}{size}" for metric in ("ap", "ar") for size in "sml"},
}


@dataclass(frozen=True)
class IntervalResults:
    comparison: Comparison
    gains: tuple[float, ...]
    """In percentage points."""
    provenance: str
    validation: Comparison | None = None


def key_name(key: Key) -> str:
    metric, stratum = key
    return METRIC_NAMES[metric] + ("" if stratum == "all" else f", {stratum.replace('_', '-')}")


def points(value: float | None, signed: bool = False) -> str:
    """A fraction in percentage points."""
    return number(None if value is None else 100 * value, 2, signed)


def span(interval: Interval | None, signed: bool = False) -> str:
    return UNDEFINED if interval is None else " to ".join(points(end, signed) for end in interval)


def with_interval(estimate: Estimate, signed: bool = False) -> str:
    """Such as "45.68 (41.20 to 50.16)", in percentage points."""
    if estimate.mean is None:
        return UNDEFINED
    return f"{points(estimate.mean, signed)} ({estimate.reason or span(estimate.interval, signed)})"
