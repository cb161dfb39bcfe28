"""Which tables and figures a study has. Importing this draws nothing, and loads no plotting library."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rescueaudit.layout import Layout
from rescueaudit.reporting.afc_rows import ABLATIONS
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
    applies: Callable[[Study], object] = lambda study: True
    """Whether a study has this section."""


def _numbered(prefix: str, *numbers: object) -> tuple[str, ...]:
    return tuple(f"{prefix}-{number}" for number in numbers)


SECTIONS = {
    "dataset": PaperSection("rescueaudit.reporting.dataset", _numbered("lmf-table", 2, "a1")),
    "protocol": PaperSection("rescueaudit.reporting.protocol_table", ("protocol-checks",)),
    "intervals": PaperSection(
        "rescueaudit.reporting.intervals",
        (
            "intervals",
            "differences",
            "seeds-needed",
            "strata-support",
            "intervals-validation",
            "differences-validation",
        ),
        ("forest",),
    ),
    "accuracy": PaperSection(
        "rescueaudit.reporting.accuracy",
        _numbered("lmf-table", 3, 4, 5, 6, "c1", "c2", "c3", "c4"),
        _numbered("lmf-figure", 3, 4, 5),
    ),
    "rescue": PaperSection(
        "rescueaudit.reporting.rescue",
        ("rescue-recall", "rescue-calibration", "error-types", "error-counts"),
        ("recall-curves", "reliability", "error-costs"),
    ),
    "fusion": PaperSection(
        "rescueaudit.reporting.fusion", ("fusion-weights",), applies=lambda study: study.family("lmf_yolo")
    ),
    "afc_comparison": PaperSection(
        "rescueaudit.reporting.afc_comparison",
        _numbered("afc-table", 3, 7),
        ("afc-figure-7",),
        lambda study: any(model.inputs != "rgb" for model in study.models),
    ),
    "afc_ablation": PaperSection(
        "rescueaudit.reporting.afc_ablation",
        _numbered("afc-table", 4, 5, 6),
        ("afc-figure-8",),
        lambda study: any(model.architecture in ABLATIONS for model in study.models),
    ),
    "robustness": PaperSection(
        "rescueaudit.reporting.robustness",
        ("robustness",),
        ("infrared-shift",),
        lambda study: study.fusing_networks,
    ),
    "second_dataset": PaperSection(
        "rescueaudit.reporting.second_dataset",
        ("second-dataset",),
        applies=lambda study: study.second_dataset,
    ),
    "cost": PaperSection(
        "rescueaudit.reporting.cost",
        _numbered("lmf-table", 7, 8),
        ("lmf-figure-6",),
        lambda study: study.networks,
    ),
    "localization": PaperSection(
        "rescueaudit.reporting.localization",
        _numbered("gcr-table", 2, 8, 9),
        _numbered("gcr-figure", 11, 12, 13),
        lambda study: study.locate,
    ),
    "sweeps": PaperSection(
        "rescueaudit.reporting.sweeps",
        ("localization-sweeps",),
        ("localization-sweeps",),
        lambda study: study.locate and study.locate.sweeps,
    ),
    "rendered_flights": PaperSection(
        "rescueaudit.reporting.rendered",
        _numbered("rendered", "detection", "ablation", "comparison", "search"),
        applies=lambda study: study.rendered_flights,
    ),
    "leak_cost": PaperSection(
        "rescueaudit.reporting.leak_cost", ("leak-cost",), applies=lambda study: study.leak_cost
    ),
    "claims": PaperSection(
        "rescueaudit.reporting.claims", ("claims-summary", "claims"), applies=lambda study: study.claims
    ),
    "arithmetic": PaperSection(
        "rescueaudit.reporting.arithmetic", ("paper-arithmetic",), applies=lambda study: study.claims
    ),
    "regenerated": PaperSection(
        "rescueaudit.reporting.regenerated",
        _numbered("lmf-regenerated", 4, 5, 6),
        applies=lambda study: "lmf-yolo-pdd" in study.claims,
    ),
}


def sections_of(study: Study) -> list[str]:
    return [name for name, section in SECTIONS.items() if section.applies(study)]


def section_files(name: str, out: Path) -> list[Path]:
    section = SECTIONS[name]
    tables = [out / "tables" / f"{table}.{suffix}" for table in section.tables for suffix in TABLE_SUFFIXES]
    return tables + [
        out / "figures" / f"{figure}.{suffix}" for figure in section.figures for suffix in FIGURE_SUFFIXES
    ]


def write_section(name: str, study: Study, layout: Layout, out: Path) -> object:
    """Write a section's files below `out` from what `layout` stores, and return its results."""
    section = SECTIONS[name]
    module = importlib.import_module(section.module)
    results = module.read(study, layout)
    for table in section.tables:
        write_table(module.TABLES[table](results), out / "tables" / table)
    for figure in section.figures:
        write_figure(partial(module.FIGURES[figure], results), results.provenance, out / "figures" / figure)
    print(f"Wrote {', '.join(section.tables + section.figures)} below {out}")
    return results
