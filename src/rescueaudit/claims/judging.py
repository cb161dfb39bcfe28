"""A verdict, or the reasons for none, on each claim of a paper."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rescueaudit.claims import obstacles
from rescueaudit.claims.evidence import Evidence
from rescueaudit.claims.quantities import FLIGHT_COUNTS
from rescueaudit.claims.records import is_reimplementation
from rescueaudit.claims.schema import Claim, Paper
from rescueaudit.claims.verdicts import DIFFERS, NO_VERDICT, NOT_RUN, REPRODUCED, Outcome, compare
from rescueaudit.datasets.dataset import SPLITS
from rescueaudit.settings.training import ModelEntry

TOLERANCE_POINTS, TOLERANCE_M, TOLERANCE_PERCENT = 1.0, 1.0, 10.0
_GFLOPS_SIZE = 640
_REIMPLEMENTED = "our reimplementation"
_NO_FLIGHTS = Outcome(NOT_RUN, notes=("the study has no flights",))


@dataclass(frozen=True)
class Finding:
    paper: str
    source: str
    claim: str
    evaluator: str
    published: str
    ours: str
    tolerance: str
    verdict: str
    notes: tuple[str, ...]

    @property
    def note(self) -> str:
        return "; ".join(self.notes)


def judge_paper(paper: Paper, evidence: Evidence) -> list[Finding]:
    findings, single_runs = [], Counter[str]()
    for claim in paper.claims():
        if claim.seed is not None:
            single_runs[claim.table.source] += 1
            continue
        outcome = _judge(claim, paper, evidence)
        evaluator = claim.table.evaluator if claim.quantity.kind == "accuracy" else None
        cells = (claim.table.source, claim.words, evaluator or "", claim.printed.text)
        findings.append(
            Finding(paper.label, *cells, outcome.ours, outcome.tolerance, outcome.verdict, outcome.notes)
        )
    reason = ("single runs (a seed does not repeat on other code; their means are judged)",)
    findings += [
        Finding(paper.label, source, "values of each run", "", f"{count} numbers", "", "", NO_VERDICT, reason)
        for source, count in single_runs.items()
    ]
    return findings + [
        Finding(paper.label, claim.source, claim.what, "", claim.printed, "", "", NOT_RUN, (claim.reason,))
        for claim in paper.not_run
    ]


def _judge(claim: Claim, paper: Paper, evidence: Evidence) -> Outcome:
    if claim.quantity.kind == "localization" or claim.quantity.metric in FLIGHT_COUNTS:
        return _localization(claim, paper, evidence)
    if claim.quantity.kind == "count":
        return _count(claim, paper, evidence)
    models = []
    for name in filter(None, (claim.subject, claim.baseline)):
        if not (model := evidence.model(name)):
            return Outcome(NOT_RUN, notes=(f"not in the study ({name})",))
        models.append(model)
    return _OF_MODELS[claim.quantity.kind](claim, paper, evidence, models)


def _refused(reasons: Iterable[str], ours: str = "") -> Outcome | None:
    distinct = tuple(dict.fromkeys(reasons))
    return Outcome(NO_VERDICT, ours, notes=distinct) if distinct else None


def _exactly(claim: Claim, value: float, ours: str, notes: tuple[str, ...] = ()) -> Outcome:
    verdict = REPRODUCED if claim.printed.rounds_from(value, value) else DIFFERS
    return Outcome(verdict, ours, "exact" if claim.printed.rounding == 0.5 else "last digit", notes)


def _shown(value: float, interval: tuple[float, float] | None, style: str) -> str:
    return f"{value:{style}}" + (f" [{interval[0]:{style}}, {interval[1]:{style}}]" if interval else "")


def _about(models: list[ModelEntry]) -> tuple[str, ...]:
    return (_REIMPLEMENTED,) * any(map(is_reimplementation, models))


def _count(claim: Claim, paper: Paper, evidence: Evidence) -> Outcome:
    if refusal := _refused(obstacles.of_images(evidence, paper.dataset)):
        return refusal
    protocol, metric = paper.protocol_of(claim.table), claim.quantity.metric
    distance = (
        evidence.study.audit.phash_distance if protocol.phash_distance is None else protocol.phash_distance
    )
    count, reasons = evidence.count(claim.subject, metric, distance), []
    if claim.subject in SPLITS and not obstacles.has_same_split(evidence, paper.dataset):
        reasons.append(obstacles.DIFFERENT_SPLIT)
    if metric in ("tiny", "small", "medium_plus"):
        reasons += obstacles.of_settings(evidence.audit["settings"], protocol, "strata_size")
    return _refused(reasons, str(count)) or _exactly(claim, count, str(count))


def _size(claim: Claim, paper: Paper, evidence: Evidence, models: list[ModelEntry]) -> Outcome:
    """A network's size depends on the number of classes, and on nothing else of the data or the training."""
    metric = claim.quantity.metric
    value = evidence.records[models[0].name][evidence.study.seeds[0]].get(metric)
    if value is None:
        return Outcome(NOT_RUN, notes=("an outside command's size is not measured",))
    reasons = list(obstacles.of_classes(evidence, paper.dataset))
    if metric == "gflops":
        reasons += obstacles.of_settings(
            {"image_size": _GFLOPS_SIZE}, paper.protocol_of(claim.table), "image_size"
        )
    ours = f"{value:.2f}" if metric == "gflops" else str(value)
    notes = ("a size does not depend on the images",) * any(obstacles.of_images(evidence, paper.dataset))
    return _refused(reasons, ours) or _exactly(claim, value, ours, notes + _about(models))


def _accuracy(claim: Claim, paper: Paper, evidence: Evidence, models: list[ModelEntry]) -> Outcome:
    if refusal := _refused(obstacles.of_images(evidence, paper.dataset)):
        return refusal
    table, protocol, study = claim.table, paper.protocol_of(claim.table), evidence.study
    assert table.evaluator
    estimate = evidence.accuracy(table.evaluator, table.split, claim.quantity, [m.name for m in models])
    same_split = obstacles.has_same_split(evidence, paper.dataset)
    scoring = ["confidence", "nms_iou", "max_detections"] + ["strata_size"] * (
        claim.quantity.stratum != "all"
    )
    reasons = [
        *(reason for model in models for reason in obstacles.of_training(evidence, model, protocol)),
        *obstacles.of_settings(study.evaluate.model_dump(), protocol, *scoring),
        *obstacles.of_sample(estimate, len(study.seeds)),
        *([] if same_split or claim.baseline else [obstacles.DIFFERENT_SPLIT]),
    ]
    unit = 100 / claim.scale  # from our fractions to the paper's numbers
    interval = estimate.interval and (unit * estimate.interval[0], unit * estimate.interval[1])
    style = "+z.2f" if claim.baseline else "z.4f" if unit == 1 else "z.2f"
    ours = "" if estimate.mean is None else _shown(unit * estimate.mean, interval, style)
    if refusal := _refused(reasons, ours):
        return refusal
    assert interval
    points = table.tolerance or TOLERANCE_POINTS
    verdict = compare(interval, claim.printed.value, points / claim.scale)
    notes = ("same protocol, different split",) * (not same_split) + _about(models)
    return Outcome(verdict, ours, f"{points:g} pp", notes)


def _latency(claim: Claim, paper: Paper, evidence: Evidence, models: list[ModelEntry]) -> Outcome:
    """A timing has no interval, so it is reproduced or differs."""
    table = claim.table
    timings = [timing for timing in evidence.latency["results"] if timing["engine"] == "torch"]
    timing = next(
        (t for t in timings if (t["model"], t["precision"]) == (models[0].name, table.precision)), None
    )
    if not timing:
        return Outcome(NOT_RUN, notes=(f"not timed in {table.precision} with PyTorch",))
    value, percent = timing[claim.quantity.metric], table.tolerance or TOLERANCE_PERCENT
    reasons = [
        *obstacles.of_images(evidence, paper.dataset),
        *obstacles.of_hardware(evidence.latency, table.hardware or ""),
        *obstacles.of_settings(timing, paper.protocol_of(table), "image_size"),
    ]
    verdict = compare((value, value), claim.printed.value, claim.printed.value * percent / 100)
    return _refused(reasons, f"{value:.2f}") or Outcome(
        verdict, f"{value:.2f}", f"{percent:g}%", _about(models)
    )


def _localization(claim: Claim, paper: Paper, evidence: Evidence) -> Outcome:
    if not (summary := evidence.localization):
        return _NO_FLIGHTS
    if refusal := _refused(obstacles.of_flights(evidence, paper.dataset)):
        return refusal
    metric = claim.quantity.metric
    if metric in FLIGHT_COUNTS:
        return _exactly(claim, summary["data"][metric], str(summary["data"][metric]))
    method = next((name for name in summary["errors"] if name.lower() == claim.subject.lower()), None)
    if not method:
        return Outcome(NOT_RUN, notes=(f"not in the study ({claim.subject})",))
    interval = evidence.error_interval(method, metric)
    ours = _shown(summary["errors"][method][metric], interval, ".3f")
    if not interval:
        return Outcome(NO_VERDICT, ours, notes=("too few flights or targets for an interval",))
    metres = claim.table.tolerance or TOLERANCE_M
    verdict = compare(interval, claim.printed.value, metres)
    return Outcome(verdict, ours, f"{metres:g} m", ("from the study's own detections",))


_OF_MODELS: dict[str, Callable[[Claim, Paper, Evidence, list[ModelEntry]], Outcome]] = {
    "size": _size,
    "accuracy": _accuracy,
    "latency": _latency,
}
