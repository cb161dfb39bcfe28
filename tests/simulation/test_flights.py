import numpy as np
import pytest

from rescueaudit.geolocation.detections import read_detections
from rescueaudit.geolocation.experiment import compare_methods
from rescueaudit.geolocation.frames import read_frames
from rescueaudit.reporting.localization_results import LocalizationResults, numbers
from rescueaudit.settings.locate import NO_ERRORS, EstimatorSettings, FlightSettings
from rescueaudit.simulation.flights import simulate_flights

FILES = ("frames.csv", "dem.tif", "detections.csv", "truth.csv")


def fly(folder, **settings):
    simulate_flights(FlightSettings(**NO_ERRORS | settings), folder)
    return folder


def score(folder):
    compare_methods(*(folder / name for name in FILES), EstimatorSettings(), folder)
    return LocalizationResults.read(folder, simulated=True)


def test_without_errors_every_method_is_within_a_centimetre_in_the_papers_geometry(tmp_path):
    results = score(fly(tmp_path, flights=25, seed=3))
    assert numbers(results.estimates, "error_m").max() < 0.01
    assert results.summary["data"]["valid_rays"] == results.summary["data"]["rays"]
    assert 50 <= results.summary["data"]["sequences"] <= 75
    cameras_enu = numbers(results.rays, "camera_east_m", "camera_north_m", "camera_up_m")
    for values, low, high in [
        (numbers(results.rays, "above_ground_m"), 10.23, 41.37),
        (np.linalg.norm(cameras_enu[:2], axis=0), 3.77, 112.36),
        (np.linalg.norm(cameras_enu, axis=0), 17.66, 118.29),
    ]:
        assert low <= values.min() < values.max() <= high
        assert np.ptp(values) > 0.8 * (high - low)
    assert np.ptp(numbers(results.rays, "height_m")) > 30


def test_a_seed_fixes_every_byte(tmp_path):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        simulate_flights(FlightSettings(flights=2, seed=seed), tmp_path / name)
    for file in FILES:
        a, b, c = ((tmp_path / name / file).read_bytes() for name in "abc")
        assert a == b != c


def test_biases_hold_for_a_flight_and_noise_has_its_size(tmp_path):
    exact = fly(tmp_path / "exact", flights=20)
    noisy = fly(tmp_path / "noisy", flights=20, altitude_bias_m=2, attitude_noise_deg=0.5, box_noise_px=3)
    true, logged = read_frames(exact / "frames.csv"), read_frames(noisy / "frames.csv")
    altitude_errors = (logged.cameras.geodetic - true.cameras.geodetic)[:, 2]
    by_flight = [altitude_errors[np.array(true.flights) == name] for name in sorted(set(true.flights))]
    assert max(map(np.ptp, by_flight)) < 1e-4
    assert np.std([errors[0] for errors in by_flight]) == pytest.approx(2, rel=0.35)
    assert (logged.cameras.attitude_deg - true.cameras.attitude_deg)[:, 1:].std() == pytest.approx(
        0.5, rel=0.1
    )
    shifts_px = (
        read_detections(noisy / "detections.csv").pixels - read_detections(exact / "detections.csv").pixels
    )
    assert shifts_px.std() == pytest.approx(3, rel=0.1)


def test_outliers_have_their_share(tmp_path):
    misses_m = np.hypot(
        *numbers(score(fly(tmp_path, flights=15, outlier_share=0.2)).rays, "east_m", "north_m")
    )
    assert np.mean(misses_m > 1) == pytest.approx(0.2, abs=0.06)
