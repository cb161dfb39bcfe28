import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rescueaudit.geolocation.camera import Cameras
from rescueaudit.geolocation.geodesy import LocalFrame, to_ecef, to_geodetic

PHANTOM = (-0.267098, 0.111977, 0.000924881, 0.0000882056, -0.0331614)
POSITIONS = st.tuples(st.floats(-89.9, 89.9), st.floats(-179.9, 179.9), st.floats(-400, 9000))
ATTITUDES = st.tuples(st.floats(-180, 360), st.floats(-90, 30), st.floats(-180, 180))
PIXELS = st.tuples(st.floats(0, 5472), st.floats(0, 3648))


def camera(attitude, distortion=(0,) * 5, position=(45.5, 16.5, 100)):
    values = position, attitude, (5472, 3648), (3657.02, 3650.62), (2736, 1824), distortion
    return Cameras(*(np.array([value], dtype=float) for value in values))


def direction_enu(cameras, pixel):
    return LocalFrame.at(cameras.geodetic[0]).axes @ cameras.directions_ecef(np.array([pixel]))[0]


@given(POSITIONS)
def test_geodetic_round_trip(position):
    ecef = to_ecef(np.array(position))
    assert to_ecef(to_geodetic(ecef)) == pytest.approx(ecef, abs=1e-4)


@pytest.mark.parametrize(
    ("attitude", "pixel", "expected"),
    [
        ((90, 0, 0), (2736, 1824), (1, 0, 0)),
        ((0, -45, 0), (2736, 1824), (0, 1, -1)),
        ((0, -90, 0), (2736 + 3657.02, 1824), (1, 0, -1)),
        ((0, -90, 0), (2736, 1824 - 3650.62), (0, 1, -1)),
        ((90, -90, 0), (2736 + 3657.02, 1824), (0, -1, -1)),
        ((0, 0, 90), (2736 + 3657.02, 1824), (0, 1, -1)),
    ],
)
def test_dji_angles(attitude, pixel, expected):
    assert direction_enu(camera(attitude), pixel) == pytest.approx(expected / np.linalg.norm(expected))


@given(PIXELS)
def test_a_half_turn_of_roll_at_nadir_is_one_of_yaw(pixel):
    rolled, turned = camera((30, -90, 180)), camera((210, -90, 0))
    assert direction_enu(rolled, pixel) == pytest.approx(direction_enu(turned, pixel), abs=1e-12)


@given(PIXELS)
def test_opencv_projects_a_ray_back_to_its_pixel(pixel):
    east, north, up = direction_enu(camera((0, -90, 0), PHANTOM), pixel)
    matrix = np.array([[3657.02, 0, 2736], [0, 3650.62, 1824], [0, 0, 1]])
    back, _ = cv2.projectPoints(
        np.array([[east, -north, -up]]), np.zeros(3), np.zeros(3), matrix, np.array(PHANTOM)
    )
    assert back.ravel() == pytest.approx(pixel, abs=1e-5)


@given(POSITIONS, ATTITUDES, PIXELS)
def test_projection_undoes_casting(position, attitude, pixel):
    cameras = camera(attitude, PHANTOM, position)
    points_ecef = to_ecef(cameras.geodetic) + 80 * cameras.directions_ecef(np.array([pixel]))
    assert cameras.project(points_ecef)[0] == pytest.approx(pixel, abs=1e-4)


@pytest.mark.parametrize(
    ("distortion", "metres"), [((*PHANTOM[:2], 0, 0, PHANTOM[4]), 85.6), ((0,) * 5, 72.8)]
)
def test_distortion_at_the_edge_of_a_nadir_photo(distortion, metres):
    east, _, up = direction_enu(camera((0, -90, 0), distortion), (5400, 1824))
    assert 100 * east / -up == pytest.approx(metres, abs=0.1)


@pytest.mark.parametrize("distortion", [(-0.9, 0, 0, 0, 0), (-0.9, 0.3, 0, 0, 0)])
def test_a_pixel_beyond_the_fold_has_no_direction(distortion):
    assert np.isnan(direction_enu(camera((0, -90, 0), distortion), (5400, 1824))).all()
