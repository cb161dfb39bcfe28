"""COCO's greedy matching of detections to truth, for all images, size strata and IoU thresholds at once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rescueaudit.evaluation.boxes import Boxes, Detections, Truth
from rescueaudit.evaluation.strata import STRATA, scaled_area

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_PAIRS_PER_CHUNK = 2_000_000


@dataclass(frozen=True)
class Matches:
    """The fate of D detections, by falling score, in each of S strata at each of T IoU thresholds.

    A detection that is neither a hit nor a false alarm is ignored: it lies on a crowd or outside the stratum.
    """

    image: NDArray[np.int64]
    category: NDArray[np.int64]
    score: NDArray[np.float64]
    hit: NDArray[np.bool_]
    """(S, T, D)"""
    false_alarm: NDArray[np.bool_]
    """(S, T, D)"""
    instances: NDArray[np.int64]
    """(S, categories): the truth boxes there are to find."""
    detection: NDArray[np.int64]
    """(D,): each one's index in the `Detections` that were matched."""
    box: NDArray[np.int64]
    """(D,): the truth box that it hits at IoU 0.5 in the first stratum, or -1."""


def match(truth: Truth, detections: Detections, strata_size: int, max_detections: int) -> Matches:
    """Match the best `max_detections` of each image and category, exactly as pycocotools does."""
    within = (in_strata(boxes, truth, strata_size) for boxes in (truth, detections))
    return match_within(truth, detections, max_detections, *within)


def match_within(
    truth: Truth,
    detections: Detections,
    max_detections: int,
    truth_within: NDArray[np.bool_],
    detections_within: NDArray[np.bool_],
) -> Matches:
    """`match` for any strata, given as (S, N): whether each box belongs to each."""
    categories = len(truth.categories)
    cell = detections.image * categories + detections.category
    order = np.lexsort((-detections.score, cell))
    order = order[_rank_in_run(cell[order]) < max_detections]
    kept = Detections(*(column[order] for column in vars(detections).values()))

    counts = truth_within & ~truth.crowd
    hit, absorbed, box = _assign(truth, kept, counts)
    false_alarm = ~hit & ~absorbed & detections_within[:, None, order]

    by_score = np.argsort(-kept.score, kind="stable")
    return Matches(
        image=kept.image[by_score],
        category=kept.category[by_score],
        score=kept.score[by_score],
        hit=hit.take(by_score, axis=2),
        false_alarm=false_alarm.take(by_score, axis=2),
        instances=np.array([np.bincount(truth.category[row], minlength=categories) for row in counts]),
        detection=order[by_score],
        box=box[by_score],
    )


def in_strata(boxes: Boxes, truth: Truth, strata_size: int) -> NDArray[np.bool_]:
    """(S, N): whether each box, on the images of `truth`, belongs to each stratum."""
    longer_side = np.array([max(image["width"], image["height"]) for image in truth.images], dtype=np.float64)
    area = scaled_area(boxes.xywh[:, 2], boxes.xywh[:, 3], longer_side[boxes.image], strata_size)
    return np.array([(low <= area) & (area < high) for low, high in STRATA.values()])


def _rank_in_run(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """For sorted `keys`, how many equal keys precede each."""
    return np.arange(len(keys)) - np.searchsorted(keys, keys)


def _assign(truth: Truth, detections: Detections, counts: NDArray[np.bool_]) -> tuple[NDArray, ...]:
    """(S, T, D) each: the detections that take a box that `counts`, and those that take another; then
    `Matches.box`.

    `detections` are sorted by image, category and falling score. Only those of one image and category
    compete, so round k serves the k-th contender of every image and category together.
    """
    shape = (len(counts), len(IOU_THRESHOLDS))
    hit, absorbed = np.zeros((2, *shape, len(detections.score)), dtype=np.bool_)
    taken = np.zeros((*shape, len(truth.crowd)), dtype=np.bool_)
    cell = detections.image * len(truth.categories) + detections.category
    truth_cell = truth.image * len(truth.categories) + truth.category
    detection, box, iou = overlapping_pairs(truth, detections, truth_cell, cell, IOU_THRESHOLDS[0])
    box_hit = np.full(len(cell), -1)
    contenders, contender_of_pair = np.unique(detection, return_inverse=True)
    turn = _rank_in_run(cell[contenders])[contender_of_pair]
    order = np.lexsort((box, iou, detection, turn))
    _, round_starts = np.unique(turn[order], return_index=True)

    for start, stop in pairwise([*round_starts, len(order)]):
        pairs = order[start:stop]
        size, boxes = len(pairs), box[pairs]
        players, first = np.unique(detection[pairs], return_index=True)
        free = (iou[pairs] >= IOU_THRESHOLDS[:, None]) & ~taken[:, :, boxes]
        # A box that counts beats any that does not; then the later pair, which has the higher IoU, wins.
        preference = np.arange(size) + size * counts[:, None, boxes]
        choice = np.maximum.reduceat(np.where(free, preference, -1), first, axis=2)
        hit[:, :, players] = choice >= size
        absorbed[:, :, players] = (choice >= 0) & (choice < size)
        stratum, threshold, player = np.nonzero(choice >= 0)
        chosen = boxes[choice[stratum, threshold, player] % size]
        taken[stratum, threshold, chosen] = ~truth.crowd[chosen]
        loosest = (stratum == 0) & (threshold == 0) & counts[0, chosen]
        box_hit[players[player[loosest]]] = chosen[loosest]
    return hit, absorbed, box_hit


def overlapping_pairs(
    truth: Truth,
    detections: Detections,
    truth_cell: NDArray[np.int64],
    cell: NDArray[np.int64],
    lowest: float,
) -> list[NDArray]:
    """Detection index, truth index and IoU of the pairs that share a cell and reach the IoU `lowest`."""
    by_cell = np.argsort(truth_cell, kind="stable")
    first = np.searchsorted(truth_cell[by_cell], cell)
    count = np.searchsorted(truth_cell[by_cell], cell, side="right") - first
    found = []
    for chunk in np.array_split(np.arange(len(cell)), 1 + count.sum() // _PAIRS_PER_CHUNK):
        sizes = count[chunk]
        detection = np.repeat(chunk, sizes)
        box = by_cell[np.repeat(first[chunk] - (np.cumsum(sizes) - sizes), sizes) + np.arange(len(detection))]
        iou = _iou(detections.xywh[detection], truth.xywh[box], truth.crowd[box])
        close = iou >= lowest
        found.append((detection[close], box[close], iou[close]))
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _iou(detected: NDArray, labelled: NDArray, crowd: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Row by row. Against a crowd, the share of the detection that lies inside it."""
    (x, y, w, h), (tx, ty, tw, th) = detected.T, labelled.T
    width = (np.minimum(x + w, tx + tw) - np.maximum(x, tx)).clip(min=0)
    height = (np.minimum(y + h, ty + th) - np.maximum(y, ty)).clip(min=0)
    shared = width * height
    union = np.where(crowd, w * h, w * h + tw * th - shared)
    return np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0)
