"""For `assume_created`: the policy of a holder that an earlier task would create, were this not check mode."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.api import Aws
from .._errors import TaskError
from .._policy.grammar import Dialect
from .._policy.size import Usage
from .events import WriteEvent
from .target import Listed, Place, Target


class UnbornPolicy(Target):
    kind = "unborn"

    def __init__(self, dialect: Dialect, size_limit: int, label: str, key: str, partition: str) -> None:
        self.dialect = dialect
        self.size_limit = size_limit
        self.place = Place(label, "", key, partition, region=None, owner=None)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:  # noqa: ARG003
        return iter(())

    def read(self) -> None:
        return None

    def write_events(self) -> list[WriteEvent]:
        return []

    def write(self, text: str | None, timeout: float) -> None:  # noqa: ARG002
        raise TaskError(f"Cannot write {self.place.label}, whose holder does not exist.")

    def usage(self, size: int) -> Usage:
        return Usage(size, self.size_limit, limit_is_assumed=not self.dialect.limit_is_fixed)
