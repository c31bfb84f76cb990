"""The rule `useless_deny` of `mistake`: a new Deny that can never match, and so protects nothing.

It is refused by default, so it holds only what is sure, and nothing that the optional catalogue says. A Deny with one
wrong value among right ones still matches, and is left to the other rules.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._access import principals
from .._access.budget import Budget
from .._access.clauses import ACTION, PRINCIPAL, RESOURCE, Clause, Rule
from .._access.keys import global_type, is_private_source_ip, misspelt_key
from .._access.moves import not_among
from .._access.search import Search
from .._policy import condition_keys as keys
from .._policy.finding import Finding
from . import issuers
from .case import Case, budget
from .known_names import api_call
from .mistakes import WAYS_TO_ASSUME, never_matches, way_to_assume
from .refused_by_aws import BUCKET_OR_OBJECT, misfit, other_resources, other_services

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


def _reason(case: Case, deny: Rule, steps: Budget) -> str:
    """Why it can never match. Here and below, empty if it may."""
    in_tests = (_in_a_test(case, test) for test in deny.conditions)
    return (
        _in_resources(case, deny, steps)
        or _in_actions(case, deny)
        or next(filter(None, in_tests), "")
        or _contradiction(case, deny, steps)
    )


def _if_all_are_wrong(faults: list[str]) -> str:
    return faults[0] if faults and all(faults) else ""


def _in_resources(case: Case, deny: Rule, steps: Budget) -> str:
    if case.dialect.grammar.has_resource and not any(each.key.endswith(RESOURCE) for each in deny.clauses):
        return "It has no Resource. Add one."
    if not (resources := deny.listed(RESOURCE)):
        return ""
    faults = [text for _rule, text in other_resources(case, resources, steps)]
    no_arns = (each for each in resources.values if not each.startswith(("arn:", "*", "${")))
    faults += [f"The Resource {each!r} is not an ARN. Give the ARN." for each in no_arns]
    if faults and len(faults) == len(resources.values):
        return faults[0]
    return f"{text}. {BUCKET_OR_OBJECT}" if (text := misfit(deny)) else ""


def _in_actions(case: Case, deny: Rule) -> str:
    if not (actions := deny.listed(ACTION)):
        return ""
    return _if_all_are_wrong([_in_an_action(case, deny, actions.with_values([each])) for each in actions.values])


def _in_an_action(case: Case, deny: Rule, alone: Clause) -> str:
    action = alone.values[0]
    for _rule, text in other_services(case, alone):
        return text
    if (text := api_call(action)) and case.is_on_aws:
        return text
    callers = deny.principal_names
    if action in WAYS_TO_ASSUME and callers and "*" not in callers and action not in map(way_to_assume, callers):
        return f"{principals.shown(callers[0])} assumes a role with {way_to_assume(callers[0])}. Deny that action."
    return ""


def _in_a_test(case: Case, test: Clause) -> str:
    """A negated test that matches no value always holds, and so does one with IfExists on a key that is missing."""
    if test.needs_its_key or (test.operator == "Null" and test.members == {"false"}):
        if meant := misspelt_key(test.key):
            return f"No request carries {test.key}. Did you mean {meant!r}?"
        issuer, claim = issuers.issuer_and_claim(test.key) or ("", "")
        if issuer and test.key != f"{issuer}:{claim}":
            return f"No token carries {test.key}. Did you mean '{issuer}:{claim}'?"
    return _if_all_are_wrong([_in_a_value(case, test, each) for each in test.values]) if test.needs_its_key else ""


def _in_a_value(case: Case, test: Clause, value: str) -> str:
    """AWS may read more spellings of a date, a number or a boolean than we do."""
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


def _contradiction(case: Case, deny: Rule, steps: Budget) -> str:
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
        return ""
    anything, requests = Search([], case.hints, steps), Rule(tuple(clauses))
    if not anything.find(requests).possible:
        return "No request meets all of it. Check its conditions, NotAction and NotResource."
    return "" if anything.find(requests, case.from_now_on).possible else "Its date has passed. Check that date."
