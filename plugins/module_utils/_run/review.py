"""From the plan for one policy to its record: its size, who gains and loses, its findings and its id."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from .._access.rows import is_gain
from .._aws.api import Aws
from .._aws.iam import role_of_caller
from .._aws.organizations import organization_of_caller
from .._errors import TaskError, escaped, listing
from .._kinds.target import Target
from .._lock.job import Job
from .._policy.adoption import Overlap, OverlapTest
from .._policy.declared import Declaration, merged_sids, undoing
from .._policy.dialect import ResourceFacts
from .._policy.document import CURRENT_VERSION, Statement
from .._policy.finding import Finding, caution
from .._policy.plan import Plan
from .._policy.size import Usage, most_aws_could_save, nearly_full_warning, size_of, too_large
from .._review.assess import Review, assess
from .._review.case import Case
from .._review.changes import Change, PolicyEdit
from .._review.declarations import declaration_of
from .._review.guards import Guards
from .._review.ids import edit_id
from .._review.likeness import Likeness
from .._review.members import Members
from .._review.near_miss import NearMisses
from .._review.overlap import overlap
from .._review.revoked import let_back_in
from .._review.takeover import TAKEOVER, takeovers
from . import provisioning
from .memory import memory_of, revoked_in

_MOST_WARNINGS_OF_A_RULE = 5


def reviewed(job: Job, plan: Plan, guards: Guards, aws: Aws, members: Members, more: Iterable[Finding]) -> PolicyEdit:
    """Raises if the policy would not fit. Whether the guards refuse it is for the gate to say."""
    target, usage = job.target, job.usage(plan.after)
    review, findings = Review(), [*_on_ownership(job, plan, guards, aws, members), *more]
    if plan.changes:
        findings += [
            *_check_size(job, plan, usage),
            *(caution("of_this_kind", "", each) for each in target.cautions(plan)),
        ]
        review = assess(_case(target, plan, aws), guards, id_of(plan, target, members))
        review = provisioning.with_earlier_changes(job, plan, guards, review)
    findings = [replace(each, message=escaped(each.message)) for each in dict.fromkeys(findings)]
    review = replace(review, findings=[*review.findings, *findings])
    warnings = list(_as_warnings([each for each in review.findings if not guards.accepts_finding(each)]))
    if review.caveat:
        warnings.append(review.caveat)
    loses_access = bool(review.access["lost"]) or not all(map(is_gain, review.access["unknown"]))
    removal = members.removal(plan, target.reference.arn or "", loses_access=loses_access)
    return PolicyEdit(
        target.reference, job.label, review, guards, warnings, plan, target.dialect, job.canon, usage, removal
    )


def id_of(plan: Plan, target: Target, members: Members) -> str:
    return edit_id(plan, members.member_lists, target.place.key or target.place.label, target.canon)


def _on_ownership(job: Job, plan: Plan, guards: Guards, aws: Aws, members: Members) -> Iterator[Finding]:
    """The findings that depend on what the task says, and not only on the policy before and after."""
    target, edit, runtime = job.target, plan.edit, job.runtime
    likeness = Likeness(target.dialect, job.canon, target.place.arn)
    # Two servers can each have a bucket of the same name.
    server = aws.connection.options["endpoint_url"] or os.environ.get("AWS_ENDPOINT_URL")
    where = f"{target.place.key or target.place.label} at {server}"
    declaration = declaration_of(*members.declared(plan, job.canon), guards, where)
    if declaration.parts or declaration.exclusive:
        runtime.declared[declaration.policy] = declaration.as_data()
    earlier = [Declaration.from_data(each) for each in runtime.declared_earlier if each["policy"] == declaration.policy]
    # In a preview, the store does not know yet what the earlier tasks would have merged.
    memory = memory_of(job, merged_sids(earlier) if runtime.check_mode else set())
    for finding in (*plan.findings, *takeovers(plan, edit, likeness, memory)):
        yield replace(finding, is_meant=finding.code == TAKEOVER and edit.may_take_over(finding.sid))
    yield from let_back_in(plan, target.dialect, revoked_in(job))
    yield from undoing(declaration, earlier, may_be_unwritten=runtime.check_mode)
    yield from NearMisses(plan, edit, likeness, target.siblings, target.reference.inline_policy)


def _as_warnings(findings: list[Finding]) -> Iterator[str]:
    """When many statements have the same finding, the first few are enough to explain it."""
    by_rule: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        alike = by_rule.setdefault((finding.code, finding.rule), [])
        alike.append(finding)
        if len(alike) <= _MOST_WARNINGS_OF_A_RULE:
            yield f"{finding.message} [{finding.code}]"
    for (code, _rule), alike in by_rule.items():
        if rest := [each.sid for each in alike[_MOST_WARNINGS_OF_A_RULE:]]:
            yield f"There are more such findings, in {listing(rest)}. The result findings has the details. [{code}]"


def too_large_together(changes: Sequence[Change]) -> dict[str, TaskError]:
    """An error for each inline policy that does not fit beside the task's others, by the description of its change.

    The inline policies of one role, user or group share a limit, and each was planned alone.
    """
    growth_by_entity: dict[str | None, int] = {}
    errors = {}
    for edit in changes:
        if not isinstance(edit, PolicyEdit) or not edit.reference.inline_policy:
            continue
        earlier_growth = growth_by_entity.get(edit.reference.arn, 0)
        growth = max(0, size_of(edit.plan.after, edit.dialect) - size_of(edit.plan.before, edit.dialect))
        growth_by_entity[edit.reference.arn] = earlier_growth + growth
        size = edit.usage.size + earlier_growth
        if growth and size > edit.usage.limit:
            errors[edit.description] = TaskError(
                f"Cannot write {edit.label}. With the task's other inline policies there, they would take {size} "
                f"characters, and the limit is {edit.usage.limit}. Move some statements to a managed policy."
            )
    return errors


def overlap_test(target: Target, aws: Aws) -> Callable[[ResourceFacts], OverlapTest]:
    """For `adopt`. Given a resource's facts, it returns the test of whether some statements cover another."""

    def test(facts: ResourceFacts, statement: Statement, by: list[Statement]) -> Overlap:
        before = {"Version": CURRENT_VERSION, "Statement": by}
        after = {"Version": CURRENT_VERSION, "Statement": [statement]}
        return overlap(_case(target, Plan(before, after, facts=facts), aws))

    return lambda facts: functools.partial(test, facts)


def _case(target: Target, plan: Plan, aws: Aws) -> Case:
    place = target.place

    @functools.cache
    def caller() -> str | None:
        try:
            return str(aws.caller)
        except TaskError:
            # A server other than AWS may have no STS.
            return None

    def owner() -> str | None:
        if place.owner:
            return place.owner
        # S3 does not name a bucket's owner, but lets no other account manage the policy.
        return aws.caller.account if caller() else None

    return Case(
        plan,
        target.dialect,
        place.partition,
        place.arn,
        caller,
        owner,
        caller_id=lambda: aws.connection.caller_id,
        caller_role=functools.cache(lambda: role_of_caller(aws)),
        caller_organization=functools.cache(lambda: organization_of_caller(aws)),
        applies_to_caller=functools.cache(target.applies_to_caller),
        accounts_mean_root=plan.facts.is_gateway,
        now=aws.runtime.clock.time(),
    )


def _check_size(job: Job, plan: Plan, usage: Usage) -> list[Finding]:
    """Raises if the policy cannot fit, and returns a finding if it grows close to its limit."""
    dialect = job.target.dialect
    if not usage.nearly_full or usage.size <= job.usage(plan.before).size:
        return []
    advice = job.ways_to_fit(plan.after, usage.limit - usage.size)
    if not usage.limit_is_assumed and usage.size - usage.limit > most_aws_could_save(plan.after, dialect):
        raise too_large(f"Cannot write {job.label}.", plan.after, usage, dialect, advice)
    return [caution("nearly_full", "", nearly_full_warning(job.label, usage, advice))]
