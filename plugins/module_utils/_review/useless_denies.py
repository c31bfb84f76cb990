"""The rule `useless_deny` of `mistake`: a new Deny that can never match, and so protects nothing.

It is refused by default, so it holds only what is sure, and nothing that the optional catalogue says. A Deny with one
wrong value among right ones still matches, and is left to the other rules.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from .._access import buckets, principals
from .._access.budget import Budget
from .._access.clauses import ACTION, OPAQUE, PRINCIPAL, RESOURCE, Clause, Rule
from .._access.keys import global_type, is_private_source_ip, misspelt_key
from .._access.moves import not_among
from .._access.search import Search
from .._policy import condition_keys as keys
from .._policy.finding import Finding
from . import issuers
from .caller_mistakes import WAYS_TO_ASSUME, way_to_assume
from .case import Case, budget
from .known_names import ACTIONS_FOR_CALLS
from .mistakes import never_matches, other_resources, other_services

_KINDS_OF_ID = (keys.ACCOUNT, keys.ORGANIZATION, keys.VPC, keys.ENDPOINT, keys.ADDRESS, keys.USER_ID)
_BOOLEANS = {"true", "false"}


def useless_denies(case: Case) -> Iterator[Finding]:
    before, steps = case.sides.denies_before, budget()
    for deny in not_among(case.sides.denies_after, before):
        if not (reason := _reason(case, deny, steps)):
            continue
        # It is not this change's fault if the Deny never matched before, or if the change only takes values from it.
        earlier = (each for each in before if each.sid == deny.sid)
        if not any(_has_only_lost_values(deny, each) or _reason(case, each, steps) for each in earlier):
            message = f"The Deny {deny.sid!r} can never match, so it protects nothing. {reason}"
            yield Finding("mistake", "useless_deny", deny.sid, message)


def _has_only_lost_values(new: Rule, old: Rule) -> bool:
    had = {each.kind: each.members for each in old.clauses}
    return had.keys() == {each.kind for each in new.clauses} and all(
        each.members <= had[each.kind] for each in new.clauses
    )


def _reason(case: Case, deny: Rule, steps: Budget) -> str | None:
    reasons = itertools.chain(
        _in_resources(case, deny, steps),
        _in_actions(case, deny),
        (reason for test in deny.conditions for reason in _in_a_test(case, test)),
        _contradictions(case, deny, steps),
    )
    return next(reasons, None)


def _listed(deny: Rule, element: str) -> Clause | None:
    """The Action or Resource of the Deny. None for a NotAction or NotResource."""
    clause = deny.element(element)
    return clause if clause and clause.operator != OPAQUE and not clause.negated else None


def _in_resources(case: Case, deny: Rule, steps: Budget) -> Iterator[str]:
    if case.dialect.grammar.has_resource and not any(each.key.endswith(RESOURCE) for each in deny.clauses):
        yield "It has no Resource. Add one."
    if not (resources := _listed(deny, RESOURCE)):
        return
    faults = [text for _rule, text in other_resources(case, resources, steps)]
    faults += [
        f"The Resource {each!r} is not an ARN. Give the ARN."
        for each in resources.values
        if not each.startswith(("arn:", "*", "${"))
    ]
    if faults and len(faults) == len(resources.values):
        yield faults[0]
    actions = _listed(deny, ACTION)
    pairs = list(itertools.product(actions.values, resources.values)) if actions else []
    if pairs and all(buckets.never_go_together(*each) for each in pairs):
        action, resource = pairs[0]
        yield f"{action} does not apply to {resource}. A bucket's ARN has no slash, and its objects' ARNs have one."


def _in_actions(case: Case, deny: Rule) -> Iterator[str]:
    if not (actions := _listed(deny, ACTION)):
        return
    faults = [_in_an_action(case, deny, actions.with_values([each])) for each in actions.values]
    if faults and all(faults):
        yield faults[0]


def _in_an_action(case: Case, deny: Rule, alone: Clause) -> str:
    """Empty if there can be a request for it."""
    action = alone.values[0]
    for _rule, text in other_services(case, alone):
        return text
    if action.lower() in ACTIONS_FOR_CALLS and case.is_on_aws:
        return f"{action} is an API call, not an action. Did you mean {ACTIONS_FOR_CALLS[action.lower()]!r}?"
    callers = deny.principal_names
    if action in WAYS_TO_ASSUME and callers and "*" not in callers and action not in map(way_to_assume, callers):
        return f"{principals.shown(callers[0])} assumes a role with {way_to_assume(callers[0])}. Deny that action."
    return ""


def _in_a_test(case: Case, test: Clause) -> Iterator[str]:
    """A negated test that matches no value always holds, and so does one with IfExists on a key that is missing."""
    if test.needs_its_key or (test.operator == "Null" and test.members == {"false"}):
        if meant := misspelt_key(test.key):
            yield f"No request carries {test.key}. Did you mean {meant!r}?"
        issuer, claim = issuers.issuer_and_claim(test.key) or ("", "")
        if issuer and test.key != f"{issuer}:{claim}":
            yield f"No token carries {test.key}. Did you mean '{issuer}:{claim}'?"
    if test.needs_its_key:
        faults = [_in_a_value(case, test, each) for each in test.values]
        if faults and all(faults):
            yield faults[0]


def _in_a_value(case: Case, test: Clause, value: str) -> str:
    """Empty if it may match. AWS may read more spellings of a date, a number or a boolean than we do."""
    if "${" in value or test.scale in ("Date", "Numeric"):
        return ""
    # Such a value never has a * in it, and is never true or false.
    holds_an_id = test.name == principals.ARN or keys.condition_key(test.name).value in _KINDS_OF_ID
    if test.operator == "Bool":
        return f"{test.key} is not true or false. Use Null for that." if holds_an_id else ""
    if test.operator.startswith("StringEquals") and holds_an_id and "*" in value:
        return f"The * in {value!r} is not a wildcard under {test.operator}. Use StringLike for {test.key}."
    if test.operator.startswith("String") and global_type(test.key) == "IPAddress" and re.search("/[0-9]+$", value):
        return f"{test.operator} does not read {value!r} as a range. Use IpAddress for {test.key}."
    if is_private_source_ip(test.key, value) and not case.is_on_aws:
        return ""
    return never_matches(case, test, value) or ""


def _contradictions(case: Case, deny: Rule, steps: Budget) -> Iterator[str]:
    """Without what the search might read too strictly: forms of callers, and values that it cannot parse."""
    clauses = [
        each
        for each in deny.clauses
        if each.dimension != PRINCIPAL
        and (each.negated or each.operator not in (ACTION, RESOURCE))
        and not (each.scale and len(each.bounds) < len(each.values))
        and not (each.operator in ("Null", "Bool") and not {value.lower() for value in each.values} <= _BOOLEANS)
    ]
    if not clauses:
        return
    anything, requests = Search([], case.hints, steps), Rule(tuple(clauses))
    if not anything.find(requests).possible:
        yield "No request meets all of it. Check its conditions, NotAction and NotResource."
    elif not anything.find(requests, case.from_now_on).possible:
        yield "Its date has passed. Check that date."
