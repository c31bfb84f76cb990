"""A policy as grants: one for each Allow and each account or principal that it lets in."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._access.principals import ARN, account_of
from .._access.wording import (
    actions_in_words,
    condition_in_words,
    in_a_sentence,
    principal_in_words,
    quoted_if_unclear,
)
from .._policy import condition_keys as keys
from .._policy.dialect import Dialect
from .._policy.document import Statement, name_of, principals, sid_of
from .._policy.lists import all_paths, values_at
from .._policy.owner import manager_of
from .._policy.text import scalar_text
from .._review.exposure import KEYS_OF_ACCOUNTS
from .._review.issuers import issuer_of
from .._review.revoked import lists_that_let_in

_ACCOUNT_OR_ORGANIZATION = re.compile("(?:^|^arn:[^:]*:[^:]*:[^:]*:)([0-9]{12}|o-[a-z0-9]{10,32})(?:$|[:/])")
_MOST_VALUES = 25


class Risk(enum.Enum):
    """Each has a title, and what it means. The most urgent comes first. access.csv has their names in lower case."""

    PUBLIC = "Open to anyone", "Anyone, or any customer of an identity provider, may be able to use these."
    OUTSIDE = "Outsiders", "They are neither in the organisation nor trusted."
    CLOSED = "Closed accounts", "A closed account can be reopened for 90 days, and then has this access again."
    LEFT = "Accounts that have left", "The onboarding role let them in, and they are not in the organisation."
    DELETED = (
        "Deleted roles and users",
        "AWS shows an id such as AROA or AIDA plus 17 characters in place of a deleted role or user. It grants "
        "nothing, but blocks changes to the policy. An ARN would let in a new role of the same name.",
    )
    EXPIRED = "Expired grants", "They grant nothing any more, and can be removed."
    ANY_SOURCE = "Services that may act for any account", "No condition ties the service to an account."
    NO_OWNER = "Statements with no owner", "Those that let another account in come first, and then the rarest."


@dataclass(frozen=True)
class Where:
    """One policy. The fields are those of a search's match."""

    account: str
    kind: str
    region: str | None
    arn: str | None
    name: str | None


@dataclass(frozen=True)
class Who:
    text: str
    # The account or organisation that they are in or for which a service acts, or else their identity provider.
    party: str = ""
    # As the policy names them, if it is one role, user or session.
    name: str = ""
    # Whether the principal is everyone, or all who have a token of some provider, so that only conditions limit it.
    is_open: bool = False
    is_a_service: bool = False

    @property
    def can_be_an_outsider(self) -> bool:
        """An account, organisation or canonical user. An identity provider is none: its token says who it is."""
        is_a_provider = self.is_open and not (self.party.isdigit() or self.party.startswith("o-"))
        # AWS stores CloudFront's identities with "cloudfront" in place of an account.
        return self.party not in ("", "cloudfront") and not is_a_provider


@dataclass(frozen=True)
class FoundGrant:
    where: Where
    # The statement's place in its policy, since Sids can repeat or be missing.
    position: int
    sid: str
    owner: str
    who: Who
    actions: tuple[str, ...]
    not_actions: tuple[str, ...]
    resources: str
    conditions: str
    risks: frozenset[Risk] = frozenset()

    @property
    def what(self) -> str:
        """Completes "They may ..."."""
        if self.not_actions:
            return f"do anything but {in_a_sentence(list(map(quoted_if_unclear, self.not_actions)))}"
        return actions_in_words(self.actions)


def grants_in(statement: Statement, position: int, where: Where, dialect: Dialect) -> Iterator[FoundGrant]:
    """The statement has to be an Allow."""
    limits = _limits(statement)
    everyone = _everyone_in(statement, where, limits) if dialect.grammar.has_principal else [_holder(where)]
    resources = _shortened(list(map(quoted_if_unclear, _texts(statement, "Resource"))))
    if excepted := _texts(statement, "NotResource"):
        resources = f"anything but {_shortened(list(map(quoted_if_unclear, excepted)))}"
    actions, not_actions = tuple(_texts(statement, "Action")), tuple(_texts(statement, "NotAction"))
    tests = [(path[1], path[2], _texts(statement, *path)) for path in all_paths(statement) if path[0] == "Condition"]
    owner = manager_of(sid_of(statement))
    for who in everyone:
        # The values for other accounts are in those accounts' grants.
        its_own = limits.get(who.party, {}) if who.is_open or who.is_a_service else {}
        conditions = " and ".join(
            condition_in_words(operator, key, its_own.get((operator, key), values), _any_of)
            for operator, key, values in tests
        )
        yield FoundGrant(where, position, name_of(statement), owner, who, actions, not_actions, resources, conditions)


# By account or organisation, and then by operator and key, the values that name it.
# Under "" are the values beside those that name none, such as a pattern for any account or a bucket's ARN.
_Limits = dict[str, dict[tuple[str, str], list[str]]]


def _limits(statement: Statement) -> _Limits:
    found: _Limits = {}
    for path in lists_that_let_in(statement, KEYS_OF_ACCOUNTS):
        values = _texts(statement, *path) if path[0] == "Condition" else []
        parties = list(map(_ACCOUNT_OR_ORGANIZATION.match, values))
        for value, party in zip(values, parties) if any(parties) else ():
            found.setdefault(party[1] if party else "", {}).setdefault((path[1], path[2]), []).append(value)
    return found


def _everyone_in(statement: Statement, where: Where, limits: _Limits) -> Iterator[Who]:
    named = principals(statement, "AWS")
    for name in dict.fromkeys(each for each in named if each != "*"):
        account = name if name.isdigit() else account_of(name) or ""
        yield Who(f"account {name}" if name.isdigit() else principal_in_words(name), account, name)
    if "*" in named or statement.get("Principal") == "*" or "NotPrincipal" in statement:
        excepted = [
            each for path in all_paths(statement) if path[0] == "NotPrincipal" for each in _texts(statement, *path)
        ]
        yield from _anyone(f"anyone but {_shortened(excepted)}" if excepted else "anyone", limits)
    if services := in_a_sentence(list(map(principal_in_words, principals(statement, "Service")))):
        yield from (Who(f"{services} for {_in_words(each)}", each, is_a_service=True) for each in limits if each)
        if not limits or "" in limits:
            yield Who(services, is_a_service=True)
    for name in principals(statement, "Federated"):
        is_anothers = account_of(name) not in (None, where.account)
        party = account_of(name) if is_anothers else issuer_of(f"Federated:{name}") or name.rpartition(":")[2]
        yield Who(principal_in_words(name), party or name, is_open=True)
    for name in principals(statement, "CanonicalUser"):
        yield Who(f"the canonical user {quoted_if_unclear(name)}", name)


def _anyone(text: str, limits: _Limits) -> Iterator[Who]:
    if not limits or "" in limits:
        yield Who(text, is_open=True)
    for party in filter(None, limits):
        tests = limits[party]
        callers = [each for (_operator, key), values in tests.items() if key.lower() == ARN for each in values]
        yield from (Who(quoted_if_unclear(each), party, each, is_open=True) for each in callers)
        if not callers:
            is_a_caller = any(keys.condition_key(key.lower()).about == keys.CALLER for _operator, key in tests)
            yield Who(f"{text} {'in' if is_a_caller else 'acting for'} {_in_words(party)}", party, is_open=True)


def _holder(where: Where) -> Who:
    """Whom a policy with no principals is for."""
    return Who(quoted_if_unclear(str(where.arn)) if where.kind == "inline" else "whoever has this policy")


def _in_words(party: str) -> str:
    return f"account {party}" if party.isdigit() else f"organisation {party}"


def _texts(statement: Statement, *path: str) -> list[str]:
    return [scalar_text(each) for each in values_at(statement, path)]


def _any_of(values: list[str]) -> str:
    return _shortened(values, "or")


def _shortened(values: list[str], conjunction: str = "and") -> str:
    if len(values) > _MOST_VALUES:
        values = [*values[:_MOST_VALUES], f"{len(values) - _MOST_VALUES} more"]
    return in_a_sentence(values, conjunction)
