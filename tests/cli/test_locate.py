import pytest
import typer
from typer.testing import CliRunner

from rescueaudit.cli.locate import locate
from rescueaudit.csvfiles import read_csv
from rescueaudit.errors import InputError
from rescueaudit.geolocation.methods import METHODS
from rescueaudit.geolocation.truth import read_truth
from rescueaudit.settings.locate import FlightSettings
from rescueaudit.simulation.flights import simulate_flights


def invoke(*arguments):
    app = typer.Typer(rich_markup_mode=None)
    app.command()(locate)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, terminal_width=200)


def run(folder, out, *options, frames="frames.csv", dem="dem.tif"):
    return invoke(
        folder / frames, "--dem", folder / dem, "--detections", folder / "detections.csv", "-o", out, *options
    )


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two flights")
    simulate_flights(FlightSettings(**dict.fromkeys(FlightSettings.model_fields, 0) | {"flights": 2}), folder)
    return folder


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_offered_and_finds_the_people(flights, tmp_path, method):
    result = run(flights, tmp_path, "--method", method)
    truth = read_truth(flights / "truth.csv")
    assert read_truth(tmp_path / "targets.csv") == {k: pytest.approx(v, abs=1e-7) for k, v in truth.items()}
    assert "flight01  {:.6f}, {:.6f}  33T".format(*truth["flight01"]) in result.stdout
    assert method in invoke("--help").stdout


def test_bad_arguments_name_the_cause(flights, tmp_path):
    with pytest.raises(InputError, match="Did you mean `gcr-hrco`"):
        run(flights, tmp_path, "--method", "gcr_hrco")
    with pytest.raises(InputError, match="Cannot write into"):
        run(flights, flights / "truth.csv")


def test_a_real_flight_with_wrong_altitudes_has_every_position_flagged(shared_data, tmp_path):
    result = run(shared_data / "surveyed-flight", tmp_path, frames="frames-as-logged.csv", dem="ground.tif")
    rows = read_csv(tmp_path / "targets.csv", ["flags"])
    assert ["rays-disagree" in row["flags"] for row in rows] == [True] * 24
    assert "wrong altitude" in result.stderr
