"""All that a reviewer is told about a change."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

from .._access.rows import Access, no_change, rows_between
from .._errors import escaped
from .case import Case
from .guards import UNDECIDED, Finding, Guards
from .lockout import lockouts
from .mistakes import mistakes
from .outside_account import outside_account
from .public import public
from .still_granted import still_granted

_MOST_OF_A_RULE = 20


@dataclass(frozen=True)
class Review:
    """With no arguments, that of a policy that does not change."""

    change_id: str | None = None
    access: Access = field(default_factory=no_change)
    findings: list[Finding] = field(default_factory=list)
    # Why more may change than the statements show.
    caveat: str = ""


def assess(case: Case, guards: Guards, change_id: str) -> Review:
    return Review(change_id, rows_between(case.readings, case.hints), _findings(case, guards))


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
