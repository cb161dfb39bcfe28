"""In plain words: what leaked, how the test set was used, whether runs compare, and which claims hold."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from rescueaudit.audit.manifest import Manifest
from rescueaudit.claims.verdicts import DIFFERS, INCONCLUSIVE, REPRODUCED
from rescueaudit.datasets.dataset import SPLITS
from rescueaudit.geolocation.methods import DEFAULT_METHOD, METHODS
from rescueaudit.reporting import arithmetic, claims
from rescueaudit.reporting.leak_cost import LeakResults
from rescueaudit.reporting.localization_results import LocalizationResults
from rescueaudit.reporting.model_answers import better_model, search_value
from rescueaudit.reporting.page import Answer
from rescueaudit.reporting.protocol_table import ProtocolResults
from rescueaudit.reporting.rescue_results import amount
from rescueaudit.reporting.seeds import paired_points
from rescueaudit.seal.usage import Usage


def study_answers(results: Mapping[str, Any], usage: Usage) -> list[Answer]:
    """`results` are those of the study's sections, by name."""
    protocol: ProtocolResults = results["protocol"]
    failed = _failed_checks(protocol)
    doubts = [
        f"The protocol checks warn of: {failed}. A difference may not be the model's doing." * bool(failed),
        "Tuning on the test set cannot be ruled out: see how often it was used." * (not usage.clean),
    ]
    answers = [
        better_model(results["intervals"].comparison, list(filter(None, doubts))),
        leaks(results["dataset"].manifest, results.get("leak_cost")),
        use_of_test_set(usage),
        equal_treatment(protocol),
        search_value(results["rescue"]),
    ]
    if "localization" in results:
        answers.append(position_error(results["localization"]))
    return [*answers, published_claims(results.get("claims"), results.get("arithmetic"))]


def leaks(manifest: Manifest, cost: LeakResults | None = None) -> Answer:
    used = {record.image: record for record in manifest.images if record.split in SPLITS}
    sizes = Counter(record.group for record in used.values())
    linked, own = sum(size for size in sizes.values() if size > 1), manifest.summary.get("source_split")
    crossing = sum(used[a].split != used[b].split for a, b, *_ in manifest.pairs if a in used and b in used)
    share = (
        f"{linked:,} of {amount(len(used), 'image')} are linked to another, as copies or neighbouring frames."
    )
    if own and own["leaking_images"]:
        headline = f"{amount(own['leaking_images'], 'image')} in the dataset's own split"
        sentences = [
            f"There, {own[split]['copy_in_train']:,} of {own[split]['images']:,} {split} "
            "images have a copy in train."
            for split in SPLITS[1:]
            if own[split]["images"]
        ]
    else:
        headline = "No leak was found in this study's split"
        sentences = ["No link crosses the dataset's own split." if own else "The dataset came with no split."]
    if crossing:
        headline = f"{amount(crossing, 'linked pair')} across this study's split"
    sentences.append(share + " This study's split keeps them together." * bool(linked and not crossing))
    if hashes_only := not manifest.summary["settings"]["audit"]["match_features"]:
        sentences.append("Feature matching was off, so cropped or turned copies may remain.")
    if cost:
        leaky, clean = ([run["ap"] for run in runs] for runs in cost.metrics.values())
        sentences.append(
            f"Training on copies of test images changed the mAP50-95 of {cost.model} by "
            f"{paired_points(leaky, clean)} points{' (mean ± SD over seeds)' * (len(leaky) > 1)}."
        )
    doubt = crossing or hashes_only or (own and own["leaking_images"])
    return Answer("What leaked?", headline, sentences, "caution" if doubt else "good", "dataset")


def use_of_test_set(usage: Usage) -> Answer:
    if usage.clean:
        headline = "Once for each run" + ", and on altered images" * bool(usage.variants)
    elif not usage.sealed:
        headline = "Unknown"
    else:
        headline = "At least " * bool(usage.prior_use or usage.unrecorded) + amount(usage.scorings, "time")
    return Answer(
        "How often was the test set used?", headline, [usage.text], "good" if usage.clean else "caution"
    )


def equal_treatment(protocol: ProtocolResults) -> Answer:
    question = "Were the runs trained alike?"
    outside = [
        f"Of an outside command ({', '.join(protocol.outside)}), only what it was asked to do is checked."
    ]
    notes = outside if protocol.outside else []
    if protocol.warnings:
        texts = [warning.text for warning in protocol.warnings]
        return Answer(question, f"No: {_failed_checks(protocol)}", texts + notes, "caution", "protocol")
    passed = (
        "The records show no difference in schedule, initialisation, settings or code, and no missing seed."
    )
    return Answer(question, "Every check passes", [passed, *notes], "good", "protocol")


def _failed_checks(protocol: ProtocolResults) -> str:
    return ", ".join(dict.fromkeys(warning.check.lower() for warning in protocol.warnings))


def published_claims(
    judged: claims.ClaimsResults | None, sums: arithmetic.ArithmeticResults | None
) -> Answer:
    question = "Which published claims hold?"
    if judged is None:
        return Answer(question, "None was checked", ["The study file names no paper under claims."])
    counts = Counter(finding.verdict for finding in judged.findings)
    decided = (
        f"{counts[REPRODUCED]} reproduced, {counts[DIFFERS]} differing, {counts[INCONCLUSIVE]} inconclusive"
    )
    sentences = claims.summary_sentences(judged) + (arithmetic.summary_sentences(sums) if sums else [])
    headline = f"{decided}, of {len(judged.findings)}"
    return Answer(question, headline, sentences, "caution" if counts[DIFFERS] else "plain", "claims")


def position_error(results: LocalizationResults) -> Answer:
    errors = results.summary["errors"]
    methods = [name for name in (DEFAULT_METHOD, "gcr-hrco", "single-frame") if name in errors]
    others = "; ".join(f"{METHODS[name]}, {errors[name]['median_m']:.2f} m" for name in methods)
    return Answer(
        "How well are people placed on the map?",
        f"A median error of {errors[methods[0]]['median_m']:.2f} m" + ", in simulation" * results.simulated,
        [f"{others}.", results.provenance],
        section="localization",
    )
