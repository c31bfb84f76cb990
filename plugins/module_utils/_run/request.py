"""A request is what a task wants of one policy, or of the attachments of some roles, users and groups."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from .._report.outcome import Origin
from .._review.changes import Change
from .._review.guards import Guards
from .._runtime import Runtime
from .gate import Gate


@dataclass(frozen=True)
class Settings:
    """How a request is to be carried out, whatever it asks for."""

    # The options that `Aws` connects with.
    connection: Mapping[str, Any]
    lock: Mapping[str, Any]
    guards: Guards
    # Seconds to wait until a read shows the write. None for not waiting.
    wait_timeout: float | None
    # Whether a preview may assume that an earlier task creates what is missing.
    assume_created: bool


class Request(Protocol):
    @property
    def origin(self) -> Origin: ...

    @property
    def runtime(self) -> Runtime:
        """A runtime that no other request shares, from `Runner.own_runtime`."""

    @property
    def is_one_write(self) -> bool:
        """Whether `apply` reads and asks the gate by itself. If this is the task's only request, `plan` is skipped."""

    def plan(self) -> list[Change]:
        """Writes nothing. In a real run, it guards against stale reads just as a write does."""

    def apply(self, planned: list[Change], gate: Gate) -> Iterator[Change]:
        """Yields each change once it is made."""
