"""IAM's vocabulary, and how the kinds of policy differ in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

ELEMENTS = (
    "Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition",
)  # fmt: skip
PRINCIPAL_TYPES = ("AWS", "Service", "Federated", "CanonicalUser")

_TESTS = (
    "StringEquals", "StringNotEquals", "StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase",
    "StringLike", "StringNotLike", "ArnEquals", "ArnNotEquals", "ArnLike", "ArnNotLike",
    "NumericEquals", "NumericNotEquals", "NumericLessThan", "NumericLessThanEquals",
    "NumericGreaterThan", "NumericGreaterThanEquals",
    "DateEquals", "DateNotEquals", "DateLessThan", "DateLessThanEquals", "DateGreaterThan", "DateGreaterThanEquals",
    "Bool", "BinaryEquals", "IpAddress", "NotIpAddress",
)  # fmt: skip
OPERATORS = frozenset(
    qualifier + test
    for qualifier in ("", "ForAllValues:", "ForAnyValue:")
    for test in ("Null", *_TESTS, *(test + "IfExists" for test in _TESTS))
)


def base_operator(operator: str) -> str:
    """The operator without its set qualifier and IfExists."""
    return operator.rpartition(":")[2].removesuffix("IfExists")


@dataclass(frozen=True)
class SidRule:
    pattern: str
    words: str


PLAIN_SIDS = SidRule("[A-Za-z0-9]*", "the letters A-Z, a-z and digits")


@dataclass(frozen=True)
class Dialect:
    """What one kind of policy accepts, and what it means."""

    service: str
    noun: str
    # Each kind has to say so. Deleting some policies opens their holder to everyone.
    can_be_empty: bool
    why_not_empty: str = ""
    has_principal: bool = True
    has_resource: bool = True
    # Whether AWS stores a statement whose Resource is missing, or is no ARN, although it may then grant nothing.
    stores_without_resource: bool = False
    stores_any_resource: bool = False
    sids: SidRule | None = None
    # Raises TaskError for a statement that this kind refuses, beyond the above.
    check: Callable[[dict[str, Any]], None] = lambda _statement: None
    # Warnings about a statement that AWS is only reported to refuse. It is still sent.
    cautions: Callable[[dict[str, Any]], Iterable[str]] = lambda _statement: ()

    # The text that goes to AWS for a policy's text.
    as_sent: Callable[[str], str] = str
    counts_spaces: bool = True
    # Whether AWS may respell it before it measures it.
    is_rebuilt: bool = True
    # Whether AWS measures an account id under Principal as the ARN that it makes of it.
    counts_root_arns: bool = False
    # Whether AWS offers no higher quota for its size.
    limit_is_fixed: bool = True
    # AWS's limits on counts, such as ("statements", 20).
    most: tuple[tuple[str, int], ...] = ()

    # The service whose actions it governs, if that is not its own. Empty for any.
    governs: str | None = None
    # Where AWS refuses the service's other actions, and wildcards for them: the actions that it takes.
    only_actions: tuple[str, ...] = ()
    # Whether each Resource is the holder, or lies below it.
    is_about_its_holder: bool = True
    # The start of the resources in the holder's account and region that it governs as well.
    also_about: tuple[str, ...] = ()
    # Whether an Allow only limits what other policies can grant.
    is_ceiling: bool = False
    # The actions with which a caller writes and reads the policy, where the policy itself can deny them.
    policy_actions: tuple[str, ...] = ()
    # Whether the policy also has to allow them.
    needs_own_grant: bool = False

    @property
    def action_service(self) -> str:
        return self.service if self.governs is None else self.governs


def identity_dialect(service: str, noun: str, *, can_be_empty: bool) -> Dialect:
    """IAM's grammar for what a principal may do."""
    plain = Dialect(service, noun, can_be_empty, has_principal=False, sids=PLAIN_SIDS, governs="")
    return replace(plain, counts_spaces=False, is_rebuilt=False, is_about_its_holder=False)
