"""Sharing the machine among jobs, also when Snakemake is told of more cores than there are."""

import shutil
from dataclasses import dataclass

import psutil

from rescueaudit.hardware import usable_cores
from rescueaudit.settings.training import TrainSettings


def training_memory_mb(settings: TrainSettings) -> int:
    """A generous estimate for a nano-sized network."""
    return 1500 + settings.batch * settings.image_size**2 // 1500


@dataclass(frozen=True)
class Cores:
    granted: int
    """Snakemake's --cores."""

    @property
    def real(self) -> int:
        return min(self.granted, usable_cores())

    def claim(self, threads: int) -> int:
        """What to ask of Snakemake for a job that really runs `threads` threads."""
        return min(self.granted, threads * self.granted // self.real)

    def training_threads(self, settings: TrainSettings, runs: int) -> int:
        """Runs side by side use cores better than threads do. A GPU takes one run at a time."""
        if settings.threads != "auto":
            return settings.threads
        if settings.device == "cuda" or (settings.device == "auto" and shutil.which("nvidia-smi")):
            return self.real
        fit_in_memory = psutil.virtual_memory().total // 2**20 // training_memory_mb(settings)
        return self.real // max(1, min(runs, self.real, fit_in_memory))
