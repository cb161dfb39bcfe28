"""Reading claims files, and the copy of them that a study keeps. Importing this is quick."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import yaml
from pydantic import ValidationError

from rescueaudit.claims.schema import FORMAT_VERSION, Claim, Paper
from rescueaudit.errors import InputError
from rescueaudit.layout import Layout
from rescueaudit.limits import MAX_CLAIMS_BYTES as MAX_BYTES
from rescueaudit.limits import MAX_DEPTH
from rescueaudit.settings.claims import PUBLISHED, built_in_claims, claims_path
from rescueaudit.spelling import composed
from rescueaudit.textfiles import read_text, read_versioned, write_json
from rescueaudit.yamlfiles import YAML_ERRORS, located_error, parse_yaml


def read_paper(path: Path) -> Paper:
    text = composed(read_text(path, MAX_BYTES))
    _refuse_expansion(text, path)
    root, data = parse_yaml(text, path, yaml.BaseLoader)  # as text, so that 0.8190 keeps its last digit
    if root is None or not isinstance(data, dict):
        raise InputError(f"{path} holds no claims. Those in {PUBLISHED} are examples.")
    try:
        return Paper.model_validate(data)
    except ValidationError as error:
        raise located_error(error, root, path) from None


def _refuse_expansion(text: str, path: Path) -> None:
    """Aliases and deep brackets make a small file slow to read."""
    depth = 0
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if (depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent)) and event.start_mark:
                problem = "nested too deeply" if depth > MAX_DEPTH else "write this out, without an *alias"
                raise InputError(f"{path}, line {event.start_mark.line + 1}: {problem}.")
    except YAML_ERRORS:
        return  # `parse_yaml` reports it


def read_papers(entries: Iterable[str]) -> list[Paper]:
    """The files of a study's `claims` setting."""
    return [read_paper(claims_path(entry)) for entry in entries]


def stored_claims(layout: Layout) -> Path:
    return layout.results / "claims.json"


def store_claims(entries: Sequence[str], layout: Layout) -> None:
    """Keep the validated claims with the results, from which alone the tables are made."""
    papers = [paper.model_dump(mode="json", exclude_defaults=True) for paper in read_papers(entries)]
    record = {"format_version": FORMAT_VERSION, "files": _names(entries), "papers": papers}
    write_json(stored_claims(layout), record)


def _names(entries: Iterable[str]) -> list[str]:
    return [Path(entry).name for entry in entries]


def read_stored(layout: Layout, entries: Sequence[str]) -> list[Paper]:
    """The study's copy of the files that `entries` names, in their order."""
    if not entries:
        return []
    path = stored_claims(layout)
    if not path.exists():
        raise InputError(f"The study's claims, {path}, are missing. Run the study to copy them there.")
    record = read_versioned(path, FORMAT_VERSION)
    if record.get("files") != _names(entries):
        raise InputError(f"{path} is of other claims files than the study names. Run the study to renew it.")
    try:
        return [Paper.model_validate(paper) for paper in record["papers"]]
    except (KeyError, TypeError, ValidationError):
        raise InputError(f"{path} is damaged. Delete it, and run the study to renew it.") from None


@cache
def published_sizes() -> dict[str, tuple[int, float]]:
    """Each model's parameters and GFLOPs in the built-in papers, from the table with the most digits."""
    sizes: dict[str, dict[str, Claim]] = {}
    for paper in read_papers(built_in_claims()):
        for claim in paper.claims():
            if claim.quantity.kind == "size":
                known = sizes.setdefault(claim.subject, {})
                if claim.printed.rounding < known.setdefault(claim.quantity.metric, claim).printed.rounding:
                    known[claim.quantity.metric] = claim
    return {
        model: (round(size["parameters"].printed.value), size["gflops"].printed.value)
        for model, size in sizes.items()
    }
