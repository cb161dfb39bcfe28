"""The protocol section: each check, passed or not."""

from dataclasses import dataclass

from rescueaudit.claims.records import read_records
from rescueaudit.layout import Layout
from rescueaudit.reporting.protocol import CHECKS, ProtocolWarning, study_warnings
from rescueaudit.reporting.provenance import data_provenance
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study

_PASSED = {
    "Schedule": "All runs had as many epochs, and as many without mosaic.",
    "Initialisation": "All runs began from the same weights, or all from none.",
    "Settings": "All runs had the same image size, batch, optimiser and augmentation.",
    "Code": "The runs' records show no change of code or library versions.",
    "Seeds": "Every model has every seed, and the ledger holds no seed that is left out.",
}


@dataclass(frozen=True)
class ProtocolResults:
    warnings: list[ProtocolWarning]
    outside: list[str]
    """The models that a command trained."""
    provenance: str


def read(study: Study, layout: Layout) -> ProtocolResults:
    records = read_records(study, layout)
    outside = [model for model, runs in records.items() if any(run.get("outside") for run in runs.values())]
    return ProtocolResults(study_warnings(study, layout), outside, data_provenance(study))


def checks_table(results: ProtocolResults) -> Table:
    rows = []
    for check in CHECKS:
        found = " ".join(warning.text for warning in results.warnings if warning.check == check)
        rows.append([check, "warning" if found else "passed", found or _PASSED[check]])
    note = f"Of an outside command ({', '.join(results.outside)}), only what it was asked to do is checked."
    notes = [note] if results.outside else []
    return Table("Protocol checks", ["Check", "Outcome", "Finding"], rows, results.provenance, notes)


TABLES = {"protocol-checks": checks_table}
