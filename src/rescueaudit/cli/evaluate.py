"""`rescueaudit evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def evaluate(
    truth: Annotated[Path, typer.Argument(help="COCO JSON of the images and their labels.")],
    predictions: Annotated[Path, typer.Argument(help="COCO results JSON, from any tool.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="Folder for metrics.json.")],
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="Score threshold for precision, recall and F1. Choose it on validation."
        ),
    ] = None,
    strata_size: Annotated[
        int | None, typer.Option(min=1, help="Image size at which box sizes are measured.")
    ] = None,
    category_ids: Annotated[
        Literal["auto", "truth", "ultralytics"],
        typer.Option(help="Whether predictions use the truth's category ids, or Ultralytics' class + 1."),
    ] = "auto",
) -> None:
    """Score predictions: COCO AP and AR, overall and by object size."""
    from rescueaudit.evaluation.scoring import match_files, summarise
    from rescueaudit.evaluation.strata import STRATA
    from rescueaudit.reporting.seeds import number
    from rescueaudit.settings.evaluation import EvaluateSettings
    from rescueaudit.textfiles import write_json

    settings = EvaluateSettings.from_options(threshold=threshold, strata_size=strata_size)
    metrics = summarise(match_files(truth, predictions, settings, category_ids), settings)
    write_json(out / "metrics.json", metrics)

    keys = ("ap", "ap50", "ap75", "ar")
    typer.echo(f"{'':12}{'instances':>10}" + "".join(f"{key.upper():>8}" for key in keys))
    for name in STRATA:
        cells = "".join(f"{number(metrics[name][key], 4):>8}" for key in keys)
        typer.echo(f"{name:12}{metrics[name]['instances']:>10}{cells}")
    if threshold is None:
        typer.echo("Precision, recall and F1 need --threshold.")
    else:
        point = ", ".join(f"{key} {number(metrics[key], 4)}" for key in ("precision", "recall", "f1"))
        typer.echo(f"At score {threshold} and IoU 0.5: {point}.")
    typer.echo(f"Wrote {out / 'metrics.json'}.")
