"""Shared statements: a task adds or removes only its own values in the lists that `merge` names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from .._errors import TaskError, listing, suggest
from .canonical import Canon
from .diff import render
from .document import PRINCIPAL_ELEMENTS, Statement, as_list, deleted_principals, principals
from .grammar import base_operator

Path = tuple[str, ...]

_MERGEABLE = ("Principal", "Action", "Resource", "NotPrincipal", "NotAction", "NotResource")
_CALLER_KEY = re.compile(r"aws:(Principal|userid|username)|kms:CallerAccount", re.IGNORECASE)
_OWN_SID = "Use a statement with its own Sid, without merge."


@dataclass(frozen=True)
class MergedList:
    """One entry of `merge`, located in the statement. A principal is one list, whatever its types."""

    name: str
    path: Path
    # A negated list of a Deny: its values are the exceptions.
    is_allow_list: bool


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
        raise TaskError(f"Statement {statement['Sid']!r}: {error}") from None
    return lists


def add_values(stored: Statement | None, ours: Statement, lists: list[MergedList], canon: Canon) -> Statement:
    if stored is None:
        if lists[0].is_allow_list:
            raise TaskError(
                f"Statement {ours['Sid']!r} does not exist, and merge never creates a Deny with a negated list: "
                "it would lock out everyone but this task's values. Create it first, in a task without merge."
            )
        return ours
    _require_same_rest(stored, ours, lists, canon)
    for each in lists:
        for path in _paths(ours, each):
            values = _values(stored, path)
            present = {canon.value(path, value) for value in values}
            offered = {canon.value(path, value): value for value in _values(ours, path)}
            new = [value for form, value in offered.items() if form not in present]
            if new:
                stored = _replace(stored, path, values + new)
    return stored


def remove_values(stored: Statement, ours: Statement, lists: list[MergedList], canon: Canon) -> Statement | None:
    """What is left, or None if that was the last value. Dropping only the element would widen access."""
    _require_same_rest(stored, ours, lists, canon)
    for each in lists:
        for path in _paths(ours, each):
            values = _values(stored, path)
            unwanted = {canon.value(path, value) for value in _values(ours, path)}
            kept = [value for value in values if canon.value(path, value) not in unwanted]
            if len(kept) < len(values):
                stored = _replace(stored, path, kept)
    emptied = [each for each in lists if not any(_values(stored, path) for path in _paths(stored, each))]
    if not emptied:
        return stored
    if emptied[0].is_allow_list:
        raise TaskError(
            f"Statement {ours['Sid']!r}: that is the last exception in {emptied[0].name} of a Deny. Without it "
            "everyone is denied, and without the statement no one is. Add another value first, or remove the "
            "statement in a task without merge."
        )
    if len(emptied) < len(lists):
        raise TaskError(
            f"Statement {ours['Sid']!r}: this would empty {listing(each.name for each in emptied)} while "
            f"{listing(each.name for each in lists if each not in emptied)} still holds other values. "
            "Leave a list that everyone shares out of merge, or remove the other values in the same task."
        )
    return None


def still_covered(remaining: Statement, ours: Statement, lists: list[MergedList], canon: Canon) -> list[str]:
    """Warnings for removed values that a wildcard in the same list still matches."""
    warnings = []
    for each in lists:
        if each.path[0] == "Condition" and not re.search("Like|Arn", base_operator(each.path[1])):
            continue
        for path in _paths(ours, each):
            patterns = [canon.value(path, value) for value in _values(remaining, path)]
            wildcards = [pattern for pattern in patterns if "*" in pattern or "?" in pattern]
            for value in _values(ours, path):
                form = canon.value(path, value)
                covering = [pattern for pattern in wildcards if fnmatchcase(form, pattern.replace("[", "[[]"))]
                if covering:
                    warnings.append(
                        f"Statement {ours['Sid']!r} still covers {value} through {listing(covering)} in {each.name}. "
                        "Narrow or remove that wildcard if the access should end."
                    )
    return warnings


def unmatched_principals(remaining: Statement, ours: Statement, lists: list[MergedList]) -> list[str]:
    """Warnings for principals that `absent` may have missed, because AWS stores them under another name."""
    element = lists[0].path[0]
    warnings = []
    if element in PRINCIPAL_ELEMENTS and principals(ours, "CanonicalUser", element):
        warnings.append(
            f"Statement {ours['Sid']!r} may still name that CanonicalUser, which AWS stores as an ARN. "
            f"Look for it under {element}.AWS, and remove it there."
        )
    if element in PRINCIPAL_ELEMENTS and (deleted := deleted_principals({"Statement": remaining})):
        warnings.append(
            f"Statement {ours['Sid']!r} still names {listing(deleted[ours['Sid']])}, a deleted role or user, which "
            "blocks writes to the policy. If it is this task's, remove it by that id."
        )
    return warnings


def mixes_callers(ours: Statement, lists: list[MergedList]) -> list[str]:
    """A merged key that names the caller is a merged Principal by another name."""
    callers = [each.name for each in lists if _CALLER_KEY.match(each.name)]
    if not callers or len(lists) == 1 or ours["Effect"] != "Allow":
        return []
    return [
        f"Statement {ours['Sid']!r} merges {listing(callers)} with another list, so each caller gets everyone's "
        "values. Unless that is meant, merge only the caller and use a policy variable in the rest."
    ]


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
        raise TaskError(f"{name} stands under two operators, so merge cannot tell which list is meant. {_OWN_SID}")

    path = found[0]
    operator = path[1] if path[0] == "Condition" else ""
    negated = "Not" in (operator or path[0])
    label = f"{operator} {path[-1]}".strip()
    if path[0] in PRINCIPAL_ELEMENTS and _names_everyone(statement[path[0]]):
        raise TaskError(f'{path[0]} "*" cannot be merged. Name the principals, or merge a condition key.')
    if negated and (statement["Effect"] != "Deny" or ":" in operator):
        raise TaskError(f"{label} cannot be merged here: removing a value would widen the statement. {_OWN_SID}")
    if not negated and (operator.endswith(("IfExists", "Null")) or operator.startswith("ForAllValues:")):
        raise TaskError(
            f"{label} cannot be merged: it also matches requests that carry none of its values. "
            f"Use a plain operator such as StringEquals. Or: {_OWN_SID}"
        )
    return MergedList(path[-1], path, is_allow_list=negated)


def _names_everyone(principal: Any) -> bool:
    return principal == "*" or (isinstance(principal, dict) and "*" in as_list(principal.get("AWS")))


def _require_same_rest(stored: Statement, ours: Statement, lists: list[MergedList], canon: Canon) -> None:
    for each in lists:
        if each.path[0] in PRINCIPAL_ELEMENTS and _names_everyone(stored.get(each.path[0])):
            raise TaskError(
                f'Statement {ours["Sid"]!r} is stored with {each.name} "*", which covers everyone. '
                "Replace it in a task without merge, or use another Sid."
            )
    theirs, mine = (_without_merged(statement, lists) for statement in (stored, ours))
    if not canon.same(theirs, mine):
        shown = render([theirs], [mine], canon)
        raise TaskError(
            f"Statement {ours['Sid']!r} differs from the stored one outside the merged lists. Make the task match "
            f"it, or use another Sid.\nStored:\n{shown.before}This task:\n{shown.after}"
        )


def _without_merged(statement: Statement, lists: list[MergedList]) -> Statement:
    """The statement with a placeholder for each merged list that it has."""
    for each in lists:
        if _values(statement, each.path):
            is_principal = each.path[0] in PRINCIPAL_ELEMENTS
            statement = _replace(statement, each.path, {"AWS": "(merged)"} if is_principal else ["(merged)"])
    return statement


def _paths(statement: Statement, merged: MergedList) -> list[Path]:
    if merged.path[0] in PRINCIPAL_ELEMENTS:
        return [(*merged.path, kind) for kind in statement.get(merged.path[0], {})]
    return [merged.path]


def _stored_key(node: dict[str, Any], name: str) -> str:
    """Condition keys ignore case, so the stored spelling can differ from the task's."""
    return name if name in node else next((key for key in node if key.lower() == name.lower()), name)


def _values(statement: Statement, path: Path) -> list[Any]:
    node: Any = statement
    for name in path:
        node = node.get(_stored_key(node, name), []) if isinstance(node, dict) else []
    return as_list(node)


def _replace(node: dict[str, Any], path: Path, value: Any) -> dict[str, Any]:
    """A copy with `value` at `path`. An empty list takes its key with it."""
    key = _stored_key(node, path[0])
    inner = _replace(node[key], path[1:], value) if len(path) > 1 else value
    if inner == []:
        return {name: other for name, other in node.items() if name != key}
    return {**node, key: inner}
