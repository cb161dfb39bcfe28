"""What the lock and the ledger share: their version, and how a stored record is checked."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from rescueaudit.errors import InputError
from rescueaudit.evaluation.runs import PREDICTION_SETTINGS
from rescueaudit.settings.evaluation import EvaluateSettings
from rescueaudit.textfiles import canonical_json, check_format_version

FORMAT_VERSION = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION

    @classmethod
    def from_stored(cls, value: Any, place: Path) -> Self:
        check_format_version(value, FORMAT_VERSION, place)
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(f"{place} is damaged at `{key}`. Restore it.") from None


def scoring_settings(settings: EvaluateSettings, *, altered: bool = False) -> dict[str, Any]:
    """Less those that only shape the report. Overall AP on `altered` images depends on fewer still."""
    if altered:
        return settings.model_dump(mode="json", include=PREDICTION_SETTINGS)
    return settings.model_dump(mode="json", exclude={"resamples", "gains"})


def settings_key(settings: dict[str, Any]) -> str:
    """Equal for equal evaluation settings, also if one release stored fewer of them than another."""
    return canonical_json(scoring_settings(EvaluateSettings()) | settings)
