"""The `rendered_flights` section."""

from typing import Annotated

from pydantic import Field, NonNegativeInt

from rescueaudit.settings.locate import PoseErrors


class RenderedFlightSettings(PoseErrors):
    """Search flights over simulated hills, rendered as photos for the study's first RGB model to search."""

    flights: Annotated[int, Field(ge=1, le=1000)] = 10
    """Flights, each over ground of its own."""
    seed: NonNegativeInt = 0
    """Seed of the terrain, the people, the flights and their errors."""
    people: Annotated[int, Field(ge=1, le=8)] = 4
    """People in each flight."""
    lanes: Annotated[int, Field(ge=1, le=10)] = 3
    """Parallel lanes of each flight."""
    photos: Annotated[int, Field(ge=3, le=30)] = 6
    """Photos of each lane."""
    dem_error_m: Annotated[float, Field(ge=0, le=5)] = 2.0
    """Height error of each sample of the DEM."""
