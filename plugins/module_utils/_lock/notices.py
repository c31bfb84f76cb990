"""The loop's warnings about what others have done to a policy. docs/troubleshooting.md explains them."""

from __future__ import annotations

from collections.abc import Mapping

from .._errors import listing
from .._policy.canonical import Fingerprint
from .._policy.plan import Plan
from .job import Job
from .lease import View


def warn_of_a_mismatch(job: Job, view: View, seen: Fingerprint, plan: Plan, own_writes: dict[str, list[str]]) -> None:
    """Warns if the policy is not what the lock record last knew.

    A write that landed late is always reported. Another tool's edit is reported only by the next task that writes,
    after which the record knows it. `own_writes` has the Sids of this task's failed writes, by token.
    """
    record = view.record
    if seen.digest == record.digest:
        return
    differing = record.differing_sids(seen).difference(*own_writes.values())
    unconfirmed = record.open_sids(view.time, ignoring=own_writes)
    if late := record.late_sids(seen, view.time):
        job.runtime.warn(
            f"A write of {listing(late)} to {job.label} landed late and may have undone newer writes. "
            f"Run the tasks for these Sids again: {listing(record.differing_sids(seen) | unconfirmed)}."
        )
    elif plan.changes or own_writes:
        if unconfirmed:
            job.runtime.warn(
                f"An earlier run stopped while it was writing these statements to {job.label}: {listing(unconfirmed)}. "
                "Run their tasks again, in case that write did not arrive."
            )
        if outside := differing - unconfirmed:
            job.runtime.warn(_outside_edit(job, outside, record.statements or {}, seen, plan))


def _outside_edit(job: Job, sids: set[str], known: Mapping[str, str], seen: Fingerprint, plan: Plan) -> str:
    """`known` has the digest under each Sid from before the other tool's edit."""
    gone, new = sids.difference(seen.statements), sids.difference(known)
    changed = sids - gone - new
    parts = [f"Another tool has changed {job.label}."]
    for what, its_sids in (("are gone", gone), ("were changed", changed), ("are new", new)):
        if its_sids:
            parts.append(f"These statements {what}: {listing(its_sids)}.")

    # Only the digest can tell whether a statement is whole again: a shared one may still lack other members' values.
    afterwards = job.canon.fingerprint(plan.after).statements
    lost = gone | changed
    still_lost = {sid for sid in lost if afterwards.get(sid) != known[sid]}
    shared = {change.sid for change in plan.changes if change.lists and change.after}
    if restored := (lost - still_lost).intersection(plan.sids):
        parts.append(f"This task puts back {listing(restored)}.")
    if partly_restored := still_lost & shared:
        parts.append(f"This task writes only its own values to {listing(partly_restored)}.")
    if still_lost:
        parts.append(
            f"To get {listing(still_lost)} back, run their owners' tasks again. Or run the playbook "
            "sharedpolicy.aws.restore, which also tells who did it."
        )
    return " ".join(parts)
