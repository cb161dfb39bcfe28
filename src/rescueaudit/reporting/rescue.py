"""The rescue section, computed afresh from the stored test predictions."""

from rescueaudit.evaluation.rescue_comparison import compare_rescue
from rescueaudit.evaluation.scoring import read_truth
from rescueaudit.evaluation.study_comparison import study_resamples, study_runs
from rescueaudit.layout import Layout
from rescueaudit.reporting.provenance import study_provenance
from rescueaudit.reporting.rescue_figures import FIGURES
from rescueaudit.reporting.rescue_results import RescueResults
from rescueaudit.reporting.rescue_tables import TABLES
from rescueaudit.study import Study

__all__ = ["FIGURES", "TABLES", "read"]


def read(study: Study, layout: Layout) -> RescueResults:
    truth = read_truth(layout.split("test"))
    runs, resamples = study_runs(study, layout, "test", truth), study_resamples(study, layout, truth)
    comparison = compare_rescue(truth, runs, resamples, study.evaluate, study.rescue)
    return RescueResults(comparison, study_provenance(study, layout))
