"""Who comes and goes: for the report, and for `max_removals`."""

from __future__ import annotations

import re

from .._access.principals import ARN, account_of
from .._findings.issuers import identifies_the_customer
from .._policy.accounts import ORGANIZATION_ID, account_of_root
from .._policy.document import PRINCIPAL_ELEMENTS, Statement, statements_of
from .._policy.lists import all_paths, values_at
from .._policy.plan import Plan
from .._policy.text import scalar_text
from .._regex import Regex

_ACCOUNT_OR_ORGANIZATION = Regex(rf"(?<![0-9A-Za-z])(?:[0-9]{{12}}|{ORGANIZATION_ID.pattern})(?![0-9A-Za-z])")


def leaving(plan: Plan, resource_arn: str) -> frozenset[str]:
    """The accounts and principals that leave one statement, unless they join another in the same write."""
    left: set[str] = set()
    joined: set[str] = set()
    for change in plan.changes:
        if change.is_cleanup:
            continue
        before, after = (_members(side or {}, resource_arn) for side in (change.before, change.after))
        left |= before - after
        joined |= after - before
    return frozenset(_each_once(left - joined))


def _members(statement: Statement, resource_arn: str, *, with_exceptions: bool = True) -> set[str]:
    """The accounts, organisations, roles, users and web identities that it names. If none, its services or `*`."""
    members: set[str] = set()
    others = {"*"} if statement.get("Principal") == "*" else set()
    for path in all_paths(statement):
        is_exception = path[0].startswith("Not") or (path[0] == "Condition" and "Not" in path[1])
        if not with_exceptions and (is_exception or path[-1].lower() == "sts:externalid"):
            continue
        for value in map(scalar_text, values_at(statement, path)):
            if path[0] in PRINCIPAL_ELEMENTS and (path[1] in ("Service", "Federated") or value == "*"):
                others.add(value)
            elif path[0] in PRINCIPAL_ELEMENTS or path[-1].lower() == ARN or identifies_the_customer(path[-1]):
                members.add(account_of_root(value) or value)
            elif path[0] == "Condition":
                members.update(_ACCOUNT_OR_ORGANIZATION.findall(value))
            else:
                # The resource's own name and account are no member.
                named = _ACCOUNT_OR_ORGANIZATION.findall(value.removeprefix(resource_arn))
                members.update(each for each in named if each != account_of(resource_arn))
    return members or others


def joining_and_leaving(plan: Plan, resource_arn: str) -> tuple[list[str], list[str]]:
    """Who joins, being named by an Allow only after the change, and who leaves, being named only before it."""
    changed = [side for each in plan.changes for side in (each.before, each.after) if side]
    candidates = _granted_to(changed, resource_arn)
    if not candidates:
        return [], []
    before, after = (_granted_to(statements_of(side), resource_arn) for side in (plan.before, plan.after))
    return _each_once(after - before), _each_once(before - after)


def _granted_to(statements: list[Statement], resource_arn: str) -> set[str]:
    """Who the Allows name, other than as an exception."""
    allows = (each for each in statements if each.get("Effect") == "Allow")
    named = (_members(each, resource_arn, with_exceptions=False) for each in allows)
    return {member for members in named for member in members if not _is_service_or_anyone(member)}


def _is_service_or_anyone(member: str) -> bool:
    return member == "*" or bool(re.fullmatch(r"[a-z0-9.-]+\.[a-z]+", member)) or "-provider/" in member


def _each_once(members: set[str]) -> list[str]:
    """Drops an account's id if one of its roles is there too, so that a role and its folder count as one member."""
    return sorted(members - {account_of(each) for each in members})
