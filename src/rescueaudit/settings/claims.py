"""The `claims` setting: which papers' numbers a study is compared with."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from rescueaudit.settings.section import did_you_mean, from_study_folder

_PACKAGE = Path(__file__).parents[1]
_PACKAGED = _PACKAGE / "workflow" / "files" / "studies" / "published"
PUBLISHED = _PACKAGED if _PACKAGED.is_dir() else _PACKAGE.parents[1] / "studies" / "published"


def built_in_claims() -> list[str]:
    return sorted(path.stem for path in PUBLISHED.glob("*.yaml"))


def claims_path(entry: str) -> Path:
    """The file of an entry of the validated setting."""
    return PUBLISHED / f"{entry}.yaml" if entry in built_in_claims() else Path(entry)


def _locate(entries: Any, info: ValidationInfo) -> list[str]:
    """Built-in names stay names. A file need not exist: a finished study holds its own copy."""
    entries = [entries] if isinstance(entries, str | Path) else entries or []
    if not isinstance(entries, list | tuple):
        raise ValueError("write a list, such as [lmf-yolo-pdd, my-paper.yaml]")
    located, known = [], built_in_claims()
    for entry in map(str, entries):
        if entry.lower() in known:
            located.append(entry.lower())
        elif Path(entry).suffix.lower() in (".yaml", ".yml"):
            located.append(str(from_study_folder(Path(entry), info)))
        else:
            raise ValueError(f"`{entry}` is not built in, and is no .yaml file. {did_you_mean(entry, known)}")
    return list(dict.fromkeys(located))


ClaimsSetting = Annotated[tuple[str, ...], BeforeValidator(_locate)]
