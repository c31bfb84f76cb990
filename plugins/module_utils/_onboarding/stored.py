"""Reads the role's statements back: who is in them, and with what."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .._errors import TaskError
from .._policy.accounts import ORGANIZATION_ID
from .._policy.document import Statement, principals, sid_of
from .._policy.lists import Path, values_at
from .._policy.mergeable import MergedList
from .._policy.text import scalar_text
from .layouts import SOURCES, Grant, Site, layout_of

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
}
# By position, since a bucket's name or a prefix can hold an account id too.
_MEMBER = re.compile(
    rf"({ORGANIZATION_ID.pattern}|[0-9]{{12}})$|arn:[^:]*:[^:]*:[^:]*:([0-9]{{12}}):"
    r"|arn:.*/AWSLogs/(?:o-[a-z0-9]+/)?(?:aws-account-id=)?([0-9]{12})(?:/|\*|$)"
)


def member_lists(statement: Statement) -> list[Path]:
    sid = sid_of(statement)
    layout = layout_of(sid)
    resource: list[Path] = [("Resource",)] if layout == "detailed" and sid.endswith(("Write", "Roles")) else []
    return [path for path in (*resource, *_MEMBER_LISTS[layout]) if values_at(statement, path)]


def member_values(statement: Statement) -> set[tuple[Path, str]]:
    return {(path, scalar_text(value)) for path in member_lists(statement) for value in values_at(statement, path)}


def member_in(value: object) -> str | None:
    """The account or organisation that a value of a member list names."""
    found = _MEMBER.match(scalar_text(value))
    return found and (found[1] or found[2] or found[3])


def members_of(statements: Iterable[Statement]) -> set[str]:
    return {member for each in statements for _path, value in member_values(each) if (member := member_in(value))}


def the_roles(statements: list[Statement]) -> BySid:
    held: BySid = {}
    for each in statements:
        if layout_of(sid := sid_of(each)) and held.setdefault(sid, each) is not each:
            raise TaskError(f"The role's Sid {sid!r} stands more than once. Rename or remove one of them.")
    return held


def merged_lists(statement: Statement) -> list[MergedList]:
    """Its member lists as `merge` takes them, for which a principal is one list."""
    paths = [path[:1] if path[0] == "Principal" else path for path in member_lists(statement)]
    return [MergedList(path[-1], path, is_allow_list=False) for path in paths]


def grants_in(site: Site, statements: Iterable[Statement], usual_prefix: str) -> set[Grant]:
    """With those of an account that stands in only some of the lists, under `usual_prefix` if none is stored."""
    found = {each for statement in statements for each in _grants(site, statement)}
    placed = {(member, what) for member, what, prefix in found if prefix is not None}
    return {
        Grant(member, what, usual_prefix if prefix is None else prefix)
        for member, what, prefix in found
        if prefix is not None or (member, what) not in placed
    }


def working_grants(site: Site, statements: Iterable[Statement]) -> set[Grant]:
    """Without an account that someone has taken out of one list, or that may only check the bucket."""
    found = set()
    for statement in statements:
        lists = [set(map(member_in, values_at(statement, path))) for path in member_lists(statement)]
        for member, what, prefix in _grants(site, statement):
            if prefix is not None and all(member in each for each in lists):
                found.add(Grant(member, what, prefix))
    return found


def _grants(site: Site, statement: Statement) -> Iterator[tuple[str, str, str | None]]:
    """The prefix is None where the statement does not tell."""
    resources = [scalar_text(each) for each in values_at(statement, ("Resource",))]
    sources = [name for name, source in SOURCES.items() if source.service in principals(statement, "Service")]
    is_detailed = layout_of(sid_of(statement)) == "detailed"
    for path, value in member_values(statement):
        if not (member := member_in(value)):
            continue
        if site.part == "event_bus":
            yield member, "", ""
            continue
        its_resources = [value] if path == ("Resource",) else [] if is_detailed else resources
        if site.part == "central_role":
            yield from ((member, each.partition(":role/")[2], "") for each in its_resources if ":role/" in each)
            continue
        under = (re.match(rf"{re.escape(site.arn)}/(.*/|)AWSLogs/", each) for each in its_resources)
        prefixes = [each[1] for each in under if each] or [None if site.part == "log_bucket" else ""]
        yield from ((member, source, prefix) for source in sources for prefix in prefixes)
