"""What tells the workflow that a study's own flight files have changed."""

from pathlib import Path

from rescueaudit.datasets.listing import list_files
from rescueaudit.digests import value_digest
from rescueaudit.workflow.triggers import file_state


def tree_state(path: Path) -> str:
    """Changes whenever a file does, or any file below a folder."""
    if not path.is_dir():
        return value_digest(file_state(path))
    return value_digest([[name, file_state(path / name)] for name in list_files(path, path)])
