"""The claims section: what the study says of each number of the papers that it names."""

from collections import Counter
from dataclasses import dataclass

from rescueaudit.claims.evidence import Evidence
from rescueaudit.claims.files import read_stored
from rescueaudit.claims.judging import Finding, judge_paper
from rescueaudit.claims.schema import Paper
from rescueaudit.claims.verdicts import DIFFERS, INCONCLUSIVE, NO_VERDICT, NOT_RUN, REPRODUCED, VERDICTS
from rescueaudit.layout import Layout
from rescueaudit.reporting.provenance import study_provenance
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study

_NAMED = 3
_PHRASES = {
    REPRODUCED: ("is reproduced", "are reproduced"),
    DIFFERS: ("differs", "differ"),
    INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    NO_VERDICT: ("has no verdict", "have no verdict"),
    NOT_RUN: ("was not run", "were not run"),
}
_RULE = (
    "A claim is reproduced if our 95% interval lies inside its tolerance, differs if the interval lies "
    "wholly outside, and is otherwise inconclusive. Counts and sizes are compared to the last printed digit."
)


@dataclass(frozen=True)
class ClaimsResults:
    papers: list[tuple[Paper, list[Finding]]]
    provenance: str

    @property
    def findings(self) -> list[Finding]:
        return [finding for _, findings in self.papers for finding in findings]


def read(study: Study, layout: Layout) -> ClaimsResults:
    evidence = Evidence(study, layout)
    papers = [(paper, judge_paper(paper, evidence)) for paper in read_stored(layout, study.claims)]
    return ClaimsResults(papers, study_provenance(study, layout))


def _reasons(findings: list[Finding]) -> list[tuple[str, int]]:
    """The kinds of reason for no verdict, commonest first, each with its number of claims."""
    kinds = (
        dict.fromkeys(note.partition(" (")[0] for note in finding.notes)
        for finding in findings
        if finding.verdict == NO_VERDICT
    )
    return Counter(kind for own in kinds for kind in own).most_common()


def summary_sentences(results: ClaimsResults) -> list[str]:
    """Which claims hold, in plain words."""
    sentences = []
    for paper, findings in results.papers:
        counts = Counter(finding.verdict for finding in findings)
        parts = [f"{counts[v]} {_PHRASES[v][counts[v] > 1]}" for v in VERDICTS if counts[v]]
        if parts:
            claims = f"{len(findings)} claim{'s' * (len(findings) > 1)}"
            sentences.append(f"Of the {claims} of {paper.label}, {', '.join(parts)}.")
        differing = [
            f"{f.claim} ({f.source}: {f.published}; ours {f.ours})" for f in findings if f.verdict == DIFFERS
        ]
        if differing:
            more = f"; and {len(differing) - _NAMED} more" * (len(differing) > _NAMED)
            sentences.append(f"Differing: {'; '.join(differing[:_NAMED])}{more}.")
        if reasons := _reasons(findings):
            listed = ", ".join(f"{kind} ({count})" for kind, count in reasons)
            sentences.append(f"Reasons for no verdict, with the claims that each affects: {listed}.")
    return sentences


def summary_table(results: ClaimsResults) -> Table:
    rows = []
    for paper, findings in results.papers:
        for source in dict.fromkeys(finding.source for finding in findings):
            own = [finding for finding in findings if finding.source == source]
            counts = Counter(finding.verdict for finding in own)
            reasons = ", ".join(kind for kind, _ in _reasons(own))
            rows.append([paper.label, source, *(str(counts[verdict]) for verdict in VERDICTS), reasons])
    columns = ["Paper", "Source", *(verdict.capitalize() for verdict in VERDICTS), "Reasons for no verdict"]
    return Table("Verdicts on published claims, by table", columns, rows, results.provenance, [_RULE])


def claims_table(results: ClaimsResults) -> Table:
    rows = [
        [f.paper, f.source, f.claim, f.evaluator, f.published, f.ours, f.tolerance, f.verdict, f.note]
        for f in results.findings
    ]
    columns = ["Paper", "Source", "Claim", "Evaluator", "Published", "Ours", "Tolerance", "Verdict", "Note"]
    note = "Our figures are in the paper's units and by its evaluator. Differences are in percentage points."
    return Table("Verdicts on published claims", columns, rows, results.provenance, [_RULE, note])


TABLES = {"claims-summary": summary_table, "claims": claims_table}
