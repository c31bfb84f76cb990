"""For `adopt: covered`: whether some Allows give all that another does."""

from __future__ import annotations

from .._policy.adoption import Overlap
from .case import Case


def overlap(case: Case) -> Overlap:
    """How much of the case's policy after is given by its policy before. In doubt, only a part."""
    anything, usual = case.search(), case.sides
    # That an account delegates to IAM has nothing to do with a grant to one of its roles.
    pairs = ((ours, theirs) for ours in usual.old for theirs in usual.new if ours.delegates == theirs.delegates)
    if not any(anything.find(*pair).possible for pair in pairs):
        return Overlap.NONE
    for sides in case.readings:
        beyond_ours = case.search(sides.old)
        if any(beyond_ours.find(rule).possible for rule in sides.new):
            return Overlap.PART
    return Overlap.ALL
