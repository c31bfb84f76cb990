"""A policy's Version, which decides whether ${...} is a variable or literal text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._errors import TaskError, listing
from .claims import Edit
from .document import CURRENT_VERSION, Statement, sid_of


def needing_current_version(statements: list[Statement], edit: Edit) -> set[str]:
    """The Sids of the `statements` that hold a policy variable which the edit has put there.

    Raises if another statement has ${...} too, because raising the Version would change its meaning.
    """

    def variables_in(statement: Statement) -> set[tuple[str, str]]:
        key = edit.key(statement)
        return {(key, variable) for variable in _variables({**statement, "Sid": key})}

    ours = {each for claim in (*edit.claims, *edit.derived) if claim.adds for each in variables_in(claim.statement)}
    if not ours:
        return set()
    needing = {sid_of(each) for each in statements if variables_in(each) & ours}
    others = {sid_of(each) or "a statement with no Sid" for each in statements if variables_in(each) - ours}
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
