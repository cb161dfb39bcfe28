"""`rescueaudit verify` and `rescueaudit reseal`."""

from contextlib import chdir
from pathlib import Path
from typing import Annotated

import typer

from rescueaudit.cli.study import StudyArgument, StudyOrBundleArgument, find_study
from rescueaudit.errors import InputError


def verify(study: StudyOrBundleArgument) -> None:
    """Hash a study's or a bundle's files afresh, and name each that differs from its record.

    Exits 1 if any does. Nothing is changed, and nothing that the study names is run.
    """
    from rescueaudit.bundle.comparison import compare_with_bundled
    from rescueaudit.bundle.opening import DifferenceError, is_bundle, open_bundle
    from rescueaudit.seal.usage import read_usage
    from rescueaudit.seal.verification import verify_seal, verify_study

    if is_bundle(Path(study)):
        with open_bundle(Path(study)) as bundle:
            typer.echo(f"Checked {len(bundle.members):,} members of the study {bundle.index.study}.")
            if differences := verify_seal(bundle.study, bundle.layout).differences:
                raise DifferenceError(study, differences)
            typer.echo(read_usage(bundle.study, bundle.layout).text)
    else:
        settings, layout = find_study(study)
        found = verify_study(settings, layout, compare_with_bundled(layout))
        typer.echo("\n".join(found.checked))
        if found.differences:
            raise DifferenceError(f"the study {settings.name}", found.differences)
    typer.echo("No file differs.")


def reseal(
    study: StudyArgument,
    reason: Annotated[str, typer.Option(help="Why the test set has changed. The report quotes it.")],
) -> None:
    """Audit the dataset, and accept its changed test set in place of the sealed one."""
    from rescueaudit.hardware import usable_cores
    from rescueaudit.seal.ledger import read_ledger
    from rescueaudit.seal.lock import read_lock
    from rescueaudit.workflow.splits import audit_study

    if not reason.strip():
        raise InputError("--reason is empty. Say why the test set has changed.")
    settings, layout = find_study(study)
    if not (read_lock(layout.manifests) or read_ledger(layout.manifests)):
        raise InputError(f"{layout.manifests} holds no seal. The first scoring on the test set makes one.")
    with chdir(layout.base):
        audit_study(settings, usable_cores(), reason=reason)
