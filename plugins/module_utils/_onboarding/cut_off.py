"""Finds log sources that a Deny stops, although the role's statements allow them."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .._access.clauses import Rule
from .._access.rules import Reading
from .._access.search import Search
from .._errors import listing
from .._findings.case import budget, hints_for
from .._frozen import frozen
from .._policy.document import Policy, Statement, statements_of
from .layouts import SOURCES, Site
from .roster import Roster

_FOLDERS = {"cloudtrail": "CloudTrail", "config": "Config", "flow_logs": "vpcflowlogs"}
_ORIGINS = {"cloudtrail": "cloudtrail:*:{}:trail/*", "config": "config:*:{}:*", "flow_logs": "logs:*:{}:*"}
# A service that acts as itself is in no organisation and in no VPC of ours.
_ABSENT_KEYS = ("aws:PrincipalOrgID", "aws:PrincipalOrgPaths", "aws:SourceVpc", "aws:SourceVpce", "aws:SourceIp")


@frozen
class CutOff:
    source: str
    sids: str
    accounts: list[str]


def cut_off_sources(site: Site, policy: Policy, roster: Roster) -> list[CutOff]:
    """Only where it is proven that no request of the source gets past the Denies."""
    denies = [each for each in statements_of(policy) if each.get("Effect") == "Deny"]
    if not denies or site.part not in ("log_bucket", "kms_key", "topic"):
        return []
    reading, text = Reading(site.partition), json.dumps(denies)
    rules = reading.rules({**(policy or {}), "Statement": denies}, known={})
    # Accounts that no Deny names fare alike, so one stands for them all.
    groups: dict[tuple[str, str, str], list[str]] = {}
    for account, settings in roster.listed.items():
        for source in settings.sources:
            groups.setdefault((source, settings.prefix, account if account in text else ""), []).append(account)
    found: dict[tuple[str, str], list[str]] = {}
    for (source, prefix, _named), accounts in groups.items():
        needs = _needs(site, source, prefix, accounts[0], roster.organization_id)
        if sids := {sid for need in needs for sid in _stopping(reading.rule(need), rules, site)}:
            found.setdefault((source, listing(sids)), []).extend(accounts)
    return [CutOff(source, sids, sorted(accounts)) for (source, sids), accounts in found.items()]


def _stopping(need: Rule, denies: list[Rule], site: Site) -> list[str]:
    def gets_past(rules: list[Rule]) -> bool:
        return Search(rules, hints_for(site.partition), budget()).find(need).possible

    if gets_past(denies):
        return []
    return [each.sid for each in denies if not gets_past([each])] or [each.sid for each in denies]


def _needs(site: Site, name: str, prefix: str, account: str, organization: str) -> Iterator[Statement]:
    """Each is a set of requests, of which the source has to get some through."""
    source = SOURCES[name]
    requests = {
        "log_bucket": [
            ("s3:PutObject", f"{site.arn}/{prefix}AWSLogs/{account}/{_FOLDERS[name]}/*"),
            ("s3:GetBucketAcl", site.arn),
        ],
        "kms_key": [("kms:GenerateDataKey", site.arn)],
        "topic": [("sns:Publish", site.arn)] if source.publishes else [],
    }[site.part]
    condition = {
        "StringEquals": {"aws:SourceAccount": account, **({"aws:SourceOrgID": organization} if organization else {})},
        "ArnLike": {"aws:SourceArn": f"arn:{site.partition}:{_ORIGINS[name].format(account)}"},
        "Bool": {"aws:SecureTransport": "true"},
        "Null": dict.fromkeys(_ABSENT_KEYS, "true"),
    }
    for action, resource in requests:
        who = {"Effect": "Allow", "Principal": {"Service": source.service}}
        yield {**who, "Action": action, "Resource": resource, "Condition": condition}
