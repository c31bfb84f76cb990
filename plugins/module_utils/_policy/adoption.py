"""`adopt`: which statements without an owner go, because the task's own statements take their place."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping

from .._errors import listing
from .canonical import Canon
from .claims import AddValues, Edit, RemoveEquals
from .document import Statement, sid_of
from .finding import Finding, caution
from .owner import is_unowned

COVERED = "covered"
MODES = ("equal", COVERED)


class Overlap(enum.Enum):
    """How much of one Allow's access some others give."""

    NONE = enum.auto()
    PART = enum.auto()
    ALL = enum.auto()


# Takes a stored Allow and the task's Allows. It is passed in, because this package cannot import the access engine.
OverlapTest = Callable[[Statement, list[Statement]], Overlap]


def adopt(
    edit: Edit, untouched: Mapping[int, Statement], result: list[Statement], canon: Canon, overlap: OverlapTest
) -> tuple[list[int], list[Finding]]:
    """The positions of the statements that go, and what to say about those that stay.

    `untouched` are the stored statements that the claims do not change, by position. `result` is what the claims leave.
    """
    claimed = {edit.key(claim.statement) for claim in edit.claims if not isinstance(claim, RemoveEquals)}
    only_added_to = claimed - {edit.key(claim.statement) for claim in edit.claims if not isinstance(claim, AddValues)}
    # Our statements count as the claims leave them, since a later claim can take back what an earlier one gave.
    by_key = {edit.key(each): each for each in result}
    forms, allows = [], []
    for mode, claim in edit.adopting:
        if (key := edit.key(claim.statement)) in by_key:
            # In a shared statement only the task's own values adopt, since others can take theirs away.
            ours = claim.statement if key in only_added_to else by_key[key]
            forms.append(canon.without_sid(ours))
            if mode == COVERED and ours.get("Effect") == "Allow":
                allows.append(ours)

    positions, overlapping = [], []
    for position, statement in untouched.items():
        sid = sid_of(statement)
        if not is_unowned(sid) or (sid and edit.key(statement) in claimed):
            continue
        if canon.without_sid(statement) in forms:
            positions.append(position)
        elif allows and statement.get("Effect") == "Allow":
            how_much = overlap(statement, allows)
            if how_much is Overlap.ALL:
                positions.append(position)
            elif how_much is Overlap.PART:
                overlapping.append(sid or f"number {position + 1}, which has no Sid")
    if not overlapping:
        return positions, []
    message = (
        f"These statements overlap the task's, but may give more, so they are not adopted: {listing(overlapping)}. "
        "Cover the rest as well, or remove them by their Sid."
    )
    return positions, [caution("stays", "", message)]
