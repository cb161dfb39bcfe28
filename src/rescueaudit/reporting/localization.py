"""The localization section of the paper."""

from rescueaudit.layout import Layout
from rescueaudit.reporting.localization_figures import FIGURES
from rescueaudit.reporting.localization_results import LocalizationResults
from rescueaudit.reporting.localization_tables import TABLES
from rescueaudit.study import Study

__all__ = ["FIGURES", "TABLES", "read"]


def read(study: Study, layout: Layout) -> LocalizationResults:
    return LocalizationResults.read(
        layout.localization, simulated=bool(study.locate and study.locate.simulate)
    )
