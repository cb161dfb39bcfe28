"""Statistics of horizontal errors."""

from collections.abc import Sequence

import numpy as np


def error_statistics(errors_m: Sequence[float]) -> dict[str, float]:
    """The paper's five figures, in metres. Percentiles interpolate linearly."""
    errors = np.array(errors_m)
    return {
        "mean_m": float(errors.mean()),
        "median_m": float(np.median(errors)),
        "rmse_m": float(np.sqrt(np.mean(errors**2))),
        "p90_m": float(np.percentile(errors, 90)),
        "p95_m": float(np.percentile(errors, 95)),
    }
