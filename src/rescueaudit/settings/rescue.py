"""The `rescue` section."""

from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeInt

from rescueaudit.settings.section import Section

Rates = Annotated[
    tuple[Annotated[float, Field(gt=0, le=1000)], ...],
    Field(min_length=1, max_length=8),
    AfterValidator(lambda rates: tuple(sorted(set(rates)))),
]


class RescueSettings(Section):
    """What a search team asks of a detector: how many people it finds for how much review."""

    classes: tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...] | None = Field(None, min_length=1)
    """The classes that are searched for. Unset, those named as people; if there are none, all."""
    false_alarms: Rates = (0.1, 0.5, 1.0)
    """False alarms per image at which recall is reported."""
    review_budgets: Rates = (1.0, 3.0, 10.0)
    """Alerts reviewed per image, on average and best first, at which recall is reported."""
    calibration_floor: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """Calibration is measured on detections with this score or more."""
    calibration_bins: Annotated[int, Field(ge=2, le=100)] = 9
    """Bins of equal width between the floor and 1."""
    gallery: Annotated[NonNegativeInt, Field(le=200)] = 12
    """Misses, and false alarms, that the gallery shows of each model."""
