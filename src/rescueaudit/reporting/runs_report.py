"""The rescue tables, the page and the macros for runs that were trained elsewhere."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from rescueaudit.evaluation.boxes import Truth
from rescueaudit.evaluation.comparison import Run
from rescueaudit.evaluation.rescue_comparison import compare_rescue
from rescueaudit.reporting.figure import write_figure
from rescueaudit.reporting.intervals_results import IntervalResults
from rescueaudit.reporting.model_answers import better_model, search_value
from rescueaudit.reporting.numbers import write_numbers
from rescueaudit.reporting.page import Answer, Chapter, write_page
from rescueaudit.reporting.rescue_figures import FIGURES
from rescueaudit.reporting.rescue_results import RescueResults
from rescueaudit.reporting.rescue_tables import TABLES
from rescueaudit.reporting.table import Table, write_table
from rescueaudit.settings.evaluation import EvaluateSettings
from rescueaudit.settings.rescue import RescueSettings

_UNCHECKED = Answer(
    "What was not checked?",
    "Leaks, training and the test set's use",
    ["Predictions alone do not show a copy of a scored image in training, nor tuning on these images."],
    "caution",
)


def write_runs_report(
    out: Path,
    title: str,
    truth: Truth,
    runs: Sequence[Run],
    intervals: IntervalResults,
    tables: Mapping[str, Table],
    cautions: Sequence[str],
    evaluate: EvaluateSettings,
    settings: RescueSettings | None = None,
) -> None:
    """Add to `out`, which holds the interval `tables` and the forest plot already."""
    provenance = intervals.provenance
    rescue = RescueResults(
        compare_rescue(truth, runs, intervals.comparison.resamples, evaluate, settings), provenance
    )
    own = {name: table(rescue) for name, table in TABLES.items()}
    for name, table in own.items():
        write_table(table, out / "tables" / name)
    for name, draw in FIGURES.items():
        write_figure(partial(draw, rescue), provenance, out / "figures" / name)
    chapters = {
        "intervals": Chapter(tables, {"forest": out / "figures" / "forest.png"}),
        "rescue": Chapter(own, {name: out / "figures" / f"{name}.png" for name in FIGURES}),
    }
    answers = [better_model(intervals.comparison, cautions), search_value(rescue), _UNCHECKED]
    write_page(out / "report.html", title, provenance, answers, chapters)
    write_numbers(out / "numbers.tex", provenance, {"intervals": intervals, "rescue": rescue}, chapters)
