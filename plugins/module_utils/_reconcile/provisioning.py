"""The guards on provisioning a permission set.

Provisioning rolls out all that is stored, whoever stored it, and AWS does not show what the accounts have now. So
while an account is behind, the task has to answer for the whole policy, and not only for its own change.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from .._errors import StoreError, TaskError, listing
from .._findings.assess import change_id, not_approved
from .._findings.guards import WIDER, Guards
from .._locking.lease import View
from .._locking.record import UnprovisionedWrite
from .._policy.plan import Plan
from .job import Job

_USUAL_PROVISIONING_SECONDS = 120


def reviewed_earlier_changes(job: Job, plan: Plan, identity: str) -> tuple[str, str | None]:
    """Before a write: the id that it needs, and a warning if it rolls out more than its own change."""
    if not job.target.needs_provisioning:
        return identity, None
    guards, whole_policy_id = _guards(job), change_id(identity, _digest(job, plan))
    if not (behind := job.target.not_reached()):
        # The accounts may have caught up since the preview. Its id then covers more than is needed.
        if guards.approved and whole_policy_id in guards.approved:
            return whole_policy_id, None
        return identity, None
    state = f"An earlier change has not reached {listing(behind, most=5)}, and this task would provision it too"
    _enforce(guards, f"Refused to change {job.label}. {state}", whole_policy_id)
    return whole_policy_id, f"{state}. What those accounts have now cannot be compared, so access may widen."


def reviewed_catch_up(job: Job, plan: Plan) -> dict[str, object]:
    """Where nothing needs to be written: the result's fields, if the policy has yet to be provisioned."""
    if not (behind := job.target.not_reached()):
        return {}
    guards, digest = _guards(job), _digest(job, plan)
    identity = change_id(job.target.place.key, digest)
    # A rerun finishes a write under the review that the write has already passed.
    if write := _unprovisioned_write(job, digest):
        if guards.approved and write.change_id in guards.approved:
            identity = write.change_id
        if write.passed_wider:
            guards = replace(guards, accept=guards.accept | {WIDER})
    state = f"The policy is as asked, but has not reached {listing(behind, most=5)}"
    _enforce(guards, state, identity)
    job.runtime.warn(f"{state}, so it is provisioned. What those accounts have now cannot be compared.")
    return {"changed": True, "change_id": identity}


def reason_to_wait(job: Job, view: View) -> str | None:
    """Another run's provisioning may still be under way, and that is no reason to refuse."""
    is_recent = view.time < view.record.written_at + _USUAL_PROVISIONING_SECONDS
    if _guards(job).can_refuse and is_recent and job.target.not_reached():
        return "the last write has not reached every account yet"
    return None


def note_for_a_rerun(job: Job, plan: Plan) -> UnprovisionedWrite | None:
    """What the lock record keeps of a reviewed write, until it has been provisioned."""
    if not job.target.needs_provisioning:
        return None
    return UnprovisionedWrite(_digest(job, plan), plan.review["change_id"], _guards(job).refuses(WIDER, WIDER))


def forget_the_note(job: Job, plan: Plan) -> None:
    """Or an old approval would cover whatever is pending later, such as a newly attached managed policy."""
    if not job.target.needs_provisioning:
        return
    with suppress(StoreError):
        view = job.lock.look()
        write = view.record.unprovisioned
        if write and write.digest == _digest(job, plan) and not view.held:
            job.lock.swap(view, replace(view.record, unprovisioned=None))


def _unprovisioned_write(job: Job, digest: str) -> UnprovisionedWrite | None:
    """The write that made exactly this policy."""
    try:
        write = job.lock.look().record.unprovisioned
    except StoreError:
        return None
    return write if write and write.digest == digest else None


def _enforce(guards: Guards, state: str, identity: str) -> None:
    if guards.refuses(WIDER, WIDER):
        raise TaskError(
            f"{state}. Provisioning it may widen access. [refuse: {WIDER}] If that is meant, name it in accept."
        )
    if guards.approved is not None and identity not in guards.approved:
        raise TaskError(f"{state}. {not_approved(identity)}", change_id=identity)


def _guards(job: Job) -> Guards:
    return job.reviewer.guards if job.reviewer else Guards()


def _digest(job: Job, plan: Plan) -> str:
    return job.canon.fingerprint(plan.after).digest
