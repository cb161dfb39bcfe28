"""Several models' runs on one split: every metric and difference, with its interval."""

from collections.abc import Iterable
from dataclasses import dataclass

from rescueaudit.evaluation.boxes import Detections, Truth
from rescueaudit.evaluation.evaluators import OURS, Key, Scores, evaluator_named
from rescueaudit.evaluation.intervals import BySeed, Estimate, difference, estimate
from rescueaudit.evaluation.resampling import Resamples, Support
from rescueaudit.settings.evaluation import EvaluateSettings

PRIMARY: Key = ("ap", "all")
"""The metric that decides which model is better."""


@dataclass(frozen=True)
class Run:
    model: str
    seed: int
    detections: Detections
    threshold: float | None = None
    """From validation. The settings' threshold outranks it."""


@dataclass(frozen=True)
class Comparison:
    evaluator: str
    scores: dict[str, dict[int, Scores]]
    """By model, the baseline first, and by seed."""
    resamples: Resamples

    @property
    def models(self) -> list[str]:
        return list(self.scores)

    @property
    def baseline(self) -> str:
        return self.models[0]

    @property
    def rivals(self) -> list[str]:
        return self.models[1:]

    @property
    def keys(self) -> tuple[Key, ...]:
        return evaluator_named(self.evaluator).keys

    def seeds(self, model: str) -> list[int]:
        return list(self.scores[model])

    def support(self, metric: str = "ap", stratum: str = "all") -> Support:
        return next(iter(self.scores[self.baseline].values()))[metric, stratum].support

    def values(self, model: str, metric: str = "ap", stratum: str = "all") -> BySeed:
        return {seed: scores[metric, stratum].values for seed, scores in self.scores[model].items()}

    def repeated_seeds(self, model: str) -> list[int]:
        """The seeds that score as an earlier one does in every resample, and so are probably the same run."""
        first: dict[bytes, int] = {}
        runs = {seed: ap for seed, ap in self.values(model).items() if 0 < ap[0] < 1}
        return [seed for seed, ap in runs.items() if first.setdefault(ap.tobytes(), seed) != seed]

    def estimate(self, model: str, metric: str = "ap", stratum: str = "all") -> Estimate:
        return estimate(self.values(model, metric, stratum), self.support(metric, stratum))

    def difference(
        self, model: str, metric: str = "ap", stratum: str = "all", baseline: str | None = None
    ) -> Estimate:
        """`model` minus the baseline, or minus another model that is named."""
        baseline = baseline or self.baseline
        pair = (self.values(name, metric, stratum) for name in (model, baseline))
        family = self.family((metric, stratum), every_pair=self.baseline not in (model, baseline))
        return difference(next(pair), next(pair), self.support(metric, stratum), family=family)

    def family(self, key: Key, every_pair: bool = False) -> int:
        """How many comparisons one of `key` is corrected for.

        The primary metric is corrected for the number of rivals. Any other was picked from all the metrics
        and strata that have values, and is corrected for them all.
        """
        pairs = len(self.rivals) * len(self.models) // 2 if every_pair else len(self.rivals)
        if key == PRIMARY:
            return max(pairs, 1)
        return max(pairs * sum(map(self.has_values, self.keys)), 1)

    def has_values(self, key: Key) -> bool:
        return any(run[key].values[0] >= 0 for by_seed in self.scores.values() for run in by_seed.values())


def compare(
    truth: Truth,
    runs: Iterable[Run],
    resamples: Resamples,
    evaluator: str = OURS,
    settings: EvaluateSettings | None = None,
) -> Comparison:
    """Score every run on the same resamples. The first run's model is the baseline."""
    settings, score = settings or EvaluateSettings(), evaluator_named(evaluator).score
    scores: dict[str, dict[int, Scores]] = {}
    for run in runs:
        threshold = run.threshold if settings.threshold is None else settings.threshold
        own = settings.model_copy(update={"threshold": threshold})
        scores.setdefault(run.model, {})[run.seed] = score(truth, run.detections, resamples, own)
    in_order = {model: dict(sorted(by_seed.items())) for model, by_seed in scores.items()}
    return Comparison(evaluator, in_order, resamples)
