"""A policy's Version, which decides whether ${...} is a variable or literal text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._errors import TaskError, listing
from .document import CURRENT_VERSION, Statement, sid_of


def needing_current_version(statements: list[Statement], given: list[Statement]) -> set[str]:
    """The Sids of the `statements` that hold a policy variable from the task's own, which are `given`.

    Raises if another statement has ${...} too, because raising the Version would change its meaning.
    """
    ours = {(sid_of(each), variable) for each in given for variable in _variables(each)}
    if not ours:
        return set()
    needing, others = set(), set()
    for statement in statements:
        sid = sid_of(statement)
        for variable in _variables(statement):
            if (sid, variable) in ours:
                needing.add(sid)
            else:
                others.add(sid or "a statement with no Sid")
    if needing and others:
        raise TaskError(
            f"{listing(needing)} uses a policy variable, which needs Version {CURRENT_VERSION}. Raising the Version "
            f"would also turn the literal ${{...}} in {listing(others)} into a variable. "
            "Have its owner check it and set the Version, then run again."
        )
    return needing


def _variables(node: Any) -> Iterator[str]:
    if isinstance(node, (dict, list)):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from _variables(inner)
    elif isinstance(node, str) and "${" in node:
        yield node
