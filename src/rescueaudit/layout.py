"""Where a study's files are. Model and seed may be Snakemake wildcards."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    name: str
    base: Path = Path()

    @property
    def manifests(self) -> Path:
        return self.base / "manifests" / self.name

    @property
    def results(self) -> Path:
        return self.base / "results" / self.name

    @property
    def cache(self) -> Path:
        """Shared by all studies, and safe to delete."""
        return self.base / "results" / ".cache"

    @property
    def resolved_study(self) -> Path:
        return self.results / "study.json"

    @property
    def dataset_stamp(self) -> Path:
        return self.results / "stamps" / "dataset.stamp"

    def split(self, split: str) -> Path:
        """One split's images and labels, as COCO JSON."""
        return self.results / "data" / f"{split}.json"

    def digest(self, subject: str) -> Path:
        """A digest that the audit leaves of `dataset`, `manifest`, a split, or a split's `-images`."""
        return self.results / "stamps" / f"{subject}.sha256"

    @property
    def store(self) -> Path:
        return self.results / "store"

    def run(self, model: str, seed: int | str) -> Path:
        """A link to the run's folder in the store."""
        return self.results / "runs" / model / str(seed)

    def run_stamp(self, model: str, seed: int | str) -> Path:
        return self.results / "stamps" / model / f"{seed}.stamp"

    def evaluation(self, model: str, seed: int | str, split: str) -> Path:
        """The folder of `predictions.json`, its `source.json`, and `metrics.json`."""
        return self.results / "evaluation" / model / str(seed) / split

    def robustness(self, model: str, seed: int | str) -> Path:
        return self.evaluation(model, seed, "test") / "robustness.json"

    @property
    def second_dataset(self) -> Path:
        return self.results / "second_dataset"

    def second_predictions(self, model: str, seed: int | str) -> Path:
        return self.evaluation(model, seed, "second_dataset") / "predictions.json"

    @property
    def fusion_weights(self) -> Path:
        return self.results / "fusion-weights.json"

    @property
    def activations(self) -> Path:
        return self.results / "activations"

    @property
    def latency(self) -> Path:
        return self.results / "latency.json"

    @property
    def flights(self) -> Path:
        return self.results / "flights"

    @property
    def localization(self) -> Path:
        return self.results / "localization"

    @property
    def rendered(self) -> Path:
        return self.results / "rendered"

    @property
    def leak_cost(self) -> Path:
        return self.results / "leak_cost"

    def log(self, job: str) -> Path:
        return self.results / "logs" / f"{job}.log"

    def benchmark(self, job: str) -> Path:
        return self.results / "logs" / f"{job}.tsv"
