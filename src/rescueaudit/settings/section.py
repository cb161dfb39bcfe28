"""The base of every section of a study file."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator


def did_you_mean(name: str, known: list[str]) -> str:
    """A sentence that suggests the nearest of `known`, or lists them all."""
    close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.55)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(known)}."


def from_study_folder(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path()) / path.expanduser()).resolve()


StudyPath = Annotated[Path, AfterValidator(from_study_folder)]
"""A path that, when relative, starts at the study file's folder."""

Fraction = Annotated[float, Field(ge=0, le=1)]


def _usable_as_folder(name: str) -> str:
    if not re.fullmatch(r"\w([\w .+&%-]{0,78}[\w+%])?", name):
        raise ValueError(
            f"{name!r} becomes a folder name. Use up to 80 letters, digits, spaces and _ . + - & %"
        )
    return name


Name = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_usable_as_folder)]


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"unknown key `{key}`. {did_you_mean(key, known)}")
        self.key = key


class Section(BaseModel):
    """Immutable settings that refuse an unknown key and suggest the right one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise UnknownKeyError(str(key), list(cls.model_fields))
        return data
