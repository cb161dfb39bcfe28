import csv
import json
import os
import shutil

import pytest

from rescueaudit.reporting.contents import section_files

PRECIOUS = ("my images/**/*", "manifests/small/images.csv", "results/small/store/*/*")


def once(*rules):
    """These jobs, and the two that sum up everything."""
    return dict.fromkeys((*rules, "write_report", "bundle_study"), 1)


SCORES = ("report_accuracy", "report_intervals", "report_rescue", "draw_gallery")
SCORING = once("evaluate_run", "complete_seal", "report_protocol", *SCORES)
ONE_RUN = {"predict_split": 2, **SCORING, **once("train_model", "read_fusion_weights", "report_fusion")}
LATENCY = once("measure_latency", "report_cost")
LOCALIZATION = once("compare_methods", "report_localization")


def test_a_run_ends_with_every_table_figure_and_log(finished):
    for section in ("dataset", "accuracy", "cost", "localization"):
        assert all(path.stat().st_size > 100 for path in section_files(section, finished.results))
    logs = [path.relative_to(finished.results / "logs") for path in finished.results.glob("logs/**/*.log")]
    assert sorted(log.parts[0].removesuffix(".log") for log in logs) == sorted(finished.first_jobs.elements())
    assert "epoch 1/1" in (finished.results / "logs/train_model/yolo11n-1.log").read_text()
    assert (finished.results / "runs/lmf-yolo/1/best.safetensors").is_file()
    assert (
        "1 epochs at 64 px, initialisation: none" in (finished.results / "tables/lmf-table-5.md").read_text()
    )
    metrics = json.loads((finished.results / "evaluation/yolo11n/1/test/metrics.json").read_text())
    assert set(metrics["tiny"]) == {"ap", "ap50", "ap75", "ar", "instances"}


def test_snakemakes_own_report_has_captions(finished):
    finished.jobs("--report", "workflow.html")
    assert "How much is found" in (finished.folder / "workflow.html").read_text()


def test_a_second_run_does_nothing(finished):
    assert finished.jobs() == {}
    assert finished.jobs("--cores", "8") == {}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"seeds": [1, 2]}, {**ONE_RUN, "train_model": 2, "predict_split": 4, "evaluate_run": 2}),
        ({"models": ["yolo11n", {"name": "lmf-yolo", "epochs": 2}]}, ONE_RUN | LATENCY),
        ({"evaluate": {"threshold": 0.3}}, {**SCORING, "evaluate_run": 2}),
        ({"evaluate": {"nms_iou": 0.5}}, {**SCORING, **LATENCY, "evaluate_run": 2, "predict_split": 4}),
        ({"latency": {"warmup": 3, "passes": 1}}, LATENCY),  # two values swapped
        ({"locate": {"estimator": {"huber_delta_m": 2}}}, LOCALIZATION),
        ({"cache_gb": 1}, {"bundle_study": 1}),
    ],
)
def test_a_setting_reruns_what_depends_on_it(finished, changes, expected):
    assert finished.jobs("--dry-run", **changes) == {"record_study": 1, **expected}


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("reporting/accuracy_tables.py", once("report_accuracy")),
        ("models/lmf_yolo.py", ONE_RUN | LATENCY),
        (
            "training/optimiser.py",
            {**ONE_RUN, **LATENCY, "train_model": 2, "predict_split": 4, "evaluate_run": 2},
        ),
        ("inference/latency.py", LATENCY),
    ],
)
def test_a_change_of_code_reruns_what_uses_it(finished, module, expected):
    with finished.edited(module, lambda code: code + "\nCHANGED = 1\n"):
        assert finished.jobs("--dry-run") == expected


def test_a_docstring_or_comment_reruns_nothing(finished):
    with finished.edited("training/trainer.py", lambda code: code.replace('"""', '"""Now: ', 1) + "# note\n"):
        assert finished.jobs("--dry-run") == {}


def test_an_audit_that_changes_no_split_stops_there(finished):
    changed = {"audit": {"frame_gap": 24}}
    for changes in (changed, {}):
        assert finished.jobs(**changes) == once(
            "record_study", "audit_dataset", "report_dataset", "report_intervals", "report_rescue"
        )


def shrink_a_box(project, split):
    """Edit a label without changing the file's size or date."""
    with (project.folder / "manifests/small/images.csv").open() as file:
        image = next(row["image"] for row in csv.DictReader(file) if row["split"] == split)
    path = project.dataset / image.replace("images", "labels").replace(".jpg", ".txt")
    before, text = path.stat(), path.read_text()
    path.write_text(text[: -len("00000000\n")] + "03000000\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_test_label_is_rescored_and_nothing_is_retrained(finished):
    shrink_a_box(finished, "test")
    assert finished.command("reseal", "study.yaml", "--reason", "a box was too large").returncode == 0
    jobs = finished.jobs()
    assert (jobs["evaluate_run"], jobs["train_model"], jobs["predict_split"]) == (2, 0, 0)


def test_forceall_loses_nothing_and_repeats_the_tables(finished):
    precious, tables = finished.state(*PRECIOUS), finished.state("results/small/tables/*-[2-69a-c]*")
    assert finished.jobs("--forceall") == finished.first_jobs
    assert finished.state(*PRECIOUS) == precious
    assert all(path.read_bytes() == content for path, (content, _) in tables.items())


def test_a_rule_reruns_alone_and_a_lost_link_is_restored(finished):
    (finished.results / "tables/lmf-table-7.tex").unlink()
    assert finished.jobs() == once("report_cost")
    precious = finished.state(*PRECIOUS)
    (finished.results / "runs/yolo11n/1").unlink()
    assert finished.jobs("train") == {"train_model": 1}
    assert finished.jobs() == {}
    assert finished.state(*PRECIOUS) == precious


def test_paper_rebuilds_the_same_files_without_the_dataset(finished, tmp_path):
    shutil.copytree(
        finished.folder, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("my images")
    )
    done = finished.command("paper", tmp_path / "copy/results/small", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stdout
    originals = finished.state("results/small/tables/*", "results/small/figures/*")
    for path, (content, _) in originals.items():
        assert (tmp_path / "out" / path.relative_to(finished.results)).read_bytes() == content

    (tmp_path / "copy/results/small/stamps/yolo11n/1.stamp").write_text("a later run")
    stale = finished.command("paper", tmp_path / "copy/results/small", "-o", tmp_path / "out")
    assert (stale.returncode, "of another run" in stale.stdout) == (2, True)


def test_a_training_label_retrains_and_the_old_runs_stay(finished):
    """The last test, since it leaves the study out of date."""
    old_runs = finished.state("results/small/store/*/*")
    shrink_a_box(finished, "train")
    assert finished.jobs("train")["train_model"] == 2
    jobs = finished.jobs("--dry-run")
    assert (jobs["predict_split"], jobs["compare_methods"]) == (4, 0)
    new_runs = finished.state("results/small/store/*/*")
    assert old_runs.items() < new_runs.items()
    assert len(new_runs) == 2 * len(old_runs)
