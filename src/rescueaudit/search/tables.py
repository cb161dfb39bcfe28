"""`targets.csv` and `steady_errors.csv`."""

from pathlib import Path

from rescueaudit.csvfiles import write_csv
from rescueaudit.geolocation.sightings import fixed, position_cells
from rescueaudit.geolocation.targets import Located, Target

_TARGET_COLUMNS = (
    *("target", "latitude", "longitude", "mgrs", "height_m", "radius95_m", "rays", "score"),
    *("first_seen", "last_seen", "best_image", "flags", "flight"),
)


def target_record(target: Target) -> dict[str, str]:
    """A row of `targets.csv`. What is unknown is empty."""
    latitude, longitude, height_m = position_cells(target.geodetic)
    cells = [
        *(target.name, latitude, longitude, target.mgrs, height_m, fixed(target.radius95_m, 2)),
        *(str(len(target.track.valid)), fixed(target.score, 3), target.first_seen, target.last_seen),
        *(target.best_image, " ".join(target.flags), target.flight),
    ]
    return dict(zip(_TARGET_COLUMNS, cells, strict=True))


def write_targets(path: Path, located: Located) -> None:
    write_csv(path, _TARGET_COLUMNS, (list(target_record(target).values()) for target in located.targets))


def write_steady_errors(path: Path, located: Located) -> None:
    rows = (
        [flight, e.name, fixed(e.estimate, 3), fixed(e.sd, 3), e.unit, "yes" if e.observable else "no"]
        for flight, errors in located.steady_errors.items()
        for e in errors
    )
    write_csv(path, ("flight", "error", "estimate", "sd", "unit", "observable"), rows)
