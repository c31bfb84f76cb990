"""The errors that end a task. Each message names the cause and the next step."""

from __future__ import annotations

import difflib
import enum
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TaskError(Exception):
    """A failure to report to the user. `fields` join the task's result."""

    def __init__(self, message: str, **fields: object) -> None:
        super().__init__(message)
        self.fields = fields


class TargetMissing(TaskError):
    """The bucket, role or other resource that has the policy does not exist."""


class Refused(TaskError):
    """A guard has stopped a change. `description` says which change, and `by` which guards, as in "refuse: public"."""

    def __init__(self, message: str, description: str, by: list[str], **fields: object) -> None:
        super().__init__(message, **fields)
        self.description = description
        self.by = by


class RoleDenied(TaskError):
    """The role to assume does not exist, or does not admit the caller. Trying again will not help."""


class StoreError(TaskError):
    """The lock store or its record cannot be used.

    `transient` means that a retry may work, and `denied` that the caller lacks a permission.
    """

    def __init__(self, message: str, *, transient: bool = False, denied: bool = False) -> None:
        super().__init__(message)
        self.transient = transient
        self.denied = denied


class WriteFailure(enum.Enum):
    """Why a policy write did not succeed, which decides what happens next."""

    BUSY = enum.auto()
    PRINCIPAL = enum.auto()
    # The service gives no reason. An unknown principal is one possible cause.
    UNEXPLAINED = enum.auto()
    TOO_LARGE = enum.auto()
    TOO_MANY_VERSIONS = enum.auto()
    FINAL = enum.auto()


class WriteFailed(TaskError):
    """AWS did not confirm a policy write."""

    def __init__(self, message: str, refusal: WriteFailure, *, may_have_landed: bool = False) -> None:
        super().__init__(message)
        self.refusal = refusal
        self.may_have_landed = may_have_landed


@contextmanager
def errors_start_with(opening: str) -> Iterator[None]:
    """Says where an error is, as in "Item 2 of policies: "."""
    try:
        yield
    except TaskError as error:
        raise TaskError(f"{opening}{error}") from None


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
    """Escapes control characters, so that text from a policy or from AWS cannot fake a line or steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(text: str) -> str:
    """For a message, which a whole file must not fill."""
    return repr(text if len(text) <= 80 else f"{text[:80]}...")


def first_lines(messages: Iterable[str], most: int = 10) -> str:
    """Several errors for one message: a line for each, and cut short when there are many."""
    lines = [message.partition("\n")[0] for message in messages]
    shown = lines[:most]
    if len(lines) > most:
        shown.append(f"And {len(lines) - most} more.")
    return "\n".join(shown)
