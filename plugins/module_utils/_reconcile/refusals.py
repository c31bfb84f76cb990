"""Which failed writes are tried again, for how long, and what the user is told when we stop."""

from __future__ import annotations

import json

from .._errors import Refusal, TaskError, WriteFailed, listing
from .._policy.document import NO_SID, deleted_principals, principals, statements_of
from .._policy.plan import Plan
from .._policy.size import too_large
from .job import Job

_MOST_UNANSWERED_WRITES = 3
_LEAST_PRINCIPAL_SECONDS = 10


class Refusals:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._unanswered = 0
        self._principal_deadline: float | None = None
        self._final: TaskError | None = None

    def add(self, failure: WriteFailed, plan: Plan) -> None:
        if failure.refusal is Refusal.BUSY:
            self._unanswered += failure.may_have_landed
            if self._unanswered >= _MOST_UNANSWERED_WRITES:
                self._final = TaskError(f"{failure} It was tried {self._unanswered} times, and no read shows it.")
        elif failure.refusal is Refusal.PRINCIPAL:
            if not self._principal_may_appear(plan):
                self._final = TaskError(f"{failure} {self._principal_advice(plan)}")
        elif failure.refusal is Refusal.TOO_LARGE:
            self._final = too_large(str(failure), plan.after, self._job.usage(plan.after), self._job.target.dialect)
        else:
            self._final = failure

    def raise_if_final(self) -> None:
        if self._final:
            raise self._final

    def _principal_may_appear(self, plan: Plan) -> bool:
        """A new role and a mistyped one get the same error, so only time tells them apart."""
        timing, now = self._job.lock.timing, self._job.runtime.clock.monotonic()
        if self._principal_deadline is None:
            patience = max(2 * timing.settle, _LEAST_PRINCIPAL_SECONDS)
            # Well within the timeout, whose message would not name the principal.
            self._principal_deadline = now + min(patience, timing.timeout / 2)
        named = [name for each in statements_of(plan.after) for name in principals(each, "AWS") if name != "*"]
        return bool(named) and now < self._principal_deadline

    def _principal_advice(self, plan: Plan) -> str:
        deleted = deleted_principals(plan.after)
        if not deleted:
            return f"Check {listing(plan.sids)}, first that every role, user and account in it exists."
        found = "; ".join(f"{sid} names {listing(ids)}" for sid, ids in deleted.items())
        advice = (
            f"AWS refuses every write while the policy names a deleted role or user: {found}. "
            "Nothing was changed. With its owner's consent,"
        )
        if NO_SID in deleted:
            return f"{advice} edit the policy by hand, since no task can name a statement without a Sid."
        which = f"sid: {json.dumps(*deleted)}" if len(deleted) == 1 else f"statements: {json.dumps(list(deleted))}"
        return (
            f"{advice} run this module on the same policy with {{{which}, state: absent}}. To take only that id "
            "out of a shared statement, give the statement with the id as its Principal, and merge: [Principal]."
        )
