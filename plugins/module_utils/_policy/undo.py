"""The `undo` result, and the claims that its items become when they are given as `edits`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

from .._errors import TaskError
from .canonical import Canon
from .claims import Claim
from .diff import render
from .document import PRINCIPAL_ELEMENTS, Statement, as_list, by_sid, name_of, sid_of
from .draft import Draft
from .lists import member, members, values_at, with_values
from .plan import Plan
from .shared import MergedList, SharedStatement, Values, merged_lists
from .text import exact_data, load, minify, scalar_text
from .validate import check_names

_KEYS = ("sid", "restore", "instead_of", "merge", "lifts_revocation")
# What Ansible puts into a result where it holds the value of a secret option.
_MASKS = ("********", "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER")


def undo_items(plan: Plan, canon: Canon) -> list[dict[str, Any]]:
    """One item for each changed Sid: what was there before, and what the plan puts instead.

    Statements that have no Sid get an item for each content.
    """
    before, after = by_sid(plan.before), by_sid(plan.after)
    items: dict[tuple[str, str], dict[str, Any]] = {}
    for change in plan.changes:
        for statement in (change.before, change.after):
            if statement is None:
                continue
            sid, content = sid_of(statement), ""
            old, new = before.get(sid, []), after.get(sid, [])
            if not sid:
                content = canon.text(statement)
                old = [each for each in old if canon.text(each) == content]
                new = [each for each in new if canon.text(each) == content]
            item: dict[str, Any] = {"sid": sid, "restore": old, "instead_of": new}
            if change.lists:
                item["merge"] = [each.name for each in change.lists]
            if plan.edit.is_a_revocation:
                item["lifts_revocation"] = True
            items[sid, content] = item
    return list(exact_data(list(items.values())))


def is_undo_item(item: dict[str, Any]) -> bool:
    return "restore" in item or "instead_of" in item


def is_undo_claim(claim: Claim) -> bool:
    return isinstance(claim, (_Restore, _RestoreValues))


def sids_of_an_undone_revocation(claims: list[Claim]) -> set[str]:
    return {sid_of(each.statement) for each in claims if isinstance(each, _Restore) and each.lifts_revocation}


def undo_claim(item: dict[str, Any]) -> Claim:
    """Its statements are not checked: AWS has stored them, and they go back as they were."""
    check_names(item, _KEYS, "a key of an item of undo")
    sid = sid_of({"Sid": item.get("sid")})
    old, new = (load(item.get(key), key) for key in ("restore", "instead_of"))
    names = [scalar_text(name) for name in as_list(item.get("merge", []))]
    if not (isinstance(old, list) and isinstance(new, list) and all(_is_statement(each, sid) for each in old + new)):
        raise TaskError("It is not an item of a task's undo. Pass that result on as it is.")
    if any(mask in minify(old + new) for mask in _MASKS):
        raise TaskError("Ansible has masked a secret in it, so it cannot be restored. Write the statement in a task.")
    if names and max(len(old), len(new)) == 1:
        lists = merged_lists(new[0] if new else old[0], names)
        return _RestoreValues({"Sid": sid}, old[0] if old else None, new[0] if new else None, lists)
    return _Restore({"Sid": sid}, old, new, item.get("lifts_revocation") is True)


@dataclass(frozen=True)
class _Restore:
    """Puts the `old` statements back in place of the `new` ones, unless someone has changed those since."""

    adds: ClassVar[bool] = True
    statement: Statement
    old: list[Statement]
    new: list[Statement]
    lifts_revocation: bool = False

    def apply(self, draft: Draft) -> None:
        sid, canon = self.statement["Sid"], draft.canon
        old, new = (Counter(map(canon.text, side)) for side in (self.old, self.new))
        ours = [each for each in draft.statements if sid_of(each) == sid]
        if not sid:
            ours = [each for each in ours if canon.text(each) in old + new]
        current = Counter(map(canon.text, ours))
        if current == new:
            draft.set_whole([*(each for each in draft.statements if each not in ours), *self.old])
        elif current != old:
            raise _changed_since(self.statement, self.new, ours, canon)


@dataclass(frozen=True)
class _RestoreValues:
    """Undoes a merge: puts back the values that it removed and removes those that it added. Later members stay."""

    adds: ClassVar[bool] = True
    statement: Statement
    old: Statement | None
    new: Statement | None
    lists: list[MergedList]

    def apply(self, draft: Draft) -> None:
        old, new, canon = self.old, self.new, draft.canon
        returning, leaving = self._only_in(old, new, canon), self._only_in(new, old, canon)
        known = [each for each in (old, new) if each]
        shared = draft.shared(self.lists)
        draft.added.append(returning)
        if any(leaving):
            draft.removed.append(leaving)
        if not shared:
            if not new:
                draft.set_shared(old)
            elif any(returning):
                raise _changed_since(self.statement, [new], [], canon)
            return
        has_known_rest = any(map(shared.has_rest_of, known))
        if not has_known_rest:
            # Someone has updated the rest since. Our values can leave that, but must not join it.
            if any(returning) or (old and new and not SharedStatement(old, self.lists, canon).has_rest_of(new)):
                raise _changed_since(self.statement, [new] if new else [], draft.statements, canon)
            shared.require_same_kind(known[0])
        elif old and new and not shared.has_rest_of(old):
            # The old rest is not what someone who has joined since asked for.
            joined = self._only_in(self._only_in(shared.statement(), new, canon).statement, old, canon)
            if any(joined):
                raise _changed_since(self.statement, [new], draft.statements, canon)
        shared.add(returning)
        shared.remove(leaving)
        if shared.is_emptied():
            draft.set_shared(None)
        elif old and has_known_rest and not shared.has_rest_of(old):
            draft.set_shared(shared.with_rest_of(old))

    def _only_in(self, one: Statement | None, other: Statement | None, canon: Canon) -> Values:
        """The merged values that `one` has and `other` lacks."""
        if not one:
            return Values(self.statement, self.lists)
        statement = one
        for each in self.lists:
            for path in each.paths(one):
                theirs = members(other or {}, path, canon)
                own = [value for value in values_at(statement, path) if member(path, value, canon) not in theirs]
                statement = with_values(statement, path, own)
        return Values(statement, self.lists)


def _changed_since(which: Statement, left: list[Statement], stored: list[Statement], canon: Canon) -> TaskError:
    shown = render(left, stored, canon)
    return TaskError(
        f"Statement {name_of(which)!r} has changed since the task that is being undone, so nothing was undone. "
        f"To undo the rest, leave its item out.\nThe task left:\n{shown.before}Stored now:\n{shown.after}"
    )


def _is_statement(item: object, sid: str) -> bool:
    if not isinstance(item, dict) or sid_of(item) != sid or "Effect" not in item:
        return False
    condition = item.get("Condition", {})
    if not isinstance(condition, dict):
        return False
    principals = [item[name] for name in PRINCIPAL_ELEMENTS if item.get(name, "*") != "*"]
    return all(isinstance(each, dict) for each in (*condition.values(), *principals))
