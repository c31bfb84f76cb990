"""What one policy needs after other tools' writes, from its history and from what the lock store remembers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .._access.parties import Party
from .._aws.api import Aws
from .._errors import listing
from .._history.past import Past, Query, as_an_edit, read_history
from .._lock.job import Job
from .._lock.record import Record
from .._policy.claims import Edit
from .._policy.document import CURRENT_VERSION, Statement, deleted_principals, name_of, sid_of, statements_of
from .._policy.owner import manager_of
from .._policy.plan import make_plan
from .._policy.undo import undo_claim
from .._retry import pause_until
from .._revoke.revocation import Revocation, rewriting
from .._run.memory import revoked_in, was_overwritten

# AWS says that events usually take five minutes.
_LONGEST_DELAY = 900
_SECONDS_BETWEEN_LOOKS = 20


@dataclass(frozen=True)
class Repair:
    job: Job
    past: Past
    # Those whom a revocation has cut off from this policy.
    revocation: Revocation
    # Why more may be wrong than can be repaired.
    doubts: list[str]

    def edit_for(self, stored: list[Statement]) -> Edit:
        """Raises if one of the statements has changed since the history was read."""
        target = self.job.target
        # While events are missing, a removal that was meant looks like a loss.
        claims = [] if _lacks_events(self.past) else [undo_claim(as_an_edit(each)) for each in self.past.losses]
        policy = {"Version": CURRENT_VERSION, "Statement": stored}
        repaired = statements_of(make_plan(policy, Edit(claims), target.dialect, target.canon).after)
        return rewriting(stored, self.revocation.applied_to(repaired) if repaired else [])


def find_repair(job: Job, aws: Aws, query: Query) -> Repair:
    """Waits until CloudTrail has the newest writes."""
    clock = job.runtime.clock
    deadline = clock.monotonic() + _LONGEST_DELAY
    while True:
        view = job.lock.look()
        past = read_history(aws, job.target, query)
        is_recent = view.time < view.record.written_at + _LONGEST_DELAY
        is_early = _lacks_events(past) or (is_recent and _lacks_our_last_write(job, past, view.record))
        if not (is_early and past.is_readable) or clock.monotonic() >= deadline:
            break
        pause_until(job.runtime, clock.monotonic() + _SECONDS_BETWEEN_LOOKS, f"CloudTrail's events on {job.label}")
    let_in = [Party.named(each) for each in query.intended]
    revoked = tuple(each for each in map(Party, sorted(revoked_in(job)())) if each not in let_in)
    revocation = Revocation(revoked, job.target.dialect)
    doubts = [*_doubts(job, past, view.record, query), *_still_named(past, revocation, query)]
    return Repair(job, past, revocation, doubts)


def _still_named(past: Past, revocation: Revocation, query: Query) -> Iterator[str]:
    """The statements that stay, and from which a revoked principal cannot be taken out."""
    replaced = [statement for each in past.losses for statement in each.instead]
    staying = [each for each in statements_of(past.policy) if each not in replaced]
    for each in revocation.outcomes(staying):
        if each.statement and each.obstacle and revocation.is_named_in(each.statement):
            yield (
                f"Statement {name_of(each.statement)} names someone whom a revocation has cut off. {each.obstacle} "
                f"If it may stay, add that principal to {query.option}."
            )


def _lacks_events(past: Past) -> bool:
    return any(each.code == "not_arrived" for each in past.gaps)


def _lacks_our_last_write(job: Job, past: Past, record: Record) -> bool:
    """The policy can agree with the older events, and so look whole, as when another tool has undone that write."""
    if not record.writes:
        return False
    last = next((each for each in reversed(past.writes) if each.author.is_this_collection), None)
    return not last or (last.after is not None and job.canon.fingerprint(last.after.policy).digest != record.digest)


def _doubts(job: Job, past: Past, record: Record, query: Query) -> Iterator[str]:
    """A write that replaced something unknown is no doubt if the lock store shows that it took nothing away."""
    for gap in past.gaps:
        is_sure = gap.hides_a_return or gap.code in ("unreadable", "not_arrived")
        if is_sure or (gap.code != "no_writes" and was_overwritten(job, past.policy)):
            yield gap.explanation
    meant = [each for each in past.writes if each.event_id in query.intended]
    if not past.is_readable or _lacks_events(past) or any(each.difference is None for each in meant):
        return
    explained = {*query.intended, *(each.sid for each in past.losses)}
    explained.update(key.sid for each in meant if each.difference for key in each.difference.keys)
    fingerprint = job.canon.fingerprint(past.policy)
    advice = f"Have their owners run their playbooks, or name them in {query.option}."
    gone = set(record.statements or ()).difference(fingerprint.statements, explained)
    # What has come back and gone again was no owner's.
    if unexplained := sorted(filter(manager_of, gone - past.removed_on_purpose)):
        yield f"These statements are gone, and CloudTrail does not have them: {listing(unexplained)}. {advice}"
    if _lacks_our_last_write(job, past, record):
        differing = record.differing_sids(fingerprint) - explained
        # AWS itself puts an id in place of a role or user that was deleted.
        live = [sid_of(each) for each in statements_of(past.policy) if not deleted_principals({"Statement": each})]
        if undone := sorted(filter(manager_of, differing.intersection(live))):
            yield (
                f"These statements are not as the last task left them, and CloudTrail does not have that task's write: "
                f"{listing(undone)}. {advice}"
            )
