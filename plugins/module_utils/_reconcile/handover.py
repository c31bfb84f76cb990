"""Lets an item of a loop start from what the item before it has just seen, which saves two of its six requests.

A write ends by reading the lock record and then the policy, and the next write begins with the same two reads. Reusing
them is as if the next task had made them itself and then paused briefly. That is safe for a write: the lease is taken
by compare-and-swap on that record, so it is refused if any other run has written since. A task that changes nothing
takes no lease, so it must make its own reads.
"""

from __future__ import annotations

from .._frozen import frozen
from .._locking.lease import View
from .._targets.target import Snapshot
from .job import Job

# A tool that takes no lock could edit the policy meanwhile, so this is far shorter than reads can lag anyway.
_LONGEST_PAUSE_SECONDS = 0.25


@frozen
class LastReads:
    view: View
    snapshot: Snapshot


def leave(job: Job, view: View, snapshot: Snapshot) -> None:
    """`snapshot` was read after `view`."""
    job.runtime.handover.clear()
    job.runtime.handover[_place(job)] = LastReads(view, snapshot)


def take(job: Job) -> LastReads | None:
    reads = job.runtime.handover.pop(_place(job), None)
    if isinstance(reads, LastReads) and job.runtime.clock.monotonic() - reads.view.asked_at <= _LONGEST_PAUSE_SECONDS:
        return reads
    return None


def _place(job: Job) -> str:
    return f"{job.lock.key} in {job.lock.store.locate(job.lock.key)}"
