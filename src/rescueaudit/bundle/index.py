"""bundle.json: which study a bundle is of, what made it, and which tables it gives."""

import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from rescueaudit.digests import code_digest, file_digest
from rescueaudit.errors import InputError
from rescueaudit.reporting.contents import SECTIONS, sections_of
from rescueaudit.settings.section import Name
from rescueaudit.study import Study
from rescueaudit.textfiles import read_versioned

FORMAT_VERSION = 1
INDEX = "bundle.json"


class Index(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    study: Name
    versions: dict[str, str]
    """Of Python, rescueaudit and the libraries that it requires."""
    code: str
    """Digest of the code that made the tables."""
    tables: dict[str, str]
    """SHA-256 of each generated table, by its path below the output folder."""

    @classmethod
    def describe(cls, study: Study, tables: list[Path], out: Path) -> Self:
        hashes = {path.relative_to(out).as_posix(): file_digest(path) for path in tables}
        code = code_digest("rescueaudit.reporting.rebuild", *(SECTIONS[s].module for s in sections_of(study)))
        return cls(study=study.name, versions=_versions(), code=code, tables=hashes)


def read_index(path: Path) -> Index:
    record = read_versioned(path, FORMAT_VERSION)
    try:
        return Index.model_validate(record)
    except ValidationError as error:
        raise InputError(f"{path} is damaged at `{error.errors()[0]['loc'][0]}`.") from None


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    lines = [line for line in requires("rescueaudit") or () if not re.search(r"extra == .dev.", line)]
    for name in ("rescueaudit", *sorted(re.split(r"[^\w.-]", line)[0] for line in lines)):
        with suppress(PackageNotFoundError):  # of an extra that is not installed
            versions[name] = version(name)
    return versions
