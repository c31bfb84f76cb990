"""The errors that end a task. Each message names the cause and the next step."""

from __future__ import annotations

import difflib
import enum
from collections.abc import Iterable


class TaskError(Exception):
    """A failure to report to the user. `fields` join the task's result."""

    def __init__(self, message: str, **fields: object) -> None:
        super().__init__(message)
        self.fields = fields


class TargetMissing(TaskError):
    """The bucket, role or other resource that has the policy does not exist."""


class Refused(TaskError):
    """A guard stops the change with this `deed`. `by` names the options, as in "refuse: public"."""

    def __init__(self, message: str, deed: str, by: list[str], **fields: object) -> None:
        super().__init__(message, **fields)
        self.deed = deed
        self.by = by


class RoleDenied(TaskError):
    """The role to assume does not exist, or does not admit the caller. Trying again will not help."""


class StoreError(TaskError):
    """The lock store or its record cannot be used: for now (`passing`), by this caller (`denied`), or at all."""

    def __init__(self, message: str, *, passing: bool = False, denied: bool = False) -> None:
        super().__init__(message)
        self.passing = passing
        self.denied = denied


class Refusal(enum.Enum):
    """Why a policy write did not succeed, which decides what happens next."""

    BUSY = enum.auto()
    PRINCIPAL = enum.auto()
    # The service gives no reason, and an unknown principal is one that it could have.
    UNEXPLAINED = enum.auto()
    TOO_LARGE = enum.auto()
    FINAL = enum.auto()


class WriteFailed(TaskError):
    """AWS did not confirm a policy write."""

    def __init__(self, message: str, refusal: Refusal, *, may_have_landed: bool = False) -> None:
        super().__init__(message)
        self.refusal = refusal
        self.may_have_landed = may_have_landed


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest right spelling, or nothing if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word[:200].lower(), by_lower, n=1)
    return f" Did you mean {by_lower[nearest[0]]!r}?" if nearest else ""


def listing(names: Iterable[str], most: int = 20) -> str:
    """Names for a message: sorted, and cut short when there are many."""
    ordered = sorted(set(names))
    more = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(map(escaped, ordered[:most])) + more


def escaped(text: str) -> str:
    """Text from a policy or from AWS, such that it cannot pass for another line or steer a terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def first_lines(messages: Iterable[str], most: int = 10) -> str:
    """Several errors for one message: a line for each, and cut short when there are many."""
    lines = [message.partition("\n")[0] for message in messages]
    return "\n".join(lines[:most] + ([f"And {len(lines) - most} more."] if len(lines) > most else []))
