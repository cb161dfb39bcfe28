"""Finding the file behind a study's `weights`. Importing this does not import torch."""

import http.client
import urllib.request
import zipfile
from pathlib import Path

from filelock import FileLock

from rescueaudit.atomic import atomic_path
from rescueaudit.errors import InputError
from rescueaudit.models.registry import PUBLISHED_WEIGHTS
from rescueaudit.settings.training import NO_WEIGHTS


def weights_file(weights: str, downloads: Path) -> Path | None:
    """The local file of `weights`. A published name is downloaded into `downloads` once."""
    if weights == NO_WEIGHTS:
        return None
    if weights not in PUBLISHED_WEIGHTS:
        if not Path(weights).is_file():
            raise InputError(
                f"The weights {weights} do not exist. "
                f"Set `weights` to a file, to {' or '.join(PUBLISHED_WEIGHTS)}, or to {NO_WEIGHTS}."
            )
        return Path(weights)
    path = downloads / weights
    downloads.mkdir(parents=True, exist_ok=True)
    with FileLock(downloads / "lock"):
        if not path.exists():
            _download(PUBLISHED_WEIGHTS[weights], path)
    return path


def _download(url: str, path: Path) -> None:
    print(f"Downloading {url}")
    try:
        with urllib.request.urlopen(url, timeout=60) as response, atomic_path(path) as temporary:
            temporary.write_bytes(response.read())
            if not zipfile.is_zipfile(temporary):
                raise OSError("the reply is not a PyTorch checkpoint")
    except (OSError, http.client.HTTPException) as error:
        raise InputError(
            f"Cannot download {url}: {error}. Put {path.name} beside the study file, "
            f"or set `train.weights` to {NO_WEIGHTS} to train from random weights."
        ) from None
