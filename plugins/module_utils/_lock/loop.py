"""The one read, plan, lease, write loop. The step numbers are those of docs/contributing/lock.md."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Generic, Optional, Protocol, TypeVar

from .._errors import StoreError, TaskError, WriteFailed
from .._kinds.target import Snapshot
from .._policy.canonical import Fingerprint
from .._policy.claims import Edit, always
from .._policy.document import Policy, parse_stored
from .._policy.plan import Plan
from .._policy.text import minify
from .._retry import Done, Retry, pause_until, retry
from .failures import FailedWrites
from .job import Job
from .lease import View
from .lock_wait import LockWait
from .notices import warn_of_a_mismatch
from .record import UnprovisionedWrite
from .write import write_under_lease

# Given the lock record, why a write has to wait although the lease is free.
ReasonToWait = Callable[[View], Optional[str]]
# A plan with its review.
Reviewed = TypeVar("Reviewed")


class Reviewer(Protocol[Reviewed]):
    """What the loop asks about each plan that it makes."""

    def review(self, plan: Plan) -> Reviewed: ...

    def admit(self, change: Reviewed, view: View) -> UnprovisionedWrite | None:
        """Raises if the change must not be written. What it returns goes into the lock record."""


def reconcile(job: Job, reviewer: Reviewer[Reviewed], reason_to_wait: ReasonToWait = lambda _view: None) -> Reviewed:
    """Steps 1 to 7: make the policy hold the job's edit. Returns the change that was made, as it was reviewed."""
    return _Loop(job, reviewer.review, reviewer.admit, reason_to_wait).run()


def foresee(job: Job, reason_to_wait: ReasonToWait = lambda _view: None) -> Plan:
    """What `reconcile` would do, without writing the policy.

    Outside check mode it waits for a trusted read, as a stale one could hide a reason to refuse.
    """
    if job.runtime.check_mode:
        return _preview(job)
    return _Loop(job, lambda plan: plan, admit=None, reason_to_wait=reason_to_wait).run()


def trusted_read(job: Job) -> Policy:
    """The policy, read with the same care as before a write."""
    return foresee(replace(job, edit_for=always(Edit()))).before


def _preview(job: Job) -> Plan:
    """Steps 1 to 3, once. Where a real run would wait or fail for the lock's sake, this warns."""
    try:
        view = job.lock.look()
    except StoreError as error:
        outlook = "" if error.transient else ", and a write would fail"
        job.runtime.warn(f"The read of {job.label} may be out of date{outlook}. {error}")
        snapshot = job.target.read()
        return job.plan(_after_earlier_tasks(job, job.target.policy_in(snapshot)), snapshot.facts)
    snapshot = job.target.read()
    policy = job.target.policy_in(snapshot)
    seen, plan = job.canon.fingerprint(policy), job.plan(_after_earlier_tasks(job, policy), snapshot.facts)
    if reason := job.lock.distrust(view, seen):
        job.runtime.warn(f"This preview of {job.label} may be out of date: {reason}.")
    else:
        warn_of_a_mismatch(job, view, seen, plan, own_writes={})
    return plan


def _after_earlier_tasks(job: Job, policy: Policy) -> Policy:
    previews = job.runtime.previews
    if not previews.are_kept:
        return policy
    text = None if policy is None else minify(policy)
    text = previews.after_earlier_tasks(job.target.place.key, text, job.canon.fingerprint(policy).digest)
    return None if text is None else parse_stored(text, job.label)


class _Loop(Generic[Reviewed]):
    """Without `admit`, it stops after step 3, at the plan."""

    def __init__(
        self,
        job: Job,
        review: Callable[[Plan], Reviewed],
        admit: Callable[[Reviewed, View], UnprovisionedWrite | None] | None,
        reason_to_wait: ReasonToWait,
    ) -> None:
        self.job = job
        self.review = review
        self.admit = admit
        self.reason_to_wait = reason_to_wait
        # The last change that was sent and got no answer.
        self.unanswered: Reviewed | None = None
        self.lock_wait = LockWait(job)
        self.failed = FailedWrites(job)

    def run(self) -> Reviewed:
        try:
            change = retry(self.job.runtime, self._pass, before_pause=self.lock_wait.before_pause)
        except TaskError as error:
            raise self.failed.with_doubt(error) from None
        self.lock_wait.report()
        return change

    def _pass(self) -> Done[Reviewed] | Retry:
        """One pass of the loop, from step 1. No lease is held between passes."""
        job = self.job
        job.runtime.stop_if_abandoned()
        try:
            view = job.lock.look()
            self.lock_wait.observe(view)
            return self._read_and_write(view)
        except StoreError as error:
            if error.transient:
                return Retry(error)
            # A task that changes nothing may go on when it is denied the store. Not if it has seen the record, though:
            # that may have said not to trust a read yet.
            if not error.denied or self.lock_wait.has_seen_the_record:
                raise
            return Done(self.review(self._confirm_no_change(error)))

    def _confirm_no_change(self, denial: StoreError) -> Plan:
        """Without the record, only time can rule out a stale read. Raises `denial` if there is something to write."""
        job, timing = self.job, self.job.lock.timing
        lag, now = max(timing.settle, timing.longest_lag), job.runtime.clock.monotonic()
        # A read has to show what was written before the task began, so all of the task's policies share one wait.
        trusted_from = job.runtime.next_due.setdefault("first denial of the lock store", now) + lag
        plan = job.plan(job.target.policy())
        if not plan.changes and now < trusted_from:
            pause_until(job.runtime, trusted_from, f"reads of {job.label} to settle, as the lock store is denied")
            plan = job.plan(job.target.policy())
        if plan.changes:
            raise denial
        job.runtime.warn(
            f"It took {lag:.0f} s to be sure that {job.label} is as asked, and a write would fail. {denial}"
        )
        return plan

    def _read_and_write(self, view: View) -> Done[Reviewed] | Retry:
        job, lock = self.job, self.job.lock
        if reason := lock.distrust(view):
            return Retry(self.failed.own_reason(view) or reason)
        snapshot = job.target.read()
        policy = job.target.policy_in(snapshot)
        seen = job.canon.fingerprint(policy)
        if reason := lock.distrust(view, seen):
            if view.record.digest and seen.digest not in view.record.replaced and not job.shows_edit(policy):
                lock.note_outside_edit(view)
            return Retry(self.failed.own_reason(view) or reason)

        plan = job.plan(policy, snapshot.facts)
        landed = self.failed.may_have_landed(seen)
        warn_of_a_mismatch(job, view, seen, plan, self.failed.writes)
        if plan.changes:
            self.failed.raise_if_final()
            if reason := self.reason_to_wait(view):
                return Retry(reason)
            return self._write(view, snapshot, seen, plan)
        if not landed or self.unanswered is None:
            return Done(self.review(plan))
        if seen.digest != view.record.digest:
            lock.note_landed(view, seen)
        return Done(self.unanswered)

    def _write(self, view: View, snapshot: Snapshot, seen: Fingerprint, plan: Plan) -> Done[Reviewed] | Retry:
        job, change = self.job, self.review(plan)
        if self.admit is None:
            return Done(change)
        unprovisioned = self.admit(change, view)
        try:
            with job.runtime.defer_signals() as signalled:
                job.runtime.stop_if_abandoned()
                lease = job.lock.acquire(view, seen, job.canon.fingerprint(plan.after), plan.sids, unprovisioned)
                if lease is None:
                    return Retry("other runs took the lease first")
                write_under_lease(job, lease, plan, snapshot, cancelled=lambda: signalled() or job.runtime.abandoned())
        except WriteFailed as failure:
            self.job = job.once_sent(plan)
            if failure.may_have_landed:
                self.unanswered = change
            return self.failed.add(failure, plan, lease)
        return Done(change)
