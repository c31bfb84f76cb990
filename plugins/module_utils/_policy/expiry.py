"""`expires`: the time at which an Allow ends. AWS enforces it, through a condition on aws:CurrentTime."""

from __future__ import annotations

import datetime
import re
from dataclasses import dataclass

from .._errors import TaskError
from .document import Statement
from .lists import values_at
from .text import scalar_text, trimmed

_KEY = "aws:CurrentTime"

# Dates and times, as people and policies write them.
_TIME = re.compile(
    r"(?P<day>[0-9]{4}-[0-9]{2}-[0-9]{2})"
    r"(?:[T ]+(?P<minute>[0-9]{1,2}:[0-9]{2})(?P<second>:[0-9]{2})?(?:\.[0-9]+)?"
    r" *(?P<zone>Z|UTC|[+-][0-9]{2}:?[0-9]{2})?)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Expiry:
    # As it goes into the policy.
    text: str
    has_passed: bool

    def check(self, statement: Statement) -> None:
        """Raises if the statement cannot be given an end. It must have passed `validate.checked`."""
        if statement["Effect"] != "Allow":
            raise TaskError(
                f"Statement {statement['Sid']!r} is a Deny, and expires is only for an Allow: a Deny that ran out "
                "would widen access with no review. Put expires inside each Allow instead."
            )
        if _KEY.lower() in map(str.lower, statement.get("Condition", {}).get("DateLessThan", {})):
            raise TaskError(f"Statement {statement['Sid']!r} has its own end on {_KEY}. Keep that or expires.")

    def added_to(self, statement: Statement) -> Statement:
        condition = statement.get("Condition", {})
        ends = condition.get("DateLessThan", {}) if isinstance(condition, dict) else None
        if not isinstance(ends, dict):
            return statement  # It is malformed, and its check says how.
        return {**statement, "Condition": {**condition, "DateLessThan": {**ends, _KEY: self.text}}}


def parse_expiry(value: object, now: float) -> Expiry:
    text = value.isoformat() if isinstance(value, datetime.date) else trimmed(value)
    try:
        moment = parse_time(text)
    except (ValueError, OverflowError):
        raise TaskError(
            f"expires is {text[:80]!r}. Give a date as in 2030-01-31, or a time as in 2030-01-31T18:00:00Z."
        ) from None
    return Expiry(moment.isoformat().replace("+00:00", "Z"), moment.timestamp() <= now)


def has_ended(statement: Statement, now: float) -> bool:
    """Whether the statement's own condition on aws:CurrentTime has run out."""
    try:
        ends = [parse_time(scalar_text(each)) for each in values_at(statement, ("Condition", "DateLessThan", _KEY))]
    except (ValueError, OverflowError):
        return False
    return bool(ends) and max(ends).timestamp() <= now


def parse_time(text: str) -> datetime.datetime:
    """A date alone is the start of that day, and a time without a zone is in UTC. Raises ValueError."""
    if not (found := _TIME.fullmatch(text)):
        raise ValueError(text)
    zone = (found["zone"] or "Z").upper().replace("UTC", "Z")
    in_full = f"{found['day']} {found['minute'] or '00:00'}{found['second'] or ':00'}{zone}"
    return datetime.datetime.strptime(in_full, "%Y-%m-%d %H:%M:%S%z").astimezone(datetime.timezone.utc)
