"""Refuses log sources that could not deliver, and changes that would cut off an organisation trail."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._aws.organizations import management_account
from .._errors import TaskError, listing
from .._policy.document import Policy, Statement, name_of, statements_of
from .._policy.finding import Finding, caution
from .._policy.lists import values_at
from .._policy.plan import Plan
from .central import Central
from .cut_off import cut_off_sources
from .layouts import Grant
from .report import name_accounts
from .sources import ALB, GUARDDUTY, LOG_PARTS, ORGANIZATION_TRAIL
from .stored import allows_any_path, has_own_prefix, onboarding_statements, working_grants
from .values import VARIABLE

_ORGANIZATION_PATH = re.compile("arn:.*/AWSLogs/o-[a-z0-9]+")


def check_keys(central: list[Central]) -> None:
    """GuardDuty must have a key, and a load balancer cannot use one."""
    keys = [each for each in central if each.part == "kms_key"]
    for key in keys:
        roster = key.ours.roster
        if roster.answers.present and {each.sources for each in roster.listed.values()} == {(ALB,)}:
            raise TaskError(
                f"The only log source for {key.policy.arn} is {ALB}, and a load balancer cannot encrypt its logs with "
                f"a KMS key. Leave {VARIABLE}kms_key out there, and use a bucket with S3's own encryption, SSE-S3."
            )
    for bucket in (each for each in central if each.part == "log_bucket"):
        region = bucket.target.place.region
        lacking = {account for account, each in bucket.ours.roster.listed.items() if GUARDDUTY in each.sources}
        for key in keys:
            if region in (None, key.target.place.region):
                lacking.difference_update(key.ours.roster.listed)
        if lacking:
            raise TaskError(
                f"GuardDuty exports findings only with a KMS key in the bucket's region, and there is none for "
                f"{bucket.policy.arn}. Name one in {VARIABLE}kms_key, or take {GUARDDUTY} out of {VARIABLE}log_sources."
            )


def about_cut_off_sources(one: Central, plan: Plan) -> Iterator[Finding]:
    """Only for what this plan changes. Raises if own_prefix meets a source that cannot work with it."""
    if not plan.changes or one.part not in LOG_PARTS or not one.ours.roster.answers.present:
        return
    had, has = log_grants(one, plan.before), log_grants(one, plan.after)
    if has_own_prefix(statements_of(plan.after)) or (one.part == "log_bucket" and one.ours.roster.answers.own_prefix):
        _refuse_other_paths({each.what for each in has})
    yield from _stopped_by_a_deny(one, plan, has - had)
    if one.part == "log_bucket":
        if any(each.what == ALB for each in has - had):
            yield from _about_the_encryption(one)
        yield from _adopting_a_trail(plan)
        yield from _narrowing_under_a_trail(one, plan, had)


def log_grants(one: Central, policy: Policy) -> set[Grant]:
    return working_grants(one.policy, onboarding_statements(policy))


def _refuse_other_paths(sources: set[str]) -> None:
    if others := sources & {ORGANIZATION_TRAIL, GUARDDUTY}:
        raise TaskError(
            f"{VARIABLE}own_prefix keeps each account under its own path, but {listing(others)} delivers for other "
            f"accounts too. Set {VARIABLE}own_prefix: false, or give that source another bucket."
        )


def _stopped_by_a_deny(one: Central, plan: Plan, new: set[Grant]) -> Iterator[Finding]:
    for each in cut_off_sources(one.policy, plan.after, one.ours.roster) if new else []:
        members = {grant.member for grant in new if grant.what == each.source}
        # A grant to the organisation is for all its accounts.
        is_for_all = not all(member.isdigit() for member in members)
        if accounts := [account for account in each.accounts if is_for_all or account in members]:
            message = (
                f"The Deny {each.sids} stops {each.source} for {name_accounts(accounts)}, so those logs would not "
                f"arrive. Ask its owner to exempt that service, or take the source out of {VARIABLE}log_sources."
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
