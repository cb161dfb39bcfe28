"""The report as one offline HTML page: the answer first, then figures and tables."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import jinja2

from rescueaudit.atomic import write_text
from rescueaudit.reporting.table import Table
from rescueaudit.reporting.topics import in_reading_order, topic

Tone = Literal["good", "caution", "plain"]
_KEY_FIGURES = {
    "forest": "Each metric with its interval, and the differences from the baseline",
    "recall-curves": "Recall against false alarms, and against the alerts that are reviewed",
}
_OPEN_ROWS = 30


@dataclass(frozen=True)
class Bar:
    """A number and its interval. `low`, `mean` and `high` are places on a common scale, from 0 to 100."""

    label: str
    text: str
    low: float
    mean: float
    high: float


@dataclass(frozen=True)
class Chart:
    title: str
    bars: Sequence[Bar]
    zero: float | None = None


@dataclass(frozen=True)
class Answer:
    """A question that a reader brings, and its answer in plain words."""

    question: str
    headline: str
    sentences: Sequence[str] = ()
    tone: Tone = "plain"
    section: str = ""
    """The one that holds the evidence."""
    charts: Sequence[Chart] = ()
    warnings: Sequence[str] = ()
    """Only the leading answer shows its charts and warnings."""


@dataclass(frozen=True)
class Chapter:
    """A section's tables by name, and its pictures' PNG files by name."""

    tables: Mapping[str, Table]
    figures: Mapping[str, Path] = field(default_factory=dict)


def write_page(
    path: Path,
    title: str,
    provenance: str,
    answers: Sequence[Answer],
    chapters: Mapping[str, Chapter],
    *,
    simulated: Sequence[str] = (),
    links: Mapping[str, str] | None = None,
) -> None:
    """The first answer leads. `simulated` names what is; `links` maps words to files beside the page."""
    pictures = {
        name: base64.b64encode(file.read_bytes()).decode()
        for chapter in chapters.values()
        for name, file in chapter.figures.items()
    }
    render(
        "report.html",
        path,
        title=title,
        provenance=provenance,
        answers=answers,
        chapters={name: (topic(name), chapters[name]) for name in in_reading_order(chapters)},
        pictures=pictures,
        key_figures={name: caption for name, caption in _KEY_FIGURES.items() if name in pictures},
        simulated=simulated,
        links=links or {},
        open_rows=_OPEN_ROWS,
    )


def render(template: str, path: Path, **values: Any) -> None:
    """Fill one of the templates, with every value escaped, and write it to `path`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rescueaudit.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(path, environment.get_template(template).render(values) + "\n")
