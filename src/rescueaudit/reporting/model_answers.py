"""In plain words: which model is better, how sure that is, and what each offers a search."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from rescueaudit.evaluation.comparison import Comparison
from rescueaudit.evaluation.intervals import Estimate, Interval
from rescueaudit.reporting.intervals_results import points, span
from rescueaudit.reporting.intervals_tables import finding, verdict
from rescueaudit.reporting.page import Answer, Bar, Chart, Tone
from rescueaudit.reporting.rescue_results import RescueResults, amount

_MOST_NAMED = 3
_FINDINGS = {
    "better": "better",
    "worse": "worse",
    "not shown": "not shown to differ",
    "no verdict": "without a verdict",
}


def better_model(comparison: Comparison, warnings: Sequence[str] = ()) -> Answer:
    """`warnings` are the reasons to doubt that the models alone explain a difference."""
    scores = {model: comparison.estimate(model) for model in comparison.models}
    changes = {rival: comparison.difference(rival) for rival in comparison.rivals}
    corrected = ", corrected" * (len(changes) > 1)
    charts = [
        _chart("mAP50-95 in percent, with its 95% interval", scores, signed=False),
        _chart(
            f"Points ahead of {comparison.baseline}, with the 95% interval{corrected}", changes, signed=True
        ),
    ]
    findings = defaultdict(list)
    for rival in comparison.rivals:
        findings[finding(comparison, rival)].append(rival)
    if len(changes) > _MOST_NAMED:
        sentences = [
            f"{words.capitalize()}: {', '.join(findings[word])}."
            for word, words in _FINDINGS.items()
            if word in findings
        ]
    else:
        sentences = [verdict(comparison, rival) for rival in changes]
    if len(changes) == 1 and "not shown" in findings:
        sentences += _sensitivity(*changes.values())
    tone: Tone = "caution" if warnings or "no verdict" in findings else "plain"
    return Answer(
        "Which model is better?",
        _headline(comparison, findings),
        [*sentences, _evidence(comparison)],
        tone,
        "intervals",
        [chart for chart in charts if chart.bars],
        warnings,
    )


def _headline(comparison: Comparison, findings: Mapping[str, list[str]]) -> str:
    baseline, rivals = comparison.baseline, comparison.rivals
    if not rivals:
        return f"{baseline} is the only model, so nothing is compared"
    if len(rivals) > 1:
        counts = [f"{len(findings[word])} {words}" for word, words in _FINDINGS.items() if word in findings]
        return f"Of {len(rivals)} models set against {baseline}: {', '.join(counts)}"
    return {
        "better": f"{rivals[0]} is better than {baseline}",
        "worse": f"{baseline} is better than {rivals[0]}",
        "not shown": f"Neither {rivals[0]} nor {baseline} is shown to be better",
        "no verdict": f"These runs cannot decide between {rivals[0]} and {baseline}",
    }[next(iter(findings))]


def _sensitivity(change: Estimate) -> list[str]:
    now, at_best = (
        change.detectable(len(change.per_seed)) if change.paired else None,
        change.detectable(math.inf),
    )
    if now is None or at_best is None:
        return []
    return [
        f"That does not make them equal. A true gain of about {100 * now:.1f} points would usually have "
        f"shown; with any number of seeds, these images could show about {100 * at_best:.1f}."
    ]


def _evidence(comparison: Comparison) -> str:
    counts = sorted({len(comparison.seeds(model)) for model in comparison.models})
    seeds = amount(counts[0], "seed") if len(counts) == 1 else f"{counts[0]} to {counts[-1]} seeds"
    resamples = comparison.resamples
    return (
        f"This rests on {seeds} a model, and on {amount(comparison.support().instances, 'object')} in "
        f"{amount(len(resamples.group), 'image')}, which form {amount(len(resamples.weights), 'group')}."
    )


def _chart(title: str, estimates: Mapping[str, Estimate], signed: bool) -> Chart:
    bars: dict[str, tuple[float, Interval, str]] = {}
    for name, estimate in estimates.items():
        if (mean := estimate.mean) is not None:
            text = f"{points(mean, signed)} ({estimate.reason or span(estimate.corrected, signed)})"
            bars[name] = mean, estimate.corrected or (mean, mean), text
    reach = 1.1 * max((abs(end) for _, interval, _ in bars.values() for end in interval), default=0) or 1

    def place(value: float) -> float:
        return round(50 + 50 * value / reach if signed else 100 * value / reach, 1)

    placed = [
        Bar(name, text, place(low), place(mean), place(high))
        for name, (mean, (low, high), text) in bars.items()
    ]
    return Chart(title, placed, place(0) if signed else None)


def search_value(results: RescueResults) -> Answer:
    """Recall at the highest tabled rate of false alarms."""
    comparison, question = results.comparison, "How much would a search find?"
    rate = max(comparison.settings.false_alarms)
    recalls = {model: comparison.estimate(model, ("false_alarms", rate)) for model in comparison.models}
    means = [recall.mean for recall in recalls.values() if recall.mean is not None]
    if not means:
        return Answer(question, "The images hold nothing that is searched for", section="rescue")
    found = " to ".join(dict.fromkeys(f"{share:.0%}" for share in (min(means), max(means))))
    each = [
        f"{model} finds {points(recall.mean)}% ({recall.reason or span(recall.interval)})"
        for model, recall in recalls.items()
    ]
    sentences = [
        f"In single images, of all that is labelled {' or '.join(comparison.sought)}: {'; '.join(each)}."
    ]
    if len(each) > _MOST_NAMED:
        sentences = [f"That is the range over the {len(each)} models, in single images."]
    return Answer(
        question, f"{found}, at {amount(rate, 'false alarm')} per image", sentences, section="rescue"
    )
