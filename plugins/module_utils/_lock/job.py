"""One edit to one policy: the steps that the loop and the wait after it share."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from .._errors import TaskError, errors_start_with
from .._kinds.target import Target
from .._policy.adoption import OverlapTest
from .._policy.canonical import Canon
from .._policy.claims import Edit, EditFor, always
from .._policy.dialect import NO_FACTS, ResourceFacts
from .._policy.document import Policy, Statement, statements_of
from .._policy.plan import Plan, make_plan, nothing_is_covered
from .._policy.size import Usage, size_of, usual_ways_to_fit
from .._runtime import Runtime
from .lease import Lock
from .store import MemoryStore
from .timing import Timing


@dataclass(frozen=True)
class Job:
    edit_for: EditFor
    target: Target
    lock: Lock
    runtime: Runtime
    # For `adopt: covered`.
    overlap: Callable[[ResourceFacts], OverlapTest] = lambda _facts: nothing_is_covered
    # Advice for a policy that has so many characters left. The number is negative over the limit.
    ways_to_fit: Callable[[Policy, int], str] = usual_ways_to_fit
    # Gives the edit to make instead, or None, if that of `edit_for` would take the policy over its size limit.
    smaller_edit_for: Callable[[list[Statement]], Edit | None] | None = None
    # Whether the task's `approved` has the plan's id.
    is_approved: Callable[[Plan], bool] = lambda _plan: True

    @classmethod
    def without_a_lock(cls, edit_for: EditFor, target: Target, runtime: Runtime) -> Job:
        """For a resource that does not exist yet."""
        return cls(edit_for, target, Lock(MemoryStore(runtime.clock), "", Timing(), runtime), runtime)

    @property
    def label(self) -> str:
        return self.target.place.label

    @property
    def canon(self) -> Canon:
        return self.target.canon

    def plan(self, policy: Policy, facts: ResourceFacts = NO_FACTS) -> Plan:
        with errors_start_with(f"Cannot edit {self.label}. "):
            plan = self._plan_that_fits(policy, self.edit_for(statements_of(policy)), facts)
            plan = self._as_it_was_approved(plan, facts)
        if plan.changes and self.lock.is_for_a_lock_table:
            raise TaskError(
                f"Cannot edit {self.label}. That table holds this collection's locks, and a mistake in its policy "
                "would stop every task. Use aws dynamodb put-resource-policy."
            )
        return replace(plan, facts=facts)

    def _as_it_was_approved(self, plan: Plan, facts: ResourceFacts) -> Plan:
        """A statement that has expired since the approval grants nothing. A later plan will remove it."""
        for edit in plan.edit.before_each_expiry():
            if not plan.changes or self.is_approved(plan):
                break
            with suppress(TaskError):
                earlier = self._plan_that_fits(plan.before, edit, facts)
                if not earlier.changes or self.is_approved(earlier):
                    return earlier
        return plan

    def _plan_that_fits(self, policy: Policy, edit: Edit, facts: ResourceFacts) -> Plan:
        """The plan for the edit, or for its smaller form if it has one and would outgrow the size limit."""

        def plan_for(one: Edit) -> Plan:
            return make_plan(policy, one, self.target.dialect, self.canon, self.overlap(facts))

        def is_too_large(after: Policy) -> bool:
            # A policy that is over the limit already has a higher quota.
            usage = self.usage(after)
            return usage.size > usage.limit >= self.usage(policy).size

        if not self.smaller_edit_for:
            return plan_for(edit)
        # Planning is slow for hundreds of accounts, so the edit's own statements are measured first.
        own = {"Statement": [claim.statement for claim in edit.derived if claim.adds]}
        plan = None if is_too_large(own) else plan_for(edit)
        if (plan is None or is_too_large(plan.after)) and (smaller := self.smaller_edit_for(statements_of(policy))):
            return plan_for(smaller)
        return plan or plan_for(edit)

    def once_sent(self, plan: Plan) -> Job:
        """The job for reads that may already show this plan's write."""
        return replace(self, edit_for=always(plan.narrowed)) if plan.narrowed else self

    def shows_edit(self, policy: Policy) -> bool:
        try:
            return not self.plan(policy).changes
        except TaskError:
            return False

    def usage(self, policy: Policy) -> Usage:
        return self.target.usage(size_of(policy, self.target.dialect))
