"""What stands between a plan that changes something and the lease. Check mode runs it too."""

from __future__ import annotations

import functools
from dataclasses import replace

from .._aws.iam import role_of_caller
from .._errors import TaskError, listing
from .._findings.assess import assessed, change_id, not_approved, plan_id
from .._findings.case import Case
from .._findings.guards import WIDER, Guards
from .._policy.lists import Path
from .._policy.plan import Change, Plan
from .._policy.size import most_aws_could_save, nearly_full_warning, too_large
from .job import Job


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
    return assessed(case, reviewer.guards, job.label, plan_id(plan, place.key or place.label, job.canon, shared_paths))


def reviewed_catch_up(job: Job, plan: Plan) -> dict[str, object]:
    """The result's fields if a policy that needs no write has yet to take effect. That changes access too."""
    if not (behind := job.target.not_reached()):
        return {}
    guards = job.reviewer.guards if job.reviewer else Guards()
    identity = change_id(job.target.place.key, job.canon.fingerprint(plan.after).digest)
    state = f"The policy is as asked, but has not reached {listing(behind, most=5)}"
    if guards.refuses(WIDER, WIDER):
        raise TaskError(
            f"{state}. Provisioning it may widen access. [refuse: {WIDER}] If that is meant, name it in accept."
        )
    if guards.approved is not None and identity not in guards.approved:
        raise TaskError(f"{state}. {not_approved(identity)}", change_id=identity)
    job.runtime.warn(f"{state}, so it is provisioned. What those accounts have now cannot be compared.")
    return {"changed": True, "change_id": identity}


def _check_size(job: Job, plan: Plan) -> list[str]:
    usage, dialect = job.usage(plan.after), job.target.dialect
    if not usage.nearly_full or usage.size <= job.usage(plan.before).size:
        return []
    advice = job.edit.ways_to_fit(plan.after, usage.limit - usage.size)
    if not usage.limit_is_assumed and usage.size - usage.limit > most_aws_could_save(plan.after, dialect):
        raise too_large(f"Cannot write {job.label}.", plan.after, usage, dialect, advice)
    return [nearly_full_warning(job.label, usage, advice)]
