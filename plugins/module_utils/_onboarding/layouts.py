"""The role's statements. Those of a release are stored, so a change outside their member lists needs a new Sid."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._frozen import frozen
from .._policy.document import Statement

# From the least to the most accounts.
LAYOUTS = ("detailed", "compact", "organization")
# The bus is first: only AWS knows whether its quota has been raised, and if it refuses, nothing else is written.
PARTS = ("event_bus", "log_bucket", "kms_key", "topic", "central_role")


class Source(NamedTuple):
    name: str
    service: str
    bucket_checks: tuple[str, ...]
    key_actions: tuple[str, ...]
    publishes: bool


_BOTH_CHECKS = ("s3:GetBucketAcl", "s3:ListBucket")
SOURCES = {
    "cloudtrail": Source(
        "CloudTrail",
        "cloudtrail.amazonaws.com",
        ("s3:GetBucketAcl",),
        ("kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKey*"),
        publishes=True,
    ),
    "config": Source(
        "Config", "config.amazonaws.com", _BOTH_CHECKS, ("kms:Decrypt", "kms:GenerateDataKey"), publishes=True
    ),
    "flow_logs": Source(
        "FlowLogs",
        "delivery.logs.amazonaws.com",
        _BOTH_CHECKS,
        ("kms:Encrypt", "kms:Decrypt", "kms:ReEncrypt*", "kms:GenerateDataKey*", "kms:DescribeKey"),
        publishes=False,
    ),
}
_ACL = {"s3:x-amz-acl": "bucket-owner-full-control"}
_STEMS = {"compact": "OnboardingAccounts", "organization": "OnboardingOrg"}
_LIST_SID = "(Check|Write|Encrypt|Publish|Assume|PutEvents)(CloudTrail)?(Config)?(FlowLogs)?(X[0-9a-f]{8})?"
_SIDS = {
    "detailed": re.compile(
        "Onboarding((CloudTrail|Config|FlowLogs)(Check|Write|Encrypt|Publish)|CloudTrailUseKey|AssumeAccountRoles|PutEvents)"
    ),
    **{layout: re.compile(stem + _LIST_SID) for layout, stem in _STEMS.items()},
}


@frozen
class Site:
    """One of the central policies."""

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


def statements_for(site: Site, layout: str, grants: Iterable[Grant]) -> dict[str, Statement]:
    ordered = sorted(set(grants))
    if site.part == "event_bus":
        return {each["Sid"]: each for each in _for_the_bus(site, layout, [each.member for each in ordered])}
    made = _detailed(site, ordered) if layout == "detailed" else _listed(site, layout, ordered)
    return {each["Sid"]: each for each in made}


def _for_the_bus(site: Site, layout: str, members: list[str]) -> Iterator[Statement]:
    if not members:
        return
    statement = {"Sid": f"{_STEMS.get(layout, 'Onboarding')}PutEvents", "Effect": "Allow"}
    rest = {"Action": "events:PutEvents", "Resource": site.arn}
    if layout == "detailed":
        yield {
            **statement,
            "Principal": {"AWS": _value(f"arn:{site.partition}:iam::{each}:root" for each in members)},
            **rest,
        }
    else:
        key = "aws:PrincipalAccount" if layout == "compact" else "aws:PrincipalOrgID"
        yield {**statement, "Principal": "*", **rest, "Condition": {"StringEquals": {key: _value(members)}}}


def _detailed(site: Site, grants: list[Grant]) -> Iterator[Statement]:
    """What AWS's guide for each service has, with every account's values in its lists."""
    if site.part == "central_role":
        roles = [f"arn:{site.partition}:iam::{each.member}:role/{each.what}" for each in grants]
        yield from [_allow("OnboardingAssumeAccountRoles", [], ["sts:AssumeRole"], roles, {})] if roles else []
        return
    for name in SOURCES:
        if its_grants := [each for each in grants if each.what == name]:
            yield from _for_one_source(site, name, its_grants)


def _for_one_source(site: Site, name: str, grants: list[Grant]) -> Iterator[Statement]:
    source = SOURCES[name]
    accounts = _value(each.member for each in grants)
    trails = _value(f"arn:{site.partition}:cloudtrail:*:{each.member}:trail/*" for each in grants)
    logs = _value(f"arn:{site.partition}:logs:*:{each.member}:*" for each in grants)
    origins: dict[str, dict[str, Any]] = {
        "cloudtrail": {"ArnLike": {"aws:SourceArn": trails}},
        "config": {"StringEquals": {"aws:SourceAccount": accounts}},
        "flow_logs": {"StringEquals": {"aws:SourceAccount": accounts}, "ArnLike": {"aws:SourceArn": logs}},
    }
    origin = origins[name]

    def allow(verb: str, actions: Iterable[str], resources: Iterable[str], **more: dict[str, Any]) -> Statement:
        condition = {
            operator: {**more.get(operator, {}), **origin.get(operator, {})} for operator in {**more, **origin}
        }
        return _allow(f"Onboarding{source.name}{verb}", [source.service], actions, resources, condition)

    if site.part == "log_bucket":
        folder = "Config/" if name == "config" else ""
        paths = [f"{site.arn}/{each.prefix}AWSLogs/{each.member}/{folder}*" for each in grants]
        yield allow("Check", source.bucket_checks, [site.arn])
        yield allow("Write", ["s3:PutObject"], paths, StringEquals=_ACL)
    elif site.part == "kms_key" and name == "cloudtrail":
        context = {"kms:EncryptionContext:aws:cloudtrail:arn": trails}
        yield allow("Encrypt", ["kms:GenerateDataKey*"], ["*"], StringLike=context)
        # CloudTrail needs Decrypt when the bucket has an S3 Bucket Key.
        yield allow("UseKey", ["kms:Decrypt", "kms:DescribeKey"], ["*"])
    elif site.part == "kms_key":
        yield allow("Encrypt", source.key_actions, ["*"])
    elif source.publishes:
        yield allow("Publish", ["sns:Publish"], [site.arn])


def _listed(site: Site, layout: str, grants: list[Grant]) -> Iterator[Statement]:
    """Members that have the same share a statement, so that no one gets what only another asked for."""
    stem, kind = _STEMS[layout], "Account" if layout == "compact" else "OrgID"
    if site.part == "central_role":
        for role in sorted({each.what for each in grants}):
            members = {"StringEquals": {f"aws:Resource{kind}": _value(e.member for e in grants if e.what == role)}}
            resource = f"arn:{site.partition}:iam::*:role/{role}"
            yield _allow(f"{stem}Assume{tag(role)}", [], ["sts:AssumeRole"], [resource], members)
        return
    possible = [each for each in SOURCES.values() if each.publishes or site.part != "topic"]
    verb = {"log_bucket": "Check", "kms_key": "Encrypt", "topic": "Publish"}[site.part]
    kinds = [(verb, "", grants)]
    if site.part == "log_bucket":
        prefixes = sorted({each.prefix for each in grants})
        kinds += [("Write", prefix, [each for each in grants if each.prefix == prefix]) for prefix in prefixes]
    for verb, prefix, its_grants in kinds:
        for sources, ids in _by_sources(its_grants, possible).items():
            actions, resource = {
                "Check": ([action for each in sources for action in each.bucket_checks], site.arn),
                "Write": (["s3:PutObject"], f"{site.arn}/{prefix}AWSLogs/*"),
                "Encrypt": ([action for each in sources for action in each.key_actions], "*"),
                "Publish": (["sns:Publish"], site.arn),
            }[verb]
            names = "" if list(sources) == possible else "".join(each.name for each in sources)
            tests = {**(_ACL if verb == "Write" else {}), f"aws:Source{kind}": _value(ids)}
            services = [each.service for each in sources]
            yield _allow(stem + verb + names + tag(prefix), services, actions, [resource], {"StringEquals": tests})


def _by_sources(grants: list[Grant], possible: list[Source]) -> dict[tuple[Source, ...], list[str]]:
    held = defaultdict(set)
    for grant in grants:
        held[grant.member].add(SOURCES[grant.what])
    groups = defaultdict(list)
    for member, sources in held.items():
        groups[tuple(each for each in possible if each in sources)].append(member)
    return {sources: members for sources, members in groups.items() if sources}


def tag(text: str) -> str:
    """A Sid holds only letters and digits, which would not tell a/b from a-b."""
    return text and "X" + hashlib.sha256(text.encode()).hexdigest()[:8]


def _allow(
    sid: str, services: list[str], actions: Iterable[str], resources: Iterable[str], condition: dict[str, Any]
) -> Statement:
    return {
        "Sid": sid,
        "Effect": "Allow",
        **({"Principal": {"Service": _value(services)}} if services else {}),
        "Action": _value(actions),
        "Resource": _value(resources),
        **({"Condition": condition} if condition else {}),
    }


def _value(values: Iterable[str]) -> Any:
    unique = list(dict.fromkeys(values))
    return unique[0] if len(unique) == 1 else unique
