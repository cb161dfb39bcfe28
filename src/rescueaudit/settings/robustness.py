"""The `robustness` section."""

from pydantic import PositiveInt

from rescueaudit.settings.section import Section


class RobustnessSettings(Section):
    """How RGB-IR networks are scored with a faulty sensor."""

    shifts: tuple[PositiveInt, ...] = (1, 2, 4, 6, 8)
    """Shifts of the infrared image, in its pair's pixels. Each is scored, as is each modality blank."""
