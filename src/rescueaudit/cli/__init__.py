"""The `rescueaudit` command. Each verb imports its library code when it runs, so that `--help` is quick."""

import sys

import typer

from rescueaudit.cli import audit, detect, evaluate, export, locate, models, seal, study
from rescueaudit.errors import InputError, RescueAuditError
from rescueaudit.failures import explained


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="From drone search-and-rescue images to a paper's tables, without leaks.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.command()(study.init)
    app.command(cls=study.RunCommand)(study.run)
    for verb in (
        audit.audit,
        study.inspect,
        study.redraw,
        evaluate.evaluate,
        detect.detect,
        locate.locate,
        study.paper,
        seal.verify,
        seal.reseal,
        models.models,
        export.export,
    ):
        app.command()(verb)
    return app


def main() -> None:
    try:
        with explained():
            build_app()()
    except RescueAuditError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:  # such as an output folder that cannot be written
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(InputError.exit_code)
