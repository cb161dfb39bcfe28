import pytest

from rescueaudit.csvfiles import read_csv
from rescueaudit.errors import InputError
from rescueaudit.geolocation.targets import locate_targets
from rescueaudit.settings.locate import EstimatorSettings

AROUND = [(60, 5, 45), (40, 45, 50), (-10, 70, 60), (-55, 20, 48)]


@pytest.fixture
def locate(write_shots, flat, tmp_path):
    def locate(shots, method="gcr-hrco"):
        frames, detections = write_shots(shots)
        locate_targets(frames, flat, detections, method, EstimatorSettings(), tmp_path / "out")
        return [row.cells for row in read_csv(tmp_path / "out/targets.csv", ["target"])]

    return locate


def test_each_column(locate, aimed):
    shots = [
        aimed(offset) | {"target": "Ana", "score": score, "time": f"2026-05-03 14:07:0{second}"}
        for offset, score, second in zip(AROUND, (0.5, 0.9, None, 0.6), (4, 1, 9, 2), strict=True)
    ]
    ana, sky = locate([*shots, {"target": "sky", "pitch_deg": 5, "time": "2026-05-03 14:08:00"}])
    assert ana == {
        "target": "Ana",
        "latitude": "45.500000000",
        "longitude": "16.500000000",
        "mgrs": "33TXL1718939590",
        "height_m": "0.0000",
        "radius95_m": "",
        "rays": "4",
        "score": "0.900",
        "first_seen": "2026-05-03T14:07:01",
        "last_seen": "2026-05-03T14:07:09",
        "best_image": "1.jpg",
        "flags": "",
        "flight": "",
    }
    assert [sky[name] for name in ("latitude", "longitude", "mgrs", "rays", "flags")] == [
        "",
        "",
        "",
        "0",
        "no-fix",
    ]


@pytest.mark.parametrize(
    ("views", "flags"),
    [
        ([(o, 0) for o in AROUND[:2]], "few-rays"),
        ([(o, 0) for o in AROUND] + [((0, 50, 50), 30)], "stray-rays"),
        ([(o, east) for o in AROUND for east in (0, 40)], "rays-disagree"),
        ([((0, 12, 15), east) for east in (-1, 0, 1)], "far-from-intersections low-parallax"),
        ([((east, north, 20), 0) for east, north in [(200, 0), (0, 200), (-150, 150)]], "shallow-rays"),
    ],
)
def test_doubtful_positions_are_flagged(locate, aimed, views, flags):
    (row,) = locate([aimed(offset, miss_enu=(east, 0, 0)) | {"target": "a"} for offset, east in views])
    assert set(flags.split()) <= set(row["flags"].split())


def test_unnamed_detections_are_one_person_per_flight(locate, aimed):
    shots = [
        aimed(o, (north, 16.5, 0)) | {"flight": name}
        for name, north in [("a", 45.5), ("b", 45.51)]
        for o in AROUND
    ]
    assert [(row["target"], float(row["latitude"]), row["flags"]) for row in locate(shots)] == [
        ("a", 45.5, "assumed-one-target"),
        ("b", 45.51, "assumed-one-target"),
    ]


def test_no_fix_at_all_is_an_error_that_leaves_no_old_position(locate, tmp_path):
    locate([{}])
    with pytest.raises(InputError, match=r"No detection gave a position \(1 near-or-above-horizon\)"):
        locate([{"pitch_deg": 90}])
    assert "45.5" not in (tmp_path / "out/targets.csv").read_text()
    assert read_csv(tmp_path / "out/rays.csv", ["reason"])[0]["reason"] == "near-or-above-horizon"


def test_an_input_is_never_overwritten(write_shots, flat, tmp_path):
    frames, detections = write_shots([{}])
    with pytest.raises(InputError, match="would replace"):
        locate_targets(
            frames, flat, detections.rename(tmp_path / "targets.csv"), "mean", EstimatorSettings(), tmp_path
        )
