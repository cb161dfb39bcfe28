from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rescueaudit.geolocation import adjustment, calibration
from rescueaudit.geolocation.detections import read_detections
from rescueaudit.geolocation.frames import read_frames
from rescueaudit.geolocation.geodesy import to_ecef
from rescueaudit.geolocation.views import Views
from rescueaudit.settings.locate import EstimatorSettings, FlightSettings, PriorSettings
from rescueaudit.simulation.flights import CONSUMER_ERRORS
from rescueaudit.simulation.trials import run_trial

PEOPLE = {"a": (-30, 10), "b": (5, -20), "c": (35, 25), "d": (-10, 45), "e": (20, -40), "f": (55, 0)}
STEADY = (2.0, 4.0, -1.0, 1.0, 3.0, -2.0)


def misses_m(photograph, located):
    return np.array([photograph.miss_m(target, PEOPLE[target.name]) for target in located.targets])


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.floats(-180, 180), st.floats(-90, -35), st.floats(-180, 180))
def test_the_model_is_the_cameras_and_its_derivatives_are_its_own(cast, flat, yaw, pitch, roll):
    shot = {"yaw_deg": yaw, "pitch_deg": pitch, "roll_deg": roll, "u": 2600, "v": 1200}
    seen = cast(flat, shot)
    views = Views.of(seen.frames, seen.rays, np.arange(1), PriorSettings())
    point = views.local.to_enu(seen.rays.hits_ecef)
    assert views.measured[0] == pytest.approx([0.3, -0.15])
    assert views.linearise(point, np.zeros(6)).residuals == pytest.approx(0, abs=1e-9)
    steady, step = np.array([1, 0.03, -0.02, 0.01, 0.04, -0.03]), 1e-6
    model = views.linearise(point, steady)
    for i, change in enumerate(step * np.eye(6)):
        for moved, derivatives in [
            (views.linearise(point, steady + change), model.by_steady),
            (views.linearise(point, steady, change), model.by_pose),
        ]:
            assert (moved.residuals - model.residuals) / step == pytest.approx(derivatives[..., i], abs=1e-4)


@pytest.mark.parametrize("altitude_m", [2.0, 57.0, 150.0, -35.0])
def test_steady_errors_are_found_and_taken_out(photograph, lanes, find, altitude_m):
    steady = (altitude_m, *STEADY[1:])
    frames, detections = photograph(lanes, PEOPLE, steady)
    located = find(frames, detections)
    assert misses_m(photograph, located).max() < 0.4
    assert misses_m(photograph, find(frames, detections, "median")).mean() > 2
    errors = located.steady_errors[""]
    assert [error.name for error in errors] == ["altitude", "yaw", "pitch", "roll", "fx", "fy"]
    assert all(
        abs(error.estimate - true) < 1.5 * error.sd for error, true in zip(errors, steady, strict=True)
    )
    assert all(error.observable for error in errors[:5])
    assert {"wrong-altitude" in target.flags for target in located.targets} == {abs(altitude_m) > 10}
    assert located.corrected.cameras.geodetic[:, 2] == pytest.approx(60, abs=1)
    for target in located.targets:
        hits_ecef = located.sightings.rays.take(target.track.valid).hits_ecef
        assert np.linalg.norm(hits_ecef - to_ecef(target.geodetic), axis=1).max() < 1.5


def test_three_ray_people_are_not_left_at_a_bad_start(photograph, lanes, find):
    frames, detections = photograph(lanes, PEOPLE, (57, *STEADY[1:]), noise=1)
    names = np.array(detections.targets)
    kept = np.concatenate([np.flatnonzero(names == name)[: 99 if name < "c" else 3] for name in PEOPLE])
    assert misses_m(photograph, find(frames, detections.take(kept))).max() < 3


def test_a_hover_keeps_its_priors_and_shows_them_in_the_radius(photograph, find):
    frames, detections = photograph([(0, -40, 50, 0, -45)] * 200, {"a": PEOPLE["a"]}, interval_s=0.1, noise=2)
    located = find(frames, detections)
    doubtful = find(replace(frames, altitude_sd_m=np.full(200, 50.0)), detections)
    for result in (located, doubtful):
        assert misses_m(photograph, result)[0] < 0.5
        assert not any(error.observable for error in result.steady_errors[""])
    assert doubtful.steady_errors[""][0].sd == pytest.approx(50, rel=0.01)
    assert 8 < located.targets[0].radius95_m < 16
    assert doubtful.targets[0].radius95_m == pytest.approx(1.96 * 50 * np.hypot(30, 50) / 50, rel=0.05)


def test_a_wrong_altitude_widens_the_radius_of_methods_that_do_not_correct_it(photograph, lanes, find):
    located = find(*photograph(lanes, PEOPLE, (57, 0, 0, 0, 0, 0)), "median")
    misses, radii = misses_m(photograph, located), np.array([t.radius95_m for t in located.targets])
    assert misses.min() > 10
    assert (misses < radii).all()
    assert (radii < misses + 5).all()


def test_two_people_under_one_name_get_a_radius_that_holds_both(photograph, lanes, find):
    frames, detections = photograph(
        lanes, PEOPLE | {"a": lambda time: [(-30, 10), (-5, 10)][int(time % 4 == 0)]}
    )
    target = next(target for target in find(frames, detections).targets if target.name == "a")
    assert "rays-disagree" in target.flags
    assert max(photograph.miss_m(target, (east, 10)) for east in (-30, -5)) < target.radius95_m


def test_a_ray_that_grazes_a_ridge_may_be_on_either_side(write_shots, make_dem, aimed, find):
    heights = np.zeros((201, 201), np.float32)
    frames, detections = write_shots([aimed((0, -300, 60))])
    inputs = read_frames(frames), read_detections(detections)
    (on_plain,) = find(*inputs, dem=make_dem(heights)).targets
    heights[107] = 40  # 216 m short of the hit, where the ray is 43 m up
    (behind_ridge,) = find(*inputs, dem=make_dem(heights)).targets
    assert behind_ridge.geodetic == pytest.approx(on_plain.geodetic)
    assert on_plain.radius95_m < 100 < behind_ridge.radius95_m


def test_sparse_algebra_and_batches_give_the_same_people(photograph, lanes, find, monkeypatch):
    inputs = photograph(lanes, PEOPLE, STEADY, noise=3)
    dense = misses_m(photograph, find(*inputs))
    monkeypatch.setattr(adjustment, "_MOST_DENSE_BLOCKS", 0)
    assert misses_m(photograph, find(*inputs)) == pytest.approx(dense, abs=1e-6)
    monkeypatch.setattr(calibration, "_MOST_PEOPLE_AT_ONCE", 4)
    assert misses_m(photograph, find(*inputs)) == pytest.approx(dense, abs=0.7)


def test_simulated_searches_beat_gcr_hrco_with_honest_radii():
    flights = FlightSettings(flights=60, seed=4, pattern="search", targets=4, **CONSUMER_ERRORS)
    trial = run_trial(flights, ["gcr-hrco", "self-calibrating"], EstimatorSettings())
    paper, ours = trial.errors_m.mean(axis=1)
    assert ours < 0.65 * paper
    assert (trial.errors_m < trial.radii_m).mean(axis=1) == pytest.approx(0.94, abs=0.05)
