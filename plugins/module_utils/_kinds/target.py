"""The interface of every kind of policy."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from .._aws.api import Aws
from .._aws.arn import Arn, parse_arn
from .._aws.connection import OLDEST_BOTOCORE
from .._policy.canonical import Canon
from .._policy.dialect import NO_FACTS, Dialect, ResourceFacts
from .._policy.document import Policy, parse_stored
from .._policy.plan import Plan
from .._policy.size import Usage
from .events import WriteEvent
from .places import Place, Reference


@dataclass(frozen=True)
class Snapshot:
    """What one read has shown."""

    # None only if AWS says that there is no policy.
    text: str | None
    # For a service with compare-and-swap: a write sends it back, and fails if the policy has changed since.
    revision: str | None = None
    facts: ResourceFacts = NO_FACTS


@dataclass(frozen=True)
class Listed:
    """A policy that a search has come across."""

    # The resource's ARN, if it has one.
    arn: str | None
    read: Callable[[], str | None]
    # The name of an inline policy or a Logs resource policy.
    name: str | None = None


def listed_with_text(arn: str | None, text: str | None, name: str | None = None) -> Listed:
    """For a listing that has the policy's text too."""
    return Listed(arn, lambda: text or None, name)


class Target(Protocol):
    """Where one policy lives."""

    # As policy_search_info calls it.
    kind: ClassVar[str]
    # If resource_policy_statement takes its ARN: a pattern for what follows the account, and the form for messages.
    arn_pattern: ClassVar[str] = ""
    arn_form: ClassVar[str] = ""
    is_regional: ClassVar[bool] = True
    # Whether the policies are the organisation's, so that ordinary member accounts may not list them.
    belongs_to_the_organization: ClassVar[bool] = False
    oldest_botocore: ClassVar[tuple[int, int, int]] = OLDEST_BOTOCORE
    dialect: Dialect
    # Seconds by which reads can lag, unless the task says otherwise.
    settle: ClassVar[float] = 30
    # Seconds for which a read can still show a document that has been replaced, where that is longer than `settle`.
    longest_lag: ClassVar[float] = 0
    # Whether a write takes effect only through `put_into_effect`.
    needs_provisioning: ClassVar[bool] = False
    place: Place

    def __init__(self, aws: Aws, name: Any, /) -> None:
        """Looks the resource up by its name or Arn. Raises TargetMissing if it is not there."""

    @classmethod
    def lock_key(cls, _aws: Aws, name: Any, /) -> str:
        """The lock key that the resource has, or will have. Empty if only AWS can tell, once it exists."""
        return str(name) if isinstance(name, Arn) else ""

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        """Every policy of this kind in the caller's account."""

    @classmethod
    def listed_without_text(cls, aws: Aws, arn: str, name: str = "") -> Listed:
        """The policy then takes a request of its own. `name` is for a kind that is not looked up by its Arn."""
        return Listed(arn, lambda: cls(aws, name or parse_arn(arn, "AWS's list")).read().text)

    @classmethod
    def reference_to(cls, arn: str | None, _name: str | None, _region: str | None, /) -> Reference:
        return Reference(arn)

    @property
    def reference(self) -> Reference:
        return self.reference_to(self.place.arn or None, self.place.name, self.place.region)

    def read(self) -> Snapshot: ...

    def write(self, text: str | None, replacing: Snapshot, timeout: float, /) -> str | None:
        """Replace the policy, or delete it, in one request. Raises WriteFailed.

        If AWS keeps versions of this kind, it returns a name for the new one.
        """

    def delete_a_version(self, _ours: Collection[str], _timeout: float, /) -> str | None:
        """Makes room after a write has failed with TOO_MANY_VERSIONS.

        Returns the name of the deleted version. Raises WriteFailed.
        """
        return None

    def write_events(self) -> list[WriteEvent]:
        """The CloudTrail events that change this policy. If several have one name, the first that matches is used."""

    def usage(self, size: int) -> Usage:
        """How much of its limit a policy of this size takes."""
        return Usage(size, self.dialect.limits.size, limit_is_assumed=not self.dialect.limits.is_fixed)

    def cautions(self, plan: Plan) -> Iterator[str]:
        """Warnings about a change that only this kind needs."""
        for change in plan.changes:
            if change.after:
                for warning in self.dialect.grammar.cautions(change.after):
                    yield f"Statement {change.sid!r}: {warning}"

    def siblings(self) -> dict[str, Policy]:
        """By name, the other policies of the same resource that a task may have meant."""
        return {}

    def applies_to_caller(self) -> bool:
        """For an identity policy: whether it is one of the caller's own. Raises if the caller may not ask."""
        return False

    def put_into_effect(self, timeout: float | None) -> None:  # noqa: ARG002
        """Puts the stored policy into effect, for a kind on which a write alone does not, or not at once."""
        return

    def not_reached(self) -> list[str]:
        """The accounts in which the stored policy is not in effect yet, as when a run has died after its write."""
        return []

    def recount(self) -> bool:
        """Forget what `usage` knows of other policies that share the limit. False if none do."""
        return False

    def policy(self) -> Policy:
        return self.policy_in(self.read())

    def policy_in(self, snapshot: Snapshot) -> Policy:
        return None if snapshot.text is None else parse_stored(snapshot.text, self.place.label)

    @property
    def canon(self) -> Canon:
        return Canon(self.place.partition, self.dialect.service)
