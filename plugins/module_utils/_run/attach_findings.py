"""The findings for an attachment: what the managed policy risks, a lock-out of the caller, and what IAM will refuse.

Each can take requests, so only a task that has something to change asks.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .._aws.api import Aws
from .._aws.iam import Entity, includes_caller
from .._errors import TargetMissing, TaskError, escaped
from .._kinds.managed import ManagedPolicy
from .._policy.document import Policy
from .._policy.finding import Finding
from .._policy.plan import Plan
from .._review.admin import admin
from .._review.case import Case
from .._review.codes import UNDECIDED
from .._review.guards import Guards
from .._review.lifts_deny import lifts_deny
from .._review.lockout import lockouts
from .._review.refused_by_aws import protected_role
from .managed_policies import ManagedPolicies

# For a role, user or group, in any account.
_LOWEST_QUOTA = 10
# A group's cannot be raised.
_FIXED_QUOTAS = {"group": 10}
_PATHS_BY_START_OF_NAME = {"awsreservedsso_": "aws-reserved", "awsservicerolefor": "aws-service-role"}


def arn_of(aws: Aws, entity: Entity) -> str:
    """Without its path."""
    return f"arn:{aws.caller.partition}:iam::{aws.caller.account}:{entity.kind}/{entity.name}"


def risks_of(aws: Aws, policies: ManagedPolicies, guards: Guards, policy_arn: str, *, attaches: bool) -> list[Finding]:
    """Reading the managed policy takes requests and permissions, so it is done only for a guard or a plan."""
    code, check = ("admin", admin) if attaches else ("lifts_deny", lifts_deny)
    if not (guards.refuses(code, code) or aws.runtime.previews.are_kept):
        return []
    try:
        case = _case(aws, policies.document(policy_arn), attaches=attaches)
    except TaskError as error:
        return _undecided(code, "what it does", policy_arn, error)
    return _naming(policy_arn, itertools.islice(check(case), 1))


def lockouts_by_attachment(
    aws: Aws, policies: ManagedPolicies, entity: Entity, policy_arn: str, *, attaches: bool
) -> list[Finding]:
    """The policy is read only if the entity is the caller's role, user or group."""
    try:
        if not includes_caller(aws, [entity]):
            return []
    except TaskError:
        # A user who may not list its own groups gets no rights over IAM from this one.
        return []
    try:
        case = _case(aws, policies.document(policy_arn), attaches=attaches)
    except TargetMissing:
        return []
    except TaskError as error:
        return _undecided("lockout", "whether this locks the caller out", policy_arn, error)
    way_back = entity.operation("iam:Detach{}Policy" if attaches else "iam:Attach{}Policy")
    case = replace(
        case,
        dialect=replace(case.dialect, meaning=replace(case.dialect.meaning, policy_actions=(way_back,))),
        arn=arn_of(aws, entity),
        caller=lambda: str(aws.caller),
        owner=lambda: aws.caller.account,
        applies_to_caller=lambda: True,
    )
    return _naming(policy_arn, lockouts(case))


def _case(aws: Aws, document: Policy, *, attaches: bool) -> Case:
    """As if the policy's statements were added or removed. It names no resource, caller or owner."""
    plan = Plan(None, document) if attaches else Plan(document, None)
    now = aws.runtime.clock.time()
    return Case(plan, ManagedPolicy.dialect, aws.caller.partition, "", lambda: None, lambda: None, now=now)


def _undecided(code: str, question: str, policy_arn: str, error: TaskError) -> list[Finding]:
    message = f"{policy_arn} cannot be read, so {question} cannot be decided. {error}"
    return [Finding(code, UNDECIDED, "", escaped(message))]


def _naming(policy_arn: str, findings: Iterable[Finding]) -> list[Finding]:
    return [replace(each, message=escaped(f"In {policy_arn}: {each.message}")) for each in findings]


def protected(aws: Aws, entity: Entity) -> Iterator[Finding]:
    """AWS gives its own roles such names. Only then is the role's path looked up, as anyone can use the name."""
    path = next((path for start, path in _PATHS_BY_START_OF_NAME.items() if entity.name.lower().startswith(start)), "")
    if entity.kind != "role" or not path:
        return
    try:
        arn = entity.describe(aws)["Arn"]
    except TaskError:
        # Attaching does not need iam:GetRole.
        arn = f"arn:{aws.caller.partition}:iam::{aws.caller.account}:role/{path}/{entity.name}"
    yield from protected_role(arn)


def not_attachable(policy_arn: str) -> Iterator[Finding]:
    if ":policy/aws-service-role/" in policy_arn:
        message = f"{policy_arn} is for a service-linked role only, so AWS will refuse it. Choose another policy."
        yield Finding("mistake", "not_attachable", "", message)


def over_quota(aws: Aws, entity: Entity, count: int, *, also_detaches: bool) -> Iterator[Finding]:
    """`count` is how many policies it has once the task's are attached, and before any is detached."""
    if count <= _LOWEST_QUOTA:
        return
    quota = _FIXED_QUOTAS.get(entity.kind) or _quota(aws, entity)
    what = f"The {entity} would have {count} managed policies"
    if quota is None:
        message = f"{what}, which may be over its quota. To have that checked, allow the caller iam:GetAccountSummary."
        yield Finding("mistake", "too_many", "", message)
    elif count > quota:
        advice = "Detach a policy, or combine policies."
        if also_detaches:
            advice = "A task attaches before it detaches, so detach in an earlier task."
        yield Finding("mistake", "over_quota", "", f"{what}, and its quota is {quota}. AWS will refuse that. {advice}")


def _quota(aws: Aws, entity: Entity) -> int | None:
    """None if the caller may not ask."""
    try:
        summary = aws.api("iam", "the account's quotas").call("GetAccountSummary")["SummaryMap"]
    except TaskError:
        return None
    quota: int | None = summary.get(entity.operation("AttachedPoliciesPer{}Quota"))
    return quota
