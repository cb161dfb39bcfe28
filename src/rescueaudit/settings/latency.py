"""The `latency` section."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from rescueaudit.settings.section import Section

EngineName = Literal["torch", "openvino", "tensorrt"]


class LatencySettings(Section):
    """The batch-one benchmark."""

    warmup: NonNegativeInt = 50
    """Untimed passes per model, engine and precision."""
    passes: PositiveInt = 500
    """Timed passes per model, engine and precision."""
    engines: list[EngineName] | None = Field(default=None, min_length=1)
    """Engines to time; torch always is. Unset, also openvino on a CPU, or an installed tensorrt on CUDA."""
    int8: bool = False
    """Also time OpenVINO in INT8, calibrated on training images."""
