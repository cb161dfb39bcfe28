"""Failures of the machine or of the install, put as something that the user can act on."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from rescueaudit.errors import InputError, RescueAuditError

_TRAIN_EXTRA = ("torch", "torchvision", "ultralytics", "thop", "onnx", "openvino", "safetensors")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (package := str(error.name).partition(".")[0]) not in _TRAIN_EXTRA:
            raise
        raise InputError(
            f"This needs {package}, which the light install leaves out. Install rescueaudit with its "
            '`train` extra: pip install ".[train]"'
        ) from None
    except Exception as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if not full and getattr(error, "sqlite_errorname", None) != "SQLITE_FULL":
            raise
        raise RescueAuditError(
            "The disk is full. What was finished is intact: free some space, and give the same command again."
        ) from None
