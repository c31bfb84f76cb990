"""Where logs may not arrive, or more is allowed than it seems, although the policies are as asked."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from dataclasses import replace

from .._errors import TaskError, listing
from .._policy.document import name_of, sid_of, statements_of
from .._policy.finding import Finding, caution
from .._policy.plan import Plan
from . import reminder
from .central import Central
from .cut_off import about_cut_off_sources
from .full import about_the_move
from .grants import ACCOUNT_ID
from .layouts import ANY_LAYOUT, layout_of
from .roster import not_offboarded
from .sources import ALB, GUARDDUTY, LOG_PARTS, ORGANIZATION_TRAIL, USUAL_SOURCES
from .stored import accounts_in, allows_any_path, layouts_in, onboarding_statements
from .values import VARIABLE


def check_keys(central: list[Central]) -> None:
    """For onboarding. S3 needs a key in its region, GuardDuty must have one, and a load balancer cannot use one."""
    keys, bucket_regions = [each for each in central if each.part == "kms_key"], _bucket_regions(central)
    for place in (each.target.place for each in keys):
        if bucket_regions and place.region not in bucket_regions:
            raise TaskError(
                f"The key is in {place.region} and the bucket in {listing(bucket_regions)}, but S3 can only use a key "
                f"in the bucket's region. Name a key or replica in {listing(bucket_regions)}."
            )
    for key in keys:
        if {each.sources for each in key.ours.roster.listed.values()} == {(ALB,)}:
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


def with_findings(central: list[Central]) -> list[Central]:
    """The same requests, whose reviews also have the role's own findings."""
    return [
        replace(one, request=replace(one.request, more_findings=functools.partial(_findings, one, central)))
        for one in central
    ]


def _findings(one: Central, central: list[Central], plan: Plan) -> Iterator[Finding]:
    yield from _still_naming(one, plan)
    yield from _about_organizations(one, plan)
    yield from _about_offboarding(one, plan)
    if one.ours.desired:
        yield from about_cut_off_sources(one, plan)
        yield from about_the_move(one.ours.desired, one.target.place.label, plan)
    yield from (caution("log_delivery", "", each) for each in _about_delivery(one, central, plan))


def _about_delivery(one: Central, central: list[Central], plan: Plan) -> Iterator[str]:
    if one.part == "topic" and plan.changes and one.ours.roster.answers.present:
        yield from _about_the_topic(one, plan.facts.encrypted_with, central)
    if losing := one.ours.losing_some_delivery(plan.before, plan.after):
        yield (
            f"{listing(losing, most=5)} can no longer deliver a log source, or under a prefix, that it had. If that is "
            f"not meant, check {VARIABLE}log_sources, {VARIABLE}log_prefix and {VARIABLE}profiles."
        )
    if allows_any_path(plan.after) and not allows_any_path(plan.before):
        yield "The log sources may write anywhere under AWSLogs/. It is up to each service to use its account's path."


def _about_offboarding(one: Central, plan: Plan) -> Iterator[Finding]:
    """Where an offboarding would take less, or more, than its variables say."""
    roster = one.ours.roster
    if roster.answers.present:
        return
    if staying := roster.skipped & one.ours.members(plan.after):
        yield Finding("near_miss", "near_miss", "", not_offboarded(staying))
    if one.part not in LOG_PARTS:
        return
    unnamed = set()
    for member, source, _prefix in one.grants(plan.before) - one.grants(plan.after):
        if source == ORGANIZATION_TRAIL:
            is_named = any(source in each.sources for each in roster.answers.all_settings)
        else:
            # The default, or more, is no attempt to pick some sources.
            named = set(roster.listed[member].sources) if member in roster.listed else {source}
            is_named = source in named or named.issuperset(USUAL_SOURCES)
        if not is_named:
            unnamed.add(source)
    if unnamed:
        message = (
            f"Offboarding takes away every log source, and so also {listing(unnamed)}, which {VARIABLE}log_sources "
            f"does not name. To offboard, name that too. To drop only some sources, use a run with {VARIABLE}exclusive "
            "that names those to keep."
        )
        yield Finding("cut_off", "unnamed_source", "", message)
    if ANY_LAYOUT in layouts_in(plan.after) and not accounts_in(onboarding_statements(plan.after)):
        message = (
            f"The organisation trail's statements stay in {one.target.place.label}, which does not tell whether other "
            "accounts remain. To remove them, offboard the management account."
        )
        yield caution("stays", "", message)


def _bucket_regions(central: list[Central]) -> set[str]:
    return {each.target.place.region or "" for each in central if each.part == "log_bucket"} - {""}


def _still_naming(one: Central, plan: Plan) -> Iterator[Finding]:
    roster = one.ours.roster
    gone = one.ours.leavers(plan.before) if roster.answers.present else set(roster.listed)
    if not gone:
        return
    for statement in statements_of(plan.after):
        named = gone.intersection(ACCOUNT_ID.findall(json.dumps(statement).replace(one.policy.arn, "")))
        # The role's own statements still name an account that it holds back.
        named -= one.ours.members_in(statement)
        if named and sid_of(statement) != reminder.SID and layout_of(sid_of(statement)) != ANY_LAYOUT:
            message = (
                f"Statement {name_of(statement)!r} still names {listing(named, most=5)}, and the role did not write "
                "that. Ask its owner whether it should go."
            )
            yield Finding("still_granted", "still_granted", name_of(statement), message)


def _about_organizations(one: Central, plan: Plan) -> Iterator[Finding]:
    if one.ours.desired and not one.ours.roster.is_whole_organization and "organization" in layouts_in(plan.after):
        message = (
            "In the layout organization, every account of the organisation has access and no other has, listed or "
            f"not. Only {VARIABLE}organization: true checks that the accounts are in it. An account that you drop "
            "loses only its trust statement and managed policies."
        )
        yield caution("whole_organization", "", message)


def _about_the_topic(one: Central, encrypted_with: str, central: list[Central]) -> Iterator[str]:
    topic = one.target
    sources = {source for each in one.ours.roster.listed.values() for source in each.sources}
    bucket_regions = _bucket_regions(central)
    topic_regions = {each.target.place.region for each in central if each.part == "topic"}
    if bucket_regions and bucket_regions.isdisjoint(topic_regions) and "config" in sources:
        yield (
            f"The topic is in {topic.place.region} and the bucket in {listing(bucket_regions)}. AWS Config publishes "
            "only to a topic in its own region, so name a topic for each region that records."
        )
    encrypted = f"The topic {topic.place.arn} is encrypted with {encrypted_with}."
    if encrypted_with and "config" in sources:
        yield (
            f"{encrypted} AWS Config does not support encrypted topics, whatever the key's policy allows. "
            "Give it a topic that is not encrypted."
        )
    if encrypted_with and sources & {"cloudtrail", ORGANIZATION_TRAIL}:
        yield (
            f"{encrypted} CloudTrail can publish only if that key's policy allows it kms:GenerateDataKey* and "
            "kms:Decrypt, which AWS's own key cannot."
        )
