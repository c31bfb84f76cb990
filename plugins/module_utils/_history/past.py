"""What CloudTrail shows of one policy: its writes, what other tools have done to it, and the gaps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._aws.api import Aws
from .._errors import TaskError, listing
from .._kinds.target import Target
from .._lock.record import timestamp
from .._policy.document import NO_SID, Policy
from .._policy.text import exact_data
from .._report.result import Result
from .events import Write
from .losses import Loss, Losses
from .states import Key, names
from .timeline import read_timeline


@dataclass(frozen=True)
class Query:
    # None for as far back as CloudTrail goes.
    since: float | None
    at: float | None
    # Sids and ids of events.
    intended: frozenset[str]
    # The time of the oldest event that CloudTrail can have.
    horizon: float
    # What messages call the option `intended`.
    option: str = "intended"

    @property
    def start(self) -> float:
        return self.horizon if self.since is None else self.since


@dataclass(frozen=True)
class Gap:
    """A reason why the history is not complete."""

    code: str
    explanation: str
    # Whether it may hide a statement that has come back, of which the lock store knows nothing.
    hides_a_return: bool = False


@dataclass(frozen=True)
class Past:
    # As it is now.
    policy: Policy
    writes: list[Write]
    gaps: list[Gap]
    # Empty if the events could not all be read: an owner's removal would then be taken for an accident.
    losses: list[Loss]
    # The Sids that this collection has removed, and has not written since.
    removed_on_purpose: frozenset[str] = frozenset()

    @property
    def is_readable(self) -> bool:
        return not any(each.code == "unreadable" for each in self.gaps)

    @property
    def missing(self) -> list[Loss]:
        return [each for each in self.losses if not each.instead]

    @property
    def altered(self) -> list[Loss]:
        return [each for each in self.losses if each.instead and each.statements]

    @property
    def returned(self) -> list[Loss]:
        return [each for each in self.losses if not each.statements]

    def losses_in_words(self) -> Iterator[str]:
        for verb, losses in (("removed", self.missing), ("changed", self.altered), ("brought back", self.returned)):
            sids_by_cause: dict[str, list[str]] = {}
            for loss in losses:
                cause = _in_words(loss.write) if loss.write else "a write that CloudTrail does not show"
                sids_by_cause.setdefault(cause, []).append(loss.sid or NO_SID)
            for cause, sids in sids_by_cause.items():
                yield f"These statements were {verb} by {cause}: {listing(sids)}."


def read_history(aws: Aws, target: Target, query: Query) -> Past:
    if target.place.owner not in (None, aws.caller.account):
        raise TaskError(
            f"The history of {target.place.label} is in account {target.place.owner}, and the caller is in "
            f"{aws.caller.account}. Use assume_role to act in that account."
        )
    timeline = read_timeline(aws, target, query.start if query.at is None else min(query.start, query.at))
    writes, live = timeline.writes, timeline.live
    if timeline.error:
        gap = Gap("unreadable", f"CloudTrail's events could not all be read. {timeline.error}")
        return Past(live.policy, writes, [gap], [])
    losses = Losses(query.start, query.intended)
    for write in writes:
        losses.follow(write)
    unrecorded = losses.end_with(live)
    has_never_had_a_policy = timeline.starts_empty and not writes and live.policy is None
    gaps = [] if has_never_had_a_policy else list(_gaps(writes, query, unrecorded))
    for sid, write in losses.perhaps_returned.items():
        explanation = (
            f"A task has removed {sid}, and {_in_words(write)} has added that Sid again. CloudTrail no longer shows "
            f"whether it is the same statement. Remove it again, or add {write.event_id} to {query.option}."
        )
        gaps.append(Gap("too_old", explanation, hides_a_return=True))
    return Past(live.policy, writes, gaps, list(losses.in_the_end(live)), losses.removed_sids)


def _gaps(writes: Sequence[Write], query: Query, unrecorded: list[Key]) -> Iterator[Gap]:
    if query.start < query.horizon:
        yield Gap("too_old", f"CloudTrail keeps 90 days, so it has nothing from before {timestamp(query.horizon)}.")
    if not writes:
        yield Gap(
            "no_writes",
            "CloudTrail has no write to it in the last 90 days, and the newest take about five minutes to arrive.",
        )
    for number, write in enumerate(writes):
        if write.time < query.start or write.event_id in query.intended:
            continue
        advice = f"If you know that it removed nothing by mistake, add {write.event_id} to {query.option}."
        unknown = f"It is unknown what {_in_words(write)} replaced"
        if write.after is None:
            yield Gap("no_document", f"The event of {_in_words(write)} does not hold the policy. {advice}")
        elif write.before is None and not write.author.is_this_collection:
            if number == 0:
                yield Gap("too_old", f"{unknown}, as CloudTrail has no earlier write. {advice}")
            elif writes[number - 1].time < query.start:
                yield Gap("no_document", f"{unknown}, as the event before holds no policy. {advice}")
    if unrecorded and writes[-1].after:
        yield Gap(
            "not_arrived",
            f"The policy has changed since the last write in CloudTrail, in {listing(names(unrecorded))}. Events take "
            "about five minutes to arrive, so ask again then. Until then, missing can hold a statement that its owner "
            "has just removed.",
        )


def _in_words(write: Write) -> str:
    author = write.author
    return f"the {write.event_name} at {timestamp(write.time)} ({author.tool}, as {author.who}, event {write.event_id})"


def as_an_edit(loss: Loss) -> Result:
    """In the form of `undo`, so it fails if the Sid has been taken meanwhile, and is safe to repeat."""
    return {"sid": loss.sid, "restore": exact_data(loss.statements), "instead_of": exact_data(loss.instead)}
