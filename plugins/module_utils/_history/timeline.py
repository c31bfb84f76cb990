"""Reads one policy's writes from CloudTrail's event history, and puts them in order."""

from __future__ import annotations

import datetime
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._aws.api import Aws
from .._errors import TaskError
from .._groups import grouped
from .._kinds.events import WriteEvent
from .._kinds.target import Target
from .._policy.owner import manager_of
from .._policy.text import parse_json
from .events import Write, write_in
from .states import PolicyState

KEPT_SECONDS = 90 * 24 * 3600
# CloudTrail allows two calls a second, for each account and region.
_SECONDS_BETWEEN_CALLS = 0.5
_PAGE_SIZE = 50
# Every order of the writes in one second is tried, so their number has to be small.
_MOST_IN_A_SECOND = 6


@dataclass(frozen=True)
class Timeline:
    # The oldest comes first.
    writes: list[Write]
    # The policy as it is now.
    live: PolicyState
    # Why some writes may be missing.
    error: str | None
    # Whether the resource was created just before the first of `writes`, with no policy or with AWS's default.
    starts_empty: bool


def read_timeline(aws: Aws, target: Target, back_to: float) -> Timeline:
    """Every write since that time, and the last before it, which tells what the first of them replaced."""
    by_name = grouped(target.write_events(), lambda shape: shape.name)
    # The writes by event id, as CloudTrail can return an event twice.
    found: dict[str, Write] = {}
    error = None
    # The time of the newest write before `back_to`. Older ones are not needed, but others in the same second are.
    last_before: float | None = None
    created_at = math.inf
    try:
        # Creations go last: an account can have thousands, and a known write spares reading those before it.
        for shapes in sorted(by_name.values(), key=lambda each: each[0].creates):
            if last_before is not None and all(each.only_creates for each in shapes):
                continue
            for write in _writes(aws, target, shapes, last_before):
                if last_before is not None and write.time < last_before:
                    break
                if write.only_creates:
                    # Some such calls also succeed for a resource that exists, so only the newest is believed.
                    created_at = write.time
                    break
                found.setdefault(write.event_id, write)
                if write.time < back_to:
                    last_before = write.time
    except TaskError as failure:
        error = str(failure)
    # Within one second, CloudTrail's own order is all there is to go by.
    needed = [each for each in reversed(found.values()) if last_before is None or each.time >= last_before]
    writes = sorted(needed, key=lambda each: (each.time, not each.creates))
    starts_empty = last_before is None and created_at <= (writes[0].time if writes else aws.runtime.clock.time())
    # Read after the events, so that none of them is newer than this read.
    live = PolicyState(target.policy(), target.canon)
    return Timeline(_in_order(writes, live, starts_empty=starts_empty), live, error, starts_empty)


def _writes(aws: Aws, target: Target, shapes: list[WriteEvent], start: float | None) -> Iterator[Write]:
    """The newest comes first. It asks by the event's name, as CloudTrail often lacks the resource's."""
    place, name = target.place, shapes[0].name
    api = aws.api("cloudtrail", place.label, place.events_region or place.region)
    source = f"{target.dialect.service}.amazonaws.com"
    query: dict[str, Any] = {"LookupAttributes": [{"AttributeKey": "EventName", "AttributeValue": name}]}
    if start is not None:
        query["StartTime"] = datetime.datetime.fromtimestamp(start, datetime.timezone.utc)
    before_each_page = functools.partial(aws.pace, "cloudtrail:LookupEvents", _SECONDS_BETWEEN_CALLS)
    items = api.pages("LookupEvents", "Events", before_each=before_each_page, MaxResults=_PAGE_SIZE, **query)
    for number, item in enumerate(items):
        aws.runtime.stop_if_abandoned()
        aws.runtime.progress_now_and_then(f"Reading CloudTrail's {name} events: {number} so far.")
        event = parse_json(item.get("CloudTrailEvent") or "null", "An event from CloudTrail")
        if not isinstance(event, dict):
            raise TaskError(f"CloudTrail has listed the event {item.get('EventId')} without its content.")
        # Services share names such as PutResourcePolicy.
        if event.get("eventSource") == source:
            event_id, time = str(event.get("eventID") or item["EventId"]), item["EventTime"].timestamp()
            if write := write_in(event, event_id, time, shapes, target.canon):
                yield write


def _in_order(writes: Sequence[Write], live: PolicyState, *, starts_empty: bool) -> list[Write]:
    """`writes` are sorted by their second. This orders those of each second, and gives each its `before`."""
    no_policy = PolicyState(None, live.canon)
    before = no_policy if starts_empty else None
    by_second = [list(group) for _time, group in itertools.groupby(writes, lambda each: each.time)]
    ordered: list[Write] = []
    for group in by_second:
        for write in _likeliest_order(group, before, live if group is by_second[-1] else None):
            ordered.append(replace(write, before=no_policy if write.creates and not ordered else before))
            before = write.after
    return ordered


def _likeliest_order(writes: list[Write], start: PolicyState | None, end: PolicyState | None) -> Sequence[Write]:
    """Events have whole seconds, and CloudTrail can list those of one second in any order.

    Its order is kept unless another makes more sense: a task changes one owner's statements, and the last write has
    left the policy as it is now.
    """

    @functools.cache
    def owners_touched(before: PolicyState | None, after: PolicyState | None) -> int:
        if before is None or after is None:
            return 0
        return len({manager_of(key.sid).lower() for key in after.since(before).keys})

    def oddities(order: Sequence[Write]) -> int:
        sides = [start, *(each.after for each in order)]
        count = 1 if owners_touched(sides[-1], end) else 0
        count += sum(each.creates for each in order[1:]) if start is None else 0
        for write, before, after in zip(order, sides, sides[1:]):
            if write.author.is_this_collection and before and after:
                count += abs(owners_touched(before, after) - 1)
        return count

    if not 1 < len(writes) <= _MOST_IN_A_SECOND:
        return writes
    return min(itertools.permutations(writes), key=oddities)
