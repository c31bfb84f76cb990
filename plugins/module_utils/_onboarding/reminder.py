"""The statement `OnboardingLeaving`, which release 1.2.0 writes. It grants nothing.

It names leaving accounts in which there is still work to do. A run moves those into its footprint, and takes them out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .._policy.claims import Claim, RemoveValues
from .._policy.document import Policy, Statement, sid_of, statements_of
from .._policy.lists import values_at, with_values
from .._policy.shared import MergedList

SID = "OnboardingLeaving"
# No account has such an id, so the condition never holds.
_MARK = "leaving-"
_KEY = "aws:SourceAccount"
_PATH = ("Condition", "StringEquals", _KEY)


def accounts_in_reminder(policy: Policy) -> set[str]:
    statements = [each for each in statements_of(policy) if sid_of(each) == SID]
    texts = [str(value) for each in statements for value in values_at(each, _PATH)]
    return {each.removeprefix(_MARK) for each in texts if each.startswith(_MARK)}


def clearing(stored: list[Statement], is_this_runs: Callable[[str], bool]) -> Iterator[Claim]:
    for statement in (each for each in stored if sid_of(each) == SID):
        if accounts := sorted(filter(is_this_runs, accounts_in_reminder({"Statement": [statement]}))):
            theirs = with_values(statement, _PATH, [_MARK + each for each in accounts])
            yield RemoveValues(theirs, [MergedList(_KEY, _PATH, is_allow_list=False)], update=True)
