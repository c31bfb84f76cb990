"""The request for one policy: the lease loop, with the review and the gate before its write."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from .._aws.api import Aws
from .._errors import TargetMissing
from .._lock.job import Job
from .._lock.lease import View
from .._lock.loop import foresee, reconcile
from .._lock.record import UnprovisionedWrite
from .._lock.wait import wait_until_visible
from .._policy.claims import EditFor
from .._policy.finding import Finding
from .._policy.plan import Plan
from .._policy.text import minify
from .._report.outcome import Origin
from .._retry import once_visible
from .._review.changes import Change, PolicyEdit
from .._review.members import Members, UsualMembers
from .._runtime import Runtime
from . import provisioning
from .gate import Gate
from .memory import remember
from .request import Settings
from .review import reviewed


def _fail(error: TargetMissing) -> list[Change]:
    raise error


def nothing_to_remove(runtime: Runtime, error: TargetMissing) -> list[Change]:
    """The `if_missing` of a request that only removes."""
    runtime.warn(f"{error} There is nothing to remove.")
    return []


@dataclass(frozen=True)
class PolicyRequest:
    job: Job
    aws: Aws
    settings: Settings
    origin: Origin
    # What becomes of the request if a read finds that the resource does not exist.
    if_missing: Callable[[TargetMissing], list[Change]] = _fail
    # The findings that only the task can see in a plan.
    more_findings: Callable[[Plan], Iterable[Finding]] = lambda _plan: ()
    members: Members = field(default_factory=UsualMembers)
    # Gives a change its id, if that is not always the usual one.
    identify: Callable[[PolicyEdit], PolicyEdit] = lambda edit: edit

    is_one_write = True

    @property
    def runtime(self) -> Runtime:
        return self.job.runtime

    def asking_for(self, edit_for: EditFor) -> PolicyRequest:
        return replace(self, job=replace(self.job, edit_for=edit_for))

    def plan(self) -> list[Change]:
        try:
            plan = once_visible(self.runtime, lambda: foresee(self.job, self.reason_to_wait))
        except TargetMissing as error:
            return self.if_missing(error)
        edit = self.reviewed(plan)
        if plan.changes and self.runtime.previews.are_kept:
            self.runtime.previews.note(self.job.target.place.key, None if plan.after is None else minify(plan.after))
        return [edit, *self._catch_up(edit)]

    def apply(self, planned: list[Change], gate: Gate) -> Iterator[Change]:
        edits = [each for each in planned if isinstance(each, PolicyEdit)]
        if edits and not any(change.is_needed for change in planned):
            # Nothing to write. The plan has ruled out a stale read, so there is no need to read again.
            provisioning.clear_unprovisioned_write(self.job, edits[0].plan)
            yield from planned
            return
        reviewer = _GatedReviewer(self, gate, edits[0] if edits else None)
        try:
            edit = once_visible(self.runtime, lambda: reconcile(self.job, reviewer, self.reason_to_wait))
        except TargetMissing as error:
            yield from self.if_missing(error)
            return
        if not edit.is_needed:
            gate.check(edit)
        yield edit
        if edit.is_needed and self.settings.wait_timeout is not None:
            wait_until_visible(self.job, edit.plan, self.settings.wait_timeout)
        catch_up = self._catch_up(edit)
        for change in catch_up:
            gate.check(change)
        if edit.is_needed or catch_up:
            self.job.target.put_into_effect(self.settings.wait_timeout)
        provisioning.clear_unprovisioned_write(self.job, edit.plan)
        yield from catch_up

    def reviewed(self, plan: Plan) -> PolicyEdit:
        edit = reviewed(self.job, plan, self.settings.guards, self.aws, self.members, self.more_findings(plan))
        return self.identify(edit)

    def reason_to_wait(self, view: View) -> str | None:
        return provisioning.reason_to_wait(self.job, view)

    def _catch_up(self, edit: PolicyEdit) -> list[Change]:
        """A permission set that needs no write may still need provisioning."""
        return [] if edit.is_needed else provisioning.catch_up(self.job, edit)


@dataclass
class _GatedReviewer:
    """The lease loop makes a new plan after every read. This reviews each, and asks the gate before it is written."""

    request: PolicyRequest
    gate: Gate
    # The last review. It holds again if the policy before and after is the same.
    last: PolicyEdit | None

    def review(self, plan: Plan) -> PolicyEdit:
        # A permission set's review also depends on which accounts are behind.
        can_reuse = not self.request.job.target.needs_provisioning
        if can_reuse and self.last and self._digests(self.last.plan) == self._digests(plan):
            edit = replace(self.last, plan=plan)
        else:
            edit = self.request.reviewed(plan)
        self.last = self.gate.with_the_others_in_view(edit)
        return self.last

    def admit(self, change: PolicyEdit, view: View) -> UnprovisionedWrite | None:
        self.gate.check(change)
        remember(self.request.job, change, view)
        return provisioning.record_for_a_rerun(self.request.job, change)

    def _digests(self, plan: Plan) -> list[str]:
        return [self.request.job.canon.fingerprint(side).digest for side in (plan.before, plan.after)]
