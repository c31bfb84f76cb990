"""The reminder: a statement that grants nothing, and names the leaving accounts in which there is still work to do.

A later run finds them by it. It is not needed for an account that the central role's policy still names. The other
central statements cannot serve, as an account that stayed in them would keep its access.
"""

from __future__ import annotations

from collections.abc import Collection

from .._policy.claims import AddValues, Edit, RemoveValues
from .._policy.document import Policy, Statement, sid_of, statements_of
from .._policy.lists import values_at
from .._policy.mergeable import MergedList
from .layouts import CentralPolicy, Grant, statements_for

SID = "OnboardingLeaving"
# No account has such an id, so the condition never holds.
_MARK = "leaving-"
_KEY = "aws:SourceAccount"
_PATH = ("Condition", "StringEquals", _KEY)


def accounts_in_reminder(policy: Policy) -> set[str]:
    statements = [each for each in statements_of(policy) if sid_of(each) == SID]
    texts = [str(value) for each in statements for value in values_at(each, _PATH)]
    return {each.removeprefix(_MARK) for each in texts if each.startswith(_MARK)}


def model_in_layout(central: CentralPolicy) -> Statement:
    """A statement in a form that this policy is known to take. The reminder is one like it."""
    return next(iter(statements_for(central, "compact", [Grant("111122223333", "cloudtrail")]).values()))


def reminder_edit(model: Statement, accounts: Collection[str], *, add: bool) -> Edit:
    condition = {"StringEquals": {_KEY: [_MARK + account for account in sorted(accounts)]}}
    statement = {**model, "Sid": SID, "Effect": "Allow", "Condition": condition}
    lists = [MergedList(_KEY, _PATH, is_allow_list=False)]
    return Edit([(AddValues if add else RemoveValues)(statement, lists, update=True)])
