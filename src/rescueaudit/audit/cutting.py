"""Cuts a chain of overlapping frames where that costs the fewest of them."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from rescueaudit.audit.groups import adjacency
from rescueaudit.audit.repair import smallest_cover

_SMOOTHING_STEPS = 30
_PLACES_TRIED = 4


def find_cut(edges: np.ndarray, members: np.ndarray, wanted: int) -> np.ndarray | None:
    """The images to drop from one group so that about `wanted` of its `members` come free of the rest.

    None where every cut drops more images than it frees: that is one scene, and no chain.
    """
    images = np.flatnonzero(members)
    inside = edges[members[edges].all(axis=1)]
    graph = adjacency(inside, members)[images][:, images]
    best, lowest = None, np.inf
    for order in _orders(graph):
        for size in _promising_sizes(graph, order, wanted):
            piece = np.zeros_like(members)
            piece[images[order[:size]]] = True
            dropped = smallest_cover(inside, members & ~piece, piece)
            freed, rest = (piece & ~dropped).sum(), (members & ~piece & ~dropped).sum()
            cost = dropped.sum() + abs(freed - wanted)
            if dropped.sum() <= min(freed, rest) and cost < lowest:
                best, lowest = dropped, cost
    return best


def _orders(graph: csr_array) -> list[np.ndarray]:
    """The group's images in a line from one end to the other, with linked ones close together."""
    hops = np.zeros(graph.shape[0])
    ends = []
    for _ in range(3):
        hops = shortest_path(graph, unweighted=True, indices=int(hops.argmax()))
        ends.append(hops)
    orders = []
    degree = graph.sum(axis=1)
    for position in (ends[1], ends[2], ends[1] - ends[2], ends[2] - ends[1]):
        for _ in range(_SMOOTHING_STEPS):
            position = (position + graph @ position / degree) / 2
        orders.append(np.argsort(position, kind="stable"))
    return orders


def _promising_sizes(graph: csr_array, order: np.ndarray, wanted: int) -> np.ndarray:
    """How many leading images to free, judged by how many later ones are linked to them."""
    rank = np.argsort(order)
    first_neighbour = np.minimum(np.minimum.reduceat(rank[graph.indices], graph.indptr[:-1]), rank)
    sizes = np.arange(1, len(order))
    border = np.cumsum(np.bincount(first_neighbour, minlength=len(order)))[:-1] - sizes
    cost = border + np.abs(sizes - wanted) + len(order) * (sizes + border == len(order))
    return sizes[np.argsort(cost, kind="stable")[:_PLACES_TRIED]]
