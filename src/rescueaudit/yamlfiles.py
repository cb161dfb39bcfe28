"""YAML files that people write, with errors that name the line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from rescueaudit.errors import InputError
from rescueaudit.settings.section import UnknownKeyError

YAML_ERRORS = (yaml.YAMLError, ValueError, OverflowError)
"""PyYAML lets the last two out, for an impossible date or character."""


class NestedValueError(ValueError):
    """A validator's complaint about a key within the value that it checks."""

    def __init__(self, keys: Sequence[object], problem: str) -> None:
        super().__init__(problem)
        self.keys = keys


def parse_yaml(text: str, path: Path, loader: Any = yaml.SafeLoader) -> tuple[yaml.Node | None, Any]:
    """The tree, which knows the lines, and the values. `yaml.BaseLoader` keeps every value as text."""
    try:
        parser = loader(text)
        if (root := parser.get_single_node()) is None:
            return None, None
        _refuse_repeated_keys(root, path)
        return root, parser.construct_document(root)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Check the brackets.") from None
    except YAML_ERRORS as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", error)
        raise InputError(
            f"{place}: not valid YAML: {problem}. Check the indentation, brackets and quotes."
        ) from None


def located_error(error: ValidationError, root: yaml.Node, path: Path) -> InputError:
    """The first fault alone. Later ones often follow from it: a list with a bad entry is also too short."""
    first = error.errors()[0]
    cause = first.get("ctx", {}).get("error")
    names = [*first["loc"], *(cause.keys if isinstance(cause, NestedValueError) else [])]
    problem = str(cause) if cause else first["msg"]
    if first["type"] in ("model_type", "dict_type"):
        problem = "write a section of `key: value` lines here"
    elif first["type"] == "tuple_type":
        problem = "write a list here, in [brackets]"
    line = _line_of(root, [*names, *([cause.key] if isinstance(cause, UnknownKeyError) else [])])
    parts = [f"{path}, line {line}" if line else str(path), ".".join(map(str, names)), problem]
    return InputError(": ".join(filter(None, parts)))


def _refuse_repeated_keys(node: yaml.Node, path: Path) -> None:
    """YAML keeps only the last of two equal keys, which would drop settings silently."""
    pending, visited = [node], set()
    while pending:
        node = pending.pop()
        if id(node) in visited or isinstance(node, yaml.ScalarNode):
            continue
        visited.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
            continue
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{path}, line {key.start_mark.line + 1}: a key must be plain text.")
            if key.value in seen:
                raise InputError(
                    f"{path}, line {key.start_mark.line + 1}: `{key.value}` is set twice. Keep one."
                )
            seen.add(key.value)
            pending.append(value)


def _line_of(node: yaml.Node, keys: Sequence[object]) -> int | None:
    """The line of the deepest of the nested `keys` that the file holds."""
    line = None
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            found = [(name, value) for name, value in node.value if name.value == str(key)]
        elif isinstance(node, yaml.SequenceNode):
            found = [(item, item) for index, item in enumerate(node.value) if index == key]
        else:
            found = []
        if not found:
            break
        line, node = found[0][0].start_mark.line + 1, found[0][1]
    return line
