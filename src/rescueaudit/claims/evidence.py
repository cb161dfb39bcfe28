"""A study's stored results, each read when a claim first needs it."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rescueaudit.audit.manifest import ImageRecord, read_images, read_summary
from rescueaudit.claims.quantities import Quantity
from rescueaudit.claims.records import Records, read_records
from rescueaudit.datasets.dataset import SPLITS
from rescueaudit.evaluation.comparison import Comparison
from rescueaudit.evaluation.intervals import BySeed, Estimate, difference, estimate
from rescueaudit.evaluation.study_comparison import compare_study
from rescueaudit.evaluation.timings import read_timings
from rescueaudit.geolocation.experiment import FORMAT_VERSION
from rescueaudit.layout import Layout
from rescueaudit.models.registry import ARCHITECTURES
from rescueaudit.settings.training import ModelEntry
from rescueaudit.study import Study
from rescueaudit.textfiles import check_format_version, read_json


class Evidence:
    def __init__(self, study: Study, layout: Layout) -> None:
        self.study, self.layout = study, layout
        self._comparisons: dict[tuple[str, str], Comparison] = {}

    @cached_property
    def records(self) -> Records:
        return read_records(self.study, self.layout)

    @cached_property
    def images(self) -> list[ImageRecord]:
        return read_images(self.layout.manifests)

    @cached_property
    def audit(self) -> dict[str, Any]:
        return read_summary(self.layout.manifests)

    @cached_property
    def latency(self) -> dict[str, Any]:
        return read_timings(self.layout.latency)

    @cached_property
    def localization(self) -> dict[str, Any] | None:
        if not self.study.locate:
            return None
        summary = read_json(path := self.layout.localization / "summary.json")
        check_format_version(summary, FORMAT_VERSION, path)
        return summary

    def model(self, name: str) -> ModelEntry | None:
        """The study's model of that name, or else its only one of that architecture.

        A built-in network that borrows another's name is not the paper's model.
        """
        name, models = name.lower(), self.study.models
        borrowed = set(ARCHITECTURES) - {name} if name in ARCHITECTURES else set()
        found = [
            model for model in models if model.name.lower() == name and model.architecture not in borrowed
        ]
        found = found or [model for model in models if model.architecture == name]
        return found[0] if len(found) == 1 else None

    def accuracy(self, evaluator: str, split: str, quantity: Quantity, models: Sequence[str]) -> Estimate:
        """The mean of one model, or the first of two minus the second."""
        if (evaluator, split) not in self._comparisons:
            self._comparisons[evaluator, split] = compare_study(self.study, self.layout, split, evaluator)
        comparison, key = self._comparisons[evaluator, split], (quantity.metric, quantity.stratum)
        if key in comparison.keys:
            runs, support = [comparison.values(model, *key) for model in models], comparison.support(*key)
        else:
            runs, support = [_f1(comparison, model) for model in models], comparison.support("recall")
        return difference(runs[0], runs[1], support) if len(runs) > 1 else estimate(runs[0], support)

    def error_interval(self, method: str, metric: str) -> tuple[float, float] | None:
        """Over flights, or else targets. None where both are few."""
        ends = (self.localization or {}).get("intervals", {}).get(method, {}).get(metric)
        return (ends[0], ends[1]) if ends else None

    def count(self, subject: str, metric: str, phash_distance: int) -> int:
        """Of the source dataset, its cleaned pool, its excluded images or a split."""
        parts = SPLITS if subject == "pool" else (subject,)
        if metric.endswith("_pairs"):
            images = [image for image in self.images if subject == "source" or image.split in parts]
            if metric == "phash_pairs":
                return _near_pairs([int(image.phash, 16) for image in images if image.phash], phash_distance)
            copies = Counter(image.sha256 for image in images if image.sha256)
            return sum(count * (count - 1) // 2 for count in copies.values())
        counts = [self.audit["counts"][part] for part in parts]
        if metric == "medium_plus":
            return sum(own["boxes"] - own["tiny"] - own["small"] for own in counts)
        return sum(own[metric] for own in counts)


def _f1(comparison: Comparison, model: str) -> BySeed:
    """For an evaluator that gives only precision and recall."""
    precision, recall = (comparison.values(model, metric) for metric in ("precision", "recall"))
    return {seed: 2 * p * recall[seed] / np.maximum(p + recall[seed], 1e-12) for seed, p in precision.items()}


def _near_pairs(hashes: Sequence[int], distance: int) -> int:
    """Every pair, where the audit lists only those that it needs and passes over blank images."""
    codes = np.array(hashes, np.uint64)
    return sum(int((np.bitwise_count(codes[:i] ^ code) <= distance).sum()) for i, code in enumerate(codes))
