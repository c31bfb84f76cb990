"""The role's statements, in each layout.

Policies hold what earlier releases wrote, so any change outside a statement's lists of members needs a new Sid.
"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._policy.document import Statement
from .sources import ALB, GUARDDUTY, ORGANIZATION_TRAIL, SOURCES, USUAL_SOURCES, Source

# From the least to the most accounts.
LAYOUTS = ("detailed", "compact", "organization")
# What `layout_of` says of an organisation trail's statements. They list no accounts, and are the same in every layout.
ANY_LAYOUT = "any"
# The kinds of central resource, by the role's variable for each, in the order in which they are written.
# The bus is first: only AWS knows whether its quota has been raised, and if it refuses, nothing else is written.
PARTS = ("event_bus", "log_bucket", "kms_key", "topic", "central_role")
_ACL = {"s3:x-amz-acl": "bucket-owner-full-control"}
_STEMS = {"compact": "OnboardingAccounts", "organization": "OnboardingOrg"}
_SUFFIX = "(X[0-9a-f]{8})?"
_LIST_SID = "(Check|Write|Encrypt|Publish|Assume|PutEvents)((CloudTrail)?(Config)?(FlowLogs)?|Alb|GuardDuty)" + _SUFFIX
_SIDS = {
    "detailed": re.compile(
        "Onboarding((CloudTrail|Config|FlowLogs)(Check|Write|Encrypt|Publish)|CloudTrailUseKey|AssumeAccountRoles|PutEvents"
        f"|AlbWrite|GuardDuty(Check|Write|Encrypt){_SUFFIX})"
    ),
    **{layout: re.compile(stem + _LIST_SID) for layout, stem in _STEMS.items()},
    ANY_LAYOUT: re.compile(f"OnboardingOrgTrail(Check|Write|Encrypt|UseKey|Publish){_SUFFIX}"),
}


@dataclass(frozen=True)
class CentralPolicy:
    """Which central policy the statements are for."""

    # One of PARTS.
    part: str
    partition: str
    # Of the bucket, key, topic, bus or role.
    arn: str


class Grant(NamedTuple):
    # An account, or in the layout `organization` an organisation.
    member: str
    # A log source, or for the central role the path and name of a role. Empty for the bus.
    what: str
    # Only in the bucket.
    prefix: str = ""


def layout_of(sid: str) -> str | None:
    """None for a Sid that is not the role's."""
    return next((layout for layout, pattern in _SIDS.items() if pattern.fullmatch(sid)), None)


def statements_for(central: CentralPolicy, layout: str, grants: Iterable[Grant]) -> dict[str, Statement]:
    ordered = sorted(set(grants))
    statements_of_the_part = {"event_bus": _for_the_bus, "central_role": _for_the_role}.get(central.part, _for_logs)
    return {each["Sid"]: each for each in statements_of_the_part(central, layout, ordered)} if ordered else {}


def statements_for_the_trail(
    central: CentralPolicy, organization: str, management_account: str, prefixes: Iterable[str]
) -> dict[str, Statement]:
    """An organisation trail is the management account's, and also writes under the organisation's id."""
    statements = {}
    for prefix in sorted(prefixes):
        for each in _for_one_source(central, ORGANIZATION_TRAIL, [Grant(management_account, "", prefix)]):
            if each["Sid"].endswith("Write"):
                each["Sid"] += sid_suffix(prefix)
                each["Resource"] = [each["Resource"], f"{central.arn}/{prefix}AWSLogs/{organization}/*"]
            statements[each["Sid"]] = each
    return statements


def _for_the_bus(central: CentralPolicy, layout: str, grants: list[Grant]) -> Iterator[Statement]:
    members = [each.member for each in grants]
    statement = {"Sid": f"{_STEMS.get(layout, 'Onboarding')}PutEvents", "Effect": "Allow"}
    rest = {"Action": "events:PutEvents", "Resource": central.arn}
    if layout == "detailed":
        roots = _value(f"arn:{central.partition}:iam::{each}:root" for each in members)
        yield {**statement, "Principal": {"AWS": roots}, **rest}
    else:
        key = "aws:PrincipalAccount" if layout == "compact" else "aws:PrincipalOrgID"
        yield {**statement, "Principal": "*", **rest, "Condition": {"StringEquals": {key: _value(members)}}}


def _for_the_role(central: CentralPolicy, layout: str, grants: list[Grant]) -> Iterator[Statement]:
    """In `compact` or `organization`, there is one statement for each role that can be assumed."""
    if layout == "detailed":
        roles = [f"arn:{central.partition}:iam::{each.member}:role/{each.what}" for each in grants]
        yield _allow("OnboardingAssumeAccountRoles", [], ["sts:AssumeRole"], roles, {})
        return
    key = "aws:ResourceAccount" if layout == "compact" else "aws:ResourceOrgID"
    for role in sorted({each.what for each in grants}):
        condition = {"StringEquals": {key: _value(each.member for each in grants if each.what == role)}}
        resource = f"arn:{central.partition}:iam::*:role/{role}"
        yield _allow(f"{_STEMS[layout]}Assume{sid_suffix(role)}", [], ["sts:AssumeRole"], [resource], condition)


def _for_logs(central: CentralPolicy, layout: str, grants: list[Grant]) -> Iterator[Statement]:
    """For the bucket, the key or the topic."""
    if layout == "detailed":
        for name in USUAL_SOURCES:
            if its_grants := [each for each in grants if each.what == name]:
                yield from _for_one_source(central, name, its_grants)
    else:
        yield from _listed_for_logs(central, layout, [each for each in grants if each.what in USUAL_SOURCES])
    for name, statements in ((ALB, _for_load_balancers), (GUARDDUTY, _for_guardduty)):
        if SOURCES[name].uses(central.part) and (its_grants := [each for each in grants if each.what == name]):
            yield from statements(central, layout, its_grants)


def _for_one_source(central: CentralPolicy, name: str, grants: list[Grant]) -> Iterator[Statement]:
    """What AWS's guide for the service has, with every account's values in its lists."""
    source = SOURCES[name]
    accounts = _value(each.member for each in grants)
    arns = _value(source.source_arn(central.partition, each.member) for each in grants)
    origins: dict[str, dict[str, Any]] = {
        "cloudtrail": {"ArnLike": {"aws:SourceArn": arns}},
        ORGANIZATION_TRAIL: {"ArnLike": {"aws:SourceArn": arns}},
        "config": {"StringEquals": {"aws:SourceAccount": accounts}},
        "flow_logs": {"StringEquals": {"aws:SourceAccount": accounts}, "ArnLike": {"aws:SourceArn": arns}},
    }
    origin = origins[name]

    def allow(verb: str, actions: Iterable[str], resources: Iterable[str], **more: dict[str, Any]) -> Statement:
        condition = dict(more)
        for operator, tests in origin.items():
            condition[operator] = {**condition.get(operator, {}), **tests}
        return _allow(f"Onboarding{source.name}{verb}", [source.service], actions, resources, condition)

    if central.part == "log_bucket":
        folder = "Config/" if name == "config" else ""
        paths = [f"{central.arn}/{each.prefix}AWSLogs/{each.member}/{folder}*" for each in grants]
        yield allow("Check", source.bucket_checks, [central.arn])
        yield allow("Write", ["s3:PutObject"], paths, StringEquals=_ACL)
    elif central.part == "kms_key" and name in ("cloudtrail", ORGANIZATION_TRAIL):
        context = {"kms:EncryptionContext:aws:cloudtrail:arn": arns}
        yield allow("Encrypt", ["kms:GenerateDataKey*"], ["*"], StringLike=context)
        # CloudTrail needs Decrypt when the bucket has an S3 Bucket Key.
        yield allow("UseKey", ["kms:Decrypt", "kms:DescribeKey"], ["*"])
    elif central.part == "kms_key":
        yield allow("Encrypt", source.key_actions, ["*"])
    elif source.publishes:
        yield allow("Publish", ["sns:Publish"], [central.arn])


def _for_load_balancers(central: CentralPolicy, layout: str, grants: list[Grant]) -> Iterator[Statement]:
    """AWS's guide forbids a wildcard for the account in the path, so every layout lists the paths."""
    source = SOURCES[ALB]
    paths = [f"{central.arn}/{each.prefix}AWSLogs/{each.member}/*" for each in grants]
    arns = _value(source.source_arn(central.partition, each.member) for each in grants)
    condition = {"ArnLike": {"aws:SourceArn": arns}} if layout == "detailed" else {}
    yield _allow(_sid_of_one_source(layout, source, "Write"), [source.service], ["s3:PutObject"], paths, condition)


def _for_guardduty(central: CentralPolicy, layout: str, grants: list[Grant]) -> Iterator[Statement]:
    """As in AWS's guide, it may write anywhere under the prefix: an administrator exports for all its members."""
    source = SOURCES[GUARDDUTY]
    key = "aws:SourceOrgID" if layout == "organization" else "aws:SourceAccount"
    for verb, resource, suffix, its_grants in _uses(central, grants, "*"):
        condition = {"StringEquals": {key: _value(each.member for each in its_grants)}}
        if layout == "detailed":
            arns = _value(source.source_arn(central.partition, each.member) for each in its_grants)
            condition["ArnLike"] = {"aws:SourceArn": arns}
        sid = _sid_of_one_source(layout, source, verb) + suffix
        yield _allow(sid, [source.service], _actions(verb, [source]), [resource], condition)


def _sid_of_one_source(layout: str, source: Source, verb: str) -> str:
    return f"Onboarding{source.name}{verb}" if layout == "detailed" else f"{_STEMS[layout]}{verb}{source.name}"


def _listed_for_logs(central: CentralPolicy, layout: str, grants: list[Grant]) -> Iterator[Statement]:
    """The usual sources in `compact` or `organization`.

    Only members with the same sources and prefix share a statement, so that none gets what only another asked for.
    """
    key = "aws:SourceAccount" if layout == "compact" else "aws:SourceOrgID"
    possible = [SOURCES[name] for name in USUAL_SOURCES if SOURCES[name].uses(central.part)]
    for verb, resource, suffix, its_grants in _uses(central, grants, "AWSLogs/*"):
        for sources, members in _members_by_sources(its_grants, possible).items():
            names = "" if list(sources) == possible else "".join(each.name for each in sources)
            condition = {"StringEquals": {**(_ACL if verb == "Write" else {}), key: _value(members)}}
            services = [each.service for each in sources]
            yield _allow(
                _STEMS[layout] + verb + names + suffix, services, _actions(verb, sources), [resource], condition
            )


def _uses(central: CentralPolicy, grants: list[Grant], path: str) -> Iterator[tuple[str, str, str, list[Grant]]]:
    """For each use of the resource: the verb of its Sid, its Resource, the suffix of its Sid, and who gets it.

    `path` is where the sources write, under their prefix.
    """
    if central.part == "kms_key":
        yield "Encrypt", "*", "", grants
    elif central.part == "topic":
        yield "Publish", central.arn, "", grants
    else:
        yield "Check", central.arn, "", grants
        for prefix in sorted({each.prefix for each in grants}):
            with_prefix = [each for each in grants if each.prefix == prefix]
            yield "Write", f"{central.arn}/{prefix}{path}", sid_suffix(prefix), with_prefix


def _actions(verb: str, sources: Iterable[Source]) -> list[str]:
    if verb == "Check":
        return [action for each in sources for action in each.bucket_checks]
    if verb == "Encrypt":
        return [action for each in sources for action in each.key_actions]
    return ["s3:PutObject"] if verb == "Write" else ["sns:Publish"]


def _members_by_sources(grants: list[Grant], possible: list[Source]) -> dict[tuple[Source, ...], list[str]]:
    sources_of = defaultdict(set)
    for grant in grants:
        sources_of[grant.member].add(SOURCES[grant.what])
    groups = defaultdict(list)
    for member, sources in sources_of.items():
        groups[tuple(each for each in possible if each in sources)].append(member)
    return {sources: members for sources, members in groups.items() if sources}


def sid_suffix(text: str) -> str:
    """A digest of a prefix or a role's name. A Sid takes only letters and digits, which would not tell a/b from a-b."""
    if not text:
        return ""
    return "X" + hashlib.sha256(text.encode()).hexdigest()[:8]


def _allow(
    sid: str, services: list[str], actions: Iterable[str], resources: Iterable[str], condition: dict[str, Any]
) -> Statement:
    statement: Statement = {"Sid": sid, "Effect": "Allow"}
    if services:
        statement["Principal"] = {"Service": _value(services)}
    statement["Action"] = _value(actions)
    statement["Resource"] = _value(resources)
    if condition:
        statement["Condition"] = condition
    return statement


def _value(values: Iterable[str]) -> Any:
    """Without duplicates, and a single value without its list."""
    unique = list(dict.fromkeys(values))
    return unique[0] if len(unique) == 1 else unique
