"""The intervals section, computed afresh from the stored predictions."""

from rescueaudit.evaluation.study_comparison import compare_study
from rescueaudit.layout import Layout
from rescueaudit.reporting.intervals_figures import FIGURES
from rescueaudit.reporting.intervals_results import IntervalResults
from rescueaudit.reporting.intervals_tables import TABLES
from rescueaudit.reporting.provenance import study_provenance
from rescueaudit.study import Study

__all__ = ["FIGURES", "TABLES", "read"]


def read(study: Study, layout: Layout) -> IntervalResults:
    test, validation = (compare_study(study, layout, split) for split in ("test", "val"))
    return IntervalResults(test, study.evaluate.gains, study_provenance(study, layout), validation)
