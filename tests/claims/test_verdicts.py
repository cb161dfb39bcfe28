import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescueaudit.claims.evidence import Evidence
from rescueaudit.claims.files import store_claims
from rescueaudit.claims.judging import judge_paper
from rescueaudit.claims.schema import Paper
from rescueaudit.claims.verdicts import compare
from rescueaudit.evaluation.study_comparison import compare_study
from rescueaudit.reporting import claims
from rescueaudit.study import Study, merge

DIFFERENCE = "lmf-yolo minus yolo11n"


@pytest.fixture(scope="module")
def finished(make_study):
    evidence = Evidence(*make_study(scenes=90, evaluate={"resamples": 200}, claims=["lmf-yolo-pdd"]))
    assert evidence.records and evidence.images
    return evidence


@pytest.fixture
def evidence(finished):
    """To be altered. It shares the scores."""
    own = copy.copy(finished)
    own.records = copy.deepcopy(finished.records)
    return own


def restudy(evidence, **changes):
    evidence.study = Study.model_validate(merge(evidence.study.model_dump(mode="json"), changes))


def judge(evidence, row, column, value, table=(), **changes):
    paper = {
        "name": "Doe",
        "dataset": {"name": "Moors", "split": "same"},
        "protocol": {"epochs": 4, "weights": "none"},
        "tables": [
            {"source": "T", "columns": [column], "rows": {row: [value]}, "evaluator": "coco", **dict(table)}
        ],
    }
    (finding,) = judge_paper(Paper.model_validate(merge(paper, changes)), evidence)
    return finding


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((44.4, 46.4), "reproduced"),
        ((44.3, 45.5), "inconclusive"),
        ((40.0, 50.0), "inconclusive"),
        ((46.4, 47.0), "inconclusive"),
        ((46.5, 47.0), "differs"),
        ((40.0, 44.3), "differs"),
    ],
)
def test_the_rule(interval, verdict):
    assert compare(interval, 45.4, 1) == verdict


@given(st.floats(-5, 5), st.floats(0, 3), st.floats(0, 3))
def test_a_wider_interval_never_gains_a_verdict(centre, width, more):
    narrow, wide = (compare((centre - half, centre + half), 0, 1) for half in (width, width + more))
    assert wide in (narrow, "inconclusive")


@pytest.mark.parametrize(("evaluator", "split"), [("coco", "test"), ("ultralytics", "test"), ("coco", "val")])
def test_a_claim_is_held_against_its_own_evaluator_and_split(evidence, evaluator, split):
    estimate = compare_study(evidence.study, evidence.layout, split, evaluator).estimate("lmf-yolo")
    finding = judge(evidence, "lmf-yolo", "ap", "0.5", {"evaluator": evaluator, "split": split})
    assert finding.ours == "{:.4f} [{:.4f}, {:.4f}]".format(estimate.mean, *estimate.interval)


@pytest.mark.parametrize(
    ("row", "unit", "factor"),
    [("lmf-yolo", "fraction", 1), ("lmf-yolo", "percent", 100), (DIFFERENCE, "fraction", 100)],
)
def test_each_verdict_in_each_unit(evidence, row, unit, factor):
    comparison = compare_study(evidence.study, evidence.layout, "test", "coco")
    estimate = (comparison.difference if row == DIFFERENCE else comparison.estimate)("lmf-yolo")
    half = estimate.interval[1] - estimate.mean
    assert half > 0.01

    def verdict(value, **table):
        return judge(evidence, row, "ap", f"{factor * value:.4f}", {"unit": unit, **table}).verdict

    assert verdict(estimate.mean) == "inconclusive"
    assert verdict(estimate.mean, tolerance=100 * half + 0.1) == "reproduced"
    assert verdict(estimate.mean + half + 0.009) == "inconclusive"
    assert verdict(estimate.mean + half + 0.011) == "differs"


def test_f1_lies_between_ultralytics_precision_and_recall(evidence):
    precision, recall, f1 = (
        float(judge(evidence, "yolo11n", metric, "0.5", {"evaluator": "ultralytics"}).ours.split()[0])
        for metric in ("precision", "recall", "f1")
    )
    assert f1 == pytest.approx(2 * precision * recall / (precision + recall), abs=0.005)


@pytest.mark.parametrize("split", ["unpublished", "dataset"])
def test_on_a_redrawn_split_only_differences_are_judged(evidence, split):
    alone, count, paired = (
        judge(evidence, *claim, dataset={"split": split})
        for claim in (("yolo11n", "ap", "0.9"), ("test", "images", "1"), (DIFFERENCE, "ap", "-50"))
    )
    assert {(f.verdict, f.note) for f in (alone, count)} == {("no verdict", "different split")}
    assert (paired.verdict, paired.note) == ("differs", "same protocol, different split")


def test_a_datasets_own_split_counts_only_if_no_image_has_moved(evidence):
    evidence.images = [i._replace(source_split=i.split.replace("excluded", "")) for i in evidence.images]
    assert judge(evidence, "yolo11n", "ap", "0.99", dataset={"split": "dataset"}).verdict == "differs"
    evidence.images[0] = evidence.images[0]._replace(split="excluded", source_split="train")
    assert judge(evidence, "yolo11n", "ap", "0.99", dataset={"split": "dataset"}).verdict == "no verdict"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"protocol": {"epochs": 200}}, "shortened schedule (4 epochs, not 200)"),
        ({"protocol": {"weights": "pretrained"}}, "other initialisation (none, not pretrained)"),
        ({"protocol": {"image_size": 640}}, "other settings (image_size 128, not 640)"),
        ({"protocol": {"nms_iou": 0.5}}, "other settings (nms_iou 0.7, not 0.5)"),
        ({"dataset": {"classes": 6}}, "another dataset (class count 1, not 6)"),
        ({"dataset": {"images": 879}}, "images, not 879)"),
        ({"dataset": {"infrared": True}}, "another dataset (no RGB-IR pairs)"),
    ],
)
def test_another_protocol_or_dataset_gives_no_verdict(evidence, changes, reason):
    finding = judge(evidence, DIFFERENCE, "ap", "-50", **changes)
    assert (finding.verdict, len(finding.notes)) == ("no verdict", 1)
    assert reason in finding.note


def test_one_run_that_stopped_early_withholds_the_verdict_unless_by_the_papers_rule(evidence):
    run = evidence.records["yolo11n"][3]
    run["completed_epochs"], run["identity"]["settings"]["patience"] = 3, 2
    verdicts = [judge(evidence, DIFFERENCE, "ap", "-50", protocol={"patience": n}).verdict for n in (0, 3, 2)]
    assert verdicts == ["no verdict", "no verdict", "differs"]
    assert judge(evidence, "lmf-yolo", "ap", "0.99").verdict == "differs"


def test_too_little_or_simulated_evidence_gives_no_verdict(evidence):
    assert judge(evidence, "yolo11n", "apl", "0.99").note.startswith("too few instances or groups")
    restudy(evidence, seeds=[1, 2])
    assert judge(evidence, "yolo11n", "ap", "0.99").note == "too few seeds (2, under 3)"
    restudy(evidence, dataset={"simulate": {}})
    for claim in (("yolo11n", "ap", "0.99"), ("source", "images", "1")):
        finding = judge(evidence, *claim)
        assert (finding.verdict, finding.note, finding.ours) == ("no verdict", "simulated data", "")


def test_counts_and_sizes_are_compared_to_the_last_digit(evidence):
    images = len(evidence.images)
    verdicts = {
        ("source", "images", str(images)): "reproduced",
        ("source", "images", str(images + 1)): "differs",
        ("pool", "images", str(sum(image.split != "excluded" for image in evidence.images))): "reproduced",
        ("yolo11n", "parameters", "2582347"): "reproduced",
        ("yolo11n", "parameters", "2582348"): "differs",
        ("yolo11n", "parameters", "2.6 M"): "reproduced",
        ("yolo11n", "parameters", "2.60 M"): "differs",
        ("deyolo", "parameters", "6.0 M"): "not run",
    }
    assert {claim: judge(evidence, *claim).verdict for claim in verdicts} == verdicts
    first = evidence.images[0]
    evidence.images = [first, first, first._replace(sha256="b", phash=f"{int(first.phash, 16) ^ 0b111:x}")]
    assert judge(evidence, "source", "exact_pairs", "1").verdict == "reproduced"
    assert [
        judge(evidence, "source", "phash_pairs", "1", protocol={"phash_distance": d}).ours for d in (2, 3)
    ] == ["1", "3"]


def test_a_model_is_found_by_architecture_and_not_by_a_borrowed_name(evidence):
    restudy(evidence, models=[{"name": "lmf-yolo", "architecture": "yolo11n"}])
    assert (evidence.model("lmf-yolo"), evidence.model("YOLO11n").name) == (None, "lmf-yolo")


def test_latency_is_judged_on_the_same_hardware_only(evidence):
    timings = evidence.latency["results"]
    timings = [timings[0] | {"engine": "openvino", "median_ms": 5.0}, *timings]
    machine = {"gpu": "NVIDIA GeForce RTX 4060 Ti"}
    evidence.latency = merge(evidence.latency, {"machine": machine, "results": timings})

    def verdict(value, hardware, **table):
        return judge(evidence, "yolo11n", "median_ms", value, {"hardware": hardware, **table}).verdict

    assert [verdict(value, "rtx 4060 Ti") for value in ("21", "23")] == ["reproduced", "differs"]
    assert verdict("20", "RTX 4060") == "no verdict"
    assert verdict("20", "RTX 4060 Ti", precision="fp16") == "not run"


def test_localization(evidence):
    claim = ("GCR-HRCO", "mean_m", "3.305")
    assert judge(evidence, *claim).verdict == "not run"
    evidence.localization = {
        "data": {"flights": 7, "frames": 154},
        "errors": {"gcr-hrco": {"mean_m": 3.0}},
        "intervals": {"gcr-hrco": {"mean_m": [2.4, 3.6]}},
    }
    restudy(evidence, locate={"simulate": {}})
    assert judge(evidence, *claim).note == "simulated data"
    restudy(
        evidence, locate={"simulate": None} | dict.fromkeys(("frames", "dem", "detections", "truth"), "f")
    )
    assert judge(evidence, *claim).verdict == "reproduced"
    assert judge(evidence, *claim, {"tolerance": 0.5}).verdict == "inconclusive"
    assert judge(evidence, *claim, dataset={"frames": 92}).note == "another dataset (154 frames, not 92)"
    assert judge(evidence, "all", "flights", "6").verdict == "differs"
    evidence.localization["intervals"]["gcr-hrco"]["mean_m"] = None
    assert judge(evidence, *claim).note.startswith("too few flights")


def test_the_section_accounts_for_every_claim(finished):
    store_claims(finished.study.claims, finished.layout)
    results = claims.read(finished.study, finished.layout)
    assert all(finding.note for finding in results.findings if finding.verdict in ("no verdict", "not run"))
    assert {f.source for f in results.findings if f.verdict in ("reproduced", "differs")} == {"Table 7"}
    summary, full = (table(results) for table in claims.TABLES.values())
    assert sum(int(cell) for row in summary.rows for cell in row[2:7]) == len(full.rows) == 123
    assert claims.summary_sentences(results)[0] == (
        "Of the 123 claims of LMF-YOLO on PDD, 3 are reproduced, 1 differs, 108 have no verdict, "
        "11 were not run."
    )
