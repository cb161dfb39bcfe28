"""Values over seeds, as table cells. One undefined seed makes the summary undefined: none is dropped."""

import statistics
from collections.abc import Sequence

from rescueaudit.reporting.table import UNDEFINED

Values = Sequence[float | None]


def mean_and_sd(values: Values) -> tuple[float, float | None] | None:
    """The mean and the sample standard deviation, which a single seed does not have."""
    defined = [value for value in values if value is not None]
    if len(defined) < len(values):
        return None
    return statistics.fmean(defined), statistics.stdev(defined) if len(defined) > 1 else None


def number(value: float | None, digits: int, signed: bool = False) -> str:
    return UNDEFINED if value is None else f"{value:{'+' * signed}z.{digits}f}"


def spread(values: Values, digits: int, signed: bool = False) -> str:
    if (summary := mean_and_sd(values)) is None:
        return UNDEFINED
    mean, sd = summary
    return number(mean, digits, signed) + ("" if sd is None else f" ± {sd:.{digits}f}")


def paired_points(values: Values, baseline: Values) -> str:
    """The seed-by-seed difference from `baseline`, in percentage points."""
    pairs = zip(values, baseline, strict=True)
    return spread([None if a is None or b is None else 100 * (a - b) for a, b in pairs], 2, signed=True)
