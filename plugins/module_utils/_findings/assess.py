"""All that a reviewer is told about a change."""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import field, replace

from .._access.rows import Access, no_change, rows_between
from .._errors import escaped
from .._frozen import frozen
from .admin import admin
from .any_source import any_source
from .case import Case
from .denied_grants import breaks_grant, useless_allows
from .guards import UNDECIDED, Finding, Guards
from .lifts_deny import lifts_deny
from .lockout import lockouts
from .loosens import loosens
from .mistakes import mistakes
from .outside_account import outside_account
from .public import public
from .still_granted import still_granted

_MOST_OF_A_RULE = 20


@frozen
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
    found: list[Finding] = []
    if case.dialect.grammar.has_principal:
        found += public(case)
        if guards.trusted is not None:
            found += outside_account(case, guards.trusted)
        # No more would be shown. But a guard could refuse an undecided one that comes later.
        found += any_source(case) if guards.refuse else itertools.islice(any_source(case), _MOST_OF_A_RULE)
    for check in (admin, loosens, lifts_deny, breaks_grant, lockouts, still_granted):
        found += check(case)
    # One for each statement and code, whichever reading or part of it gave that. A sure one goes first.
    first: dict[tuple[str, str], Finding] = {}
    for each in sorted(found, key=lambda each: each.rule == UNDECIDED):
        first.setdefault((each.code, each.sid), each)
    counts: Counter[tuple[str, str]] = Counter()
    kept = []
    for each in (*first.values(), *mistakes(case), *dict.fromkeys(useless_allows(case))):
        counts[each.code, each.rule] += 1
        if counts[each.code, each.rule] <= _MOST_OF_A_RULE:
            kept.append(replace(each, message=escaped(each.message)))
    return kept
