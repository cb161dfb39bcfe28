"""The arithmetic section: whether each paper's numbers follow from one another. It needs no run."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rescueaudit.claims.files import read_stored
from rescueaudit.claims.formulas import calculate
from rescueaudit.claims.printed import Printed
from rescueaudit.claims.schema import Claim, Paper
from rescueaudit.layout import Layout
from rescueaudit.reporting.seeds import mean_and_sd, number
from rescueaudit.reporting.table import Table
from rescueaudit.study import Study

PROVENANCE = "Published numbers, not measured here."
_NAMED = 4


@dataclass(frozen=True)
class Check:
    source: str
    what: str
    printed: str
    recalculated: str
    working: str
    agrees: bool
    note: str = ""


@dataclass(frozen=True)
class ArithmeticResults:
    papers: list[tuple[Paper, list[Check]]]
    provenance: str = PROVENANCE


def read(study: Study, layout: Layout) -> ArithmeticResults:
    return ArithmeticResults([(paper, check_paper(paper)) for paper in read_stored(layout, study.claims)])


def check_paper(paper: Paper) -> list[Check]:
    by_source = defaultdict(list)
    for check in summary_checks(paper):
        by_source[check.source].append(check)
    checks = []
    for source, own in by_source.items():
        wrong = [check for check in own if not check.agrees]
        what = "means, SDs and differences, from the single runs"
        agreeing = f"{len(own) - len(wrong)} agree"
        working = ", ".join(dict.fromkeys(check.working for check in own))
        checks += [Check(source, what, f"{len(own)} numbers", agreeing, working, not wrong), *wrong]
    for sum_ in paper.arithmetic:
        printed, result = Printed.parse(sum_.printed), calculate(sum_.equals)
        shown = number(result.value, printed.decimals + 1).rstrip("0").rstrip(".")
        agrees = printed.rounds_from(result.low, result.high)
        checks.append(
            Check(sum_.source, sum_.what, printed.text, shown, sum_.equals, agrees, sum_.note or "")
        )
    return checks


def summary_checks(paper: Paper) -> Iterator[Check]:
    """Each printed mean, SD and paired difference whose single runs the paper also prints."""
    accuracy = [claim for claim in paper.claims() if claim.quantity.kind == "accuracy"]
    runs: dict[tuple[object, ...], dict[int, Claim]] = defaultdict(dict)
    for claim in accuracy:
        if claim.seed is not None:
            runs[_measure(claim, claim.subject)][claim.seed] = claim
    for claim in accuracy:
        models = [runs[_measure(claim, name)] for name in (claim.subject, claim.baseline) if name]
        seeds = list(models[0])
        if claim.seed is not None or len(seeds) < 2 or set(models[-1]) != set(seeds):
            continue
        signed = list(zip((1, -1), models, strict=False))
        values = [
            sum(sign * own[seed].printed.value * own[seed].scale for sign, own in signed) / claim.scale
            for seed in seeds
        ]
        slack = sum(max(r.printed.rounding * r.scale for r in own.values()) for own in models) / claim.scale
        mean, sd = mean_and_sd(values) or (0, 0)
        # Moving each of n values by at most `slack` moves their sample SD by at most this much.
        sd_slack = slack * math.sqrt(len(seeds) / (len(seeds) - 1))
        for name, printed, value, error in (
            ("mean", claim.printed, mean, slack),
            ("SD", claim.printed.sd, sd, sd_slack),
        ):
            if printed and value is not None:
                yield Check(
                    claim.table.source,
                    f"{claim.words}, {name}",
                    printed.number,
                    number(value, printed.decimals + 1),
                    models[0][seeds[0]].table.source,
                    printed.rounds_from(value - error, value + error),
                )


def _measure(claim: Claim, model: str) -> tuple[object, ...]:
    return claim.table.evaluator, claim.table.split, claim.quantity, model


def summary_sentences(results: ArithmeticResults) -> list[str]:
    sentences = []
    for paper, checks in results.papers:
        wrong = [
            f"{c.what} ({c.source}: printed {c.printed}, recalculated {c.recalculated})"
            for c in checks
            if not c.agrees
        ]
        agreeing = f"{len(checks) - len(wrong)} of {len(checks)}"
        if checks:
            sentences.append(f"In the arithmetic of {paper.label}, {agreeing} checks agree to rounding.")
        if wrong:
            more = f"; and {len(wrong) - _NAMED} more" * (len(wrong) > _NAMED)
            sentences.append(f"Not agreeing: {'; '.join(wrong[:_NAMED])}{more}.")
    return sentences


def arithmetic_table(results: ArithmeticResults) -> Table:
    rows = [
        [
            paper.label,
            c.source,
            c.what,
            c.printed,
            c.recalculated,
            "yes" if c.agrees else "no",
            c.working,
            c.note,
        ]
        for paper, checks in results.papers
        for c in checks
    ]
    columns = ["Paper", "Source", "What", "Printed", "Recalculated", "Agrees", "From", "Note"]
    note = "A number agrees if the rounding of the printed numbers can explain the gap."
    return Table("The papers' own arithmetic", columns, rows, results.provenance, [note])


TABLES = {"paper-arithmetic": arithmetic_table}
