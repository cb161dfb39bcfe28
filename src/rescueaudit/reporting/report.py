"""report.html and numbers.tex: everything that a study found, from its stored results alone."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rescueaudit.layout import Layout
from rescueaudit.reporting.afc_rows import activation_rows
from rescueaudit.reporting.contents import SECTIONS, sections_of
from rescueaudit.reporting.numbers import write_numbers
from rescueaudit.reporting.page import Chapter, write_page
from rescueaudit.reporting.study_answers import study_answers
from rescueaudit.seal.usage import read_usage
from rescueaudit.study import Study

_COMPANIONS = {
    "Gallery of errors": "gallery.html",
    "Linked images": "audit.html",
    "Map of the rendered flights": "rendered/map/map.html",
}


def write_report(study: Study, layout: Layout, out: Path, known: Mapping[str, Any] | None = None) -> None:
    """Write the page and the macros into `out`, where the sections' figures have been written.

    `known` holds the results of the sections that the caller has read already.
    """
    results, chapters = {}, {}
    for name in sections_of(study):
        section = SECTIONS[name]
        module = importlib.import_module(section.module)
        results[name] = (known or {}).get(name) or module.read(study, layout)
        chapters[name] = Chapter(
            {table: module.TABLES[table](results[name]) for table in section.tables},
            {figure: out / "figures" / f"{figure}.png" for figure in section.figures},
        )
    drawn = (out / layout.activations.name / f"{name}.png" for name in activation_rows(study))
    if activations := [file for file in drawn if file.is_file()]:
        chapters["activations"] = Chapter({}, {f"activations-{file.stem}": file for file in activations})
    usage, provenance = read_usage(study, layout), results["intervals"].provenance
    simulated = {"images": study.dataset.simulate, "flights": study.locate and study.locate.simulate}
    write_page(
        out / "report.html",
        f"Study {study.name}",
        provenance,
        study_answers(results, usage),
        chapters,
        simulated=[name for name, settings in simulated.items() if settings],
        links={text: file for text, file in _COMPANIONS.items() if (out / file).is_file()},
    )
    write_numbers(out / "numbers.tex", provenance, results, chapters, usage)
    print(f"Wrote {out / 'report.html'} and {out / 'numbers.tex'}")
