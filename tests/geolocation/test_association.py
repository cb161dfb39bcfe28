from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rescueaudit.geolocation.detections import read_detections
from rescueaudit.geolocation.frames import read_frames

PEOPLE = {"a": (-30, 10), "b": (5, -20), "c": (35, 25), "d": (-10, 45), "beside d": (-8, 45)}
STEADY = (2, 3, -1, 0.5, 2, -2)
LINE = [(0, north, 60, 0, -55) for north in range(-90, 0, 8)]


def members(located):
    """Whose rays each target has: `photograph` keeps the true names as the sources."""
    sources = located.sightings.detections.sources
    return [Counter(sources[ray] for ray in target.track.sightings) for target in located.targets]


@pytest.mark.parametrize("altitude_m", [2, 57, -25])
def test_people_are_told_apart_even_two_metres_from_each_other(photograph, lanes, find, altitude_m):
    frames, detections = photograph(lanes, PEOPLE, (altitude_m, *STEADY[1:]), named=False, noise=1)
    located = find(frames, detections)
    groups = [group.most_common(1)[0] for group in members(located)]
    assert sorted(name for name, _ in groups) == sorted(PEOPLE)
    assert sum(count for _, count in groups) >= 0.97 * len(detections.images)
    for target, (name, _) in zip(located.targets, groups, strict=True):
        assert photograph.miss_m(target, PEOPLE[name]) < 1


@settings(max_examples=8, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 10**6))
def test_any_boxes_are_each_used_once_and_never_two_of_a_photo(photograph, find, seed):
    frames, detections = photograph(LINE, PEOPLE, named=False)
    pixels = np.random.default_rng(seed).uniform(0, 3000 / (1 + seed % 30), (len(detections.images), 2))
    located = find(frames, replace(detections, boxes_px=np.tile(pixels, 2)))
    assert sorted(ray for t in located.targets for ray in t.track.sightings) == list(range(len(pixels)))
    for target in located.targets:
        assert len(set(located.sightings.rays.frame[target.track.sightings])) == len(target.track.sightings)
        assert 3 < target.radius95_m < np.inf


def test_a_single_sighting_is_kept_below_the_others(photograph, lanes, find):
    glimpse = {"glimpse": lambda time: (-50, 0) if time == 12 else (5000, 0)}
    located = find(*photograph(lanes, glimpse | PEOPLE, STEADY, named=False, noise=2))
    assert members(located)[-1] == {"glimpse": 1}
    assert ["single-sighting" in target.flags for target in located.targets] == [False] * 5 + [True]
    assert photograph.miss_m(located.targets[-1], (-50, 0)) < located.targets[-1].radius95_m


@pytest.mark.parametrize("method", ["self-calibrating", "gcr-hrco"])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("others", [{}, PEOPLE], ids=["alone", "among others"])
@pytest.mark.parametrize("velocity", [(1.3, 0), (0, 1.3), (-1, -1)])
def test_a_walker_gets_the_last_position(photograph, find, method, named, others, velocity):
    def walk(time):
        return np.array([-5, -5]) + np.multiply(velocity, time)

    located = find(*photograph(LINE, {"walker": walk} | others, named=named, noise=3), method)
    (walker,) = (t for t, group in zip(located.targets, members(located), strict=True) if "walker" in group)
    assert [target for target in located.targets if "moving" in target.flags] == [walker]
    assert photograph.miss_m(walker, walk(float(walker.last_seen))) < min(walker.radius95_m, 4)


def test_a_named_person_who_is_elsewhere_on_the_next_lane_has_moved(photograph, lanes, find):
    located = find(
        *photograph(lanes, PEOPLE | {"a": lambda time: (-10, 0) if time < 56 else (20, 0)}, noise=4)
    )
    (moved,) = (target for target in located.targets if "moving" in target.flags)
    assert moved.name == "a"
    assert photograph.miss_m(moved, (20, 0)) < 3


@pytest.mark.parametrize("frames", ["frames.csv", "frames-as-logged.csv"])
def test_the_surveyed_flight_without_its_names(shared_data, find, frames):
    folder = shared_data / "surveyed-flight"
    named = read_detections(folder / "detections.csv")
    unnamed = replace(named, targets=[""] * len(named.images), sources=named.targets)
    groups = members(find(read_frames(folder / frames), unnamed, dem=folder / "ground.tif"))
    assert len({group.most_common(1)[0][0] for group in groups}) == 24
    assert sum(max(group[name] for group in groups) for name in set(named.targets)) >= 0.95 * len(
        named.images
    )


def test_a_swing_of_the_gimbal_at_the_end_of_a_video_is_no_move(photograph, find):
    path = [(0, -60 + frame / 6, 60, 0, -55) for frame in range(200)]
    frames, detections = photograph(path, {"a": (0, 10)}, interval_s=1 / 30)
    frames.cameras.attitude_deg[-8:, 0] += 12
    (target,) = find(frames, detections).targets
    assert "moving" not in target.flags
    assert photograph.miss_m(target, (0, 10)) < 0.5


def test_people_stay_on_top_and_in_place_among_twice_as_many_false_boxes(photograph, lanes, find):
    frames, true = photograph(lanes, PEOPLE, STEADY, named=False, noise=5)
    count, random = len(true.images), np.random.default_rng(5)
    boxes = true.take(np.tile(np.arange(count), 3))
    boxes.boxes_px[count:] = np.tile(random.uniform(0, 1, (2 * count, 2)) * (4000, 3000), 2)
    located = find(frames, replace(boxes, sources=[*true.sources, *["false"] * 2 * count]))
    names = [group.most_common(1)[0][0] for group in members(located)[:5]]
    assert sorted(names) == sorted(PEOPLE)
    assert max(map(photograph.miss_m, located.targets, (PEOPLE[name] for name in names))) < 1.5
