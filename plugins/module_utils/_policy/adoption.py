"""`adopt`: which statements without an owner go, because the task's own statements take their place."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Mapping

from .._errors import listing
from .._frozen import frozen
from .canonical import Canon
from .document import Statement, sid_of
from .owner import is_unowned

EQUAL, COVERED = MODES = ("equal", "covered")


class Coverage(enum.Enum):
    """How much of one Allow's access some others give."""

    NONE = enum.auto()
    PART = enum.auto()
    ALL = enum.auto()


# From a statement, and those that may cover it.
CoverageTest = Callable[[Statement, list[Statement]], Coverage]


@frozen
class Adoption:
    positions: list[int]
    warnings: list[str]


def adopt(
    others: Mapping[int, Statement], ours: Mapping[str, list[Statement]], canon: Canon, coverage: CoverageTest
) -> Adoption:
    """`others` are those that no claim touches, by position. `ours` are the task's, by the way in which they adopt."""
    forms = [_without_sid(each, canon) for statements in ours.values() for each in statements]
    allows = [each for each in ours.get(COVERED, []) if each.get("Effect") == "Allow"]
    positions, overlapping = [], []
    for position, statement in others.items():
        if not is_unowned(sid_of(statement)):
            continue
        if _without_sid(statement, canon) in forms:
            positions.append(position)
        elif allows and statement.get("Effect") == "Allow":
            how_much = coverage(statement, allows)
            if how_much is Coverage.ALL:
                positions.append(position)
            elif how_much is Coverage.PART:
                overlapping.append(sid_of(statement) or f"number {position + 1}, which has no Sid")
    return Adoption(positions, list(_about_overlaps(overlapping)))


def _about_overlaps(sids: list[str]) -> Iterable[str]:
    if sids:
        yield (
            f"These statements overlap the task's, but may give more, so they are not adopted: {listing(sids)}. "
            "Cover the rest as well, or remove them by their Sid."
        )


def _without_sid(statement: Statement, canon: Canon) -> Statement:
    return canon.statement({**statement, "Sid": ""})
