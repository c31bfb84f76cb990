"""Findings about a draft that does what the task says, but perhaps not all that it means."""

from __future__ import annotations

import functools
import ipaddress
import itertools
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from .._errors import listing
from .canonical import Canon
from .dialect import Dialect
from .document import PRINCIPAL_ELEMENTS, Statement, deleted_principals, name_of, principals
from .draft import Draft
from .finding import Finding, caution
from .lists import Path, member, members, operator_of
from .secret_values import unless_secret
from .shared import MergedList, Values, check_additions

_WILDCARD = re.compile(r"[*?]|\$\{")
_ACCOUNT = re.compile(r"(?<![0-9])[0-9]{12}(?![0-9])")


def findings_about_values(draft: Draft, dialect: Dialect, *, changed: bool) -> Iterator[Finding]:
    """Call it after the last claim. Raises if an added value must not be written."""
    if changed:
        for each in filter(any, draft.added):
            yield from check_additions(each, dialect, draft.canon)
    if not draft.removed:
        return
    # After `absent`, access may remain, or go beyond what was asked.
    for remaining in draft.statements:
        yield from _still_covered(remaining, draft.removed, draft.canon)
        yield from _unmatched_principals(remaining, draft.removed)
        if changed:
            yield from _unpaired(remaining, draft.removed, draft.canon)


def unmatchable_canonical_user(before: Statement | None, after: Statement | None) -> Iterator[Finding]:
    """AWS stores a CanonicalUser as an ARN, so a task that names one never finds its statement unchanged."""
    if not before or not after or principals(before, "CanonicalUser") or not principals(after, "CanonicalUser"):
        return
    if stored := set(principals(before, "AWS")) - set(principals(after, "AWS")):
        message = (
            f"Statement {name_of(after)!r} names a CanonicalUser, which AWS stores as an ARN that cannot be "
            f"matched with it, so every run is a change. If {listing(stored)} is that user, write it under "
            "Principal.AWS."
        )
        yield caution("spelling", name_of(after), message)


def unlisted_members(draft: Draft) -> Iterator[Finding]:
    for statement in draft.statements:
        if values := Values(statement, draft.merged_lists).missing_from(draft.added, draft.canon):
            message = (
                f"Statement {name_of(statement)!r} keeps values that this task does not list, since exclusive removes "
                f"only whole statements: {listing(values, most=5)}. To own them too, leave merge out."
            )
            yield caution("stays", name_of(statement), message)


def _still_covered(remaining: Statement, removed: list[Values], canon: Canon) -> Iterator[Finding]:
    """Removed values that a wider one in the same list still matches."""

    @functools.cache
    def values_left(path: Path) -> _WiderValues:
        return _WiderValues(path, members(remaining, path, canon))

    for each, path, value in itertools.chain.from_iterable(removed):
        if covering := values_left(path).covering(member(path, value, canon)):
            shown, *wider = (unless_secret(path[-1], one) for one in (value, *covering))
            message = (
                f"Statement {remaining['Sid']!r} still covers {shown} through {listing(wider)} in {each.name}. "
                "Narrow or remove that too, if the access should end."
            )
            yield Finding("still_granted", "still_granted", name_of(remaining), message)


def _unpaired(remaining: Statement, removed: list[Values], canon: Canon) -> Iterator[Finding]:
    """With several merged lists, another member may have needed a value that was removed.

    Lists do not record which values were added together. Two values count as partners only if they name the same
    account, or one contains the other.
    """
    lists = removed[-1].lists
    if _are_all_of_some_accounts(removed, Values(remaining, lists)):
        return
    alone = _values_without_partner(remaining, lists, canon)
    for values in removed:
        alone |= _values_without_partner(values.statement, values.lists, canon)
    if alone:
        message = (
            f"Statement {remaining['Sid']!r} merges {listing(each.name for each in lists)}, and another member may "
            f"need a value that would go. These have no partner in the other list: {listing(alone, most=5)}. "
            "Check that no other task lists this task's values."
        )
        yield Finding("takeover", "shared", name_of(remaining), message)


def _are_all_of_some_accounts(removed: list[Values], remaining: Values) -> bool:
    """Whether each removed value names an account that the statement no longer names at all."""
    staying = {account for _list, _path, value in remaining for account in _ACCOUNT.findall(str(value))}
    values = (str(value) for _list, _path, value in itertools.chain.from_iterable(removed))
    return all(set(_ACCOUNT.findall(value)) - staying for value in values)


def _values_without_partner(statement: Statement, lists: list[MergedList], canon: Canon) -> set[str]:
    # For each list, how each of its values is shown.
    values_by_list = []
    for each in lists:
        values = ((path, value) for path in each.paths(statement) for value in members(statement, path, canon))
        values_by_list.append({value: unless_secret(path[-1], value) for path, value in values})
    alone: set[str] = set()
    for one, other in itertools.permutations(values_by_list, 2):
        alone.update(one[value] for value in _without_partner(set(one), set(other)))
    return alone


def _unmatched_principals(remaining: Statement, removed: list[Values]) -> Iterator[Finding]:
    """Principals that `absent` may have missed, because AWS stores them under another name."""
    paths = {path for _list, path, _value in itertools.chain.from_iterable(removed) if path[0] in PRINCIPAL_ELEMENTS}
    if not paths:
        return
    for element in sorted(path[0] for path in paths if path[1] == "CanonicalUser"):
        message = (
            f"Statement {remaining['Sid']!r} may still name that CanonicalUser, which AWS stores as an ARN. "
            f"Look for it under {element}.AWS, and remove it by that ARN."
        )
        yield Finding("near_miss", "near_miss", name_of(remaining), message)
    for deleted in deleted_principals({"Statement": remaining}).values():
        message = (
            f"Statement {remaining['Sid']!r} still names {listing(deleted)}, a deleted role or user, which "
            "blocks writes to the policy. If it is this task's, remove it by that id."
        )
        yield caution("stays", name_of(remaining), message)


class _WiderValues:
    """The values of one list, indexed so that a long list is not searched for each value that goes."""

    def __init__(self, path: Path, values: set[str]) -> None:
        self._path, self._values = path, values
        # Patterns, by the text before their first wildcard.
        self._patterns: dict[str, list[str]] = {}
        if not operator_of(path) or re.search("Like|Arn", operator_of(path)):
            for value in values:
                if wildcard := _WILDCARD.search(value):
                    self._patterns.setdefault(value[: wildcard.start()], []).append(value)

    def covering(self, value: str) -> list[str]:
        if value in self._values:  # A later edit has put it back.
            return []
        if self._path[0] in PRINCIPAL_ELEMENTS:
            # An account as a principal stands for all of its roles and users.
            root = re.sub(r"^(arn:[^:]+):(?:iam|sts)::([0-9]{12}):.*", r"\1:iam::\2:root", value)
            return [root] if root in self._values else []
        if operator_of(self._path).endswith("IpAddress"):
            return [network for network in _networks_around(value) if network in self._values]
        prefixes = (value[:end] for end in range(len(value) + 1))
        candidates = (pattern for prefix in prefixes for pattern in self._patterns.get(prefix, ()))
        return [pattern for pattern in candidates if fnmatchcase(value, _as_glob(pattern))]


def _as_glob(pattern: str) -> str:
    """A policy variable could be anything, and to IAM a bracket is an ordinary character."""
    return re.sub(r"\$\{[^}]*\}", "*", pattern).replace("[", "[[]")


def _networks_around(value: str) -> list[str]:
    try:
        network = ipaddress.ip_network(value)
    except ValueError:
        return []
    return [str(network.supernet(new_prefix=length)) for length in range(network.prefixlen)]


def _without_partner(values: set[str], others: set[str]) -> list[str]:
    accounts = {account for other in others for account in _ACCOUNT.findall(other)}
    unmatched = (value for value in values if accounts.isdisjoint(_ACCOUNT.findall(value)))
    return [value for value in unmatched if not any(value in other or other in value for other in others)]
