"""Intervals that cover both the seeds and the test sample, for any statistic of runs on resamples.

The variance of a mean over seeds has two parts. The spread between seeds is measured on very few values; the
test sample's part, which all seeds share, on many groups. Each part is scaled by Student's t for its own
degrees of freedom before they are added (Banerjee's interval). Pooling the degrees of freedom instead, as
Welch does, trusts three seeds most when they happen to agree.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from rescueaudit.evaluation.resampling import Support

LEVEL, POWER = 0.95, 0.8
MAX_SEEDS = 1000
FRACTION = (0.0, 1.0)

Interval = tuple[float, float]
BySeed = Mapping[int, NDArray[np.float64]]
"""For each seed, a statistic in every column of the resamples; NaN where it is undefined."""


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds, or a difference of two, with what is known of its error."""

    mean: float | None
    """None if any seed's value is undefined."""
    per_seed: dict[int, float | None]
    """Empty for a difference that is not paired."""
    support: Support
    bounds: Interval
    seed_terms: tuple[tuple[float, int], ...] = ()
    """The variance between seeds, and their number: one term, or one per model where seeds do not pair."""
    resampled_variance: float = 0.0
    """Of the mean of these very runs, over test samples."""
    shared_variance: float = 0.0
    """The part of that which all seeds share, and more seeds would not remove."""
    saturated: bool = False
    """Every run is at a bound, such as a recall of 1, so resampling shows no variation."""
    paired: bool = True
    family: int = 1
    """The number of comparisons that `corrected` allows for."""

    @property
    def reason(self) -> str:
        """Why there is no interval; empty where there is one."""
        if self.mean is None:
            return "undefined" if self.support.instances else "no instances"
        if self.support.groups < 2 or math.isnan(self.resampled_variance):
            return "one group"
        return "one seed" if any(seeds < 2 for _, seeds in self.seed_terms) else ""

    @property
    def interval(self) -> Interval | None:
        """95%, for the mean over all seeds on all images like these."""
        return self.at_level(LEVEL)

    @property
    def corrected(self) -> Interval | None:
        """Bonferroni's: the intervals of the whole family hold together with 95%."""
        return self.at_level(1 - (1 - LEVEL) / self.family)

    @property
    def sample_interval(self) -> Interval | None:
        """95%, for these very runs on all images like these. It says nothing about another seed."""
        if self.reason not in ("", "one seed"):
            return None
        return self._interval((), LEVEL)

    @property
    def sign(self) -> int:
        """1 or -1 where the corrected interval lies wholly above or below zero, else 0."""
        low, high = self.corrected or (0, 0)
        return (low > 0) - (high < 0)

    def at_level(self, level: float) -> Interval | None:
        return None if self.reason else self._interval(self.seed_terms, level)

    def detectable(self, seeds: float) -> float | None:
        """The least true difference that `corrected` would show with 80% power. `seeds` may be infinite."""
        if self.reason:
            return None
        terms = tuple((variance, seeds) for variance, _ in self.seed_terms)
        # The shared part is a difference of two estimates, so a value below its own error proves nothing.
        resolution = self.resampled_variance * math.sqrt(2 / max(self.support.effective_groups, 2))
        shared = max(self.shared_variance, resolution)
        luck = (self.resampled_variance - shared) * min(count for _, count in self.seed_terms) / seeds
        error = math.sqrt(shared + max(sum(variance / seeds for variance, _ in terms), luck))
        planned = replace(self, shared_variance=shared, resampled_variance=shared + luck)
        return planned._half_width(terms, 1 - (1 - LEVEL) / self.family) + float(ndtri(POWER)) * error

    def seeds_needed(self, gain: float) -> float | None:
        """Seeds per model that make `gain` detectable: infinite where the test set is too small for any
        number to, and `MAX_SEEDS` + 1 where it takes more than `MAX_SEEDS`."""
        if (floor := self.detectable(math.inf)) is None:
            return None
        if floor >= gain:
            return math.inf
        options = range(2, MAX_SEEDS + 1)
        return 2 + bisect_left(options, True, key=lambda seeds: (self.detectable(seeds) or 0) <= gain)

    def _half_width(self, seed_terms: tuple[tuple[float, float], ...], level: float) -> float:
        tail, groups = (1 - level) / 2, self.support.effective_groups
        if self.saturated:  # Clopper and Pearson's limit, with each group as one trial
            return float(1 - tail ** (1 / groups))
        by_groups = stdtrit(max(groups - 1, 1), 1 - tail) ** 2
        by_seeds = sum(stdtrit(seeds - 1, 1 - tail) ** 2 * variance / seeds for variance, seeds in seed_terms)
        # Seeds that agree by chance must not give a narrower interval than the runs' own.
        return math.sqrt(
            max(by_seeds + by_groups * self.shared_variance, by_groups * self.resampled_variance)
        )

    def _interval(self, seed_terms: tuple[tuple[float, float], ...], level: float) -> Interval:
        assert self.mean is not None
        mean, sample = self.mean, self._half_width((), level)
        below = above = whole = self._half_width(seed_terms, level)
        if self.bounds == FRACTION and 0 < mean < 1 and not self.saturated:
            # A fraction varies less near 0 and 1, so a lucky sample also looks too certain. Toward the
            # middle, the sample's part reaches as far as Wilson's interval with the same variance does.
            k = sample**2 / (mean * (1 - mean))
            reach = (k * abs(0.5 - mean) + math.sqrt(sample**2 + k**2 / 4)) / (1 + k)
            inward = math.sqrt(whole**2 + max(reach**2 - sample**2, 0))
            below, above = (inward, whole) if mean > 0.5 else (whole, inward)
        return max(mean - below, self.bounds[0]), min(mean + above, self.bounds[1])


def estimate(runs: BySeed, support: Support, bounds: Interval = FRACTION) -> Estimate:
    """One model's mean. `bounds` are the least and greatest value that the statistic can take."""
    values = np.array(list(runs.values()))
    return _combine([values], _observed(runs), support, bounds, _saturated(values, bounds))


def difference(
    runs: BySeed, baseline: BySeed, support: Support, bounds: Interval = FRACTION, family: int = 1
) -> Estimate:
    """`runs` minus `baseline`, on the same resamples. Seeds pair only if both have the same ones."""
    ours, theirs = np.array(list(runs.values())), np.array(list(baseline.values()))
    span, saturated = bounds[1] - bounds[0], _saturated(ours, bounds) and _saturated(theirs, bounds)
    if paired := runs.keys() == baseline.keys():
        pairs = {seed: runs[seed] - baseline[seed] for seed in runs}
        terms, per_seed = [np.array(list(pairs.values()))], _observed(pairs)
    else:
        terms, per_seed = [ours, -theirs], {}
    return replace(_combine(terms, per_seed, support, (-span, span), saturated), paired=paired, family=family)


def _observed(runs: BySeed) -> dict[int, float | None]:
    return {seed: None if np.isnan(values[0]) else float(values[0]) for seed, values in runs.items()}


def _saturated(values: NDArray[np.float64], bounds: Interval) -> bool:
    return bounds == FRACTION and any(np.abs(values[:, 0] - bound).max() < 1e-12 for bound in bounds)


def _combine(
    terms: list[NDArray[np.float64]],
    per_seed: dict[int, float | None],
    support: Support,
    bounds: Interval,
    saturated: bool,
) -> Estimate:
    """The sum of the means over seeds of `terms`, each (seeds, C)."""
    means = np.sum([term.mean(axis=0) for term in terms], axis=0)
    if np.isnan(means[0]):
        return Estimate(None, per_seed, support, bounds)
    defined = 1 + np.flatnonzero(np.isfinite(means[1:]))
    resampled = own = math.nan
    if len(defined) > 1:
        # The bootstrap divides by the number of groups, where an unbiased variance divides by one fewer.
        unbiased = 1 + 1 / max(support.effective_groups - 1, 1)
        resampled = unbiased * float(means[defined].var(ddof=1))
        # Each run's own luck with the test images is already in the spread between seeds.
        luck = [(term[:, defined] - term[:, defined].mean(axis=0)) for term in terms if len(term) > 1]
        own = unbiased * sum(float(part.var(axis=1, ddof=1).mean()) / (len(part) - 1) for part in luck)
    spreads = tuple((float(term[:, 0].var(ddof=1)) if len(term) > 1 else 0.0, len(term)) for term in terms)
    shared = max(resampled - own, 0.0)
    return Estimate(float(means[0]), per_seed, support, bounds, spreads, resampled, shared, saturated)
