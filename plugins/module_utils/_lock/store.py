"""The interface of a lock store. The rules of the lock are the same for all stores, and are in lease.py."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

from .._aws.errors import AwsError
from .._errors import StoreError
from .._runtime import Clock


@dataclass(frozen=True)
class Stored:
    """A record's text and version, both None if there is none, and the store's own time."""

    text: str | None
    version: str | None
    time: float


class Store(Protocol):
    """Strongly consistent. Both requests raise StoreError if the store cannot be used."""

    def locate(self, key: str) -> str:
        """Where the record is stored, for messages."""

    def read(self, key: str) -> Stored:
        """The record as it is now. Writes nothing."""

    def swap(self, key: str, version_seen: str | None, text: str) -> Stored | None:
        """Store `text` if the version is still `version_seen`, atomically. None if it was not stored."""


def unusable(store: str, reason: object, advice: str = "", *, denied: bool = False) -> StoreError:
    opening = f"Cannot use the lock store ({store}). {reason}{advice}"
    if isinstance(reason, AwsError) and reason.transient:
        # The request has already been retried while a new account was being activated, so do not wait again.
        return StoreError(opening, transient=not reason.not_activated)
    return StoreError(
        f"{opening} The choices for lock.backend are dynamodb, s3, file (one machine) and none (one writer at a time).",
        denied=denied or (isinstance(reason, AwsError) and reason.denied),
    )


def server_time(response: Mapping[str, Any], store: str) -> float:
    try:
        return parsedate_to_datetime(response["ResponseMetadata"]["HTTPHeaders"]["date"]).timestamp()
    except (KeyError, TypeError, ValueError):
        raise unusable(store, "Its replies have no Date header, which leases are timed by.") from None


def file_name(key: str) -> str:
    """A readable name for the record. It is unique even if the key is long, or the file system ignores letter case."""
    return f"{re.sub('[^A-Za-z0-9]+', '-', key)[:120]}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"


class MemoryStore:
    """For `backend: none`. The task follows the usual rules, but no other task sees its record."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._texts: dict[str, str] = {}

    def locate(self, key: str) -> str:  # noqa: ARG002
        return "memory"

    def read(self, key: str) -> Stored:
        text = self._texts.get(key)
        return Stored(text, text, self._clock.monotonic() + 1)

    def swap(self, key: str, version_seen: str | None, text: str) -> Stored | None:
        if self._texts.get(key) != version_seen:
            return None
        self._texts[key] = text
        return self.read(key)
