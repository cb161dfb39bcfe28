"""`rescueaudit models`."""

import json
from typing import Annotated, Any

import typer


def models(as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False) -> None:
    """List the detectors, with their fused size for one class at 640 pixels."""
    from rescueaudit.models.network import build_network, measure_size
    from rescueaudit.models.registry import ARCHITECTURES

    sizes: list[dict[str, Any]] = [
        {"name": name, **measure_size(build_network(name, classes=1))} for name in ARCHITECTURES
    ]
    if as_json:
        typer.echo(json.dumps(sizes, indent=2))
        return
    typer.echo(f"{'name':16}{'parameters':>12}{'GFLOPs':>8}")
    for size in sizes:
        typer.echo("{name:16}{parameters:>12,}{gflops:>8.2f}".format(**size))
