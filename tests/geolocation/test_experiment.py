import pytest

from rescueaudit.csvfiles import read_csv
from rescueaudit.errors import InputError
from rescueaudit.geolocation.experiment import compare_methods
from rescueaudit.geolocation.truth import write_truth
from rescueaudit.settings.locate import EstimatorSettings, LocateSettings
from rescueaudit.textfiles import read_json


@pytest.fixture
def compare(write_shots, flat, aimed, tmp_path):
    """One flight: three rays 2 m east of the target, a pause, and one 6 m west of it."""

    def compare(truth):
        views = [(0, 2), (1, 2), (2, 2), (30, -6)]
        shots = [
            aimed((time, 40, 30), miss_enu=(east, 0, 0)) | {"time": time, "target": "a"}
            for time, east in views
        ]
        frames, detections = write_shots([*shots, {"time": 31, "target": "unsurveyed"}])
        write_truth(tmp_path / "truth.csv", truth)
        compare_methods(frames, flat, detections, tmp_path / "truth.csv", EstimatorSettings(), tmp_path)
        return read_json(tmp_path / "summary.json")

    return compare


def test_one_error_per_sequence_and_one_estimate_per_flight_under_g(compare, tmp_path):
    summary = compare({"A": (45.5, 16.5), "unseen": (45.51, 16.5)})
    rows = read_csv(tmp_path / "estimates.csv", ["method"])
    assert len(rows) == 15 * 2
    assert [row.number("east_m") for row in rows if row["method"] == "G0R0H0"] == [2, -6]
    assert [row.number("east_m") for row in rows if row["method"] == "G1R0H0"] == [0, 0]
    expected = {"mean_m": 4, "median_m": 4, "rmse_m": 20**0.5, "p90_m": 5.6, "p95_m": 5.8}
    assert summary["errors"]["mean"] == pytest.approx(expected, abs=1e-4)
    assert summary["errors"]["gcr-hrco"] == summary["errors"]["G1R1H1"]
    counts = [
        summary["data"][key] for key in ("sequences", "rays", "targets_without_truth", "targets_without_fix")
    ]
    assert counts == [2, 4, 1, 1]


@pytest.mark.parametrize(
    ("truth", "message"),
    [({"b": (45.5, 16.5)}, "names none of the detected"), ({"a": (16.5, 45.5)}, "off the DEM")],
)
def test_truth_that_does_not_fit(compare, truth, message):
    with pytest.raises(InputError, match=message):
        compare(truth)


@pytest.mark.parametrize(
    ("section", "message"),
    [({"simulate": {}, "dem": "a.tif"}, "not both"), ({"frames": "f", "dem": "d"}, "`truth`")],
)
def test_flights_come_from_one_source(section, message):
    with pytest.raises(ValueError, match=message):
        LocateSettings.model_validate(section)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [("frames.csv", {"gcr-hrco": 5.1, "median": 3.5}), ("frames-as-logged.csv", {"gcr-hrco": 22.1})],
)
def test_the_surveyed_flight(shared_data, tmp_path, frames, expected):
    files = (
        shared_data / "surveyed-flight" / name
        for name in (frames, "ground.tif", "detections.csv", "truth.csv")
    )
    compare_methods(*files, EstimatorSettings(), tmp_path)
    errors = read_json(tmp_path / "summary.json")["errors"]
    assert {name: errors[name]["mean_m"] for name in expected} == pytest.approx(expected, abs=0.05)
