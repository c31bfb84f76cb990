"""`mass_removal`: so many lose access at once that a list has probably been cut short."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from .._errors import escaped, listing
from .._policy.finding import Finding
from .._policy.removal import Removal

MASS_REMOVAL = "mass_removal"

_MOST_THAT_MAY_GO = 5
# In a smaller group, losing more than half is an everyday edit.
_SMALLEST_GROUP = 4


def mass_removal(own: Removal, of_the_task: Sequence[Removal], limit: int | None) -> Iterator[Finding]:
    """`own` is that of one change, and is among those of the task. `limit` is `max_removals`, if that is set."""
    if limit is None:
        message = own.emptied or _of_members(own, of_the_task) or _of_identities(own, of_the_task)
    else:
        message = _over_the_limit(own, of_the_task, limit)
    if message := own.beyond_counting or message:
        yield Finding(MASS_REMOVAL, MASS_REMOVAL, "", escaped(message))


def _over_the_limit(own: Removal, of_the_task: Sequence[Removal], limit: int) -> str:
    leaving = frozenset[str]().union(*(each.leaving for each in of_the_task))
    if not own.leaving or len(leaving) <= limit:
        return ""
    return (
        f"{len(leaving)} {_nouns(leaving)} would leave, and max_removals is {limit}: {listing(leaving, most=10)}. "
        "Check that the task's lists are complete."
    )


def _of_members(own: Removal, of_the_task: Sequence[Removal]) -> str:
    if not own.unnamed:
        return ""
    all_unnamed = frozenset[str]().union(*(each.unnamed for each in of_the_task))
    all_members = frozenset[str]().union(*{each.members for each in of_the_task})
    for losing, members in ((all_unnamed, all_members), (own.unnamed, own.members)):
        group = members | losing
        if message := _if_too_many(losing, group, _nouns(group)):
            return message
    return ""


def _of_identities(own: Removal, of_the_task: Sequence[Removal]) -> str:
    """They are counted apart from the accounts that their statements name, so that neither hides the other."""
    if not own.identity_loses:
        return ""
    losing = {each.identity for each in of_the_task if each.identity_loses}
    return _if_too_many(losing, {each.identity for each in of_the_task if each.identity}, "identities")


def _if_too_many(losing: Collection[str], group: Collection[str], nouns: str) -> str:
    is_most_of_the_group = len(group) >= _SMALLEST_GROUP and len(losing) > len(group) / 2
    if len(losing) <= _MOST_THAT_MAY_GO and not is_most_of_the_group:
        return ""
    return (
        f"{len(losing)} of {len(group)} {nouns} would lose access: {listing(losing, most=10)}. "
        "Check that the task's lists are complete."
    )


def _nouns(members: frozenset[str]) -> str:
    """As in "account" or "accounts or principals"."""
    nouns = sorted({"account" if each.isdigit() else "principal" for each in members})
    return " or ".join(f"{noun}s" if len(members) > 1 else noun for noun in nouns)
