"""From the plan for one policy to its record: its size, who gains and loses, its findings and its id."""

from __future__ import annotations

import functools

from .._aws.api import Aws
from .._aws.iam import role_of_caller
from .._changes.ids import edit_id
from .._changes.records import PolicyEdit
from .._errors import TaskError
from .._findings.assess import Review, assess
from .._findings.case import Case
from .._findings.guards import Guards
from .._policy.plan import Plan
from .._policy.size import Usage, most_aws_could_save, nearly_full_warning, too_large
from .._reconcile.job import Job
from . import provisioning


def reviewed(job: Job, plan: Plan, guards: Guards, aws: Aws) -> PolicyEdit:
    """Raises if the policy would not fit. Whether the guards refuse it is for the gate to say."""
    target, usage = job.target, job.usage(plan.after)
    review, warnings = Review(), list(plan.warnings)
    if plan.changes:
        warnings += [*_check_size(job, plan, usage), *target.cautions(plan)]
        identity = edit_id(plan, job.edit, target.place.key or target.place.label, job.canon)
        review = provisioning.with_earlier_changes(job, plan, guards, assess(_case(job, plan, aws), guards, identity))
        warnings += [
            f"{each.message} [{each.code}]" for each in review.findings if not guards.accepts(each.code, each.rule)
        ]
        warnings += filter(None, [review.caveat])
    return PolicyEdit(target.reference, job.label, review, guards, warnings, plan, target.dialect, job.canon, usage)


def _case(job: Job, plan: Plan, aws: Aws) -> Case:
    place = job.target.place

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

    return Case(
        plan,
        job.target.dialect,
        place.partition,
        place.arn,
        caller,
        owner,
        caller_id=lambda: aws.connection.caller_id,
        caller_role=functools.cache(lambda: role_of_caller(aws)),
        accounts_mean_root=job.target.accounts_mean_root(),
    )


def _check_size(job: Job, plan: Plan, usage: Usage) -> list[str]:
    dialect = job.target.dialect
    if not usage.nearly_full or usage.size <= job.usage(plan.before).size:
        return []
    advice = job.edit.ways_to_fit(plan.after, usage.limit - usage.size)
    if not usage.limit_is_assumed and usage.size - usage.limit > most_aws_could_save(plan.after, dialect):
        raise too_large(f"Cannot write {job.label}.", plan.after, usage, dialect, advice)
    return [nearly_full_warning(job.label, usage, advice)]
