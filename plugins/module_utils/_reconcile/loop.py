"""The one read, plan, lease, write loop. The step numbers are those of docs/concurrency.md."""

from __future__ import annotations

import itertools

from .._errors import StoreError, TaskError, WriteFailed, listing
from .._locking.lease import View
from .._policy.canonical import Fingerprint
from .._policy.document import Policy
from .._policy.plan import Plan
from .._policy.size import most_aws_could_save, nearly_full_warning, too_large
from .job import Job
from .patience import Patience
from .refusals import Refusals
from .wait import wait_until_visible
from .write import write_under_lease


def reconcile(job: Job, wait_timeout: float | None) -> Plan:
    """Make the policy hold the job's edit. Returns what was changed, or in check mode what would be."""
    plan = _Loop(job).run()
    for warning in plan.warnings:
        job.runtime.warn(warning)
    if plan.changes and wait_timeout is not None and not job.runtime.check_mode:
        wait_until_visible(job, plan, wait_timeout)
    return plan


class _Loop:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.patience = Patience(job)
        self.refusals = Refusals(job)
        # Our last write, while it is not known whether it landed.
        self.in_doubt: Plan | None = None
        self.last_failure = ""
        self.own_tokens: set[str] = set()

    def run(self) -> Plan:
        try:
            attempts = itertools.count()
            while (plan := self._attempt()) is None:
                self.patience.pause(next(attempts))
        except TaskError as error:
            if self.in_doubt is None:
                raise
            cause = "" if self.last_failure in str(error) else f" ({self.last_failure})"
            raise TaskError(
                f"{error} An earlier write of {listing(self.in_doubt.sids)} by this task may have landed{cause}. "
                "Run the task again to be sure.",
                changed=True,
            ) from None
        self.patience.report()
        return plan

    def _attempt(self) -> Plan | None:
        """One pass from step 1. None means: hold nothing, pause, and start again."""
        job = self.job
        try:
            view = job.lock.look()
        except StoreError as error:
            return self._without_the_store(error)
        self.patience.observe(view)
        if not view.record.digest and not view.settled and not job.runtime.check_mode:
            return self._untrusted(view)

        policy = job.target.policy()
        seen = job.canon.fingerprint(policy)
        if not job.lock.trusts(view, seen):
            if not job.runtime.check_mode:
                if seen.digest not in view.record.replaced and not job.shows_edit(policy):
                    job.lock.note_outside_edit(view)
                return self._untrusted(view)
            job.runtime.warn(f"This preview of {job.label} may be out of date: {view.why_untrusted()}.")
            return self._plan(policy)

        plan = self._plan(policy)
        if self.in_doubt and self._as_before(self.in_doubt, seen):
            self.in_doubt = None
        if seen.digest != view.record.digest:
            self._report_mismatch(view, seen, plan)
            if self.in_doubt and not plan.changes:
                job.lock.note_landed(view, seen)
        if not plan.changes or job.runtime.check_mode:
            return self.in_doubt or plan
        self.refusals.raise_if_final()
        return self._write(view, seen, plan)

    def _as_before(self, attempt: Plan, seen: Fingerprint) -> bool:
        """Whether a trusted read shows no trace of our write."""
        before = self.job.canon.fingerprint(attempt.before).statements
        return all(seen.statements.get(sid) == before.get(sid) for sid in attempt.sids)

    def _untrusted(self, view: View) -> Plan | None:
        self.patience.reason = view.why_untrusted()
        return None

    def _write(self, view: View, seen: Fingerprint, plan: Plan) -> Plan | None:
        job = self.job
        with job.runtime.defer_signals() as cancelled:
            lease = job.lock.acquire(view, seen, job.canon.fingerprint(plan.after), plan.sids)
            if lease is None:
                self.patience.reason = "other runs took the lease first"
                return None
            self.own_tokens.add(lease.token)
            try:
                write_under_lease(job, lease, plan, cancelled)
            except WriteFailed as failure:
                self.patience.reason = self.last_failure = str(failure).rstrip(".")
                self.refusals.add(failure, plan)
                if failure.may_have_landed:
                    self.in_doubt = plan
                else:
                    self.refusals.raise_if_final()
                return None
        self._report_size(plan)
        return plan

    def _without_the_store(self, error: StoreError) -> Plan:
        plan = self._plan(self.job.target.policy())
        if self.in_doubt or (plan.changes and not self.job.runtime.check_mode):
            raise error
        self.job.runtime.warn(f"The read of {self.job.label} may be out of date, and a write would fail. {error}")
        return plan

    def _plan(self, policy: Policy) -> Plan:
        job, dialect = self.job, self.job.target.dialect
        plan = job.plan(policy)
        usage = job.usage(plan.after)
        excess = usage.size - usage.limit
        if (
            excess > 0
            and dialect.limit_is_fixed
            and self._grows(plan)
            and excess > most_aws_could_save(plan.after, dialect)
        ):
            raise too_large(f"Cannot write {job.label}.", plan.after, usage, dialect)
        if job.runtime.check_mode:
            self._report_size(plan)
        return plan

    def _grows(self, plan: Plan) -> bool:
        return bool(plan.changes) and self.job.usage(plan.after).size > self.job.usage(plan.before).size

    def _report_size(self, plan: Plan) -> None:
        usage = self.job.usage(plan.after)
        if usage.nearly_full and self._grows(plan):
            self.job.runtime.warn(nearly_full_warning(self.job.label, usage))

    def _report_mismatch(self, view: View, seen: Fingerprint, plan: Plan) -> None:
        """A late write is always reported. An ordinary outside edit only by the next write, which absorbs it."""
        record, label = view.record, self.job.label
        differing = record.differing_sids(seen) - (set(self.job.edit.statements) if self.own_tokens else set())
        unconfirmed = record.open_sids(ignoring=self.own_tokens)
        if late := record.late_sids(seen):
            self.job.runtime.warn(
                f"A write of {listing(late)} to {label} landed late and may have undone newer writes. "
                f"Run the tasks for these Sids again: {listing(record.differing_sids(seen) | unconfirmed)}."
            )
        elif (plan.changes or self.own_tokens) and (differing or unconfirmed):
            self.job.runtime.warn(
                f"Going on from what AWS shows, although {label} is not as this collection last confirmed it. "
                f"Sids that differ: {listing(differing) or 'none'}. "
                f"Sids of an unconfirmed write: {listing(unconfirmed) or 'none'}. "
                "Unless someone meant to edit them, run their tasks again."
            )
