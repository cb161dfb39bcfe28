"""Every run's metrics, history and record."""

from dataclasses import dataclass
from typing import Any

SPLIT_NAMES = {"val": "Validation", "test": "Frozen test"}


@dataclass(frozen=True)
class RunResult:
    seed: int
    metrics: dict[str, dict[str, Any]]
    """`metrics.json` by split."""
    validation_ap: list[float]
    """After each epoch. Empty where an outside command keeps no history."""
    record: dict[str, Any]
    """`run.json`."""
    initialisation: str

    def value(self, split: str, metric: str, stratum: str = "all") -> Any:
        metrics = self.metrics[split]
        return metrics[metric] if metric in metrics else metrics[stratum][metric]


@dataclass(frozen=True)
class AccuracyResults:
    runs: dict[str, list[RunResult]]
    """By model, the baseline first, each with the same seeds in the same order."""
    provenance: str

    @property
    def baseline(self) -> str:
        return next(iter(self.runs))

    @property
    def rivals(self) -> list[str]:
        return list(self.runs)[1:]

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs[self.baseline]]

    def values(self, model: str, split: str, metric: str, stratum: str = "all") -> list[Any]:
        return [run.value(split, metric, stratum) for run in self.runs[model]]

    def common(self, split: str, metric: str, stratum: str = "all") -> Any:
        """A value that all runs share, such as a count of instances."""
        return self.values(self.baseline, split, metric, stratum)[0]
