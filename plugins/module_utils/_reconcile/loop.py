"""The one read, plan, lease, write loop. The step numbers are those of docs/concurrency.md."""

from __future__ import annotations

from dataclasses import replace

from .._errors import StoreError, TaskError, WriteFailed
from .._locking.lease import View
from .._policy.canonical import Fingerprint
from .._policy.document import Policy
from .._policy.plan import Plan
from .._retry import Done, Retry, retry
from . import notices, provisioning
from .failures import FailedWrites
from .job import Job
from .patience import Patience
from .review import reviewed
from .wait import wait_until_visible
from .write import write_under_lease


def reconcile(job: Job, wait_timeout: float | None) -> Plan:
    """Make the policy hold the job's edit. Returns what was changed, or in check mode what would be."""
    plan = _preview(job) if job.runtime.check_mode else _Loop(job).run()
    for warning in plan.warnings:
        job.runtime.warn(warning)
    if plan.changes and wait_timeout is not None and not job.runtime.check_mode:
        wait_until_visible(replace(job, edit=plan.repeat), plan, wait_timeout)
    return plan


def foresee(job: Job) -> Plan:
    """What `reconcile` would do, to find a refusal before another policy is written. It writes nothing."""
    if job.runtime.check_mode:
        # Nothing will be written, and each policy's own preview warns of a stale read.
        return reviewed(job, job.plan(job.target.policy()))
    return reviewed(job, job.plan(_trusted_read(job)))


def _trusted_read(job: Job) -> Policy:
    """Steps 1 and 2. A stale read could hide a reason to refuse, or show one that is gone."""
    patience = Patience(job)

    def read() -> Done[Policy] | Retry:
        job.runtime.stop_if_abandoned()
        try:
            view = job.lock.look()
        except StoreError as error:
            if error.passing:
                return Retry(error)
            if not error.denied or patience.has_seen_the_record:
                raise
            # As in the loop, a caller who has nothing to change does not need the store.
            policy = job.target.policy()
            if job.plan(policy).changes:
                raise
            return Done(policy)
        patience.observe(view)
        policy = job.target.policy()
        reason = job.lock.distrust(view, job.canon.fingerprint(policy))
        return Retry(reason) if reason else Done(policy)

    return retry(job.runtime, read, before_pause=patience.before_pause)


def _preview(job: Job) -> Plan:
    """Steps 1 to 3, once. Where a real run would wait or fail for the lock's sake, this warns."""
    try:
        view = job.lock.look()
    except StoreError as error:
        notices.without_the_store(job, error)
        return reviewed(job, job.plan(job.target.policy()))
    policy = job.target.policy()
    seen, plan = job.canon.fingerprint(policy), job.plan(policy)
    if reason := job.lock.distrust(view, seen):
        notices.untrusted_preview(job, reason)
    else:
        notices.mismatch(job, view, seen, plan, own_writes={})
    return reviewed(job, plan)


class _Loop:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.patience = Patience(job)
        self.failed = FailedWrites(job)

    def run(self) -> Plan:
        try:
            plan = retry(self.job.runtime, self._pass, before_pause=self.patience.before_pause)
        except TaskError as error:
            raise self.failed.with_doubt(error) from None
        self.patience.report()
        return plan

    def _pass(self) -> Done[Plan] | Retry:
        """From step 1. Nothing is held between passes."""
        job = self.job
        job.runtime.stop_if_abandoned()
        try:
            view = job.lock.look()
            self.patience.observe(view)
            return self._read_and_write(view)
        except StoreError as error:
            if error.passing:
                return Retry(error)
            # Once the record has been seen, it may have been the reason to doubt a read.
            if not error.denied or self.patience.has_seen_the_record:
                raise
            plan = job.plan(job.target.policy())
            if plan.changes:
                raise
            notices.without_the_store(job, error)
            return Done(plan)

    def _read_and_write(self, view: View) -> Done[Plan] | Retry:
        job, lock = self.job, self.job.lock
        if reason := lock.distrust(view):
            return Retry(self.failed.own_reason(view) or reason)
        policy = job.target.policy()
        seen = job.canon.fingerprint(policy)
        if reason := lock.distrust(view, seen):
            if view.record.digest and seen.digest not in view.record.replaced and not job.shows_edit(policy):
                lock.note_outside_edit(view)
            return Retry(self.failed.own_reason(view) or reason)

        plan = job.plan(policy)
        landed = self.failed.may_have_landed(seen)
        notices.mismatch(job, view, seen, plan, self.failed.writes)
        if plan.changes:
            self.failed.raise_if_final()
            if reason := provisioning.reason_to_wait(job, view):
                return Retry(reason)
            return self._write(view, seen, reviewed(job, plan))
        if landed and seen.digest != view.record.digest:
            lock.note_landed(view, seen)
        return Done(landed or plan)

    def _write(self, view: View, seen: Fingerprint, plan: Plan) -> Done[Plan] | Retry:
        job = self.job
        try:
            with job.runtime.defer_signals() as signalled:
                job.runtime.stop_if_abandoned()
                note = provisioning.note_for_a_rerun(job, plan)
                lease = job.lock.acquire(view, seen, job.canon.fingerprint(plan.after), plan.sids, note)
                if lease is None:
                    return Retry("other runs took the lease first")
                write_under_lease(job, lease, plan, lambda: signalled() or job.runtime.abandoned())
        except WriteFailed as failure:
            self.job = replace(job, edit=plan.repeat)
            return self.failed.add(failure, plan, lease)
        return Done(plan)
