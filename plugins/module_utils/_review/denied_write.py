"""`lockout`, where the stored policy already denies the caller the request that this change takes."""

from __future__ import annotations

from collections.abc import Iterator

from .._access import principals
from .._errors import TaskError
from .._policy.finding import Finding
from .case import Case
from .lockout import LockoutCheck


def denied_write(case: Case) -> Iterator[Finding]:
    """Only what is sure, in every reading."""
    meaning, deletes = case.dialect.meaning, case.plan.after is None
    action = meaning.delete_action if deletes else meaning.write_action
    if not action or not case.sides.denies_before:
        return
    sids = [LockoutCheck(case, sides, action).stored_deny() for sides in case.readings]
    if not all(sids) or not _is_bound_by_the_policy(case):
        return
    if deletes:
        what = f"Removing the last statement deletes the policy, and {sids[0]!r} denies {case.caller()} {action}"
        advice = "Take that action out of the Deny first, or run the task as a principal that it exempts."
    else:
        what = f"Statement {sids[0]!r} denies {case.caller()} {action}"
        advice = "Run the task as a principal that the Deny exempts."
    yield Finding("lockout", "lockout", sids[0], f"{what}, so AWS will refuse this change. {advice}")


def _is_bound_by_the_policy(case: Case) -> bool:
    meaning = case.dialect.meaning
    if meaning.spares_the_root_user and principals.is_root(case.caller() or ""):
        return False
    # The caller has just read the policy. If that is denied too, it is exempt in a way that a task cannot see.
    if LockoutCheck(case, case.sides, meaning.read_action).stored_deny():
        return False
    try:
        return case.dialect.grammar.has_principal or case.applies_to_caller()
    except TaskError:
        return False
