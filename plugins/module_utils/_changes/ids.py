"""Change ids. People store them, so the same change has to keep its id in every release."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator

from .._aws.iam import Entity
from .._policy.canonical import Canon
from .._policy.claims import Edit
from .._policy.document import Statement
from .._policy.lists import Path, members, with_values
from .._policy.plan import Plan, StatementChange


def change_id(*parts: object) -> str:
    return "chg-" + hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def id_of_all(ids: Collection[str | None]) -> str | None:
    """One id for exactly these changes."""
    if len(ids) < 2:
        return next(iter(ids), None)
    return change_id(*sorted(map(str, ids)))


def attachment_id(account: str, entity: Entity, policy_arn: str, *, attaches: bool) -> str:
    name = entity.name if entity.kind == "role" else f"{entity.kind}/{entity.name}"
    return change_id(account, name.lower(), policy_arn.lower(), attaches)


def edit_id(plan: Plan, edit: Edit, place: str, canon: Canon) -> str:
    """Of a shared statement only the values that come and go count, whoever else is in it and whoever created it."""
    versions = [side.get("Version") for side in (plan.before, plan.after) if side]
    forms = [json.dumps(list(_form(each, _shared_paths(each, edit), canon)), sort_keys=True) for each in plan.changes]
    return change_id(place, sorted(forms), len(set(versions)) > 1)


def _shared_paths(change: StatementChange, edit: Edit) -> list[Path]:
    sides = [side for side in (change.before, change.after) if side]
    merged = [path for side in sides for each in change.lists for path in each.paths(side)]
    return merged or [path for side in sides for path in edit.member_lists(side)]


def _form(change: StatementChange, paths: list[Path], canon: Canon) -> Iterator[object]:
    def rest(statement: Statement) -> Statement:
        for path in paths:
            statement = with_values(statement, path, []) if members(statement, path, canon) else statement
        return canon.statement(statement)

    before, after = change.before, change.after
    if paths:
        before, after = before or after, after or before
    yield [side and rest(side) for side in (before, after)]
    for path in sorted(set(paths)):
        old, new = (members(side or {}, path, canon) for side in (change.before, change.after))
        if old != new:
            yield [each.lower() for each in path], sorted(old - new), sorted(new - old)
