"""What a task's options say about a policy, before any request is sent."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .._aws.api import Aws
from .._aws.arn import Arn, is_arn, parse_arn
from .._aws.connection import require_botocore
from .._errors import TaskError
from .._policy.dialect import Dialect
from .events import WriteEvent
from .places import Place, require_partition
from .target import Listed, Snapshot, Target


@dataclass(frozen=True)
class Address:
    dialect: Dialect
    # The resource, as the task names it.
    name: str
    # Looks the resource up. Raises TargetMissing if it does not exist.
    open: Callable[[Aws], Target]
    # The lock key that the resource will have, which change ids depend on. Empty if only AWS can tell.
    key_before_creation: Callable[[Aws], str]

    @classmethod
    def of(cls, kind: type[Target], name: Arn | str) -> Address:
        def open_it(aws: Aws) -> Target:
            require_botocore(kind.oldest_botocore, kind.dialect.noun[0].upper() + kind.dialect.noun[1:])
            if isinstance(name, Arn):
                if aws.expected_account and name.account not in ("", aws.expected_account):
                    raise TaskError(f"{name} is not in expected_account, {aws.expected_account}.")
                require_partition(name, aws.caller.partition)
            return kind(aws, name)

        return cls(kind.dialect, str(name), open_it, lambda aws: kind.lock_key(aws, name))

    @property
    def arn(self) -> Arn | None:
        return parse_arn(self.name, "The target") if is_arn(self.name.strip()) else None

    def before_creation(self, aws: Aws) -> Target:
        label = f"{self.dialect.noun} of the new {self.name.strip()}"
        place = Place(label, "", self.key_before_creation(aws), aws.caller.partition, region=None, owner=None)
        return NotCreatedPolicy(self.dialect, place)


class NotCreatedPolicy(Target):
    """The policy of a resource that an earlier task would create, or that this run is about to."""

    kind = "not_created"

    def __init__(self, dialect: Dialect, place: Place) -> None:
        self.dialect, self.place = dialect, place

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:  # noqa: ARG003
        return iter(())

    def read(self) -> Snapshot:
        return Snapshot(None)

    def write_events(self) -> list[WriteEvent]:
        return []

    def write(self, text: str | None, _replacing: Snapshot, timeout: float) -> None:  # noqa: ARG002
        raise TaskError(f"Cannot write {self.place.label}, whose resource does not exist.")
