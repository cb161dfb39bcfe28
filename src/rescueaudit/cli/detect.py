"""`rescueaudit detect`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rescueaudit.errors import CheckFailedError

ModuleOption = Annotated[
    Path | None, typer.Option(help="The Python file that builds the network, if it is your own.")
]
_LISTED = 10


def detect(
    images: Annotated[Path, typer.Argument(help="A photo, a video, or a folder of photos, pairs or videos.")],
    model: Annotated[Path, typer.Option(help="A checkpoint, such as runs/yolo11n/17/best.safetensors.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="Folder for the detections and previews.")],
    threshold: Annotated[
        float | None, typer.Option(help="Lowest score; else the checkpoint's search threshold.")
    ] = None,
    infrared: Annotated[
        Path | None, typer.Option(help="The registered infrared folder, photo or video.")
    ] = None,
    translator: Annotated[
        str | None, typer.Option(help="A command that makes infrared images from {input} in {output}.")
    ] = None,
    every: Annotated[int, typer.Option(min=1, help="Search one video frame in this many.")] = 1,
    tiling: Annotated[
        Literal["auto", "always", "never"] | None,
        typer.Option(help="By default, images far larger than the network's input are tiled."),
    ] = None,
    tile: Annotated[
        int | None, typer.Option(help="Side of a tile in the image's pixels; else the network's input size.")
    ] = None,
    overlap: Annotated[
        float | None, typer.Option(help="Share of a tile that its neighbour sees too.")
    ] = None,
    engine: Annotated[
        Literal["auto", "openvino", "torch", "tensorrt"] | None,
        typer.Option(help="By default, openvino on a CPU and torch on CUDA."),
    ] = None,
    precision: Annotated[
        Literal["auto", "fp32", "bf16", "fp16"] | None,
        typer.Option(help="By default, bf16 on a CPU that has it natively, and else fp32."),
    ] = None,
    device: Annotated[Literal["auto", "cpu", "cuda"] | None, typer.Option(help="Where to run.")] = None,
    threads: Annotated[int | None, typer.Option(help="CPU threads; else all.")] = None,
    module: ModuleOption = None,
    previews: Annotated[bool, typer.Option(help="Draw each image in which something is found.")] = True,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if an image was not searched.")
    ] = False,
) -> None:
    """Find people in photos, RGB-IR pairs or video."""
    from rescueaudit.audit.progress import ProgressLine
    from rescueaudit.inference.detect import detect_into
    from rescueaudit.inference.findings_files import COCO, CSV, IMAGES, PREVIEWS
    from rescueaudit.settings.detect import DetectSettings

    settings = DetectSettings.from_options(
        threshold=threshold,
        tiling=tiling,
        tile=tile,
        overlap=overlap,
        engine=engine,
        precision=precision,
        device=device,
        threads=threads,
        translator=translator,
    )
    with ProgressLine() as progress:
        outcome = detect_into(
            out,
            images,
            model,
            settings,
            infrared=infrared,
            module=module,
            every=every,
            previews=previews,
            progress=progress,
        )
    searched, unread = outcome.findings.searched, outcome.findings.unread
    counts = [len(image.rows) for image in searched if len(image.rows)]
    tiled = sum(image.views > 1 for image in searched)
    method = "with {engine} in {precision}, from a score of {threshold:.3g}".format(**outcome.method)
    typer.echo(f"Images searched: {len(searched):,} ({tiled:,} in tiles), {method}.")
    typer.echo(f"Detections: {sum(counts):,}, in {len(counts):,} of those images.")
    written = [CSV, COCO, IMAGES, *[f"{PREVIEWS}/"] * bool(previews and counts)]
    typer.echo(f"Wrote {', '.join(written)} in {out}.")
    for note in outcome.notes:
        typer.echo(f"Note: {note}", err=True)
    for image in unread[:_LISTED]:
        typer.echo(f"Not searched: {image.reason}", err=True)
    if unread:
        summary = f"images NOT searched: {len(unread):,}. They may show people. {out / IMAGES} lists them."
        if strict:
            raise CheckFailedError(summary)
        typer.echo(f"Warning: {summary}", err=True)
