"""All that a reviewer is told about a change, and whether the task may make it."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import Any

from .._access.rows import is_gain, no_change, rows_between
from .._access.summary import summary
from .._errors import TaskError, escaped
from .._policy.canonical import Canon
from .._policy.describe import describe
from .._policy.document import Statement
from .._policy.lists import Path, members, with_values
from .._policy.plan import Change, Plan
from .case import Case
from .guards import UNDECIDED, WIDER, Finding, Guards
from .lockout import lockouts
from .mistakes import mistakes
from .outside_account import outside_account
from .public import public
from .still_granted import still_granted

_ALARMS = ("public", "outside_account", "lockout")
_MOST_OF_A_RULE = 20
_NOT_CONSIDERED = "Other policies, SCPs, ACLs and grants were not considered."


def unreviewed() -> dict[str, Any]:
    """The result's fields where nothing changes."""
    return {"access": no_change(), "findings": [], "change_id": None}


def assessed(case: Case, guards: Guards, label: str, identity: str) -> Plan:
    """The case's plan, with its review. Raises if the guards refuse it."""
    plan, access = case.plan, rows_between(case.readings, case.hints)
    findings = _findings(case, guards)
    unmeant = [each for each in findings if not guards.accepts(each.code, each.rule)]
    alarms = [
        f"{each.code.upper()}: {each.message.partition('. ')[0].rstrip('.')}."
        for each in findings
        if each.code in _ALARMS
    ]
    lines = summary(access, alarms[:6], case.dialect)
    text = "".join(f"{line}\n" for line in (*lines, f"  {_NOT_CONSIDERED} Change id: {identity}"))
    review = {"access": access, "findings": list(map(asdict, findings)), "change_id": identity}

    reasons = [f"{each.message} [refuse: {each.code}]" for each in findings if guards.refuses(each.code, each.rule)]
    if guards.refuses(WIDER, WIDER) and (access["gained"] or any(map(is_gain, access["unknown"]))):
        reasons.append(f"It {'widens' if access['gained'] else 'may widen'} access. [refuse: {WIDER}]")
    if reasons:
        reasons.append("If that is meant, name it in accept.")
    if guards.approved is not None and identity not in guards.approved:
        reasons.append(not_approved(identity))
    if reasons:
        sides = describe(plan, Canon(case.partition, case.dialect.service), all_shared=True)
        shown = f"{text}Before:\n{sides.before}After:\n{sides.after}"
        raise TaskError(f"Refused to change {label}. {' '.join(reasons[-7:])}\n{shown}", **review)
    warnings = [f"{each.message} [{each.code}]" for each in unmeant]
    return replace(plan, warnings=[*plan.warnings, *warnings], review=review, summary=text)


def not_approved(identity: str) -> str:
    return f"This change, {identity}, is not in approved. Preview it again, and have that approved."


def _findings(case: Case, guards: Guards) -> list[Finding]:
    found = [*lockouts(case), *still_granted(case)]
    if case.dialect.has_principal:
        found = [*public(case), *(() if guards.trusted is None else outside_account(case, guards.trusted)), *found]
    # One for each statement and code, whichever reading or part of it gave that. A sure one goes first.
    first: dict[tuple[str, str], Finding] = {}
    for each in sorted(found, key=lambda each: each.rule == UNDECIDED):
        first.setdefault((each.code, each.sid), each)
    counts: Counter[tuple[str, str]] = Counter()
    kept = []
    for each in (*first.values(), *mistakes(case)):
        counts[each.code, each.rule] += 1
        if counts[each.code, each.rule] <= _MOST_OF_A_RULE:
            kept.append(replace(each, message=escaped(each.message)))
    return kept


def change_id(*parts: object) -> str:
    return "chg-" + hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def plan_id(plan: Plan, place: str, canon: Canon, shared_paths: Callable[[Change], list[Path]]) -> str:
    """Of a shared statement only the values that come and go count, whoever else is in it and whoever created it."""
    versions = [side.get("Version") for side in (plan.before, plan.after) if side]
    forms = [json.dumps(list(_form(each, shared_paths(each), canon)), sort_keys=True) for each in plan.changes]
    return change_id(place, sorted(forms), len(set(versions)) > 1)


def _form(change: Change, paths: list[Path], canon: Canon) -> Iterator[object]:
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
        yield from [([each.lower() for each in path], sorted(old - new), sorted(new - old))] if old != new else []
