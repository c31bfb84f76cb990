"""Shared statements: a task adds or removes only its own values in the lists that `merge` names.

It may name only lists in which adding or removing a value affects only that value's access.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from .._errors import TaskError, escaped, listing, suggest
from .canonical import Canon
from .condition_keys import CALLER, condition_key
from .dialect import Dialect
from .diff import both_versions
from .document import PRINCIPAL_ELEMENTS, Statement, as_list, name_of
from .finding import Finding, caution
from .lists import Path, member, operator_of, values_at, with_values
from .secret_values import unless_secret

_MERGEABLE = ("Principal", "Action", "Resource", "NotPrincipal", "NotAction", "NotResource")
_OPERATOR_WITHOUT_MEMBERS = re.compile("Bool|LessThan|GreaterThan")
# Pairs with nothing in common but their form. A pattern that matches both of a pair is taken to match everyone.
_UNRELATED_PAIRS = (
    ("arn:aws:iam::135791357913:role/q", "arn:aws:iam::864208642086:user/Z7"),
    ("135791357913", "864208642086"),
    ("o-a1c3e5g7i9", "o-z8x6v4t2r0"),
)
_OWN_SID = "Use a statement with its own Sid, without merge."


@dataclass(frozen=True)
class MergedList:
    """One entry of `merge`, located in the statement. A principal is one list, whatever its types."""

    name: str
    path: Path
    # A negated list of a Deny: its values are the exceptions.
    is_allow_list: bool

    def paths(self, statement: Statement) -> list[Path]:
        if self.path[0] in PRINCIPAL_ELEMENTS:
            return [(*self.path, kind) for kind in statement.get(self.path[0], {})]
        return [self.path]


@dataclass(frozen=True)
class Values:
    """A task's values: those that its statement has in these lists."""

    statement: Statement
    lists: list[MergedList]

    def __iter__(self) -> Iterator[tuple[MergedList, Path, Any]]:
        for each in self.lists:
            for path in each.paths(self.statement):
                yield from ((each, path, value) for value in values_at(self.statement, path))

    def missing_from(self, others: list[Values], canon: Canon) -> set[str]:
        """The values that none of `others` has in the same list, as text for a message."""
        theirs = {(path, member(path, value, canon)) for other in others for _list, path, value in other}
        missing = ((path, value) for _list, path, value in self if (path, member(path, value, canon)) not in theirs)
        return {unless_secret(path[-1], value) for path, value in missing}


def merged_lists(statement: Statement, names: Sequence[str]) -> list[MergedList]:
    """Locate the lists, refusing every merge in which one value could grant or revoke more than itself."""
    try:
        lists = list(dict.fromkeys(_locate(statement, name.strip()) for name in names))
        if len(lists) > 1 and any(each.path[0] == "Principal" for each in lists):
            raise TaskError(
                "Principal can only be merged alone: merged lists grant every combination, so each principal "
                "would get everyone's values. Merge only Principal and tie the rest to the caller with a policy "
                "variable such as ${aws:PrincipalAccount}, or use one Sid for each principal."
            )
        if len(lists) > 1 and any(each.is_allow_list for each in lists):
            raise TaskError("The negated list of a Deny can only be merged alone. Name only that list in merge.")
    except TaskError as error:
        raise TaskError(f"Statement {statement['Sid']!r}: {escaped(str(error))}") from None
    return lists


def check_additions(added: Values, dialect: Dialect, canon: Canon) -> Iterator[Finding]:
    """Raises for a value that switches a Deny off, or gives a caller the other members' access."""
    ours = added.statement
    refuse_shared_callers(added)
    for each, path, value in added:
        if not _matches_everything(path, value, dialect, canon):
            continue
        if each.is_allow_list:
            raise TaskError(
                f"Statement {ours['Sid']!r}: {value!r} in {escaped(each.name)} would exempt everyone, and so "
                "switch the Deny off. Name who is exempt, or remove the statement in a task without merge."
            )
        if path[0] == "Condition":
            message = (
                f"Statement {ours['Sid']!r} adds {value!r} to {each.name}, so that condition holds for "
                "everyone. Unless that is meant, name the members."
            )
            yield caution("for_everyone", ours["Sid"], message)


def refuse_shared_callers(added: Values) -> None:
    """A merged key that names the caller is a merged Principal by another name."""
    ours = added.statement
    callers = [each.name for each in added.lists if condition_key(each.name).about == CALLER]
    if 0 < len(callers) < len(added.lists) and ours.get("Effect") == "Allow":
        raise TaskError(
            f"Statement {ours['Sid']!r} merges {listing(callers)} with another list, so each caller would get "
            "everyone's values. Merge only the caller and tie the rest to it with a policy variable such as "
            "${aws:PrincipalAccount}, or use one Sid for each caller."
        )


def is_exception_list(statement: Statement, path: Path) -> bool:
    """Whether it is a negated list of a Deny."""
    return statement.get("Effect") == "Deny" and "Not" in (path[1] if path[0] == "Condition" else path[0])


def _matches_everything(path: Path, value: object, dialect: Dialect, canon: Canon) -> bool:
    text, operator = member(path, value, canon), operator_of(path)
    if operator.endswith("IpAddress"):
        return text.endswith("/0")
    if operator and not re.search("Like|Arn", operator):
        return False
    # In a policy that governs one service, that service's actions are all there are.
    if path[0] == "NotAction" and dialect.action_service:
        text = text.removeprefix(f"{dialect.action_service}:")
    pattern = text.replace("[", "[[]")  # To IAM, a bracket is an ordinary character.
    if any(fnmatchcase(one, pattern) and fnmatchcase(other, pattern) for one, other in _UNRELATED_PAIRS):
        return True
    return "*" in text and bool(re.fullmatch(r"(arn:([^:]*:){0,2})?[*?:/]+", text))


def _locate(statement: Statement, name: str) -> MergedList:
    conditions = [(operator, key) for operator, tests in statement.get("Condition", {}).items() for key in tests]
    paths: list[Path] = [(element,) for element in _MERGEABLE if element in statement]
    paths += [("Condition", operator, key) for operator, key in conditions]
    found = [path for path in paths if path[-1].lower() == name.lower()]
    if not found:
        names = [path[-1] for path in paths]
        raise TaskError(
            f"merge names {name!r}, which is not a list in the statement.{suggest(name, names)} "
            f"It has {listing(names)}."
        )
    if len(found) > 1:
        raise TaskError(f"{name} appears under two operators, so merge cannot tell which list is meant. {_OWN_SID}")

    path = found[0]
    operator = path[1] if path[0] == "Condition" else ""
    negated = "Not" in (operator or path[0])
    label = f"{operator} {path[-1]}".strip()
    if path[0] in PRINCIPAL_ELEMENTS and names_everyone(statement[path[0]]):
        raise TaskError(f'{path[0]} "*" cannot be merged. Name the principals, or merge a condition key.')
    if negated and (statement["Effect"] != "Deny" or ":" in operator):
        raise TaskError(f"{label} cannot be merged here: removing a value would widen the statement. {_OWN_SID}")
    if not negated and (operator.endswith(("IfExists", "Null")) or operator.startswith("ForAllValues:")):
        raise TaskError(
            f"{label} cannot be merged: it also matches requests that carry none of its values. "
            "Use a plain operator such as StringEquals, or a statement with its own Sid, without merge."
        )
    if _OPERATOR_WITHOUT_MEMBERS.search(operator_of(path)):
        raise TaskError(
            f"{label} cannot be merged: it is not a list of members, and a second value would loosen it for "
            "everyone. Leave it out of merge, or use a statement with its own Sid, without merge."
        )
    return MergedList(path[-1], path, is_allow_list=negated)


def names_everyone(principal: Any) -> bool:
    return principal == "*" or (isinstance(principal, dict) and "*" in as_list(principal.get("AWS")))


class SharedStatement:
    """A statement with its merged lists indexed, so that each of many edits costs only its own values.

    Its "rest" is everything outside those lists, which all members have in common.
    """

    def __init__(self, stored: Statement, lists: list[MergedList], canon: Canon) -> None:
        self._name = f"Statement {name_of(stored)!r}"
        for each in lists:
            if each.path[0] in PRINCIPAL_ELEMENTS and names_everyone(stored.get(each.path[0])):
                raise TaskError(
                    f'{self._name} is stored with {each.name} "*", which covers everyone. '
                    "Replace it in a task without merge, or use another Sid."
                )
        self.lists = lists
        self._canon = canon
        self._stored = stored
        self._rest = without_merged(stored, lists)
        self._rest_form = canon.statement(self._rest)
        # For each list, its values by what the operator takes as equal.
        self._members: dict[Path, dict[str, list[Any]]] = {}
        # A set that keeps its order.
        self._changed: dict[Path, None] = {}
        for path in (path for each in lists for path in each.paths(stored)):
            self._members[path] = {}
            for value in values_at(stored, path):
                self._members[path].setdefault(member(path, value, canon), []).append(value)

    def statement(self) -> Statement:
        statement = self._stored
        for path in self._changed:
            statement = with_values(statement, path, [value for each in self._members[path].values() for value in each])
        return statement

    def has_rest_of(self, ours: Statement) -> bool:
        return self._canon.statement(without_merged(ours, self.lists)) == self._rest_form

    def require_rest_of(self, ours: Statement) -> None:
        if not self.has_rest_of(ours):
            raise TaskError(
                f"{self._name} differs from the stored one outside the merged lists. Make the task match it, or use "
                "another Sid. To change it for all members, use state: present with on_conflict: update."
                f"{both_versions([self._rest], [without_merged(ours, self.lists)], self._canon)}"
            )

    def require_same_kind(self, ours: Statement) -> None:
        """A removal may ignore the rest, but not the Effect: it narrows an Allow's access and widens a Deny's."""
        self._require_lists()
        if self._stored.get("Effect") != ours["Effect"]:
            self.require_rest_of(ours)

    def with_rest_of(self, ours: Statement) -> Statement:
        """Our statement, with the stored members in place of our own."""
        self._require_lists()
        stored = self.statement()
        for each in self.lists:
            values = values_at(stored, each.path)
            ours = with_values(ours, each.path, values[0] if each.path[0] in PRINCIPAL_ELEMENTS else values)
        return ours

    def add(self, values: Values) -> None:
        for _list, path, value in values:
            held = self._members.setdefault(path, {})
            if (form := member(path, value, self._canon)) not in held:
                held[form] = [value]
                self._changed[path] = None

    def remove(self, values: Values) -> set[MergedList]:
        """Returns the lists that held any of them."""
        touched = set()
        for each, path, value in values:
            if self._members.get(path, {}).pop(member(path, value, self._canon), None):
                self._changed[path] = None
                touched.add(each)
        return touched

    def is_emptied(self) -> bool:
        """Whether the merged lists are empty, so that the statement has to go. Raises if it cannot go safely.

        Dropping only the empty element would widen access.
        """
        filled = [path for path, held in self._members.items() if held]
        emptied = [each for each in self.lists if not any(path[: len(each.path)] == each.path for path in filled)]
        if emptied and emptied[0].is_allow_list:
            raise TaskError(
                f"{self._name}: that is the last exception in {escaped(emptied[0].name)} of a Deny. Without it "
                "everyone is denied, and without the statement no one is. Add another value first, or remove the "
                "statement in a task without merge."
            )
        if 0 < len(emptied) < len(self.lists):
            raise TaskError(
                f"{self._name}: this would empty {listing(each.name for each in emptied)} while "
                f"{listing(each.name for each in self.lists if each not in emptied)} still holds other values. "
                "Leave a list that everyone shares out of merge, or remove the other values in the same task."
            )
        return bool(emptied)

    def _require_lists(self) -> None:
        if missing := [".".join(each.path) for each in self.lists if not values_at(self._stored, each.path)]:
            raise TaskError(
                f"{self._name} is stored without {listing(missing)}, so it has no members there to keep. "
                "Merge only lists that it has, or replace it in a task without merge that names every member."
            )


def without_merged(statement: Statement, lists: list[MergedList]) -> Statement:
    """The statement with a placeholder for each merged list that it has."""
    for each in lists:
        if values_at(statement, each.path):
            is_principal = each.path[0] in PRINCIPAL_ELEMENTS
            statement = with_values(statement, each.path, {"AWS": "(merged)"} if is_principal else ["(merged)"])
    return statement
