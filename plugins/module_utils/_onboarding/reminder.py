"""A statement that grants nothing, and names leavers whose own part has yet to be taken back.

The central role's statement does that job where it names them. Any other would keep their access open meanwhile.
"""

from __future__ import annotations

from collections.abc import Collection

from .._policy.claims import AddValues, Edit, RemoveValues
from .._policy.document import Policy, sid_of, statements_of
from .._policy.lists import values_at
from .layouts import Grant, Site, statements_for
from .stored import merged_lists

SID = "OnboardingLeaving"
# No account has such an id, so the condition never holds.
_MARK = "leaving-"


def accounts_in_reminder(policy: Policy) -> set[str]:
    statements = [each for each in statements_of(policy) if sid_of(each) == SID]
    tests = [test for each in statements for test in values_at(each, ("Condition", "StringEquals"))]
    texts = [str(value) for test in tests for key in test for value in values_at(test, (key,))]
    return {each.removeprefix(_MARK) for each in texts if each.startswith(_MARK)}


def reminder_edit(site: Site, accounts: Collection[str], *, add: bool) -> Edit:
    """It has the form of the layout compact, which this kind of policy is known to take."""
    grants = [Grant(_MARK + account, "cloudtrail") for account in accounts]
    model = next(iter(statements_for(site, "compact", grants).values()))
    statement, lists = {**model, "Sid": SID}, merged_lists(model)
    return Edit([AddValues(statement, lists) if add else RemoveValues(statement, lists, update=True)])
