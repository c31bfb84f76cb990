"""Who leaves a task's statements, which is what `max_removals` counts."""

from __future__ import annotations

import re

from .._access.principals import ARN, account_of
from .._findings.issuers import tells_the_customer
from .._policy.accounts import ORGANIZATION_ID, account_of_root
from .._policy.document import PRINCIPAL_ELEMENTS, Statement
from .._policy.lists import all_paths, values_at
from .._policy.plan import Plan
from .._policy.text import scalar_text

_ACCOUNT_OR_ORGANIZATION = re.compile(rf"(?<![0-9A-Za-z])(?:[0-9]{{12}}|{ORGANIZATION_ID.pattern})(?![0-9A-Za-z])")


def leaving(plan: Plan, resource_arn: str) -> frozenset[str]:
    """The accounts and principals that leave one statement, unless they join another in the same write."""
    left: set[str] = set()
    joined: set[str] = set()
    for change in (each for each in plan.changes if not each.is_cleanup):
        before, after = (_members(side or {}, resource_arn) for side in (change.before, change.after))
        left |= before - after
        joined |= after - before
    gone = left - joined
    # A role and the path with its account's id are one who leaves.
    return frozenset(gone - {account_of(each) for each in gone})


def _members(statement: Statement, resource_arn: str) -> set[str]:
    """Accounts, organisations, roles, users and web identities. If it names none: its services, or anyone."""
    members: set[str] = set()
    others = {"*"} if statement.get("Principal") == "*" else set()
    for path in all_paths(statement):
        for value in map(scalar_text, values_at(statement, path)):
            if path[0] in PRINCIPAL_ELEMENTS and (path[1] in ("Service", "Federated") or value == "*"):
                others.add(value)
            elif path[0] in PRINCIPAL_ELEMENTS or path[-1].lower() == ARN or tells_the_customer(path[-1]):
                members.add(account_of_root(value) or value)
            elif path[0] == "Condition":
                members.update(_ACCOUNT_OR_ORGANIZATION.findall(value))
            else:
                # The resource's own name and account are no member.
                named = _ACCOUNT_OR_ORGANIZATION.findall(value.removeprefix(resource_arn))
                members.update(each for each in named if each != account_of(resource_arn))
    return members or others
