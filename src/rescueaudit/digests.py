"""Digests of files, values and code, to tell what has changed."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from rescueaudit.errors import InputError
from rescueaudit.textfiles import canonical_json

_PACKAGE = Path(__file__).parent


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_unchanged(path: Path, audited_sha256: str) -> None:
    if not path.is_file() or file_digest(path) != audited_sha256:
        raise InputError(f"{path} has changed or gone since the audit. Run the audit again.")


def value_digest(value: Any) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def code_digest(*modules: str, ignore: Iterable[str] = ()) -> str:
    """A digest of `modules` and of all that they import from this package, without running any.

    Comments, docstrings and layout do not count. Nor do the modules and packages in `ignore`, or the
    settings, which act through their values.
    """
    skipped = tuple(f"{name}." for name in (*ignore, "rescueaudit.settings", "rescueaudit.study"))
    code: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in code and not f"{module}.".startswith(skipped):
            code[module], imports = _parse(module)
            pending += imports
    return value_digest(code)


def imported_modules(tree: ast.AST) -> list[str]:
    """The modules of this package that `tree` imports, anywhere in it."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [name for name in names if name.startswith("rescueaudit.") and _source(name).is_file()]


def _source(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    """A module's code without its prose, and its imports."""
    tree = ast.parse(_source(module).read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [
                s for s in node.body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))
            ]
    return ast.unparse(tree), imported_modules(tree)
