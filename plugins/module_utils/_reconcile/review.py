"""What stands between a plan that changes something and the lease. Check mode runs it too."""

from __future__ import annotations

import functools
from dataclasses import replace

from .._aws.iam import role_of_caller
from .._errors import TaskError
from .._findings.assess import assessed, plan_id
from .._findings.case import Case
from .._policy.lists import Path
from .._policy.plan import Change, Plan
from .._policy.size import most_aws_could_save, nearly_full_warning, too_large
from .job import Job
from .provisioning import reviewed_earlier_changes


def reviewed(job: Job, plan: Plan) -> Plan:
    """The plan with all its warnings. Raises if it must not be written."""
    if not plan.changes:
        return plan
    plan = replace(plan, warnings=[*plan.warnings, *_check_size(job, plan), *job.target.cautions(plan)])
    if not (reviewer := job.reviewer):
        return plan
    place, aws = job.target.place, reviewer.aws

    @functools.cache
    def caller() -> str | None:
        try:
            return str(aws.caller)
        except TaskError:
            # A server other than AWS may have no STS.
            return None

    def owner() -> str | None:
        """S3 does not name it, but lets no other account manage the policy."""
        return place.owner or (caller() and aws.caller.account)

    def shared_paths(change: Change) -> list[Path]:
        sides = [side for side in (change.before, change.after) if side]
        merged = [path for side in sides for each in change.lists for path in each.paths(side)]
        return merged or [path for side in sides for path in job.edit.member_lists(side)]

    case = Case(
        plan,
        job.target.dialect,
        place.partition,
        place.arn,
        caller,
        owner,
        caller_id=lambda: aws.connection.caller_id,
        caller_role=functools.cache(lambda: role_of_caller(aws)),
    )
    identity = plan_id(plan, place.key or place.label, job.canon, shared_paths)
    identity, warning = reviewed_earlier_changes(job, plan, identity)
    plan = assessed(case, reviewer.guards, job.label, identity)
    if warning:
        plan = replace(plan, warnings=[*plan.warnings, warning], summary=f"{warning}\n{plan.summary}")
    return plan


def _check_size(job: Job, plan: Plan) -> list[str]:
    usage, dialect = job.usage(plan.after), job.target.dialect
    if not usage.nearly_full or usage.size <= job.usage(plan.before).size:
        return []
    advice = job.edit.ways_to_fit(plan.after, usage.limit - usage.size)
    if not usage.limit_is_assumed and usage.size - usage.limit > most_aws_could_save(plan.after, dialect):
        raise too_large(f"Cannot write {job.label}.", plan.after, usage, dialect, advice)
    return [nearly_full_warning(job.label, usage, advice)]
