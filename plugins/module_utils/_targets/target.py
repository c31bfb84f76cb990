"""What every kind of policy has to offer, and what their failures have in common."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from .._aws.api import Aws
from .._aws.arn import HOME_REGIONS, Arn, parse_arn
from .._aws.connection import OLDEST_BOTOCORE
from .._aws.errors import AwsError
from .._errors import Refusal, TargetMissing, TaskError, WriteFailed
from .._policy.canonical import Canon
from .._policy.document import Policy, parse_stored
from .._policy.grammar import Dialect
from .._policy.plan import Plan
from .._policy.size import Usage
from .events import WriteEvent
from .reference import Reference

_PRINCIPAL = re.compile(r"(invalid|unsupported) principal|principal ?not ?found", re.IGNORECASE)
_TOO_LARGE = re.compile(
    r"exceed|too (large|long|big)|length less than|max(imum)? (allowed )?(policy )?size", re.IGNORECASE
)


@dataclass(frozen=True)
class Place:
    """Which policy this is, however the task named it."""

    label: str
    # Of the bucket, role or other holder.
    arn: str
    # The lock record's key. Releases must agree on it.
    key: str
    partition: str
    # Where the default lock table is; None if that cannot be told.
    region: str | None
    # None where AWS itself refuses callers from other accounts and does not name the owner.
    owner: str | None
    # Where the ARN does not single it out.
    name: str | None = None


@dataclass(frozen=True)
class Listed:
    """A policy that a search has come across."""

    # Of its holder, if that has one.
    arn: str | None
    read: Callable[[], str | None]
    # Where the ARN does not single it out.
    name: str | None = None


class Target(Protocol):
    """Where one policy lives. Constructors look the holder up, and raise TargetMissing if it is not there."""

    # As policy_search_info calls it.
    kind: ClassVar[str]
    is_regional: ClassVar[bool] = True
    # If so, ordinary member accounts may not list it.
    belongs_to_the_organization: ClassVar[bool] = False
    oldest_botocore: ClassVar[tuple[int, int, int]] = OLDEST_BOTOCORE
    dialect: Dialect
    # Seconds by which reads can lag, unless the task says otherwise.
    settle: ClassVar[float] = 30
    # Seconds for which a read can still show a document that has been replaced, where that is longer than `settle`.
    longest_lag: ClassVar[float] = 0
    # Whether a write takes effect only through `put_into_effect`.
    needs_provisioning: ClassVar[bool] = False
    size_limit: int
    place: Place

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        """Every policy of this kind in the caller's account."""

    @classmethod
    def reference_to(cls, arn: str | None, _name: str | None, _region: str | None, /) -> Reference:
        return Reference(arn)

    @property
    def reference(self) -> Reference:
        return self.reference_to(self.place.arn or None, self.place.name, self.place.region)

    def read(self) -> str | None:
        """The policy's text. None only if AWS says that there is no policy."""

    def write(self, text: str | None, timeout: float) -> None:
        """Replace the policy, or delete it, in one request. Raises WriteFailed."""

    def write_events(self) -> list[WriteEvent]:
        """All that changes this policy. Of those with one name, the first that fits an event counts."""

    def usage(self, size: int) -> Usage:
        """How much of its limit a policy of this size takes."""
        return Usage(size, self.size_limit)

    def cautions(self, plan: Plan) -> Iterator[str]:
        """Warnings about a change that only this kind needs."""
        for change in plan.changes:
            if change.after:
                for warning in self.dialect.cautions(change.after):
                    yield f"Statement {change.sid!r}: {warning}"

    def accounts_mean_root(self) -> bool:
        """Whether an account as a principal is only its root user here."""
        return False

    def put_into_effect(self, timeout: float | None) -> None:  # noqa: ARG002
        """For a kind on which a write alone changes nothing, or not at once."""
        return

    def not_reached(self) -> list[str]:
        """Where the stored policy has not been put into effect, as when a run has died after its write."""
        return []

    def recount(self) -> bool:
        """Forget what `usage` knows of other policies that share the limit. False if none do."""
        return False

    def policy(self) -> Policy:
        text = self.read()
        return None if text is None else parse_stored(text, self.place.label)

    @property
    def canon(self) -> Canon:
        return Canon(self.place.partition, self.dialect.service)


class ResourceTarget(Target, Protocol):
    """A kind of resource_policy_statement. It is named by an ARN of this form, or else by the option of its name."""

    # The service, and a pattern for what follows the account.
    arn_pattern: ClassVar[tuple[str, str] | None] = None
    arn_form: ClassVar[str] = ""

    def __init__(self, aws: Aws, name: Any) -> None: ...

    @classmethod
    def require_editable(cls, arn: Arn) -> None:  # noqa: ARG003
        """Raises for a policy that can only be read."""
        return

    @classmethod
    def key_before_creation(cls, arn: Arn) -> str:
        """The lock key that the resource will have. Empty if only AWS can tell, once it exists."""
        return str(arn)

    @classmethod
    def at(cls, aws: Aws, arn: str) -> Listed:
        return Listed(arn, lambda: cls(aws, parse_arn(arn, "AWS's list")).read())


def known(arn: str | None, text: str | None, name: str | None = None) -> Listed:
    """A policy that came with the listing."""
    return Listed(arn, lambda: text or None, name)


def own_arn(aws: Aws, service: str, region: str, resource: str) -> Arn:
    return Arn(aws.caller.partition, service, region, aws.caller.account, resource)


def place_without_arn(label: str, key: Arn, name: str | None = None) -> Place:
    """`key` is made up, and only names the lock record."""
    return Place(f"{label} in {key.account}, {key.region}", "", str(key), key.partition, key.region, key.account, name)


def regional_place(noun: str, arn: Arn) -> Place:
    return Place(f"the policy of {noun} {arn}", str(arn), str(arn), arn.partition, arn.region, arn.account)


def iam_key(aws: Aws, name: str) -> str:
    """IAM names are unique in an account whatever their path and letter case, so the key has neither."""
    return f"arn:{aws.caller.partition}:iam::{aws.caller.account}:{name.lower()}"


def iam_place(aws: Aws, label: str, arn: str, key: str, name: str | None = None) -> Place:
    partition, account = aws.caller.partition, aws.caller.account
    return Place(f"{label} in {account}", arn, key, partition, HOME_REGIONS.get(partition), account, name)


def require_owner(aws: Aws, arn: Arn) -> None:
    """For services that would tell a caller from another account that the resource does not exist."""
    if aws.caller.account != arn.account:
        raise TaskError(
            f"The caller is in account {aws.caller.account}, and only {arn.account} can manage the policy of {arn}. "
            "Use assume_role to act in that account."
        )


def require_partition(arn: Arn, partition: str) -> None:
    """Some services ignore it, and the same policy would then have two lock records."""
    if arn.partition != partition:
        raise TaskError(f"{arn} is not in the caller's partition, {partition}. Check the ARN and region.")


@contextmanager
def reading(holder: str, missing: Collection[str]) -> Iterator[None]:
    """Turns the service's codes for "no such holder" into TargetMissing."""
    try:
        yield
    except AwsError as error:
        if error.code in missing and not error.denied:
            raise TargetMissing(f"The {holder} does not exist.") from None
        raise


def optional(call: Callable[[], dict[str, Any]], key: str, none: Collection[str]) -> str | None:
    """The policy in a reply. `none` are the service's codes for "no policy"."""
    try:
        return call().get(key) or None
    except AwsError as error:
        if error.code in none:
            return None
        raise


@contextmanager
def writing(
    *,
    read_again: Collection[str],
    unexplained: Mapping[str, str] | None = None,
    hints: Mapping[str, str] | None = None,
) -> Iterator[None]:
    """Turns a failed request into WriteFailed.

    `read_again`: codes that a fresh read will explain. `unexplained`: codes that come with no reason, and the usual
    reasons for each. `hints`: what to add when an error contains a phrase.
    """
    try:
        yield
    except AwsError as error:
        hint = next((" " + text for phrase, text in (hints or {}).items() if phrase in str(error)), "")
        if error.transient or error.code in read_again:
            refusal = Refusal.BUSY
        elif hint or error.denied:
            refusal = Refusal.FINAL
        elif error.code.startswith("LimitExceeded") or _TOO_LARGE.search(error.detail):
            refusal = Refusal.TOO_LARGE
        elif _PRINCIPAL.search(error.detail):
            refusal = Refusal.PRINCIPAL
        elif unexplained and error.code in unexplained:
            refusal = Refusal.UNEXPLAINED
            hint = " " + unexplained[error.code]
        else:
            refusal = Refusal.FINAL
            hint = " Check the statement against AWS's reason."
        raise WriteFailed(f"{error}{hint}", refusal, may_have_landed=error.may_have_landed) from None
