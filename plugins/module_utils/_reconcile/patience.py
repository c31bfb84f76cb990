"""Step 7: how long a task waits for its turn, and what it tells the user about that."""

from __future__ import annotations

from .._errors import TaskError
from .._locking.lease import View
from .job import Job

_LONG_WAIT_SECONDS = 10
_PROGRESS_EVERY_SECONDS = 30


class Patience:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._clock = job.runtime.clock
        self._started = self._last_write_seen = self._clock.monotonic()
        self._next_progress = self._started + _LONG_WAIT_SECONDS
        self._writes: int | None = None
        self._seconds_by_reason: dict[str, float] = {}
        self.reason = ""

    def observe(self, view: View) -> None:
        """The timeout counts from the last write by anyone, so a queue that moves does not expire it."""
        if view.record.writes != self._writes:
            self._writes, self._last_write_seen = view.record.writes, self._clock.monotonic()

    def pause(self, attempt: int) -> None:
        job, now = self._job, self._clock.monotonic()
        # A first pass can end with no one in the way, for instance by creating the lock table.
        if attempt and now - self._last_write_seen >= job.lock.timing.timeout:
            raise TaskError(
                f"Gave up on {job.label} after {now - self._started:.0f} s: {self.reason}. "
                "Run the task again after that, or raise lock.timeout."
            )
        if now >= self._next_progress:
            self._next_progress = now + _PROGRESS_EVERY_SECONDS
            job.runtime.progress(f"Waiting for {job.label}: {self.reason}.")
        job.runtime.back_off(attempt)
        waited = self._clock.monotonic() - now
        self._seconds_by_reason[self.reason] = self._seconds_by_reason.get(self.reason, 0) + waited

    def report(self) -> None:
        waited = sum(self._seconds_by_reason.values())
        if waited >= _LONG_WAIT_SECONDS:
            reason = max(self._seconds_by_reason, key=self._seconds_by_reason.__getitem__)
            self._job.runtime.warn(f"Waited {waited:.0f} s for {self._job.label}: {reason}.")
