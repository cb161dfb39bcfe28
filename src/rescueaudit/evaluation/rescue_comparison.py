"""Several models' rescue metrics and error types on one split, with their intervals."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rescueaudit.evaluation.boxes import Truth
from rescueaudit.evaluation.comparison import Run
from rescueaudit.evaluation.error_types import FAULTS, Outcome, corrected_outcomes, errors_above, split_errors
from rescueaudit.evaluation.evaluators import Score
from rescueaudit.evaluation.intervals import FRACTION, BySeed, Estimate, difference, estimate
from rescueaudit.evaluation.matching import Matches, match
from rescueaudit.evaluation.resampling import Resamples, Support, ratio
from rescueaudit.evaluation.rescue import (
    Queue,
    at_threshold,
    bin_edges,
    recall_within,
    reliability,
    sought_classes,
)
from rescueaudit.evaluation.weighted_metrics import Values, ap_and_recall
from rescueaudit.settings.evaluation import EvaluateSettings
from rescueaudit.settings.rescue import RescueSettings

Key = tuple[str, str | float]
"""One of: (`false_alarms` or `budget`, a rate per image), for the recall there; (`threshold` or
`calibration`, a statistic); (`bin_score` or `bin_precision`, a bin's number); (`gain` or `count`, a type of
error), for the AP50 that it costs and its count per image at the threshold."""

_CURVE_POINTS = 30
_BOUNDS = {("threshold", "false_alarms"): (0.0, math.inf), ("calibration", "overconfidence"): (-1.0, 1.0)}


@dataclass(frozen=True)
class RescueComparison:
    scores: dict[str, dict[int, dict[Key, Score]]]
    """By model, the baseline first, and by seed."""
    settings: RescueSettings
    classes: list[str]
    """All of the truth's."""
    sought: list[str]
    threshold: float | None
    """The user's; else each run has its own from validation, or none."""
    exhausted: list[str]
    """The models with a run whose predictions end before the highest tabled rate or budget."""

    @property
    def models(self) -> list[str]:
        return list(self.scores)

    def estimate(self, model: str, key: Key) -> Estimate:
        return estimate(self._values(model, key), self._support(key, model), _bounds(key))

    def difference(self, model: str, key: Key, family: int = 1) -> Estimate:
        """`model` minus the baseline."""
        baseline = self.models[0]
        support = self._support(key, model, baseline)
        return difference(
            self._values(model, key), self._values(baseline, key), support, _bounds(key), family
        )

    def _values(self, model: str, key: Key) -> BySeed:
        return {seed: scores[key].values for seed, scores in self.scores[model].items()}

    def _support(self, key: Key, *models: str) -> Support:
        """That of the run with the least, where it depends on the run."""
        supports = (scores[key].support for model in models for scores in self.scores[model].values())
        return min(supports, key=lambda support: support.effective_groups)


def compare_rescue(
    truth: Truth,
    runs: Iterable[Run],
    resamples: Resamples,
    evaluate: EvaluateSettings | None = None,
    settings: RescueSettings | None = None,
) -> RescueComparison:
    """Score every run on the same resamples. The first run's model is the baseline."""
    evaluate, settings = evaluate or EvaluateSettings(), settings or RescueSettings()
    sought = sought_classes(truth, settings)
    scores: dict[str, dict[int, dict[Key, Score]]] = {}
    exhausted = {}
    for run in runs:
        threshold = run.threshold if evaluate.threshold is None else evaluate.threshold
        matches = match(truth, run.detections, evaluate.strata_size, evaluate.max_detections)
        queue = Queue.of(truth, matches, sought)
        scores.setdefault(run.model, {})[run.seed] = {
            **dict(_recalls(queue, resamples, threshold, settings)),
            **dict(_calibration(queue, resamples, settings)),
            **dict(_gains(truth, run, matches, resamples)),
            **dict(_counts(truth, run, resamples, threshold, evaluate)),
        }
        if _ends_early(queue, len(truth.images), settings):
            exhausted[run.model] = True
    return RescueComparison(
        {model: dict(sorted(by_seed.items())) for model, by_seed in scores.items()},
        settings,
        truth.class_names,
        [name for name, wanted in zip(truth.class_names, sought, strict=True) if wanted],
        evaluate.threshold,
        list(exhausted),
    )


def curve_rates(tabled: tuple[float, ...]) -> list[float]:
    """The rates per image that a curve is drawn through: the tabled ones, and others around them."""
    return sorted({*tabled, *np.geomspace(min(tabled) / 5, max(tabled) * 5, _CURVE_POINTS).round(9).tolist()})


def _bounds(key: Key) -> tuple[float, float]:
    return (0.0, math.inf) if key[0] == "count" else _BOUNDS.get((key[0], str(key[1])), FRACTION)


def _ends_early(queue: Queue, images: int, settings: RescueSettings) -> bool:
    alerts, hits = len(queue.hit), int(queue.hit.sum())
    room = (
        alerts - hits < max(settings.false_alarms) * images or alerts < max(settings.review_budgets) * images
    )
    return room and hits < len(queue.targets)


def _recalls(
    queue: Queue, resamples: Resamples, threshold: float | None, settings: RescueSettings
) -> Iterator[tuple[Key, Score]]:
    support = resamples.support(queue.targets)
    rates = {
        "false_alarms": curve_rates(settings.false_alarms),
        "budget": curve_rates(settings.review_budgets),
    }
    for kind, recalls in zip(rates, recall_within(queue, resamples, *rates.values()), strict=True):
        for rate, values in zip(rates[kind], recalls, strict=True):
            yield (kind, rate), Score(values, support)
    every_image = resamples.support(np.arange(len(resamples.group)))
    for name, values in at_threshold(queue, resamples, threshold).items():
        yield ("threshold", name), Score(values, every_image if name == "false_alarms" else support)


def _calibration(queue: Queue, resamples: Resamples, settings: RescueSettings) -> Iterator[tuple[Key, Score]]:
    edges = bin_edges(settings)
    bins, ends = reliability(queue, resamples, edges), [*queue.reaching(edges[:-1]), 0]
    for name, values in bins.statistics().items():
        yield ("calibration", name), Score(values, resamples.support(queue.image[: ends[0]]))
    for index, alerts in enumerate(bins.alerts):
        support = resamples.support(queue.image[ends[index + 1] : ends[index]])
        yield ("bin_score", index), Score(ratio(bins.scores[index], alerts), support)
        yield ("bin_precision", index), Score(ratio(bins.hits[index], alerts), support)


def _gains(truth: Truth, run: Run, matches: Matches, resamples: Resamples) -> Iterator[tuple[Key, Score]]:
    def ap50(outcome: Outcome) -> Values:
        fates = outcome.hit[None], outcome.false_alarm[None]
        return ap_and_recall(truth, outcome.counted, matches.image, outcome.category, *fates, resamples)[0][0]

    errors = split_errors(truth, run.detections, matches)
    actual, support = ap50(errors.actual), resamples.support(truth.image[~truth.crowd])
    for name, outcome in corrected_outcomes(truth, errors).items():
        yield ("gain", name), Score(ap50(outcome) - actual, support)


def _counts(
    truth: Truth, run: Run, resamples: Resamples, threshold: float | None, settings: EvaluateSettings
) -> Iterator[tuple[Key, Score]]:
    errors = errors_above(truth, run.detections, math.inf if threshold is None else threshold, settings)
    alarms = errors.actual.false_alarm
    places: dict[str, NDArray[np.int64]] = {
        **{name: errors.ranked.image[alarms & (errors.fault == fault)] for name, fault in FAULTS.items()},
        "missed": truth.image[errors.missed],
        "false_positives": errors.ranked.image[alarms],
        "false_negatives": truth.image[errors.actual.counted & ~errors.found],
    }
    every_image = np.arange(len(truth.images))
    images, support = resamples.total(every_image) * (threshold is not None), resamples.support(every_image)
    for name, image in places.items():
        yield ("count", name), Score(ratio(resamples.total(image), images), support)
