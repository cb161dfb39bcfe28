"""`rescueaudit audit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rescueaudit.errors import CheckFailedError, InputError
from rescueaudit.hardware import usable_cores

_PAGE = "pairs.html"


def audit(
    dataset: Annotated[Path, typer.Argument(help="The dataset's folder, its data.yaml or its COCO file.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="Folder for the manifest and the page of pairs.")],
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 if the dataset's own split leaks.")
    ] = False,
    export: Annotated[
        Path | None, typer.Option(help="Copy the clean split here, for Ultralytics and as COCO.")
    ] = None,
    redraw: Annotated[
        bool, typer.Option("--redraw", help="Archive the split in the output folder and draw a new one.")
    ] = False,
    use_existing: Annotated[
        bool, typer.Option("--use-existing", help="Repair the dataset's own split instead of drawing one.")
    ] = False,
    label_format: Annotated[str | None, typer.Option("--format", help="auto, yolo, coco or voc.")] = None,
    labels: Annotated[Path | None, typer.Option(help="The folder of labels, or a COCO file.")] = None,
    infrared: Annotated[Path | None, typer.Option(help="The folder of registered infrared images.")] = None,
    classes: Annotated[str | None, typer.Option(metavar="A,B,...", help="Class names, in order.")] = None,
    missing_labels: Annotated[
        str | None, typer.Option(help="What an image without labels is: exclude or background.")
    ] = None,
    clip_boxes: Annotated[
        bool, typer.Option("--clip-boxes", help="Clip boxes that reach past their image.")
    ] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="Leave this image out. Repeatable.")
    ] = None,
    phash_distance: Annotated[int | None, typer.Option(help="Largest hash distance that links.")] = None,
    frame_gap: Annotated[int | None, typer.Option(help="Largest gap in frame number that links.")] = None,
    families: Annotated[
        str | None, typer.Option(help="Link numbered files: checked, always or never.")
    ] = None,
    match_features: Annotated[
        bool | None, typer.Option("--match-features/--no-match-features", help="Link shared scenes.")
    ] = None,
    same: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Two images of one scene. Repeatable.")
    ] = None,
    different: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Two images not to link. Repeatable.")
    ] = None,
    fractions: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="TRAIN VAL TEST", help="Target shares, adding up to 1."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Seed of the split search.")] = None,
    candidates: Annotated[int | None, typer.Option(help="Random assignments to try.")] = None,
    refine: Annotated[
        bool | None, typer.Option("--refine/--no-refine", help="Improve by local moves, and cut chains.")
    ] = None,
    strata_size: Annotated[
        int | None, typer.Option(help="Image size at which tiny and small boxes are measured.")
    ] = None,
    embed_images: Annotated[
        bool, typer.Option("--embed-images", help="Put thumbnails into the page, so that it can be sent.")
    ] = False,
    cache: Annotated[Path | None, typer.Option(help="Folder for fingerprints; else OUT/.cache.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="Threads to use; else all cores.")] = None,
) -> None:
    """Check a dataset's labels, find its copies and leaks, and draw a split that none crosses.

    An option that is left out has the default of the study key of the same name.
    """
    from rescueaudit.audit.export import check_export_folder, export_split
    from rescueaudit.audit.pipeline import NoSplitError, audit_dataset
    from rescueaudit.settings.dataset import AuditSettings, DatasetSettings, SplitSettings
    from rescueaudit.settings.evaluation import EvaluateSettings

    dataset_settings = DatasetSettings.from_options(
        path=dataset,
        format=label_format,
        labels=labels,
        infrared=infrared,
        classes=classes and _items(classes),
        missing_labels=missing_labels,
        clip_boxes=clip_boxes or None,
        exclude=dict.fromkeys(exclude or (), "It is named by --exclude."),
    )
    audit_settings = AuditSettings.from_options(
        phash_distance=phash_distance,
        frame_gap=frame_gap,
        families=families,
        match_features=match_features,
        same=_pairs(same, "--same"),
        different=_pairs(different, "--different"),
    )
    split_settings = SplitSettings.from_options(
        fractions=fractions,
        seed=seed,
        candidates=candidates,
        refine=refine,
        use_existing=use_existing or None,
    )
    strata_size = EvaluateSettings.from_options(strata_size=strata_size).strata_size
    if export:
        check_export_folder(export, dataset_settings)

    try:
        manifest = audit_dataset(
            dataset_settings,
            audit_settings,
            split_settings,
            strata_size=strata_size,
            out=out,
            cache=cache or out / ".cache",
            threads=threads or usable_cores(),
            report=out / _PAGE,
            redraw=redraw,
            embed_images=embed_images,
        )
        typer.echo(f"\nWrote the manifest to {out}. Open {out / _PAGE} to see the pairs.")
        if export:
            typer.echo(f"Exported the clean split. Train on {export_split(out, dataset_settings, export)}.")
    except NoSplitError as error:
        if strict:
            _check_for_leaks(error.manifest.summary["source_split"])
        raise
    if strict:
        _check_for_leaks(manifest.summary["source_split"])


def _check_for_leaks(counts: dict[str, Any] | None) -> None:
    if counts is None:
        typer.echo("The dataset has no split of its own, so --strict has nothing to check.", err=True)
    elif leaking := counts["leaking_images"]:
        raise CheckFailedError(f"The dataset's own split leaks. Held-out images affected: {leaking:,}.")


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def _pairs(texts: list[str] | None, option: str) -> tuple[tuple[str, str], ...]:
    pairs = [_items(text) for text in texts or ()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{option} takes two image names with a comma between, such as a.jpg,b.jpg.")
    return tuple((a, b) for a, b in pairs)
