"""`rescueaudit locate`."""

from pathlib import Path
from typing import Annotated

import typer


def locate(
    frames: Annotated[Path, typer.Argument(help="CSV of each photo's position, attitude and camera.")],
    dem: Annotated[Path, typer.Option(help="Elevation model: a GeoTIFF or an .hgt tile.")],
    detections: Annotated[
        Path, typer.Option(help="CSV of boxes or pixels, with a `target` name for each person.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", help="Folder for targets.csv and rays.csv.")],
    method: Annotated[
        str, typer.Option(help="gcr-hrco, single-frame, mean, median, least-squares, ransac or huber.")
    ] = "gcr-hrco",
) -> None:
    """Turn detections in drone photos into each person's coordinates."""
    from rescueaudit.geolocation.flags import FLAGS
    from rescueaudit.geolocation.targets import locate_targets
    from rescueaudit.settings.locate import EstimatorSettings

    targets = locate_targets(frames, dem, detections, method, EstimatorSettings(), out)
    names = [" ".join(dict.fromkeys(filter(None, [t.track.flight, t.track.target]))) for t in targets]
    width = max(map(len, names))
    for name, target in zip(names, targets, strict=True):
        rays = len(target.track.valid)
        position = (
            f"{target.geodetic[0]:.6f}, {target.geodetic[1]:.6f}  {target.mgrs}" if rays else "no position"
        )
        typer.echo(f"{name:{width}}  {position}  rays: {rays:<3}  {' '.join(target.flags)}".rstrip())
    for flag, meaning in FLAGS.items():
        if any(flag in target.flags for target in targets):
            typer.echo(f"Warning, {flag}: {meaning}.", err=True)
    typer.echo(f"Wrote targets.csv and rays.csv in {out}. The positions have no error radius.")
