"""The statements for an organisation trail. One trail logs for every account, so they list none."""

from __future__ import annotations

from collections.abc import Iterator

from .._policy.canonical import Canon
from .._policy.claims import Claim, Put, Remove
from .._policy.lists import values_at
from .layouts import ANY_LAYOUT, CentralPolicy, layout_of, statements_for_the_trail
from .roster import Roster
from .sources import ORGANIZATION_TRAIL, SOURCES
from .stored import BySid, accounts_in, edited_by_hand, member_in


def claims_for_the_trail(central: CentralPolicy, roster: Roster, current: BySid, canon: Canon) -> Iterator[Claim]:
    """`current` is the role's statements in the policy as it was read."""
    answers, stored = roster.answers, {sid: each for sid, each in current.items() if layout_of(sid) == ANY_LAYOUT}
    if not answers.present:
        if stored and _ends_with_offboarding(central, roster, stored, accounts_in(current)):
            yield from (Remove({"Sid": sid}) for sid in stored)
        return
    prefixes = trail_prefixes(roster) if SOURCES[ORGANIZATION_TRAIL].uses(central.part) else set()
    wanted = statements_for_the_trail(central, roster.organization_id, roster.management_account, prefixes)
    for sid, ours in wanted.items():
        if sid in stored and not answers.exclusive and not canon.same(stored[sid], ours):
            raise edited_by_hand(stored[sid], ours, canon)
        yield Put(ours)
    if answers.exclusive:
        yield from (Remove({"Sid": sid}) for sid in stored if sid not in wanted)


def trail_prefixes(roster: Roster) -> set[str]:
    """Empty if no listed account has the source. A profile's prefix counts only if the source is the profile's own."""
    prefixes = {each.prefix for each in roster.listed.values() if ORGANIZATION_TRAIL in each.sources}
    usual = roster.answers.usual
    return {usual.prefix} if prefixes and ORGANIZATION_TRAIL in usual.sources else prefixes


def _ends_with_offboarding(central: CentralPolicy, roster: Roster, trail: BySid, named: set[str]) -> bool:
    """Whether the last account leaves, as far as this policy can tell. `named` are the accounts in its statements.

    An account that has only the trail here is named in no statement. If the variables allow for such accounts, any
    number may remain, and the trail ends only when the management account, which owns it, leaves too.
    """
    if named.difference(roster.listed):
        return False
    origins = (values_at(each, ("Condition", "ArnLike", "aws:SourceArn")) for each in trail.values())
    if any(member_in(arn) in roster.listed for arns in origins for arn in arns):
        return True
    sources_here = (
        [name for name in each.sources if SOURCES[name].uses(central.part)] for each in roster.answers.all_settings
    )
    return bool(named) and [ORGANIZATION_TRAIL] not in sources_here
