"""People who do not keep still: telling them by their rays, and following them from photo to photo.

Both need the photos' times.
"""

import numpy as np

from rescueaudit.geolocation.adjustment import STRAY
from rescueaudit.geolocation.association import renumber
from rescueaudit.geolocation.calibration import Fit, Hypothesis, rays_by_person
from rescueaudit.geolocation.geodesy import Floats, Indices
from rescueaudit.geolocation.ground import Ground, Hits
from rescueaudit.geolocation.views import Views

_FEWEST_RAYS = 4
_END_RAYS = 5
_APART_SHARE = 0.75
_SHORTEST_MOVE_M = 5.0
_FOLLOWED_SHARE = 0.75
_LONGEST_PAUSE_S = 10.0
_ALONE = 2
_ON_COURSE_SHARE = 0.8


def has_moved(views: Views, hits: Hits, rays: Indices) -> bool:
    """Whether one person's first and last rays land apart, with steps between that a person could take.

    `rays` landed, and are in time order. A few false boxes at either end are no move.
    """
    # A video's frames count once a second, or one swing of the gimbal would pass for a move.
    _, latest = np.unique(np.round(views.times_s[rays[-1]] - views.times_s[rays[::-1]]), return_index=True)
    rays = rays[::-1][latest][::-1]
    if len(rays) < _FEWEST_RAYS:
        return False
    count = min(_END_RAYS, max(len(rays) // 3, 2))
    first, last = rays[:count, None], rays[-count:]
    apart = (hits.apart(first, last) > STRAY) & (_distances_m(hits, first, last) > _SHORTEST_MOVE_M)
    return bool(
        apart.mean() > _APART_SHARE
        and _within_reach(views, hits, rays[:-1], rays[1:]).mean() >= _FOLLOWED_SHARE
    )


def find_movers(views: Views, people: Indices, ground: Ground, fit: Fit, usual: Hypothesis) -> list[int]:
    """The numbers in `people` (n,) of those who moved.

    With hardly anyone else in view, the fit can pass off a walk as steady errors, so the logged poses are
    asked too. One pass that shows either a walk or a grossly wrong altitude is taken to show a walk.
    """
    if not np.isfinite(views.times_s).all():
        return []
    tracks = {p: rays for p, rays in rays_by_person(people, fit.hits.landed).items() if len(rays) > 1}
    movers = {person for person, rays in tracks.items() if has_moved(views, fit.hits, rays)}
    if 0 < len(tracks) <= _ALONE:
        logged = Hits.cast(views, ground, np.zeros(6), usual.prior.covariance)
        for person, rays in rays_by_person(people, logged.landed).items():
            if has_moved(views, logged, rays) and (
                not fit.hypothesis.wrong_altitude or _is_one_walk(views, logged, rays)
            ):
                movers.add(person)
    return sorted(movers)


def last_position(views: Views, hits: Hits, rays: Indices) -> int:
    """A moving person's last ray, or the one before if the person could not have got there."""
    return int(
        rays[-1] if len(rays) < 2 or _within_reach(views, hits, rays[-3:-1], rays[-1:]).any() else rays[-2]
    )


def link_walkers(views: Views, hits: Hits, people: Indices) -> Indices:
    """`people` (n,), with the pieces joined that grouping by position has cut one person's path into.

    Joining two people would hide one, so a chain needs a smooth course, and two pieces a flawless one.
    """
    pieces = sorted(rays_by_person(people, hits.landed).values(), key=lambda rays: rays.mean())
    if len(pieces) < 2 or not np.isfinite(views.times_s).all():
        return people
    firsts = np.array([rays[0] for rays in pieces])
    free, people = np.ones(len(pieces), dtype=bool), people.copy()
    for head in range(len(pieces)):
        if not free[head]:
            continue
        chain, rays = [head], pieces[head]
        while (piece := _next_piece(views, hits, rays, pieces, firsts, free, chain[-1])) is not None:
            chain, rays = [*chain, piece], np.union1d(rays, pieces[piece])
        needed = _ON_COURSE_SHARE if len(chain) > 2 else 1
        if len(chain) > 1 and has_moved(views, hits, rays) and _share_on_course(views, hits, rays) >= needed:
            people[rays], free[chain] = people[rays[0]], False
    return renumber(people)


def _next_piece(
    views: Views,
    hits: Hits,
    rays: Indices,
    pieces: list[Indices],
    firsts: Indices,
    free: np.ndarray,
    after: int,
) -> int | None:
    """The nearest later piece that starts about when `rays` end, within reach and in none of their photos."""
    soon = np.abs(views.times_s[firsts] - views.times_s[rays[-1]]) <= _LONGEST_PAUSE_S
    candidates = after + 1 + np.flatnonzero((free & soon)[after + 1 :])
    candidates = candidates[_within_reach(views, hits, rays[-1:], firsts[candidates])]
    for piece in candidates[np.argsort(_distances_m(hits, rays[-1:], firsts[candidates]))].tolist():
        if not np.isin(views.photos[pieces[piece]], views.photos[rays]).any():
            return int(piece)
    return None


def _is_one_walk(views: Views, hits: Hits, rays: Indices) -> bool:
    unbroken = np.diff(views.times_s[rays]).max() <= _LONGEST_PAUSE_S
    return bool(unbroken and _within_reach(views, hits, rays[:1], rays[-1:]).all())


def _share_on_course(views: Views, hits: Hits, rays: Indices) -> float:
    """The share of hits that lie where their neighbours in time would put them, unlike false boxes."""
    before, middle, after = rays[:-2], rays[1:-1], rays[2:]
    times_s, points_m = views.times_s, hits.points_enu[:, :2]
    shares = (times_s[middle] - times_s[before]) / np.maximum(times_s[after] - times_s[before], 1e-3)
    expected_m = points_m[before] + shares[:, None] * (points_m[after] - points_m[before])
    misses_m = np.linalg.norm(points_m[middle] - expected_m, axis=1)
    return float(np.mean(misses_m < _slack_m(hits, middle)))


def _within_reach(views: Views, hits: Hits, first: Indices, second: Indices) -> np.ndarray:
    reach_m = views.priors.max_speed_m_s * np.abs(views.times_s[second] - views.times_s[first])
    slack_m = np.hypot(_slack_m(hits, first), _slack_m(hits, second))
    return _distances_m(hits, first, second) <= reach_m + slack_m


def _slack_m(hits: Hits, rays: Indices) -> Floats:
    """How far noise alone moves a hit."""
    return 2.5 * np.sqrt(hits.noise[rays].trace(axis1=-2, axis2=-1))


def _distances_m(hits: Hits, first: Indices, second: Indices) -> Floats:
    return np.linalg.norm(hits.points_enu[first, :2] - hits.points_enu[second, :2], axis=-1)
