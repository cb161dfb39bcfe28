"""The verbs that act on a whole study."""

import re
import shlex
from contextlib import ExitStack, chdir
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from rescueaudit.errors import InputError
from rescueaudit.layout import Layout

if TYPE_CHECKING:
    from rescueaudit.study import Study

StudyArgument = Annotated[
    str, typer.Argument(help="A study file, or the name of a study that has been run here.")
]
StudyOrBundleArgument = Annotated[
    str, typer.Argument(help="A study file, the name of a study that has been run here, or a bundle.")
]


def init(directory: Annotated[Path, typer.Argument(help="Where to write study.yaml.")] = Path()) -> None:
    """Write a commented study file."""
    from rescueaudit.atomic import write_text
    from rescueaudit.template import study_template

    path = directory / "study.yaml"
    if path.exists():
        raise InputError(f"{path} exists already. Edit it, or name another folder.")
    write_text(
        path,
        study_template("-".join(re.findall(r"\w+", directory.resolve().name))[:60].strip("-") or "study"),
    )
    typer.echo(f"Wrote {path}. Set dataset.path in it, then: rescueaudit run {shlex.quote(str(path))}")


class RunCommand(TyperCommand):
    """Sets aside what follows `--`, which would otherwise be taken for the study."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.obj = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])


def run(
    context: typer.Context,
    study: Annotated[
        Path | None, typer.Argument(help="A study file. Without one, the built-in study.")
    ] = None,
) -> None:
    """Run a study, with its outputs below the current folder.

    What follows `--` goes to Snakemake: options, or a target in place of `all` (audit, export, train,
    evaluate, locate, latency, leak_cost, paper, bundle).
    """
    from rescueaudit.workflow.launch import run_workflow

    raise typer.Exit(run_workflow(study, context.obj))


def redraw(
    study: StudyArgument,
    reason: Annotated[str | None, typer.Option(help="Why, for the ledger and the report.")] = None,
) -> None:
    """Draw a new split, and archive the old one. Runs on the old split stay in the store.

    If the test set was sealed, the new one is sealed in its place, and the report says so.
    """
    from rescueaudit.hardware import usable_cores
    from rescueaudit.workflow.provide import provide_dataset
    from rescueaudit.workflow.splits import audit_study

    settings, layout = find_study(study)
    with chdir(layout.base):
        provide_dataset(settings)
        audit_study(settings, usable_cores(), redraw=True, reason=reason)


def inspect(
    study: Annotated[
        str, typer.Argument(help="A study's file or name, a bundle, or a folder that `audit` wrote.")
    ],
    image: Annotated[str | None, typer.Argument(help="An image's name or path within the dataset.")] = None,
) -> None:
    """Describe a study's manifest, or say why an image is in its group and split."""
    from rescueaudit.audit.explain import describe, explain_image
    from rescueaudit.audit.manifest import IMAGES
    from rescueaudit.bundle.opening import is_bundle, open_bundle

    with ExitStack() as stack:
        if is_bundle(path := Path(study)):
            manifests = stack.enter_context(open_bundle(path)).layout.manifests
        else:
            manifests = path if (path / IMAGES).exists() else _layout(study).manifests
        typer.echo(explain_image(manifests, image) if image else describe(manifests))


def paper(
    study: StudyOrBundleArgument,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", help="Folder to write to; else the study's results, or <name>-paper for a bundle."
        ),
    ] = None,
) -> None:
    """Rebuild tables, figures and report from stored predictions. Nothing is fetched, audited or trained."""
    from rescueaudit.bundle.comparison import check_rebuild
    from rescueaudit.bundle.opening import is_bundle, open_bundle
    from rescueaudit.reporting.rebuild import rebuild_paper

    if is_bundle(Path(study)):
        with open_bundle(Path(study)) as bundle:
            out = out or Path(f"{bundle.index.study}-paper")
            rebuild_paper(bundle.study, bundle.layout, out)
            typer.echo(check_rebuild(bundle, out))
    else:
        layout = _layout(study)
        rebuild_paper(_resolved(layout), layout, out or layout.results)


def find_study(study: str) -> tuple["Study", Layout]:
    """A study file's settings as they are now; for a name, those that it was last run with."""
    from rescueaudit.workflow.builtin import choose_study

    layout = _layout(study)
    return choose_study([study]) if Path(study).is_file() else _resolved(layout), layout


def _resolved(layout: Layout) -> "Study":
    from rescueaudit.study import read_resolved

    if not layout.resolved_study.exists():
        raise InputError(
            f"{layout.results} holds no results. Run the study first, from this folder, or give its file."
        )
    return read_resolved(layout.resolved_study)


def _layout(study: str) -> Layout:
    """The study that a file, a name or a results folder stands for."""
    from rescueaudit.study import load_study

    path = Path(study)
    if path.is_file():
        return Layout(load_study(path).name)
    for layout in (Layout(path.name, path.parent.parent), Layout(study)):
        if layout.results.is_dir() or layout.manifests.is_dir():
            return layout
    raise InputError(f"{study} is neither a file nor the name of a folder under manifests/ or results/.")
