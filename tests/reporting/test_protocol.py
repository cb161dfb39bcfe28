import copy

import pytest

from rescueaudit.claims.records import read_records
from rescueaudit.reporting import accuracy, protocol_table
from rescueaudit.reporting.protocol import protocol_warnings, study_warnings
from rescueaudit.reporting.provenance import study_provenance, training_provenance
from rescueaudit.study import Study, merge
from rescueaudit.textfiles import read_json, write_json


@pytest.fixture(scope="module")
def finished(make_study):
    return make_study({"yolo11n": 0.6, "lmf-yolo": 0.7, "short": {"quality": 0.5, "epochs": 2}})


@pytest.fixture
def records(finished):
    runs = copy.deepcopy(read_records(*finished, ["yolo11n", "lmf-yolo"]))
    return {model: {seed: run | {"trainer": "t"} for seed, run in own.items()} for model, own in runs.items()}


@pytest.mark.parametrize(
    ("change", "check", "text"),
    [
        ({"completed_epochs": 3}, "Schedule", "4 epochs, but lmf-yolo seed 3 ran 3, 0 without mosaic."),
        ({"mosaic_free_epochs": 1}, "Schedule", "1 without mosaic, but yolo11n seed 1 ran 4, 0 without"),
        ({"identity": {"weights": "abc"}}, "Initialisation", "confounded"),
        ({"identity": {"settings": {"batch": 2}}}, "Settings", "differ in batch."),
        ({"trainer": "u"}, "Code", "the training code"),
        ({"identity": {"code": "new"}}, "Code", "the code of lmf-yolo"),
        ({"machine": {"torch": "9"}}, "Code", "the version of PyTorch"),
    ],
)
def test_a_change_to_one_run_is_found(records, change, check, text):
    assert protocol_warnings(records) == []
    records["lmf-yolo"][3] = merge(records["lmf-yolo"][3], change)
    (warning,) = protocol_warnings(records)
    assert warning.check == check
    assert text in warning.text


def test_an_older_record_is_no_change_of_code(records):
    del records["yolo11n"][1]["trainer"]
    assert protocol_warnings(records) == []


def test_missing_seeds_are_found_with_or_without_records(finished):
    (warning,) = protocol_warnings({"a": {1: {}, 2: {}}, "b": {1: {}}})
    assert warning.text == "Missing seeds: b has no seed 2."
    study, layout = finished
    (warning,) = study_warnings(study.model_copy(update={"seeds": (1, 2)}), layout, ["lmf-yolo"])
    assert "left out (lmf-yolo seed 3)" in warning.text


def test_a_warning_shows_in_the_tables_that_it_affects(finished):
    results = accuracy.read(*finished)
    assert all("short seed 1 ran 2" in table(results).provenance for table in accuracy.TABLES.values())
    assert "Unequal" not in study_provenance(*finished, ["yolo11n", "lmf-yolo"])
    rows = protocol_table.checks_table(protocol_table.read(*finished)).rows
    assert [row[1] for row in rows] == ["warning", "passed", "passed", "passed", "passed"]


def test_reimplementations_are_labelled(records):
    study = Study(name="s", dataset={"path": "d"}, models=["yolo11n", "deyolo"])
    text = training_provenance(study, dict.fromkeys(["yolo11n", "deyolo"], records["yolo11n"][1]))
    assert text.endswith("Reimplementations, not their authors' code: deyolo.")


def test_an_outside_commands_runs_need_no_history(make_study):
    study, layout = make_study({"yolo11n": 0.6, "theirs": 0.7}, seeds=(1, 2))
    for seed in study.seeds:
        folder = layout.run("theirs", seed)
        identity = read_json(folder / "run.json")["identity"]
        write_json(folder / "run.json", {"format_version": 1, "identity": identity, "outside": True})
        (folder / "epochs.csv").unlink()
    results = accuracy.read(study, layout)
    tables = {name: table(results) for name, table in accuracy.TABLES.items()}
    assert tables["lmf-table-c4"].rows[-1] == ["theirs", "2", *["n/a"] * 4]
    assert ["Optimization", "Optimizer", "AdamW", "n/a"] in tables["lmf-table-3"].rows
    assert "theirs, an outside command" in results.provenance
    assert len(accuracy.FIGURES["lmf-figure-3"](results).axes[0].lines) == 2
