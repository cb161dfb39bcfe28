"""The area under one precision-recall curve, for every column of weights. Importing this loads numba."""

import numba
import numpy as np
from numpy.typing import NDArray

_BLOCK = 128
"""Columns that are summed together: enough to fill vector registers, and few enough to stay in cache."""


@numba.njit(cache=True, error_model="numpy")
def curve_areas(
    group: NDArray[np.int64],
    hit: NDArray[np.bool_],
    weights: NDArray[np.int32],
    needed: NDArray[np.int32],
    widths: NDArray[np.float64],
    areas: NDArray[np.float64],
    hits: NDArray[np.int32],
    shown: NDArray[np.int32],
) -> None:
    """Fill `areas` (C,) from hits and false alarms by falling score, each weighted as its `group`.

    The curve is read at K points of the given `widths`. `needed` (C, K) is the number of hits, 1 or more,
    that reaches each. `hits` and `shown` are room for (number of hits + 1, block) running totals.
    """
    block = hits.shape[1]
    for start in range(0, len(areas), block):
        size = min(block, len(areas) - start)
        for column in range(size):
            hits[0, column] = shown[0, column] = 0
        found = 0
        for detection in range(len(group)):
            weight, total = weights[group[detection], start : start + size], shown[found]
            for column in range(size):
                total[column] += weight[column]
            if hit[detection]:
                before, after, following = hits[found], hits[found + 1], shown[found + 1]
                for column in range(size):
                    after[column] = before[column] + weight[column]
                    following[column] = total[column]
                found += 1
        for column in range(size):
            need, point = needed[start + column], len(widths) - 1
            while point >= 0 and need[point] > hits[found, column]:
                point -= 1
            area = envelope = 0.0
            rank = found
            while point >= 0:
                while hits[rank, column] >= need[point]:
                    envelope = max(envelope, hits[rank, column] / shown[rank - 1, column])
                    rank -= 1
                area += envelope * widths[point]
                point -= 1
            areas[start + column] = area


def weighted_areas(
    group: NDArray[np.int64],
    hit: NDArray[np.bool_],
    weights: NDArray[np.int32],
    needed: NDArray[np.int32],
    widths: NDArray[np.float64],
) -> NDArray[np.float64]:
    """`curve_areas`, with its room provided."""
    at_hits = np.flatnonzero(hit)
    areas = np.zeros(weights.shape[1])
    if len(at_hits):
        end = at_hits[-1] + 1
        hits, shown = np.empty((2, len(at_hits) + 1, _BLOCK), dtype=np.int32)
        curve_areas(group[:end], hit[:end], weights, needed, widths, areas, hits, shown)
    return areas
