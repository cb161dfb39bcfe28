"""Statistics of horizontal errors, and their intervals."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from rescueaudit.geolocation.geodesy import Floats

STATISTICS = ("mean_m", "median_m", "rmse_m", "p90_m", "p95_m")
FEWEST_CLUSTERS = 5
_RESAMPLES = 1000


def error_statistics(errors_m: Floats) -> Floats:
    """The paper's five `STATISTICS` (..., 5) of errors (..., n). Percentiles interpolate linearly."""
    median, p90, p95 = np.percentile(errors_m, [50, 90, 95], axis=-1)
    return np.stack(
        [errors_m.mean(axis=-1), median, np.sqrt(np.mean(errors_m**2, axis=-1)), p90, p95], axis=-1
    )


def cluster_intervals(
    values: Floats, clusters: Sequence[Hashable], statistic: Callable[[Floats], Floats]
) -> Floats | None:
    """The 95% bootstrap intervals (..., 2) of a statistic over the last axis of `values` (..., n).

    The values of one cluster, such as a flight, are drawn together. None with too few clusters.
    """
    numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
    if len(numbers) < FEWEST_CLUSTERS:
        return None
    cluster_of, positions = np.array([numbers[cluster] for cluster in clusters]), np.arange(len(clusters))
    counts = np.random.default_rng(0).multinomial(len(numbers), [1 / len(numbers)] * len(numbers), _RESAMPLES)
    resampled = [statistic(values[..., np.repeat(positions, count[cluster_of])]) for count in counts]
    return np.moveaxis(np.percentile(resampled, [2.5, 97.5], axis=0), 0, -1)
