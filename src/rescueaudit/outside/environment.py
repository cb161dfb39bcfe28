"""Running a study's command, in its conda environment if it has one."""

import os
import shlex
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from rescueaudit.atomic import write_text
from rescueaudit.digests import file_digest
from rescueaudit.errors import InputError
from rescueaudit.settings.training import ModelEntry

_MANAGERS = ("micromamba", "mamba", "conda")
_LINES_SHOWN = 5


def run_command(model: ModelEntry, arguments: Sequence[object], cache: Path, threads: int) -> None:
    """No shell is involved, so names stay text. Without `conda`, `python` is the one that runs the study."""
    path = os.environ.get("PATH", os.defpath)
    variables = {"OMP_NUM_THREADS": str(threads), "PYTHONUNBUFFERED": "1"}
    if not model.conda:
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{path}"
    prefix = _activation(model.conda, cache) if model.conda else []
    _run([*prefix, *model.command, *map(str, arguments)], variables, f"The command of {model.name}")


def _activation(conda: str, cache: Path) -> list[str]:
    """The words that run a command in the environment. One given as a file is created once per content."""
    manager = next(filter(None, map(shutil.which, _MANAGERS)), None)
    if not manager:
        raise InputError(f"The environment {conda} needs one of {', '.join(_MANAGERS)}. Install it.")
    run = [manager, "run", *["--no-capture-output"] * (Path(manager).stem == "conda")]
    place = Path(conda)
    if not place.is_absolute():
        return [*run, "--name", conda]
    if not place.exists():
        raise InputError(f"The conda environment {conda} does not exist. Check the path.")
    if place.is_file():
        folder = (cache / "conda" / file_digest(place)[:16]).absolute()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not (folder / "complete").exists():
                shutil.rmtree(folder, ignore_errors=True)  # an environment cannot be built aside and moved
                create = [manager, "env", "create", "--yes", "--prefix", str(folder), "--file", conda]
                _run(create, {}, f"Creating the environment {conda}")
                write_text(folder / "complete", "")
        place = folder
    return [*run, "--prefix", str(place)]


def _run(words: list[str], variables: dict[str, str], subject: str) -> None:
    print(shlex.join(words), flush=True)
    last = deque[str](maxlen=_LINES_SHOWN)
    try:
        with subprocess.Popen(
            words,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                print(line, end="")
                last.append(line)
    except OSError as error:
        raise InputError(f"{subject} cannot start {words[0]}: {error.strerror}.") from None
    if process.returncode:
        raise InputError(f"{subject} ended with exit code {process.returncode}:\n{''.join(last)}".rstrip())
