"""`rescueaudit locate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rescueaudit.search.run import Outcome

_LISTED = 30
_FRAMES = (
    "A folder of photos or videos, one photo, a video or its .srt, a frames CSV, or a SAR-DAG_raycast folder."
)
_METHODS = "self-calibrating, gcr-hrco, single-frame, mean, median, least-squares, ransac or huber."


def _option(help: str, metavar: str) -> typer.models.OptionInfo:
    return typer.Option(help=help, metavar=metavar)


def locate(
    frames: Annotated[Path, typer.Argument(help=_FRAMES)],
    dem: Annotated[Path, _option("Elevation model: a GeoTIFF, an .hgt tile or a folder of tiles.", "DEM")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Folder for the map and lists.")],
    model: Annotated[
        Path | None, _option("A detector with which to search the pictures.", "CHECKPOINT")
    ] = None,
    detections: Annotated[Path | None, _option("Boxes or pixels, in place of --model.", "CSV")] = None,
    takeoff: Annotated[
        str | None, _option("Where the drone took off, which fixes its altitude.", "LAT,LON[,HEIGHT]")
    ] = None,
    method: Annotated[str, _option(_METHODS, "NAME")] = "self-calibrating",
    images: Annotated[Path | None, _option("The pictures, if they are not beside FRAMES.", "DIR")] = None,
    threshold: Annotated[
        float | None, _option("Lowest score of a detection. By default, the model's own.", "SCORE")
    ] = None,
    tile: Annotated[
        int | None, _option("Side of the tiles in which large pictures are searched.", "PIXELS")
    ] = None,
    person_class: Annotated[
        str | None, _option("The model's class for people, where its name does not say.", "NAME")
    ] = None,
    module: Annotated[Path | None, _option("Python file of a model of your own design.", "FILE")] = None,
    infrared: Annotated[
        Path | None, _option("Registered infrared photos or video, for an RGB-IR model.", "PATH")
    ] = None,
    translator: Annotated[
        str | None, _option("Makes infrared images for an RGB-IR model, as in `detect`.", "COMMAND")
    ] = None,
    every_s: Annotated[
        float | None, _option("Time between a video's searched frames; 0.5 by default, 0 for all.", "SECONDS")
    ] = None,
    person_px: Annotated[
        float | None, _option("Least length of a person on ground that counts as in view; 12.", "PIXELS")
    ] = None,
    yaw_deg: Annotated[
        str | None, _option("Camera yaw where none is logged; `flight` for the aircraft's.", "DEGREES")
    ] = None,
    pitch_deg: Annotated[
        float | None, _option("Camera pitch where none is logged; -90 is straight down.", "DEGREES")
    ] = None,
    roll_deg: Annotated[float | None, _option("Camera roll where none is logged.", "DEGREES")] = None,
    focal_px: Annotated[float | None, _option("Focal length, in place of the logged one.", "PIXELS")] = None,
    focal_35mm: Annotated[float | None, _option("The same as a 35 mm equivalent.", "MM")] = None,
    frame_size: Annotated[str | None, _option("Size of a video that is not beside its .srt.", "WxH")] = None,
    frame_rate: Annotated[float | None, _option("Frames a second of such a video.", "RATE")] = None,
    altitude_datum: Annotated[
        str | None, _option("What logged altitudes are measured from: ellipsoid or sea-level.", "DATUM")
    ] = None,
    dem_datum: Annotated[str | None, _option("The same for the DEM's heights.", "DATUM")] = None,
    geoid: Annotated[Path | None, _option("Geoid grid that converts between the two.", "FILE")] = None,
    altitude_offset_m: Annotated[float | None, _option("Added to absolute altitudes.", "METRES")] = None,
) -> None:
    """Find the people in drone photos or video: their coordinates, an error radius, and a map."""
    from rescueaudit.audit.progress import ProgressLine
    from rescueaudit.search.run import Search, run_search
    from rescueaudit.settings.detect import DetectSettings
    from rescueaudit.settings.search import SearchSettings
    from rescueaudit.settings.telemetry import TelemetrySettings

    search = Search(
        frames,
        dem,
        detections=detections,
        model=model,
        module=module,
        images=images,
        infrared=infrared,
        method=method,
        settings=SearchSettings.from_options(every_s=every_s, person_px=person_px, person_class=person_class),
        detect=DetectSettings.from_options(threshold=threshold, tile=tile, translator=translator),
        telemetry=TelemetrySettings.from_options(
            takeoff=takeoff,
            yaw_deg=yaw_deg,
            pitch_deg=pitch_deg,
            roll_deg=roll_deg,
            focal_px=focal_px,
            focal_35mm=focal_35mm,
            frame_size=frame_size,
            frame_rate=frame_rate,
            altitude_datum=altitude_datum,
            altitude_offset_m=altitude_offset_m,
            dem_datum=dem_datum,
            geoid=geoid,
        ),
    )
    with ProgressLine() as progress:
        outcome = run_search(search, out, progress)
    _summarise(outcome, out)


def _summarise(outcome: "Outcome", out: Path) -> None:
    from rescueaudit.geolocation.flags import FLAGS
    from rescueaudit.geolocation.sightings import fixed
    from rescueaudit.search import wording

    targets = outcome.located.targets
    for name, value in {**outcome.captions.facts, "Ground": wording.searched(outcome.coverage)}.items():
        typer.echo(f"{name}: {value}")
    typer.echo(f"\n{wording.headline(targets)}{':' if targets else '.'}")
    rows = [["", "Name", "Latitude, longitude", "MGRS", "95% radius", "Rays", "Score", "Flags"]] * bool(
        targets
    )
    for rank, target in enumerate(targets[:_LISTED], start=1):
        place = [wording.decimal_degrees(target), target.mgrs, wording.radius(target)]
        rows.append(
            [
                *(str(rank), wording.full_name(target)),
                *(place if wording.has_fix(target) else ["no position", "", ""]),
                *(str(len(target.track.valid)), fixed(target.score, 2), " ".join(target.flags)),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    if len(targets) > _LISTED:
        typer.echo(f"… and {len(targets) - _LISTED:,} more.")
    typer.echo()
    for flag, meaning in FLAGS.items():
        if any(flag in target.flags for target in targets):
            typer.echo(f"Warning, {flag}: {meaning}.", err=True)
    for warning in outcome.captions.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Open {out / 'map.html'}. Beside it are targets.csv, .geojson, .kml and .gpx.")
