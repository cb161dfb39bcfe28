"""How often the 95% intervals hold the truth, on simulated detectors that are scored by real AP.

python benchmarks/interval_coverage.py [--trials 400]

Each trial draws a new test set and new seeds for three models: two equally good, and one better. The truth is
the mean over seeds on a very large test set.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from rescueaudit.evaluation.boxes import Detections, Truth
from rescueaudit.evaluation.intervals import difference, estimate
from rescueaudit.evaluation.matching import match_within
from rescueaudit.evaluation.resampling import Resamples
from rescueaudit.evaluation.weighted_metrics import at_threshold, average_precision

SEEDS, RESAMPLES, GAIN, THRESHOLD = (3, 5), 200, 0.25, 0.5
POPULATION_IMAGES = 60_000


@dataclass(frozen=True)
class Scenario:
    groups: int
    copies: float
    """Mean number of further images in a group."""
    seed_sd: float
    """Of a run's skill."""


SCENARIOS = {
    "PDD-sized, noisy seeds": Scenario(107, 0.25, 0.12),
    "PDD-sized, quiet seeds": Scenario(107, 0.25, 0.02),
    "Video, 40 clips": Scenario(40, 3, 0.05),
    "Small, 25 groups": Scenario(25, 0.25, 0.05),
}


class Scenes:
    """Groups of images that show the same people and the same clutter, each easy or hard throughout."""

    def __init__(self, rng: np.random.Generator, groups: int, copies: float) -> None:
        self.rng = rng
        images = rng.geometric(1 / (1 + copies), groups)
        self.group = np.repeat(np.arange(groups), images)
        people = rng.geometric(1 / 3, groups)
        things = people + rng.poisson(3, groups)
        per_image = things[self.group]
        self.image = np.repeat(np.arange(len(self.group)), per_image)
        place = np.arange(per_image.sum()) - np.repeat(per_image.cumsum() - per_image, per_image)
        self.scene = self.group[self.image]
        self.thing = (things.cumsum() - things)[self.scene] + place
        self.person = place < people[self.scene]
        self.xywh = np.column_stack([100.0 * place, 0 * place, *np.full((2, len(place)), 40)])
        self.ease = self._noise(scene=0.6, thing=0.8)
        count = self.person.sum()
        labels = self.image[self.person], np.zeros(count, np.int64), self.xywh[self.person]
        self.truth = Truth(*labels, np.zeros(count, bool), [{}] * len(self.group), [{}])

    def _noise(self, scene: float, thing: float) -> np.ndarray:
        by_scene = self.rng.normal(0, scene, self.group[-1] + 1)[self.scene]
        return by_scene + self.rng.normal(0, thing, self.thing.max() + 1)[self.thing]

    def model(self) -> np.ndarray:
        """What one architecture finds easy, whatever its seed."""
        return self.ease + self._noise(scene=0.15, thing=0.25)

    def run(self, model: np.ndarray, skill: float) -> Detections:
        ease = model + skill + self._noise(scene=0.15, thing=0.35) + self.rng.normal(0, 0.2, len(model))
        logit = np.where(self.person, 1 + ease, -1.5 - ease)
        error = self.rng.normal(0, 1, (self.thing.max() + 1, 2))[self.thing]
        xywh = self.xywh.copy()
        xywh[:, :2] += error * 3.2 * np.exp(-0.35 * ease)[:, None]
        kept = logit > -2
        score = 1 / (1 + np.exp(-logit[kept]))
        return Detections(self.image[kept], np.zeros(len(score), np.int64), xywh[kept], score)

    def score(self, detections: Detections, *resamples: Resamples) -> list[dict[str, np.ndarray]]:
        truth = self.truth
        labelled, detected = (np.ones((1, len(boxes.image)), bool) for boxes in (truth, detections))
        matches = match_within(truth, detections, 300, labelled, detected)
        return [
            average_precision(truth, labelled[0], matches, 0, own)
            | at_threshold(truth, matches, THRESHOLD, own)
            for own in resamples
        ]


def true_values(rng: np.random.Generator, scenario: Scenario) -> list[dict[str, float]]:
    """Of the equal models and of the better one. Gauss-Hermite quadrature averages over the seeds."""
    scenes = Scenes(rng, int(POPULATION_IMAGES / (1 + scenario.copies)), scenario.copies)
    whole, model = Resamples.draw(scenes.group.tolist(), 0), scenes.model()
    nodes, weights = hermegauss(3)
    values = []
    for gain in (0, GAIN):
        runs = [scenes.score(scenes.run(model, gain + scenario.seed_sd * node), whole)[0] for node in nodes]
        values.append({name: np.average([run[name][0] for run in runs], weights=weights) for name in runs[0]})
    return values


def trial(rng: np.random.Generator, scenario: Scenario, true: list[dict[str, float]], tally: dict) -> None:
    """Add to `tally[seeds, method, quantity, metric]` each interval, less the truth."""
    scenes = Scenes(rng, scenario.groups, scenario.copies)
    draw = int(rng.integers(2**31))
    by_group = Resamples.draw(scenes.group.tolist(), RESAMPLES, draw)
    by_image = Resamples.draw(range(len(scenes.group)), RESAMPLES, draw)
    support, runs = by_group.support(scenes.truth.image), []
    for gain, resamples in ((0, (by_group, by_image)), (0, (by_group, by_image)), (GAIN, (by_group,))):
        model, skills = scenes.model(), rng.normal(gain, scenario.seed_sd, max(SEEDS))
        runs.append([scenes.score(scenes.run(model, skill), *resamples) for skill in skills])
    for seeds in SEEDS:
        for metric, value in true[0].items():
            a, b, better = ({seed: own[seed][0][metric] for seed in range(seeds)} for own in runs)
            for quantity, found, truth in (
                ("model", estimate(a, support), value),
                ("model", estimate(b, support), value),
                ("equal", difference(b, a, support), 0),
                ("gain", difference(better, a, support), true[1][metric] - value),
            ):
                tally[seeds, "rescueaudit", quantity, metric].append(np.subtract(found.interval, truth))
        a, b = (np.array([own[seed][1]["ap"] for seed in range(seeds)]) for own in runs[:2])
        for quantity, values in (
            ("model", a - true[0]["ap"]),
            ("model", b - true[0]["ap"]),
            ("equal", b - a),
        ):
            mean, sd = values[:, 0].mean(), values[:, 0].std(ddof=1)
            tally[seeds, "mean ± SD", quantity, "ap"].append([mean - sd, mean + sd])
            percentiles = np.percentile(values[:, 1:].mean(axis=0), [2.5, 97.5])
            tally[seeds, "image bootstrap", quantity, "ap"].append(percentiles)


def covered(intervals: list) -> float:
    low, high = np.transpose(intervals)
    return 100 * np.mean((low <= 0) & (high >= 0))


def width(intervals: list) -> float:
    return 100 * np.diff(intervals).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Test set | Seeds | Method | Covers mAP, % | Width | Equal models differ, % | Width |")
    print("|---|---:|---|---:|---:|---:|---:|")
    others = []
    for index, (name, scenario) in enumerate(SCENARIOS.items()):
        rng, tally = np.random.default_rng([options.seed, index]), defaultdict(list)
        true = true_values(rng, scenario)
        for _ in range(options.trials):
            trial(rng, scenario, true, tally)
        for seeds in SEEDS:
            for method in ("rescueaudit", "mean ± SD", "image bootstrap"):
                model, equal = (tally[seeds, method, quantity, "ap"] for quantity in ("model", "equal"))
                print(
                    f"| {name} | {seeds} | {method} | {covered(model):.1f} | {width(model):.1f} "
                    f"| {100 - covered(equal):.1f} | {width(equal):.1f} |",
                    flush=True,
                )
            gain, intervals = true[1]["ap"] - true[0]["ap"], tally[seeds, "rescueaudit", "gain", "ap"]
            found = 100 * np.mean(np.array(intervals)[:, 0] + gain > 0)
            least = min(
                (covered(v), *key[2:]) for key, v in tally.items() if key[:2] == (seeds, "rescueaudit")
            )
            others.append(
                f"| {name} | {seeds} | {100 * true[0]['ap']:.1f} | {100 * gain:.1f} "
                f"| {covered(intervals):.1f} | {found:.0f} | {least[0]:.1f} ({least[2]}, {least[1]}) |"
            )
    print("\n| Test set | Seeds | True mAP | True gain | Covers it, % | Detects it, % | Least coverage |")
    print("|---|---:|---:|---:|---:|---:|---|", *others, sep="\n")


if __name__ == "__main__":
    main()
