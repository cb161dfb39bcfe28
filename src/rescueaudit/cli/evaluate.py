"""`rescueaudit evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rescueaudit.errors import InputError

if TYPE_CHECKING:
    from rescueaudit.evaluation.predictions import CategoryIds
    from rescueaudit.reporting.intervals_results import IntervalResults
    from rescueaudit.settings.evaluation import EvaluateSettings


def evaluate(
    truth: Annotated[Path, typer.Argument(help="COCO JSON of the images and their labels.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="Folder for the results.")],
    predictions: Annotated[Path | None, typer.Argument(help="COCO results JSON, from any tool.")] = None,
    runs: Annotated[
        Path | None,
        typer.Option(
            help="Compare runs instead: a CSV of model, seed, predictions, and optionally val_truth and "
            "val_predictions, which fix each run's threshold. The first model is the baseline."
        ),
    ] = None,
    groups: Annotated[
        Path | None,
        typer.Option(help="With --runs: an audit's images.csv, or any CSV of image and group."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="Score threshold for precision, recall and F1. Choose it on validation."
        ),
    ] = None,
    evaluator: Annotated[
        Literal["rescueaudit", "coco", "ultralytics", "ultralytics-8.4.144"],
        typer.Option(help="Whose definition of the metrics to use."),
    ] = "rescueaudit",
    gain: Annotated[
        list[float] | None,
        typer.Option(help="With --runs: say how many seeds would detect this gain, in points. Repeatable."),
    ] = None,
    resamples: Annotated[int | None, typer.Option(help="With --runs: resamples for each interval.")] = None,
    strata_size: Annotated[
        int | None, typer.Option(min=1, help="Image size at which box sizes are measured.")
    ] = None,
    category_ids: Annotated[
        Literal["auto", "truth", "ultralytics"],
        typer.Option(help="Whether predictions use the truth's category ids, or Ultralytics' class + 1."),
    ] = "auto",
) -> None:
    """Score predictions by COCO AP and AR, or compare several runs with 95% intervals."""
    from rescueaudit.settings.evaluation import EvaluateSettings

    if (predictions is None) == (runs is None):
        raise InputError("Give either one predictions file, or --runs with a CSV that lists several.")
    if not runs and (groups or gain or resamples is not None):
        raise InputError("--groups, --gain and --resamples need --runs, which may list a single run.")
    if evaluator != "rescueaudit" and (threshold is not None or strata_size):
        raise InputError(f"The evaluator {evaluator} takes no --threshold or --strata-size. Leave them out.")
    settings = EvaluateSettings.from_options(
        threshold=threshold, strata_size=strata_size, resamples=resamples, gains=gain
    )
    if runs:
        from rescueaudit.reporting.intervals_outside import report_runs

        _show_comparison(*report_runs(truth, runs, groups, out, settings, evaluator, category_ids))
        typer.echo(f"Wrote {out / 'report.html'}, with intervals.json, tables and figures beside it.")
    elif predictions and evaluator == "rescueaudit":
        _score(truth, predictions, out / "metrics.json", settings, category_ids)
    elif predictions:
        _score_as(evaluator, truth, predictions, out / f"metrics-{evaluator}.json", category_ids)


def _show_comparison(results: "IntervalResults", cautions: list[str]) -> None:
    from rescueaudit.reporting.intervals_tables import verdict, with_interval

    comparison = results.comparison
    width = max(map(len, comparison.models))
    typer.echo(f"{'':{width}}  seeds  mAP50-95 in percent (95% interval)")
    for model in comparison.models:
        typer.echo(
            f"{model:{width}}  {len(comparison.seeds(model)):5}  {with_interval(comparison.estimate(model))}"
        )
    for rival in comparison.rivals:
        typer.echo(verdict(comparison, rival))
    for caution in cautions:
        typer.echo(f"Warning: {caution}", err=True)


def _score(
    truth: Path, predictions: Path, path: Path, settings: "EvaluateSettings", category_ids: "CategoryIds"
) -> None:
    from rescueaudit.datasets.strata import STRATA
    from rescueaudit.evaluation.scoring import match_files, summarise
    from rescueaudit.reporting.seeds import number
    from rescueaudit.textfiles import write_json

    metrics = summarise(match_files(truth, predictions, settings, category_ids), settings)
    write_json(path, metrics)
    keys = ("ap", "ap50", "ap75", "ar")
    typer.echo(f"{'':12}{'instances':>10}" + "".join(f"{key.upper():>8}" for key in keys))
    for name in STRATA:
        cells = "".join(f"{number(metrics[name][key], 4):>8}" for key in keys)
        typer.echo(f"{name:12}{metrics[name]['instances']:>10}{cells}")
    if settings.threshold is None:
        typer.echo("Precision, recall and F1 need --threshold.")
    else:
        point = ", ".join(f"{key} {number(metrics[key], 4)}" for key in ("precision", "recall", "f1"))
        typer.echo(f"At score {settings.threshold} and IoU 0.5: {point}.")
    typer.echo(f"Wrote {path}.")


def _score_as(
    evaluator: str, truth: Path, predictions: Path, path: Path, category_ids: "CategoryIds"
) -> None:
    from rescueaudit.evaluation import evaluators
    from rescueaudit.evaluation.predictions import read_predictions
    from rescueaudit.evaluation.scoring import FORMAT_VERSION, read_truth
    from rescueaudit.reporting.seeds import number
    from rescueaudit.textfiles import write_json

    labels = read_truth(truth)
    scores = evaluators.evaluate(labels, read_predictions(predictions, labels, category_ids), evaluator)
    metrics = {metric: value for (metric, _), value in scores.items()}
    write_json(path, {"format_version": FORMAT_VERSION, "evaluator": evaluator, **metrics})
    typer.echo(f"Scored by {evaluators.EVALUATORS[evaluator].description}.")
    for metric, value in metrics.items():
        typer.echo(f"{metric:10}{number(value, 4):>8}")
    typer.echo(f"Wrote {path}.")
