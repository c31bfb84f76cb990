"""The loop's warnings. docs/troubleshooting.md explains each."""

from __future__ import annotations

from collections.abc import Collection

from .._errors import StoreError, listing
from .._locking.lease import View
from .._policy.canonical import Fingerprint
from .._policy.plan import Plan
from .job import Job


def without_the_store(job: Job, error: StoreError) -> None:
    outlook = "" if error.passing else ", and a write would fail"
    job.runtime.warn(f"The read of {job.label} may be out of date{outlook}. {error}")


def untrusted_preview(job: Job, reason: str) -> None:
    job.runtime.warn(f"This preview of {job.label} may be out of date: {reason}.")


def mismatch(job: Job, view: View, seen: Fingerprint, plan: Plan, own_writes: dict[str, list[str]]) -> None:
    """A late write is always reported. An ordinary outside edit only by the next write, which absorbs it."""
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


def _outside_edit(job: Job, sids: set[str], known: Collection[str], seen: Fingerprint, plan: Plan) -> str:
    gone, new = sids.difference(seen.statements), sids.difference(known)
    changed = sids - gone - new
    parts = [f"Another tool has changed {job.label}."]
    for what, its_sids in (("are gone", gone), ("were changed", changed), ("are new", new)):
        if its_sids:
            parts.append(f"These statements {what}: {listing(its_sids)}.")
    if ours := (gone | changed).intersection(plan.sids):
        parts.append(f"This task puts back only its own part of {listing(ours)}.")
    if gone or changed:
        parts.append(
            "To get them back, run their owners' tasks again. Or give the result missing of policy_history_info to a "
            "task as its edits: that module also tells who did it."
        )
    return " ".join(parts)
