"""The finding `cut_off`: log sources that could not deliver, although the role's statements allow them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from .._access.clauses import Rule
from .._access.rules import KnownRules, Reading
from .._access.search import Search
from .._aws.organizations import management_account
from .._errors import TaskError, listing
from .._policy.document import Policy, Statement, name_of, statements_of
from .._policy.finding import Finding, caution
from .._policy.lists import values_at
from .._policy.plan import Plan
from .._review import headers
from .._review.case import budget, hints_for
from .central import Central
from .grouped import name_accounts
from .layouts import CentralPolicy, Grant
from .roster import Roster
from .sources import ALB, GUARDDUTY, LOG_PARTS, ORGANIZATION_TRAIL, SOURCES
from .stored import allows_any_path, granted_to, has_own_prefix
from .trail import trail_prefixes
from .values import VARIABLE

# A service that acts as itself is in no organisation and in no VPC of ours.
_ABSENT_KEYS = ("aws:PrincipalOrgID", "aws:PrincipalOrgPaths", "aws:SourceVpc", "aws:SourceVpce", "aws:SourceIp")
_ORGANIZATION_PATH = re.compile("arn:.*/AWSLogs/o-[a-z0-9]+")


def about_cut_off_sources(one: Central, plan: Plan) -> Iterator[Finding]:
    """Only for what this plan changes. Raises if own_prefix meets a source that cannot work with it."""
    if not plan.changes or one.part not in LOG_PARTS or not one.ours.roster.answers.present:
        return
    had, has = one.grants(plan.before), one.grants(plan.after)
    wants_own_prefix = one.part == "log_bucket" and one.ours.roster.answers.own_prefix
    others = {each.what for each in has} & {ORGANIZATION_TRAIL, GUARDDUTY}
    if others and (wants_own_prefix or has_own_prefix(statements_of(plan.after))):
        raise TaskError(
            f"{VARIABLE}own_prefix keeps each account under its own path, but {listing(others)} delivers for other "
            f"accounts too. Set {VARIABLE}own_prefix: false, or give that source another bucket."
        )
    yield from _stopped_by_a_deny(one, plan, has - had)
    if one.part == "log_bucket":
        if any(each.what == ALB for each in has - had):
            yield from _about_the_encryption(one)
        yield from _adopting_a_trail(plan)
        yield from _narrowing_under_a_trail(one, plan, had)


def _stopped_by_a_deny(one: Central, plan: Plan, new: set[Grant]) -> Iterator[Finding]:
    if not new:
        return
    gains = granted_to(one.ours.roster.listed, new)
    for (source, sids), stopped in cut_off_sources(one.policy, plan.after, one.ours.roster).items():
        if accounts := [account for account in stopped if any(what == source for what, _prefix in gains[account])]:
            message = (
                f"The Deny {sids} stops {source} for {name_accounts(accounts)}, so those logs would not arrive. Ask "
                f"its owner to exempt that service, or take the source out of {VARIABLE}log_sources."
            )
            yield Finding("cut_off", "by_a_deny", "", message)


def _about_the_encryption(one: Central) -> Iterator[Finding]:
    name, only = one.policy.arn.rpartition(":")[2], "A load balancer delivers only to a bucket with SSE-S3"
    try:
        reply = one.request.aws.api("s3", f"bucket {name}", one.target.place.region).call(
            "GetBucketEncryption", Bucket=name
        )
    except TaskError as error:
        if getattr(error, "code", "") != "ServerSideEncryptionConfigurationNotFoundError":
            message = f"{only}. Check that {name} has that, or allow the run s3:GetEncryptionConfiguration."
            yield caution("log_delivery", "", message)
        return
    for rule in reply["ServerSideEncryptionConfiguration"]["Rules"]:
        if rule.get("ApplyServerSideEncryptionByDefault", {}).get("SSEAlgorithm", "").startswith("aws:kms"):
            message = f"{only}, and {name} encrypts with a KMS key by default. Give {ALB} another bucket."
            yield Finding("cut_off", "by_encryption", "", message)


def _adopting_a_trail(plan: Plan) -> Iterator[Finding]:
    """A path of AWSLogs/* covers a trail's statement, but only until the layout or the list of accounts changes."""
    for adopted in (each.before for each in plan.changes if each.is_cleanup and each.before):
        if _paths_for_trails([adopted]) - _paths_for_trails(_allows(plan.after)):
            message = (
                f"{VARIABLE}adopt would remove {name_of(adopted)!r}, which is for an organisation trail, and a later "
                f"run could then cut the trail off unnoticed. Add {ORGANIZATION_TRAIL} to {VARIABLE}log_sources, with "
                f"the trail's prefix in {VARIABLE}log_prefix."
            )
            yield Finding("cut_off", "trail", name_of(adopted), message)


def _narrowing_under_a_trail(one: Central, plan: Plan, had: set[Grant]) -> Iterator[Finding]:
    """A trail needs no statement of its own while the management account's CloudTrail may write to AWSLogs/*."""
    narrows = allows_any_path(plan.before) and not allows_any_path(plan.after)
    members = {each.member for each in had if each.what == "cloudtrail"}
    if not narrows or not members or _paths_for_trails(_allows(plan.after)):
        return
    try:
        could_deliver = not all(map(str.isdigit, members)) or management_account(one.request.aws) in members
    except TaskError:
        could_deliver = True
    if could_deliver:
        message = (
            "An organisation trail may be delivering here through the path AWSLogs/*, and would be cut off. If there "
            f"is one, add {ORGANIZATION_TRAIL} to {VARIABLE}log_sources, and do not set {VARIABLE}own_prefix."
        )
        yield Finding("cut_off", "trail", "", message)


def _paths_for_trails(statements: list[Statement]) -> set[str]:
    """Their resources that are under an organisation's id, each up to that id."""
    resources = (str(value) for each in statements for value in values_at(each, ("Resource",)))
    return {found[0] for found in map(_ORGANIZATION_PATH.match, resources) if found}


def _allows(policy: Policy) -> list[Statement]:
    return [each for each in statements_of(policy) if each.get("Effect") == "Allow"]


def cut_off_sources(central: CentralPolicy, policy: Policy, roster: Roster) -> dict[tuple[str, str], list[str]]:
    """The accounts, by a log source and the Sids of the Denies that stop it, joined for a message.

    A source counts as cut off only if it is proven that none of its requests gets past the Denies.
    """
    denies = [each for each in statements_of(policy) if each.get("Effect") == "Deny"]
    if not denies or central.part not in LOG_PARTS:
        return {}
    reading, text = Reading(central.partition), json.dumps(denies)
    rules = reading.rules({**(policy or {}), "Statement": denies}, KnownRules())
    # Accounts that no Deny names fare alike, so only the first of each group is tested.
    groups: dict[tuple[str, str, str], list[str]] = {}
    of_the_trail = trail_prefixes(roster)
    for account, settings in roster.listed.items():
        for source in settings.sources:
            named_account = account if account in text else ""
            for prefix in of_the_trail if source == ORGANIZATION_TRAIL else [settings.prefix]:
                groups.setdefault((source, prefix, named_account), []).append(account)
    found: dict[tuple[str, str], list[str]] = {}
    tested = [clause.name for each in rules for clause in each.conditions]
    for (source, prefix, _named), accounts in groups.items():
        sids: set[str] = set()
        sent = headers.known_of(f"Service:{SOURCES[source].service}", tested)
        for need in map(reading.rule, _needs(central, source, prefix, accounts[0], roster)):
            sids.update(_stopping(replace(need, clauses=(*need.clauses, *sent)), rules, central))
        if sids:
            found.setdefault((source, listing(sids)), []).extend(accounts)
    return {cause: sorted(set(accounts)) for cause, accounts in found.items()}


def _stopping(need: Rule, denies: list[Rule], central: CentralPolicy) -> list[str]:
    """The Sids of the Denies that stop it alone, or of all if it takes several. Empty if it gets past."""

    def gets_past(rules: list[Rule]) -> bool:
        return Search(rules, hints_for(central.partition), budget()).find(need).possible

    if gets_past(denies):
        return []
    return [each.sid for each in denies if not gets_past([each])] or [each.sid for each in denies]


def _needs(central: CentralPolicy, name: str, prefix: str, account: str, roster: Roster) -> Iterator[Statement]:
    """What the source must be able to do, as Allows. It needs at least one request of each to get through."""
    source, organization, folder = SOURCES[name], roster.organization_id, account
    if not source.uses(central.part):
        return
    if name == ORGANIZATION_TRAIL:
        account, folder = roster.management_account, f"{organization}/{account}"
    requests = {
        "log_bucket": [
            ("s3:PutObject", f"{central.arn}/{prefix}AWSLogs/{folder}/{source.folder}/*"),
            *((action, central.arn) for action in source.bucket_checks[:1]),
        ],
        "kms_key": [("kms:GenerateDataKey", central.arn)],
        "topic": [("sns:Publish", central.arn)],
    }[central.part]
    condition = {
        "StringEquals": {"aws:SourceAccount": account, **({"aws:SourceOrgID": organization} if organization else {})},
        "ArnLike": {"aws:SourceArn": source.source_arn(central.partition, account)},
        "Bool": {"aws:SecureTransport": "true"},
        "Null": dict.fromkeys(_ABSENT_KEYS, "true"),
    }
    for action, resource in requests:
        who = {"Effect": "Allow", "Principal": {"Service": source.service}}
        yield {**who, "Action": action, "Resource": resource, "Condition": condition}
