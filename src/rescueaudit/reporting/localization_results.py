"""The stored comparison of localization methods, which is all that its tables and figures need."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from rescueaudit.csvfiles import Row, read_csv
from rescueaudit.geolocation.experiment import ESTIMATE_COLUMNS, FORMAT_VERSION
from rescueaudit.geolocation.geodesy import Floats
from rescueaudit.textfiles import read_versioned


@dataclass(frozen=True)
class LocalizationResults:
    summary: dict[str, Any]
    rays: list[Row]
    """The rays that met the ground, of targets with truth."""
    estimates: list[Row]
    simulated: bool

    @classmethod
    def read(cls, folder: Path, simulated: bool) -> Self:
        """Read what `compare_methods` wrote into `folder`."""
        summary = read_versioned(folder / "summary.json", FORMAT_VERSION)
        rays = [row for row in read_csv(folder / "rays.csv", ["target", "east_m"]) if row["east_m"]]
        return cls(summary, rays, read_csv(folder / "estimates.csv", ESTIMATE_COLUMNS), simulated)

    @property
    def provenance(self) -> str:
        data = self.summary["data"]
        flights, targets, sequences, rays = (
            f"{data[key]} {noun}{'s' * (data[key] != 1)}"
            for key, noun in [
                ("flights", "flight"),
                ("locations", "target"),
                ("sequences", "sequence"),
                ("rays", "ray"),
            ]
        )
        source = "Simulated, not real flights" if self.simulated else "Measured on recorded flights"
        return f"{source}: {flights}, {targets}, {sequences}, {rays}."

    def estimates_of(self, method: str) -> list[Row]:
        """One row per sequence, in the same order for every method."""
        return [row for row in self.estimates if row["method"] == method]


def numbers(rows: list[Row], *columns: str) -> Floats:
    """The columns' values, as (columns, rows)."""
    return np.array([[row.number(column) for row in rows] for column in columns])
