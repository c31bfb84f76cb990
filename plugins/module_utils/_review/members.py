"""The members of a policy's statements, and who comes and goes: for the report, `mass_removal` and change ids."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Protocol

from .._access.principals import ARN, account_of
from .._errors import listing
from .._policy.accounts import account_of_root, accounts_and_organizations_in
from .._policy.canonical import Canon
from .._policy.claims import Edit
from .._policy.condition_keys import EXTERNAL_ID
from .._policy.declared import Part
from .._policy.document import PRINCIPAL_ELEMENTS, Statement, statements_of
from .._policy.lists import Path, all_paths, values_at
from .._policy.owner import belongs_to
from .._policy.plan import Plan, StatementChange
from .._policy.removal import Removal
from .._policy.text import scalar_text
from .declarations import declared_parts
from .issuers import identifies_the_customer

# A role, a user, a group, a managed policy or a permission set.
_OF_AN_IDENTITY = re.compile("arn:[^:]+:(iam|sso):")


class Members(Protocol):
    def member_lists(self, statement: Statement) -> list[Path]:
        """The lists that many runs share although no claim merges them."""

    def removal(self, plan: Plan, resource_arn: str, *, loses_access: bool) -> Removal:
        """Who goes. `loses_access` says whether any request is or may be allowed no longer."""

    def declared(self, plan: Plan, canon: Canon) -> tuple[dict[str, Part], list[str]]:
        """What later tasks of the run must not undo, and the owners for which that is a complete list."""


class UsualMembers:
    """The accounts and principals that a task's own statements name."""

    def member_lists(self, _statement: Statement) -> list[Path]:
        return []

    def removal(self, plan: Plan, resource_arn: str, *, loses_access: bool) -> Removal:
        return removal_of(plan, plan.edit, resource_arn, loses_access=loses_access)

    def declared(self, plan: Plan, canon: Canon) -> tuple[dict[str, Part], list[str]]:
        return declared_parts(plan, canon), list(plan.edit.exclusive)


def removal_of(plan: Plan, edit: Edit, resource_arn: str, *, loses_access: bool) -> Removal:
    """`loses_access` says whether any request is or may be allowed no longer."""
    changes = [each for each in plan.changes if not each.is_cleanup]
    claimed = {edit.key(claim.statement) for claim in edit.claims}
    named = {edit.key(claim.statement) for claim in edit.named_removals}

    def is_the_tasks(statement: Statement) -> bool:
        return edit.key(statement) in claimed or edit.is_exclusive_for(statement)

    def let_in(statement: Statement) -> set[str]:
        """Whom an Allow names, or whom a Deny exempts."""
        named = _members(statement, resource_arn, with_exceptions=False)
        return named if statement.get("Effect") == "Allow" else _members(statement, resource_arn) - named

    unasked = [
        each
        for each in changes
        if not each.before or (is_the_tasks(each.before) and edit.key(each.before) not in named)
    ]
    # Nobody loses access when a whole Deny goes.
    limiting = [each for each in unasked if each.after or (each.before or {}).get("Effect") == "Allow"]
    unnamed = _leaving(limiting, let_in) if loses_access else frozenset()
    stored = list(filter(is_the_tasks, statements_of(plan.before)))
    members = {each for statement in stored for each in let_in(statement)}
    identity = resource_arn if _OF_AN_IDENTITY.match(resource_arn) else ""
    leaving = _leaving(changes, lambda statement: _members(statement, resource_arn))
    return Removal(
        leaving=leaving | {identity} if identity and _strips_an_identity(changes) else leaving,
        unnamed=unnamed,
        members=frozenset(_each_once(members)),
        identity=identity if any(map(_grants_to_an_identity, stored)) else "",
        identity_loses=bool(identity) and loses_access and _strips_an_identity(unasked),
        emptied=_emptied(unasked, edit),
    )


def _grants_to_an_identity(statement: Statement | None) -> bool:
    """Whether it is an Allow that names no principal, and so is for whoever has the policy."""
    return statement is not None and statement.get("Effect") == "Allow" and "Principal" not in statement


def _strips_an_identity(changes: list[StatementChange]) -> bool:
    """Whether fewer such Allows are left. A rename leaves as many."""
    before = sum(_grants_to_an_identity(each.before) for each in changes)
    return sum(_grants_to_an_identity(each.after) for each in changes) < before


def _leaving(changes: list[StatementChange], members_of: Callable[[Statement], set[str]]) -> frozenset[str]:
    """The accounts and principals that leave one statement, unless they join another in the same write."""
    left: set[str] = set()
    joined: set[str] = set()
    for change in changes:
        before, after = (members_of(side or {}) for side in (change.before, change.after))
        left |= before - after
        joined |= after - before
    return frozenset(_each_once(left - joined))


def _emptied(changes: list[StatementChange], edit: Edit) -> str:
    for owner in edit.emptied:
        if sids := [each.sid for each in changes if not each.after and belongs_to(each.sid, owner)]:
            return (
                f"The task's list keeps no statement, so all that {owner} owns here would go: "
                f"{listing(sids, most=10)}. Check the variable that the list comes from."
            )
    return ""


def _members(statement: Statement, resource_arn: str, *, with_exceptions: bool = True) -> set[str]:
    """The accounts, organisations, roles, users and web identities that it names. If none, its services or `*`."""
    members: set[str] = set()
    others = {"*"} if statement.get("Principal") == "*" else set()
    for path in all_paths(statement):
        is_exception = path[0].startswith("Not") or (path[0] == "Condition" and "Not" in path[1])
        if not with_exceptions and (is_exception or path[-1].lower() == EXTERNAL_ID):
            continue
        for value in map(scalar_text, values_at(statement, path)):
            if path[0] in PRINCIPAL_ELEMENTS and (path[1] in ("Service", "Federated") or value == "*"):
                others.add(value)
            elif path[0] in PRINCIPAL_ELEMENTS or path[-1].lower() == ARN or identifies_the_customer(path[-1]):
                members.add(account_of_root(value) or value)
            elif path[0] == "Condition":
                members.update(accounts_and_organizations_in(value))
            else:
                members.update(other_accounts_in(value, resource_arn))
    return members or others


def other_accounts_in(resource: str, own_arn: str) -> set[str]:
    """Every statement names the policy's own resource, so that one's name and account say nothing about members."""
    return accounts_and_organizations_in(resource.removeprefix(own_arn)) - {account_of(own_arn) or ""}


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
