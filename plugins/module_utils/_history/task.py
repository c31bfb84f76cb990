"""What policy_history_info does. If CloudTrail's record has gaps, it reports them rather than "nothing is missing"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._aws.api import Aws
from .._errors import TaskError
from .._kinds.naming import any_address
from .._lock.record import timestamp
from .._options.specs import Params
from .._policy.document import Policy
from .._policy.expiry import parse_time
from .._policy.text import plain_data, scalar_text
from .._policy.typed_lists import labels_in
from .._report.result import Result
from .._runtime import Runtime
from .events import Write
from .past import Gap, Query, as_an_edit, read_history
from .states import names
from .timeline import KEPT_SECONDS

_SECONDS_IN = {"m": 60, "h": 3600, "d": 86400, "w": 604800}
_AGO = re.compile(r"([0-9]{1,5}) *(m|min|minutes?|h|hours?|d|days?|w|weeks?)(?: +ago)?", re.IGNORECASE)


def history(params: Params, runtime: Runtime) -> Result:
    address = any_address(params)
    query = _query(params, runtime.clock.time())
    aws = Aws(params, runtime, address.arn)
    target = address.open(aws)
    runtime.subject = target.place.label
    past = read_history(aws, target, query)
    policy, gaps = past.policy, list(past.gaps)
    if query.at is not None:
        policy, gap = _policy_at(query.at, past.writes)
        if gap:
            gaps.append(gap)
    for gap in gaps:
        runtime.warn(f"The history is not complete, so more may be missing than it shows. {gap.explanation}")
    for sentence in past.losses_in_words():
        runtime.warn(
            f"{sentence} The playbook sharedpolicy.aws.restore repairs that. If it was meant, name them in intended."
        )
    missing, altered, returned = (list(map(as_an_edit, each)) for each in (past.missing, past.altered, past.returned))
    return {
        "changed": False,
        "arn": target.place.arn or None,
        "complete": not gaps,
        "gaps": sorted({each.code for each in gaps}),
        "since": timestamp(max(query.start, query.horizon)),
        "writes": [_write_fields(each) for each in reversed(past.writes) if each.time >= query.start],
        "policy": plain_data(policy),
        "missing": missing if missing or not gaps else None,
        "altered": altered if past.is_readable else None,
        "returned": returned if past.is_readable else None,
    }


def _query(params: Params, now: float) -> Query:
    since, at = (_time(params, name, now) for name in ("since", "at"))
    intended = frozenset(labels_in(params["intended"], "intended"))
    return Query(since, at, intended, now - KEPT_SECONDS)


def _time(params: Params, option: str, now: float) -> float | None:
    if params[option] is None:
        return None
    text = scalar_text(params[option]).strip()
    if ago := _AGO.fullmatch(text):
        number, unit = ago.groups()
        if unit == "M":
            raise TaskError(
                f"{option} is {text!r}, which could be minutes or months. Write {number}min, or days as in 30d."
            )
        return max(0, now - int(number) * _SECONDS_IN[unit[0].lower()])
    try:
        time = parse_time(text).timestamp()
    except (ValueError, OverflowError):
        raise TaskError(
            f"{option} is {text[:80]!r}. Give a time as in 2030-01-31T18:00:00Z, a date, or an age such as 2h or 7d."
        ) from None
    if time > now + _SECONDS_IN["m"]:
        raise TaskError(f"{option} is {timestamp(time)}, which is in the future. A time without a zone is in UTC.")
    return max(0, time)


def _policy_at(time: float, writes: Sequence[Write]) -> tuple[Policy, Gap | None]:
    """The policy as it was at that time, or the gap that hides it."""
    earlier = [each for each in writes if each.time <= time]
    if earlier and earlier[-1].after:
        return earlier[-1].after.policy, None
    explanation = f"No event shows the policy as it was at {timestamp(time)}, so policy is null."
    return None, Gap("no_document" if earlier else "too_old", explanation)


def _write_fields(write: Write) -> Result:
    difference = write.difference
    return {
        "time": timestamp(write.time),
        "event": write.event_name,
        "event_id": write.event_id,
        **vars(write.author),
        "added": names(difference.added) if difference else None,
        "updated": names(difference.updated) if difference else None,
        "removed": names(difference.removed) if difference else None,
    }
