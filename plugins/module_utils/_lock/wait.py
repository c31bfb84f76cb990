"""Waits, with no lease, until a read shows this task's edit, or fails: step 8 in docs/contributing/lock.md."""

from __future__ import annotations

from typing import NamedTuple

from .._errors import StoreError, TaskError, listing
from .._policy.diff import render
from .._policy.document import Policy, Statement, by_sid, deleted_principals, sid_of, statements_of
from .._policy.lists import all_paths, members
from .._policy.plan import Plan
from .._retry import Done, Retry, retry
from .job import Job


class _Unseen(NamedTuple):
    """Why no read has shown the write."""

    reason: str
    # Whether the write has arrived all the same, and no tool without the lock has undone it.
    is_harmless: bool = False


class _Unexpected(NamedTuple):
    """A statement that a read shows under one of our Sids, and that is neither what we sent nor what was there."""

    sent: Statement
    stored: Statement
    # What the write replaced, or an empty statement.
    replaced: Statement


def wait_until_visible(job: Job, plan: Plan, timeout: float) -> None:
    try:
        unseen = _watch(job.once_sent(plan), plan, timeout)
    except TaskError as error:
        unseen = _Unseen(
            f"could not read it back. {error} If the change is meant to end the caller's access, set wait: false."
        )
    if unseen is None:
        return
    message = f"Wrote {listing(plan.sids)} to {job.label}, but {unseen.reason}"
    if not unseen.is_harmless:
        raise TaskError(message, changed=True)
    job.runtime.warn(message)


def _watch(job: Job, plan: Plan, timeout: float) -> _Unseen | None:
    """None once a read shows the write."""
    clock = job.runtime.clock
    started = clock.monotonic()
    first = True

    def look() -> Done[_Unseen | None] | Retry:
        nonlocal first
        job.runtime.stop_if_abandoned()
        # The first read usually shows the edit, so it goes without the record.
        confirmed = None if first else _confirmed_digest(job)
        first = False
        policy = job.target.policy()
        if job.shows_edit(policy):
            return Done(None)
        waited = clock.monotonic() - started
        has_settled = waited >= job.lock.timing.settle
        if job.canon.fingerprint(policy).digest == confirmed:
            return Done(_changed_again(has_settled=has_settled))
        unexpected = _unexpected(job, plan, policy)
        is_respelled = has_settled and _is_only_respelled(job, policy, unexpected)
        # A new role can show as its unique id, and still turn into its ARN.
        may_still_change = bool(deleted_principals({"Statement": [each.stored for each in unexpected]}))
        if waited >= timeout or (is_respelled and not may_still_change):
            return Done(_explain(job, unexpected, waited, is_respelled=is_respelled))
        return Retry("no read shows it")

    return retry(job.runtime, look, waiting_for=f"a read to show the write to {job.label}")


def _confirmed_digest(job: Job) -> str | None:
    try:
        return job.lock.look().record.digest
    except StoreError:
        return None


def _changed_again(*, has_settled: bool) -> _Unseen:
    """For a policy that a later run has written, and that lacks our edit.

    Until reads have settled, a run writes only on top of our own write, so it has changed our edit on purpose.
    After that, it may have started from a policy in which another tool had undone the edit.
    """
    advice = "Check that two tasks do not own the same statement."
    if has_settled:
        return _Unseen(f"another run or tool has undone that. {advice} policy_history_info shows who wrote the policy.")
    return _Unseen(f"another run has changed that again since. {advice}", is_harmless=True)


def _unexpected(job: Job, plan: Plan, policy: Policy) -> list[_Unexpected]:
    stored, earlier = by_sid(policy), by_sid(plan.before)
    found = []
    for change in plan.changes:
        if change.after is None:
            continue
        sid = sid_of(change.after)
        known = [change.after, *earlier.get(sid, [])]
        strange = [each for each in stored.get(sid, []) if not any(job.canon.same(each, other) for other in known)]
        if strange:
            found.append(_Unexpected(change.after, strange[0], change.before or {}))
    return found


def _is_only_respelled(job: Job, policy: Policy, unexpected: list[_Unexpected]) -> bool:
    """Whether the read shows the whole edit, except that AWS has spelled some values in its own way."""
    if not unexpected or not all(_could_be_a_respelling(job, each) for each in unexpected):
        return False
    sent = {id(each.stored): each.sent for each in unexpected}
    as_sent = [sent.get(id(each), each) for each in statements_of(policy)]
    return job.shows_edit({**(policy or {}), "Statement": as_sent})


def _could_be_a_respelling(job: Job, each: _Unexpected) -> bool:
    """A respelling has one value for each that was sent, and none that the write took out."""

    def values_of(statement: Statement) -> list[str]:
        return [value for path in all_paths(statement) for value in members(statement, path, job.canon)]

    sent, stored = values_of(each.sent), values_of(each.stored)
    taken_out = set(values_of(each.replaced)) - set(sent)
    has_same_effect = each.sent.get("Effect") == each.stored.get("Effect")
    return has_same_effect and len(sent) == len(stored) and taken_out.isdisjoint(stored)


def _explain(job: Job, unexpected: list[_Unexpected], waited: float, *, is_respelled: bool) -> _Unseen:
    if is_respelled:
        reason = (
            f"after {waited:.0f} s AWS shows something else. If that is AWS's spelling of the same statement, use it "
            "in the task, or every run will be a change."
        )
    else:
        reason = (
            f"after {waited:.0f} s no read shows it. A tool that takes no lock may have undone it: policy_history_info "
            "shows who wrote the policy. Stop that tool, and run the task again. If AWS is only slow, raise "
            "wait_timeout."
        )
    if unexpected:
        shown = render([each.sent for each in unexpected], [each.stored for each in unexpected], job.canon)
        reason += f"\nSent:\n{shown.before}Stored:\n{shown.after}"
    return _Unseen(reason, is_harmless=is_respelled)
