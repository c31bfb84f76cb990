"""Refuses input that is too large or too deep to work on."""

from __future__ import annotations

from collections.abc import Mapping

from .._errors import TaskError

MEGABYTE = 1024 * 1024
# For input that grows with the number of accounts. 10,000 edits take about 3 MB.
LARGEST_MEGABYTES = 8
# Well above any real input. The deepest is a policy inside an undo, or inside a command's output.
DEEPEST_INPUT = 20


def check_options(options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if name in ("answers", "earlier") and isinstance(value, Mapping):
            # The role's variables and what its earlier runs did, each of which can list every account.
            for key, inner in value.items():
                check_bounds(inner, f"The role's {key}", LARGEST_MEGABYTES)
        else:
            check_bounds(value, name, LARGEST_MEGABYTES if name in ("edits", "policies") else 1)


def check_bounds(value: object, what: str, megabytes: int) -> None:
    """The size is about that of the value as JSON. Counting stops at the limit, so a refusal is quick."""
    size = 0
    waiting = [(value, 1)]
    while waiting:
        item, depth = waiting.pop()
        size += len(item) + 3 if isinstance(item, str) else 2
        if size > megabytes * MEGABYTE:
            raise TaskError(f"{what} is over {megabytes} MB, which is the limit. Check what was passed.")
        if isinstance(item, str) or not isinstance(item, (Mapping, list, tuple)):
            continue
        if depth > DEEPEST_INPUT:
            raise TaskError(f"{what} is nested deeper than {DEEPEST_INPUT} levels. Check its indentation and brackets.")
        children = [*item, *item.values()] if isinstance(item, Mapping) else item
        waiting.extend((child, depth + 1) for child in children)
