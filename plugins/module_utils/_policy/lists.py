"""The lists of values inside a statement, by path: ("Action",), ("Principal", "AWS"), ("Condition", operator, key)."""

from __future__ import annotations

import decimal
import ipaddress
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .canonical import Canon
from .document import PRINCIPAL_ELEMENTS, Statement, as_list, base_operator

Path = tuple[str, ...]


def all_paths(statement: Statement) -> Iterator[Path]:
    for element, value in statement.items():
        if element == "Condition" and isinstance(value, dict):
            for operator, tests in value.items():
                if isinstance(tests, dict):
                    yield from ((element, operator, key) for key in tests)
        elif element in PRINCIPAL_ELEMENTS and isinstance(value, dict):
            yield from ((element, kind) for kind in value)
        elif element.endswith(("Action", "Resource")):
            yield (element,)


def values_at(statement: Statement, path: Path) -> list[Any]:
    node: Any = statement
    for name in path:
        node = node.get(_stored_key(node, name), []) if isinstance(node, dict) else []
    return as_list(node)


def with_values(node: dict[str, Any], path: Path, value: Any) -> dict[str, Any]:
    """A copy with `value` at `path`. An empty list takes its key with it."""
    key = _stored_key(node, path[0])
    inner = with_values(node[key], path[1:], value) if len(path) > 1 else value
    if inner == []:
        return {name: other for name, other in node.items() if name != key}
    return {**node, key: inner}


def operator_of(path: Path) -> str:
    """The path's condition operator without its qualifiers, or "" outside a condition."""
    return base_operator(path[1]) if path[0] == "Condition" else ""


def member(path: Path, value: object, canon: Canon) -> str:
    """The value as a key for comparing. It goes beyond `Canon.value`: under a Numeric operator, 1.0 equals 1."""
    text, operator = canon.value(path, value), operator_of(path)
    with suppress(ValueError, ArithmeticError):
        if operator.endswith("IpAddress"):
            return str(ipaddress.ip_network(text, strict=False))
        if operator.startswith("Numeric"):
            return str(decimal.Decimal(text).normalize(decimal.Context(prec=100)))
    return text.lower() if operator.endswith("IgnoreCase") else text


def members(statement: Statement, path: Path, canon: Canon) -> set[str]:
    return {member(path, value, canon) for value in values_at(statement, path)}


def _stored_key(node: dict[str, Any], name: str) -> str:
    """Condition keys ignore case, so the stored spelling can differ from the task's."""
    return name if name in node else next((key for key in node if key.lower() == name.lower()), name)
