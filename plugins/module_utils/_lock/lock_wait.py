"""How long a task waits for its turn, and what it tells the user about that: step 7 in docs/contributing/lock.md."""

from __future__ import annotations

from .._errors import StoreError, TaskError
from .._retry import Retry
from .job import Job
from .lease import View

_LONG_WAIT_SECONDS = 10
_PROGRESS_EVERY_SECONDS = 30
# A mistyped endpoint looks like an outage, so this is shorter than the usual timeout.
_LONGEST_OUTAGE_SECONDS = 60


class LockWait:
    """Times a task's wait for the lock, reports on it, and ends it at `lock.timeout`."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._clock = job.runtime.clock
        self._started = self._last_write_seen = self._last_look = self._clock.monotonic()
        self._store_last_worked = self._started
        self._next_progress = self._started + _LONG_WAIT_SECONDS
        self._writes: int | None = None
        # When each pause began, and why.
        self._pauses: list[tuple[float, str]] = []

    @property
    def has_seen_the_record(self) -> bool:
        return self._writes is not None

    def observe(self, view: View) -> None:
        """The timeout counts from the last write by anyone, so a queue that moves does not expire it."""
        self._last_look = self._clock.monotonic()
        if view.record.writes != self._writes:
            self._writes, self._last_write_seen = view.record.writes, self._last_look

    def before_pause(self, outcome: Retry) -> None:
        job, now, reason = self._job, self._clock.monotonic(), str(outcome.reason).rstrip(".")
        gave_up = f"Gave up on {job.label} after {now - self._started:.0f} s: {reason}."
        if not isinstance(outcome.reason, StoreError):
            self._store_last_worked = now
        elif now - self._store_last_worked >= _LONGEST_OUTAGE_SECONDS:
            raise TaskError(gave_up)
        # A first pass can end with no one in the way, for instance by creating the lock table.
        if self._pauses and now - self._last_write_seen >= job.lock.timing.timeout:
            raise TaskError(f"{gave_up} Run the task again after that, or raise lock.timeout.")
        if now >= self._next_progress:
            self._next_progress = now + _PROGRESS_EVERY_SECONDS
            job.runtime.progress(f"Waiting for {job.label}: {reason}.")
        self._pauses.append((now, reason))

    def report(self) -> None:
        """After a long wait, warns with the reason that took the most time."""
        seconds: dict[str, float] = {}
        ends = [start for start, _reason in self._pauses[1:]] + [self._last_look]
        for (start, reason), end in zip(self._pauses, ends):
            seconds[reason] = seconds.get(reason, 0) + end - start
        if (waited := sum(seconds.values())) >= _LONG_WAIT_SECONDS:
            reason = max(seconds, key=lambda each: seconds[each])
            self._job.runtime.warn(f"Waited {waited:.0f} s for {self._job.label}: {reason}.")
