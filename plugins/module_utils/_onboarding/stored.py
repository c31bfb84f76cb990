"""Reads the role's statements back: who is in them, and with what."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .._errors import TaskError
from .._policy.accounts import ORGANIZATION_ID
from .._policy.canonical import Canon
from .._policy.diff import both_versions
from .._policy.document import Policy, Statement, as_list, name_of, principals, sid_of, statements_of
from .._policy.lists import Path, values_at
from .._policy.plan import StatementChange
from .._policy.shared import MergedList
from .._policy.text import scalar_text
from .layouts import ANY_LAYOUT, CentralPolicy, Grant, layout_of
from .sources import ORGANIZATION_TRAIL, SOURCES
from .values import VARIABLE

BySid = dict[str, Statement]
_EQUALS = ("Condition", "StringEquals")
_MEMBER_LISTS: dict[str | None, list[Path]] = {
    "detailed": [
        ("Principal", "AWS"),
        (*_EQUALS, "aws:SourceAccount"),
        ("Condition", "ArnLike", "aws:SourceArn"),
        ("Condition", "StringLike", "kms:EncryptionContext:aws:cloudtrail:arn"),
    ],
    "compact": [(*_EQUALS, "aws:SourceAccount"), (*_EQUALS, "aws:ResourceAccount"), (*_EQUALS, "aws:PrincipalAccount")],
    "organization": [(*_EQUALS, "aws:SourceOrgID"), (*_EQUALS, "aws:ResourceOrgID"), (*_EQUALS, "aws:PrincipalOrgID")],
    ANY_LAYOUT: [],
}
# The statements in which each Resource is one member's.
_LISTING_RESOURCES = re.compile("Onboarding((CloudTrail|Config|FlowLogs|Alb)Write|AssumeAccountRoles|AccountsWriteAlb)")
# A bare id, the account field of an ARN, or the folder after AWSLogs/. An id elsewhere does not count, since a
# bucket's name or a prefix can hold one too.
_MEMBER = re.compile(
    rf"({ORGANIZATION_ID.pattern}|[0-9]{{12}})$|arn:[^:]*:[^:]*:[^:]*:([0-9]{{12}}):"
    r"|arn:.*/AWSLogs/(?:o-[a-z0-9]+/)?(?:aws-account-id=)?([0-9]{12})(?:/|\*|$)"
)
# With `own_prefix`, a policy variable in the path lets each account's services write only under their own.
# The statement keeps its Sid when its path changes.
_ANY_PATH, _OWN_PATH = "/AWSLogs/*", "/AWSLogs/${aws:SourceAccount}/*"


def onboarding_statements(policy: Policy) -> BySid:
    """Those that the onboarding role wrote, going by their Sids."""
    found: BySid = {}
    for each in statements_of(policy):
        sid = sid_of(each)
        if layout_of(sid) and found.setdefault(sid, each) is not each:
            raise TaskError(f"The role's Sid {sid!r} is used more than once. Rename or remove the duplicate.")
    return found


def without_the_trail(statements: BySid) -> BySid:
    return {sid: each for sid, each in statements.items() if layout_of(sid) != ANY_LAYOUT}


def layouts_in(policy: Policy) -> set[str]:
    return {layout for each in statements_of(policy) if (layout := layout_of(sid_of(each)))}


def member_lists(statement: Statement) -> list[Path]:
    sid = sid_of(statement)
    resource: list[Path] = [("Resource",)] if _LISTING_RESOURCES.fullmatch(sid) else []
    return [path for path in (*resource, *_MEMBER_LISTS[layout_of(sid)]) if values_at(statement, path)]


def member_values(statement: Statement) -> set[tuple[Path, str]]:
    return {(path, scalar_text(value)) for path in member_lists(statement) for value in values_at(statement, path)}


def member_in(value: object) -> str | None:
    """The account or organisation that a value of a member list names."""
    found = _MEMBER.match(scalar_text(value))
    if not found:
        return None
    return found[1] or found[2] or found[3]


def members_of(statements: Iterable[Statement]) -> set[str]:
    members = {member_in(value) for each in statements for _path, value in member_values(each)}
    return {member for member in members if member}


def members_that_differ(change: StatementChange) -> set[str | None]:
    """Those whose values come or go. None stands for a value that names no member."""
    before, after = (member_values(each) if each else set() for each in (change.before, change.after))
    return {member_in(value) for _path, value in before ^ after}


def accounts_in(statements: BySid) -> set[str]:
    return {member for member in members_of(statements.values()) if member.isdigit()}


def merged_lists(statement: Statement) -> list[MergedList]:
    """Its member lists as `merge` takes them, for which a principal is one list."""
    paths = [path[:1] if path[0] == "Principal" else path for path in member_lists(statement)]
    return [MergedList(path[-1], path, is_allow_list=False) for path in paths]


def grants_in(central: CentralPolicy, statements: BySid, usual_prefix: str) -> set[Grant]:
    """All grants, even of an account that is in only some of the lists. If no prefix is stored, it gets the usual."""
    found = {each for statement in statements.values() for each in _grants(central, statement)}
    placed = {(member, what) for member, what, prefix in found if prefix is not None}
    return {
        Grant(member, what, usual_prefix if prefix is None else prefix)
        for member, what, prefix in found
        if prefix is not None or (member, what) not in placed
    }


def working_grants(central: CentralPolicy, statements: BySid) -> set[Grant]:
    """The grants that take effect: not of an account that is missing from one list, or may only check the bucket."""
    found = set()
    for statement in statements.values():
        lists = [set(map(member_in, values_at(statement, path))) for path in member_lists(statement)]
        for member, what, prefix in _grants(central, statement):
            if prefix is not None and all(member in each for each in lists):
                found.add(Grant(member, what, prefix))
    return found


def granted_to(accounts: Iterable[str], grants: set[Grant]) -> dict[str, set[tuple[str, str]]]:
    """For each of the accounts, the `what` and `prefix` of its grants. An organisation's grant is for all of them."""
    for_all = {(what, prefix) for member, what, prefix in grants if not member.isdigit()}
    found = {account: set(for_all) for account in accounts}
    for member, what, prefix in grants:
        if member in found:
            found[member].add((what, prefix))
    return found


def _grants(central: CentralPolicy, statement: Statement) -> Iterator[tuple[str, str, str | None]]:
    """The fields of each Grant in a statement. The prefix is None where the statement does not tell."""
    resources = [scalar_text(each) for each in values_at(statement, ("Resource",))]
    if layout_of(sid_of(statement)) == ANY_LAYOUT:
        yield from (("organization", ORGANIZATION_TRAIL, each) for each in _prefixes(central, resources))
        return
    services = principals(statement, "Service")
    sources = [name for name, each in SOURCES.items() if each.service in services and name != ORGANIZATION_TRAIL]
    lists_resources = _LISTING_RESOURCES.fullmatch(sid_of(statement))
    for path, value in member_values(statement):
        if not (member := member_in(value)):
            continue
        if central.part == "event_bus":
            yield member, "", ""
            continue
        if path == ("Resource",):
            its_resources = [value]
        elif lists_resources:
            # The member's own Resource tells its prefix or role. The others belong to other members.
            its_resources = []
        else:
            its_resources = resources
        if central.part == "central_role":
            for resource in its_resources:
                if ":role/" in resource:
                    yield member, resource.partition(":role/")[2], ""
            continue
        for prefix in _prefixes(central, its_resources):
            for source in sources:
                yield member, source, prefix


def _prefixes(central: CentralPolicy, resources: list[str]) -> list[str | None]:
    """What comes before AWSLogs/, or GuardDuty's *. If none has that: unknown for the bucket, and otherwise empty."""
    matches = [re.match(rf"{re.escape(central.arn)}/(|.*?/)(AWSLogs/|\*$)", each) for each in resources]
    if any(matches):
        return [each[1] for each in matches if each]
    return [None] if central.part == "log_bucket" else [""]


def has_own_prefix(statements: Iterable[Statement]) -> bool:
    return any(_path_of(each).endswith(_OWN_PATH) for each in statements)


def allows_any_path(policy: Policy) -> bool:
    return any(_path_of(each).endswith(_ANY_PATH) for each in statements_of(policy))


def with_own_prefix(statement: Statement, *, own: bool) -> Statement:
    old, new = (_ANY_PATH, _OWN_PATH) if own else (_OWN_PATH, _ANY_PATH)
    path = _path_of(statement)
    return {**statement, "Resource": path.removesuffix(old) + new} if path.endswith(old) else statement


def _path_of(statement: Statement) -> str:
    """Empty unless it is one of the role's list statements, with a single Resource."""
    resources = as_list(statement.get("Resource", []))
    is_listed = layout_of(sid_of(statement)) in ("compact", "organization")
    return str(resources[0]) if is_listed and len(resources) == 1 else ""


def edited_by_hand(stored: Statement, ours: Statement | None, canon: Canon) -> TaskError:
    return TaskError(
        f"Statement {name_of(stored)!r} says something that the role would not write. Move that to a statement "
        f"of its own, or let a run with {VARIABLE}exclusive take it out."
        f"{both_versions([stored], [ours] if ours else [], canon)}"
    )
