"""Allows that a Deny cancels. That is `breaks_grant` if the Deny is new, and a `mistake` if the Allow is."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .._access.budget import Budget
from .._access.clauses import ACTION, PRINCIPAL, Clause, Rule, lacking
from .._access.moves import only_in
from .._access.readings import Sides
from .._access.search import Search
from .._access.wording import actions_in_words, in_a_sentence, principals_in_words
from .._errors import listing
from .._policy.finding import Finding
from . import headers
from .case import Case
from .codes import undecided
from .real_requests import impossible_requests, made_by

_STEPS_FOR_A_CHECK = 100_000
_STEPS_FOR_A_PRINCIPAL = 1_000
_ADVICE = (
    "Unless that is meant, make an exception in the Deny. To exempt AWS's services, add a BoolIfExists test that "
    "aws:PrincipalIsAWSService is false."
)
_SOURCE = "aws:sourceaccount"
# From some Denies to the search for requests that can be made, and that get past them.
_NotDeniedBy = Callable[[list[Rule]], Search]


@dataclass(frozen=True)
class _GrantPart:
    """A part of a grant that is of no use unless some of its requests get through."""

    principal: str
    actions: list[str]
    # The account for which a service acts. Empty for any.
    account: str
    requests: Rule


def breaks_grant(case: Case) -> Iterator[Finding]:
    for sides in case.readings:
        new_denies = list(only_in(sides.denies_after, sides.denies_before))
        if not new_denies:
            continue
        not_denied_by = _searches(case, sides)
        before, after = not_denied_by(sides.denies_before), not_denied_by(sides.denies_after)
        losses_by_deny: dict[str, list[str]] = {}
        for allow in sides.allows_after:
            versions = [old for old in sides.allows_before if old.sid == allow.sid or old.signature == allow.signature]
            if not versions:
                continue
            parts_by_deny: dict[str, list[_GrantPart]] = {}
            for part in _vital_parts(case, allow, new_denies):
                answer = after.find(allow, part.requests)
                if answer.example or not any(before.find(each, part.requests).possible for each in versions):
                    continue
                sids = _stopping(not_denied_by, new_denies, allow, part.requests)
                if sids and answer.possible:
                    doubt = f"Statement {sids[0]!r} may deny all that {allow.sid!r} grants."
                    yield undecided("breaks_grant", sids[0], doubt)
                elif sids:
                    parts_by_deny.setdefault(sids[0], []).append(part)
            for sid, parts in parts_by_deny.items():
                losses_by_deny.setdefault(sid, []).append(_loss_in_words(case, parts, allow.sid))
        for sid, losses in losses_by_deny.items():
            message = f"Because of the Deny {sid!r}, {'; '.join(losses)}. {_ADVICE}"
            yield Finding("breaks_grant", "breaks_grant", sid, message)


def may_break_grant(case: Case) -> Iterator[Finding]:
    """A Deny that stops a service unless it sends a header that it is not known to send. Either of the two is new."""
    sides = case.sides
    had, not_denied_by = {each.signature for each in sides.old}, _searches(case, sides)
    anything = not_denied_by([])
    for deny, allow in itertools.product(sides.denies_after, sides.allows_after):
        if {deny.signature, allow.signature} <= had:
            continue
        for name in allow.principal_names:
            if not (keys := [each.key for each in deny.conditions if each.name in headers.in_doubt(name)]):
                continue
            writes = Rule((*made_by(name, case).clauses, Clause(ACTION, ACTION, ("s3:PutObject",))))
            without = Rule(lacking(keys))
            past_it = not_denied_by([deny])
            needs_one = past_it.find(allow, writes).example and not past_it.find(allow, writes, without).possible
            if needs_one and anything.find(allow, writes, without).example:
                message = (
                    f"The Deny {deny.sid!r} stops {_who(case, [name])}, which {allow.sid!r} lets write, unless it "
                    f"sends {listing(keys)}. It is not known to. Check that its objects arrive, or exempt it."
                )
                yield Finding("breaks_grant", "missing_header", deny.sid, message)


def useless_allows(case: Case) -> Iterator[Finding]:
    """Only what is proven, in the usual reading."""
    sides = case.sides
    denies, now = sides.denies_after, case.from_now_on
    if not denies and not now.clauses:
        return
    not_denied_by = _searches(case, sides)
    anything, past_the_denies = not_denied_by([]), not_denied_by(denies)
    for allow in only_in(sides.allows_after, sides.allows_before):
        if now.clauses and not anything.find(allow, now).possible:
            if anything.find(allow).possible:
                message = f"Statement {allow.sid!r} has expired, so it allows nothing. Check its date."
                yield Finding("mistake", "expired", allow.sid, message)
            continue
        if not denies:
            continue
        losers, sids = [], []
        for name, requests in _by_principal(case, allow):
            if not past_the_denies.find(allow, requests).possible and anything.find(allow, requests).possible:
                losers.append(name)
                sids += _stopping(not_denied_by, denies, allow, requests)
        if losers:
            culprits = in_a_sentence([repr(each) for each in dict.fromkeys(sids)])
            message = (
                f"Statement {allow.sid!r} gives {_who(case, losers)} nothing, because {culprits} denies all of it. "
                "Ask the owner of the Deny for an exception."
            )
            yield Finding("mistake", "always_denied", allow.sid, message)


def _searches(case: Case, sides: Sides) -> _NotDeniedBy:
    """They share one budget, which grows with the principals, as each is looked at alone."""
    names = sum(len(each.values) for each in sides.clauses() if each.operator == PRINCIPAL or each.name == _SOURCE)
    steps = Budget(_STEPS_FOR_A_CHECK + names * _STEPS_FOR_A_PRINCIPAL)
    return lambda denies: Search([*denies, *impossible_requests(case)], case.hints, steps)


def _vital_parts(case: Case, allow: Rule, new_denies: list[Rule]) -> Iterator[_GrantPart]:
    """A principal's whole grant. But a service needs each of its actions, for each account that it acts for."""
    listed = allow.listed(ACTION)
    actions = list(listed.values) if listed else ["*"]
    accounts: list[str] = []
    if any(test.name == _SOURCE for deny in new_denies for test in deny.conditions):
        tests = (each for each in allow.conditions if each.name == _SOURCE and each.asks_for_one_of_its_values)
        accounts = [value for each in tests for value in each.values if value.isdigit()]
    for name, requests in _by_principal(case, allow):
        if not name.startswith("Service:"):
            yield _GrantPart(name, actions, "", requests)
            continue
        for action, account in itertools.product(actions, accounts or [""]):
            clauses = [*requests.clauses, Clause(ACTION, ACTION, (action,))]
            if account:
                clauses.append(Clause(_SOURCE, "StringEquals", (account,)))
            yield _GrantPart(name, [action], account, Rule(tuple(clauses)))


def _loss_in_words(case: Case, lost: list[_GrantPart], sid: str) -> str:
    who = _who(case, list(dict.fromkeys(each.principal for each in lost)))
    what = actions_in_words(list(dict.fromkeys(action for each in lost for action in each.actions)))
    accounts = list(dict.fromkeys(each.account for each in lost if each.account))
    acting_for = f" for {listing(accounts, most=10)}" if accounts else ""
    return f"{who} can no longer {what}{acting_for}, which {sid!r} grants"


def _by_principal(case: Case, allow: Rule) -> Iterator[tuple[str, Rule]]:
    """Each principal of the statement, with its requests from now on."""
    for name in allow.principal_names or ("*",):
        yield name, Rule((*made_by(name, case).clauses, *case.from_now_on.clauses))


def _stopping(not_denied_by: _NotDeniedBy, denies: list[Rule], allow: Rule, requests: Rule) -> list[str]:
    """The Sids of the Denies that each stop all these requests, or else of those that stop some."""
    anything = not_denied_by([])
    involved = [each for each in denies if anything.find(allow, requests, each).possible]
    enough = [each for each in involved if not not_denied_by([each]).find(allow, requests).possible]
    return [each.sid for each in enough or involved]


def _who(case: Case, names: list[str]) -> str:
    if not case.dialect.grammar.has_principal:
        return "whoever has this policy"
    return in_a_sentence(["its callers" if each == "*" else principals_in_words([each]) for each in names])
