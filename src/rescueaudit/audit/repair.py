"""The fewest images to leave out so that no link crosses a split."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from rescueaudit.audit.groups import NOWHERE, TEST, TRAIN, VAL


def smallest_repair(edges: np.ndarray, placement: np.ndarray) -> np.ndarray:
    """`placement` less the fewest images that part training from the rest, then validation from test.

    Among equally small repairs it spares the later split, so that a published test set stays whole
    where it can.
    """
    placement = placement.copy()
    placement[smallest_cover(edges, placement == TRAIN, placement > TRAIN)] = NOWHERE
    placement[smallest_cover(edges, placement == VAL, placement == TEST)] = NOWHERE
    return placement


def smallest_cover(edges: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The fewest images that touch every link between two sets, taken from `left` where there is a choice.

    This is a minimum vertex cover, read off a maximum matching by König's theorem.
    """
    both_ways = np.concatenate([edges, edges[:, ::-1]])
    a, b = both_ways[left[both_ways[:, 0]] & right[both_ways[:, 1]]].T.astype(np.int32)
    graph = csr_array((np.ones(len(a), bool), (a, b)), shape=(len(left), len(left)))
    partner = maximum_bipartite_matching(graph, perm_type="row")  # of each right image
    matched = np.zeros(len(left), bool)
    matched[partner[partner >= 0]] = True

    # Follow alternating paths from the unmatched left images.
    reached = left & ~matched
    frontier = np.flatnonzero(reached)
    while len(frontier):
        neighbours = np.unique(graph[frontier].indices)
        neighbours = neighbours[~reached[neighbours]]
        frontier = partner[neighbours]
        reached[neighbours] = reached[frontier] = True
    return (left & ~reached) | (right & reached)
