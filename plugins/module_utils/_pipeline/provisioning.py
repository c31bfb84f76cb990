"""The guards on provisioning a permission set.

Provisioning rolls out all that is stored, whoever stored it, and AWS does not show what the accounts have now. So
while an account is behind, the guards apply to the whole policy, and not only to the task's own change.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .._access.rows import no_change, unknown_row
from .._changes.ids import change_id
from .._changes.records import Change, PolicyEdit, Provisioning
from .._errors import StoreError, listing
from .._findings.assess import Review
from .._findings.guards import WIDER, Guards
from .._locking.lease import View
from .._locking.record import UnprovisionedWrite
from .._policy.plan import Plan
from .._reconcile.job import Job

_USUAL_PROVISIONING_SECONDS = 120
# The longer ago a write was, the likelier it is that something else is pending by now.
_SECONDS_FOR_A_RERUN = 86400
_CANNOT_COMPARE = "What those accounts have now cannot be compared."


def with_earlier_changes(job: Job, plan: Plan, guards: Guards, review: Review) -> Review:
    """Extends the review of a write to the whole policy, if provisioning would roll out earlier changes too."""
    if not job.target.needs_provisioning:
        return review
    whole_policy_id = change_id(review.change_id, _digest(job, plan))
    if behind := job.target.not_reached():
        caveat = f"An earlier change has not reached {listing(behind, most=5)}, and this task would provision it too."
        caveat += " What those accounts have now cannot be compared, so access may widen."
        return _with_any_gain(replace(review, change_id=whole_policy_id, caveat=caveat))
    # The accounts may have caught up since the preview. Its id then covers more than is needed.
    if guards.approved and whole_policy_id in guards.approved:
        return replace(review, change_id=whole_policy_id)
    return review


def catch_up(job: Job, unchanged: PolicyEdit) -> list[Change]:
    """Where nothing needs to be written, the policy may still have to be provisioned."""
    if not (behind := job.target.not_reached()):
        return []
    guards, digest = unchanged.guards, _digest(job, unchanged.plan)
    identity = change_id(job.target.place.key, digest)
    # A rerun finishes a write under the review that the write has already passed.
    if write := _unprovisioned_write(job, digest):
        if guards.approved and write.change_id in guards.approved:
            identity = write.change_id
        if write.passed_wider:
            guards = replace(guards, accept=guards.accept | {WIDER})
    state = f"The policy is as asked, but has not reached {listing(behind, most=5)}"
    review = _with_any_gain(Review(identity, no_change(), caveat=f"{state}. {_CANNOT_COMPARE}"))
    warning = f"{state}, so it is provisioned. {_CANNOT_COMPARE}"
    return [Provisioning(unchanged.reference, unchanged.label, review, guards, [warning], behind)]


def reason_to_wait(job: Job, guards: Guards, view: View) -> str | None:
    """Another run's provisioning may still be under way, and that is no reason to refuse."""
    is_recent = view.time < view.record.written_at + _USUAL_PROVISIONING_SECONDS
    if guards.can_refuse and is_recent and job.target.not_reached():
        return "the last write has not reached every account yet"
    return None


def record_for_a_rerun(job: Job, edit: PolicyEdit) -> UnprovisionedWrite | None:
    """What the lock record keeps of a reviewed write, until it has been provisioned."""
    if not job.target.needs_provisioning:
        return None
    return UnprovisionedWrite(_digest(job, edit.plan), str(edit.review.change_id), edit.guards.refuses(WIDER, WIDER))


def clear_unprovisioned_write(job: Job, plan: Plan) -> None:
    """Clears the write from the lock record once it is provisioned.

    Otherwise its approval would cover whatever is pending later, such as a newly attached managed policy.
    """
    if not job.target.needs_provisioning:
        return
    with suppress(StoreError):
        view = job.lock.look()
        write = view.record.unprovisioned
        if write and write.digest == _digest(job, plan) and not view.held:
            job.lock.swap(view, replace(view.record, unprovisioned=None))


def _with_any_gain(review: Review) -> Review:
    """Adds a row that says that anyone may gain access, which `refuse: wider` stops."""
    unknown = [*review.access["unknown"], unknown_row("*", "(not provisioned)", "none", "allow")]
    return replace(review, access={**review.access, "unknown": unknown})


def _unprovisioned_write(job: Job, digest: str) -> UnprovisionedWrite | None:
    """The recent write in the lock record, if it stored the policy with this digest."""
    try:
        view = job.lock.look()
    except StoreError:
        return None
    write = view.record.unprovisioned
    is_recent = view.time < view.record.written_at + _SECONDS_FOR_A_RERUN
    return write if write and write.digest == digest and is_recent else None


def _digest(job: Job, plan: Plan) -> str:
    return job.canon.fingerprint(plan.after).digest
