"""The `rescueaudit` command. Each verb imports its library code when it runs, so that `--help` is quick."""

import sys

import typer

from rescueaudit.errors import RescueAuditError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="From drone search-and-rescue images to a paper's tables, without leaks.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    return app


def main() -> None:
    try:
        build_app()()
    except RescueAuditError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
