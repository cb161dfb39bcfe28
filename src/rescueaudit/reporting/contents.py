"""Which tables and figures a study has. Importing this draws nothing, and loads no plotting library."""

import importlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rescueaudit.layout import Layout
from rescueaudit.reporting.figure import FIGURE_SUFFIXES, write_figure
from rescueaudit.reporting.table import TABLE_SUFFIXES, write_table
from rescueaudit.study import Study


@dataclass(frozen=True)
class PaperSection:
    """Tables and figures that are made from the same results, and so are renewed together.

    `module` defines `read(study, layout)`, which gives those results with a `provenance`, and
    `TABLES` and `FIGURES`, which map each name to a function of them.
    """

    module: str
    tables: tuple[str, ...]
    figures: tuple[str, ...] = ()


SECTIONS = {
    "dataset": PaperSection("rescueaudit.reporting.dataset", ("lmf-table-2", "lmf-table-a1")),
    "accuracy": PaperSection(
        "rescueaudit.reporting.accuracy",
        tuple(f"lmf-table-{number}" for number in (3, 4, 5, 6, "c1", "c2", "c3", "c4")),
        ("lmf-figure-3", "lmf-figure-4", "lmf-figure-5"),
    ),
    "cost": PaperSection("rescueaudit.reporting.cost", ("lmf-table-7", "lmf-table-8"), ("lmf-figure-6",)),
    "localization": PaperSection(
        "rescueaudit.reporting.localization",
        ("gcr-table-2", "gcr-table-8", "gcr-table-9"),
        ("gcr-figure-11", "gcr-figure-12", "gcr-figure-13"),
    ),
    "leak_cost": PaperSection("rescueaudit.reporting.leak_cost", ("leak-cost",)),
}


def sections_of(study: Study) -> list[str]:
    optional = {"localization": study.locate, "leak_cost": study.leak_cost}
    return [name for name in SECTIONS if optional.get(name, True)]


def section_files(name: str, out: Path) -> list[Path]:
    section = SECTIONS[name]
    tables = [out / "tables" / f"{table}.{suffix}" for table in section.tables for suffix in TABLE_SUFFIXES]
    return tables + [
        out / "figures" / f"{figure}.{suffix}" for figure in section.figures for suffix in FIGURE_SUFFIXES
    ]


def write_section(name: str, study: Study, layout: Layout, out: Path) -> None:
    """Write a section's files below `out`, from the results stored under `layout` alone."""
    section = SECTIONS[name]
    module = importlib.import_module(section.module)
    results = module.read(study, layout)
    for table in section.tables:
        write_table(module.TABLES[table](results), out / "tables" / table)
    for figure in section.figures:
        write_figure(partial(module.FIGURES[figure], results), results.provenance, out / "figures" / figure)
    print(f"Wrote {', '.join(section.tables + section.figures)} below {out}")
