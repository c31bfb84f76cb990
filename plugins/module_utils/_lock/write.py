"""One request under the lease, and the swap that ends it: steps 5 and 6 in docs/contributing/lock.md."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from .._aws.connection import noting_in_the_user_agent
from .._errors import StoreError, TaskError, WriteFailed, WriteFailure, listing
from .._kinds.target import Snapshot
from .._policy.plan import Plan
from .._policy.text import minify
from .job import Job
from .lease import Lease, View
from .notes import Note
from .receipt import receipt_for

# For a policy of which AWS keeps only a few versions: the note that lists ours, which are the first to be deleted.
_VERSIONS = "versions"


def write_under_lease(job: Job, lease: Lease, plan: Plan, replacing: Snapshot, cancelled: Callable[[], bool]) -> None:
    """Returns once the write is safe from other runs. WriteFailed leaves the next step to the caller."""
    timeout = job.lock.timing.lease / 2
    if cancelled() or lease.seconds_left() < timeout:
        _release(lease.restore)
        if cancelled():
            raise TaskError(f"Cancelled before {job.label} was written.")
        raise WriteFailed("Reading and planning took over half of lock.lease. Raise it.", WriteFailure.BUSY)

    try:
        version = _send(job, plan, replacing, timeout)
    except WriteFailed as failure:
        if not failure.may_have_landed:
            _release(lease.restore)
            raise
        _end(job, lease, plan, lease.abandon)
        raise
    except BaseException:
        _release(lease.abandon)
        raise
    _end(job, lease, plan, lease.confirm)
    if version:
        # A version that is not noted only counts as someone else's.
        with suppress(StoreError):
            Note(job.lock, _VERSIONS).update(add=[version])


def _send(job: Job, plan: Plan, replacing: Snapshot, timeout: float) -> str | None:
    try:
        with noting_in_the_user_agent(receipt_for(plan)):
            return job.target.write(None if plan.after is None else minify(plan.after), replacing, timeout)
    except WriteFailed as failure:
        # Not done ahead of the write, or a document that AWS refuses would cost a version.
        if failure.refusal is WriteFailure.TOO_MANY_VERSIONS:
            _delete_a_version(job, timeout)
        raise


def _release(swap: Callable[[], object]) -> None:
    # A lease that cannot be ended runs out by itself, which is slow but safe.
    with suppress(TaskError):
        swap()


def _end(job: Job, lease: Lease, plan: Plan, release: Callable[[], View | None]) -> None:
    """Raises if the lease has run out first."""
    if lease.seconds_left() < 0:
        _release(lease.abandon)
        raise _overrun(job, lease, plan) from None
    try:
        view = release()
    except TaskError as error:
        lease.lock.runtime.warn(f"The lease could not be released, so other runs will wait until it ends. {error}")
        return
    # The store's clock also shows a pause that ours has missed, such as that of a virtual machine.
    if view is None or view.time > lease.held.record.held_until:
        raise _overrun(job, lease, plan) from None


def _overrun(job: Job, lease: Lease, plan: Plan) -> TaskError:
    at_risk = set(plan.sids)
    unknown = ""
    try:
        record = job.lock.look().record
        at_risk |= record.differing_sids(lease.result)
        older = {attempt.token for attempt in lease.held.record.unconfirmed}
        at_risk |= {sid for attempt in record.unconfirmed if attempt.token not in older for sid in attempt.sids}
    except TaskError:
        unknown = " and any that were written since this task began"
    return TaskError(
        f"The lease on {job.label} ran out or was taken over during this task's write, which may have undone "
        f"newer writes. Run the tasks for these Sids again: {listing(at_risk, most=100)}{unknown}. "
        "If this machine is often that slow, raise lock.lease.",
        changed=True,
        at_risk=sorted(at_risk),
    )


def _delete_a_version(job: Job, timeout: float) -> None:
    """Call it under the lease, or two runs could each delete a version. Raises WriteFailed."""
    try:
        ours = Note(job.lock, _VERSIONS).read()
    except StoreError as error:
        raise WriteFailed(str(error), WriteFailure.BUSY if error.transient else WriteFailure.FINAL) from None
    if deleted := job.target.delete_a_version(ours, timeout):
        job.runtime.other_writes.append(f"delete version {deleted}")
        with suppress(StoreError):
            Note(job.lock, _VERSIONS).update(drop=[deleted])
