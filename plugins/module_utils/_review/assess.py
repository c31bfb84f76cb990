"""All that a reviewer is told about a change."""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import dataclass, field, replace

from .._access.rows import Access, no_change, rows_between
from .._errors import escaped
from .._policy.finding import Finding
from .admin import admin
from .any_source import any_source
from .case import Case
from .ceilings import shut_ceilings
from .codes import UNDECIDED
from .denied_grants import breaks_grant, may_break_grant, useless_allows
from .guards import Guards
from .lifts_deny import lifts_deny
from .lockout import denied_write, lockouts
from .loosens import loosens
from .mistakes import mistakes
from .outside_account import outside_account
from .public import public
from .still_granted import still_granted
from .useless_denies import useless_denies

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
    found: list[Finding] = []
    if case.dialect.grammar.has_principal:
        found += public(case)
        trusted = guards.find_trusted() if guards.find_trusted else guards.trusted
        if trusted is not None:
            found += outside_account(case, trusted)
        # Only the first few are shown, so the rest is skipped, unless `refuse` could apply to one of them.
        found += any_source(case) if guards.refuse else itertools.islice(any_source(case), _MOST_OF_A_RULE)
    for check in (
        admin,
        loosens,
        lifts_deny,
        breaks_grant,
        may_break_grant,
        denied_write,
        lockouts,
        shut_ceilings,
        still_granted,
    ):
        found += check(case)
    counts: Counter[tuple[str, str]] = Counter()
    kept = []
    for each in (
        *_one_for_each_rule(found),
        *useless_denies(case),
        *mistakes(case),
        *dict.fromkeys(useless_allows(case)),
    ):
        counts[each.code, each.rule] += 1
        if counts[each.code, each.rule] <= _MOST_OF_A_RULE:
            kept.append(replace(each, message=escaped(each.message)))
    return kept


def _one_for_each_rule(found: list[Finding]) -> list[Finding]:
    """One finding for each statement and rule. Each rule keeps its own, so accepting one never hides another."""
    first: dict[tuple[str, str, str], Finding] = {}
    for each in sorted(found, key=lambda each: each.rule == UNDECIDED):
        # If a code has only one rule, the rule has the code's name. A sure finding of it replaces an undecided one.
        if each.rule != UNDECIDED or (each.code, each.code, each.sid) not in first:
            first.setdefault((each.code, each.rule, each.sid), each)
    return list(first.values())
