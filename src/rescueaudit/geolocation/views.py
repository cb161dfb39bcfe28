"""One flight's rays as measurements: where each would see a point, and how that changes with the errors.

An error is the logged value minus the true one. A photo's `pose` errors (6,) are east, north and up in
metres, then yaw, pitch and roll in radians. A flight's `steady` errors (6,) are the last four of those,
then the logarithms of the ratios of logged to true fx and fy. Pixels are divided by the focal length.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from rescueaudit.geolocation.frames import Frames
from rescueaudit.geolocation.geodesy import Floats, Indices, LocalFrame
from rescueaudit.geolocation.rays import Rays
from rescueaudit.settings.locate import PriorSettings

ALTITUDE = 0
"""Its place among the steady errors."""

# Photos this alike in position and direction share most of their errors, as in a hover or a video.
_ALIKE_M = 2.5
_ALIKE_RAD = np.radians(10)
_INDEPENDENT_ALIKE = 4
_NEAREST_M = 0.5


@dataclass(frozen=True)
class Linearised:
    """n rays' residuals at one point each, and their derivatives."""

    residuals: Floats
    """(n, 2): predicted minus measured."""
    by_pose: Floats
    """(n, 2, 6). Its first three columns are also the derivatives by the point."""
    by_steady: Floats
    """(n, 2, 6)"""
    depths_m: Floats
    """(n,)"""
    own_variance: Floats
    """(n,): that of the box alone, in each direction."""
    covariance: Floats
    """(n, 2, 2): that of the box and its photo's pose together."""


@dataclass(frozen=True)
class Views:
    """n rays of one flight in time order, in a local frame."""

    local: LocalFrame
    priors: PriorSettings
    rays: Indices
    """(n,): each one's place among all rays."""
    photos: Indices
    """(n,): rising, and equal for the rays of one photo."""
    times_s: Floats
    """(n,), NaN where unknown."""
    origins_enu: Floats
    """(n, 3)"""
    attitudes_rad: Floats
    """(n, 3)"""
    measured: Floats
    """(n, 2): undistorted pixels from the principal point."""
    focal_px: Floats
    """(n,)"""
    above_ground_m: Floats
    """(n,), NaN over a void."""
    pose_sd: Floats
    """(n, 6): the errors that change with each photo."""
    shares: Floats
    """(n,): how much of an independent measurement each ray's photo is, up to 1."""

    @classmethod
    def of(cls, frames: Frames, rays: Rays, chosen: Indices, priors: PriorSettings) -> Self:
        chosen = chosen[np.lexsort([rays.frame[chosen], np.nan_to_num(frames.times_s[rays.frame[chosen]])])]
        frame = rays.frame[chosen]
        first = np.diff(frame, prepend=-1) != 0
        photos = np.cumsum(first) - 1
        local = LocalFrame.at(frames.cameras.geodetic[frame[len(frame) // 2]])
        origins_enu = local.to_enu(rays.origins_ecef[chosen])
        attitudes_rad = np.radians(frames.cameras.attitude_deg[frame])
        rotations = _camera_from_local(attitudes_rad)
        ahead = np.einsum("nij,nj->ni", rotations, rays.directions_ecef[chosen] @ local.axes.T)

        pose_sd = np.full((len(frame), 6), np.radians(priors.attitude_noise_deg))
        pose_sd[:, :2] = np.minimum(priors.position_noise_m, frames.position_sd_m[frame, None])
        pose_sd[:, 2] = np.minimum(priors.altitude_noise_m, frames.altitude_sd_m[frame])
        poses = np.hstack([origins_enu[first] / _ALIKE_M, rotations[first, 2] / _ALIKE_RAD])
        alike = KDTree(poses).query_ball_point(poses, 1, return_length=True)
        return cls(
            local=local,
            priors=priors,
            rays=chosen,
            photos=photos,
            times_s=frames.times_s[frame],
            origins_enu=origins_enu,
            attitudes_rad=attitudes_rad,
            measured=ahead[:, :2] / ahead[:, 2:],
            focal_px=rays.focal_px[chosen],
            above_ground_m=rays.above_ground_m[chosen],
            pose_sd=pose_sd,
            shares=np.minimum(_INDEPENDENT_ALIKE / alike, 1)[photos],
        )

    def __len__(self) -> int:
        return len(self.rays)

    def take(self, indices: Indices) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return type(self)(*(v[indices] if isinstance(v, np.ndarray) else v for v in values.values()))  # type: ignore[arg-type]

    @property
    def headroom_m(self) -> float:
        """The largest altitude error that leaves every camera above the ground."""
        lowest_m = np.fmin.reduce(self.above_ground_m, initial=np.inf)
        return float(max(lowest_m - _NEAREST_M, 0))

    def corrected(self, steady: Floats) -> tuple[Floats, Floats]:
        """The rays' origins and unit directions, each (n, 3), without the steady errors."""
        ahead = np.column_stack([self.measured * np.exp(steady[4:]), np.ones(len(self))])
        ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
        directions = np.einsum("nji,nj->ni", _camera_from_local(self.attitudes_rad - steady[1:4]), ahead)
        return self.origins_enu - [0, 0, steady[ALTITUDE]], directions

    def linearise(self, points_enu: Floats, steady: Floats, poses: Floats | float = 0.0) -> Linearised:
        """At one point (n, 3) for each ray, given the steady errors and each ray's `poses` errors (n, 6)."""
        errors = np.atleast_2d(np.concatenate([[0, 0], steady[:4]]) + poses)
        attitudes_rad = self.attitudes_rad - errors[:, 3:]
        rotations = _camera_from_local(attitudes_rad)
        seen = (rotations @ (points_enu - self.origins_enu + errors[:, :3])[:, :, None])[:, :, 0]
        depths_m = np.maximum(seen[:, 2], _NEAREST_M)
        xy = seen[:, :2] / depths_m[:, None]
        x, y = xy.T

        # How the pixel moves when the camera turns about its own x and y axes; the last column is z.
        about_x, about_y = np.array([-x * y, -1 - y * y]), np.array([1 + x * x, x * y])
        about_z = np.array([-y, x])
        up, roll = rotations[:, :, 2].T, attitudes_rad[:, 2]
        derivatives = np.zeros((len(self), 2, 8))
        derivatives[:, :, :3] = (rotations[:, :2] - xy[:, :, None] * rotations[:, 2:]) / depths_m[
            :, None, None
        ]
        derivatives[:, :, 3] = -(about_x * up[0] + about_y * up[1] + about_z * up[2]).T
        derivatives[:, :, 4] = (about_x * np.cos(roll) - about_y * np.sin(roll)).T
        derivatives[:, :, 5] = about_z.T
        derivatives[:, 0, 6], derivatives[:, 1, 7] = -x, -y
        zoom = np.exp(-steady[4:])
        derivatives *= zoom[:, None]

        own = (self.priors.box_px / self.focal_px) ** 2 + (self.priors.body_m / depths_m) ** 2
        loadings = derivatives[:, :, :6] * self.pose_sd[:, None]
        covariance = loadings @ loadings.mT + own[:, None, None] * np.eye(2)
        residuals = xy * zoom - self.measured
        return Linearised(residuals, derivatives[:, :, :6], derivatives[:, :, 2:], depths_m, own, covariance)


def squared_distances(offsets: Floats, covariances: Floats) -> Floats:
    """Mahalanobis' (...) of `offsets` (..., 2) under `covariances` (..., 2, 2)."""
    x, y = offsets[..., 0], offsets[..., 1]
    xx, xy, yy = covariances[..., 0, 0], covariances[..., 0, 1], covariances[..., 1, 1]
    return (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)


def _camera_from_local(attitudes_rad: Floats) -> Floats:
    """Rotations (n, 3, 3) whose rows are the camera's right, down and forward axes."""
    (sin_yaw, sin_pitch, sin_roll), (cos_yaw, cos_pitch, cos_roll) = (
        np.sin(attitudes_rad.T),
        np.cos(attitudes_rad.T),
    )
    right = np.array([cos_yaw, -sin_yaw, np.zeros_like(sin_yaw)])
    down = np.array([sin_yaw * sin_pitch, cos_yaw * sin_pitch, -cos_pitch])
    forward = np.array([sin_yaw * cos_pitch, cos_yaw * cos_pitch, sin_pitch])
    axes = np.array([right * cos_roll + down * sin_roll, down * cos_roll - right * sin_roll, forward])
    return np.ascontiguousarray(axes.transpose(2, 0, 1))
