"""The rules for one policy's record: when a read can be trusted, and how a write is leased."""

from __future__ import annotations

import getpass
import os
import socket
from contextlib import suppress
from dataclasses import dataclass, replace

from .._errors import StoreError
from .._policy.canonical import Fingerprint
from .._runtime import Runtime
from .record import HISTORY, Attempt, Record, decode, encode, timestamp
from .store import Store

# Stores tell the time in whole seconds, rounded down.
_CLOCK_STEP = 1.0


@dataclass(frozen=True)
class Timing:
    timeout: float = 300
    lease: float = 60
    settle: float = 30


@dataclass(frozen=True)
class View:
    """A record as it was read. `time` is the store's; `asked_at` is ours, from just before the request."""

    record: Record
    version: str | None
    time: float
    asked_at: float

    @property
    def settled(self) -> bool:
        return self.time > self.record.trust_after

    @property
    def held(self) -> bool:
        return self.time <= self.record.held_until

    def why_untrusted(self) -> str:
        record = self.record
        if self.held:
            return (
                f"{record.holder} holds it until {timestamp(record.held_until)}; if that run has died, "
                f"the policy is free after {timestamp(record.trust_after)}"
            )
        cause = "AWS does not show" if record.digest else "an outside edit or an unconfirmed write followed"
        return (
            f"{cause} the last write by {record.holder}, so reads are not trusted until {timestamp(record.trust_after)}"
        )


@dataclass(frozen=True)
class Lock:
    store: Store
    key: str
    timing: Timing
    runtime: Runtime

    def look(self) -> View:
        asked_at = self.runtime.clock.monotonic()
        stored = self.store.read(self.key)
        return View(decode(stored.text, self.store.locate(self.key)), stored.version, stored.time, asked_at)

    def trusts(self, view: View, seen: Fingerprint) -> bool:
        """Whether a policy that was read after `view` holds every write that the record knows of."""
        return seen.digest == view.record.digest or view.settled

    def note_outside_edit(self, view: View) -> None:
        """From now on a read that matches the digest is a stale one, and writing it back would undo the edit."""
        trust_after = max(view.record.trust_after, self.latest_time(view) + self.timing.settle)
        self.swap(view, replace(view.record, digest="", trust_after=trust_after))

    def note_landed(self, view: View, seen: Fingerprint) -> None:
        """Confirm, after the fact, a write whose reply was lost. If this fails, the next writer does as much."""
        record = view.record
        confirmed = replace(
            record,
            digest=seen.digest,
            statements=seen.statements,
            unconfirmed=record.still_unconfirmed(seen),
            writes=record.writes + 1,
        )
        with suppress(StoreError):
            self.swap(view, confirmed)

    def acquire(self, view: View, base: Fingerprint, result: Fingerprint, sids: list[str]) -> Lease | None:
        """The right to replace `base` with `result`, or None if someone else was first."""
        record = view.record
        attempt = Attempt(self.runtime.token(), result.digest, {sid: result.statements.get(sid, "") for sid in sids})
        overtaken = [each.overtaken_by(sids, base) for each in record.still_unconfirmed(base)]
        # Counted from the read, so that a writer who stalls after reading cannot write from an old copy.
        held_until = view.time + _CLOCK_STEP + self.timing.lease
        leased = replace(
            record,
            holder=_this_process(),
            held_until=held_until,
            digest="",
            trust_after=held_until + self.timing.settle,
            statements=base.statements,
            unconfirmed=[*overtaken, attempt][-HISTORY:],
            replaced=list(dict.fromkeys(filter(None, [base.digest, record.digest, *record.replaced])))[:HISTORY],
        )
        held = self.swap(view, leased, attempt.token)
        return Lease(self, view, held, result) if held and held.record.token == attempt.token else None

    def swap(self, view: View, record: Record, token: str | None = None) -> View | None:
        """Put `record` in place of the one in `view`. Returns the store's record if ours got in."""
        token = token or self.runtime.token()
        past_tokens = list(filter(None, [view.record.token, *view.record.past_tokens]))[:HISTORY]
        record = replace(record, token=token, past_tokens=past_tokens)
        asked_at = self.runtime.clock.monotonic()
        failure = None
        try:
            stored = self.store.swap(self.key, view.version, encode(record))
            if stored:
                return View(record, stored.version, stored.time, asked_at)
        except StoreError as error:
            failure = error
        # If the reply was lost, the repeat of our swap has failed against our own first try.
        current = self.look()
        if token == current.record.token or token in current.record.past_tokens:
            return current
        if failure:
            raise failure
        return None

    def latest_time(self, view: View) -> float:
        """The latest that the store's clock can show now."""
        return view.time + _CLOCK_STEP + self.runtime.clock.monotonic() - view.asked_at


@dataclass(frozen=True)
class Lease:
    """Each way of ending it returns the record that results, or None if the lease was no longer ours."""

    lock: Lock
    earlier: View
    held: View
    result: Fingerprint

    @property
    def token(self) -> str:
        return self.held.record.token

    def seconds_left(self) -> float:
        return self.earlier.asked_at + self.lock.timing.lease - self.lock.runtime.clock.monotonic()

    def restore(self) -> View | None:
        """Nothing was written."""
        return self.lock.swap(self.held, self.earlier.record)

    def abandon(self) -> View | None:
        """The write may or may not have landed."""
        return self.lock.swap(self.held, self._released())

    def confirm(self) -> View | None:
        record = self._released()
        confirmed = replace(
            record,
            digest=self.result.digest,
            statements=self.result.statements,
            unconfirmed=record.unconfirmed[:-1],
            writes=record.writes + 1,
        )
        return self.lock.swap(self.held, confirmed)

    def _released(self) -> Record:
        trust_after = self.lock.latest_time(self.held) + self.lock.timing.settle
        return replace(self.held.record, held_until=0, trust_after=trust_after)


def _this_process() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # Containers often run under a user id that has no name.
        user = f"uid {os.getuid()}"
    job = f", AWX job {os.environ['JOB_ID']}" if os.environ.get("JOB_ID") else ""
    return f"{user}@{socket.gethostname()} (pid {os.getpid()}{job})"
