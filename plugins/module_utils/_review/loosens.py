"""`loosens`: a grant no longer has a limit that it had.

A limit is a statement's Principal, its Resource, or one test in its Condition. The question is whether the new
statement lets through a request that was not allowed before and that the old limit would have stopped. One more member
in a list, such as another account or prefix, does not count.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._access import principals
from .._access.budget import Budget, Spent
from .._access.clauses import ACTION, ELEMENTS, OPAQUE, PRINCIPAL, RESOURCE, Clause, Rule
from .._access.moves import not_among
from .._access.readings import Sides
from .._access.rows import operator_of
from .._access.wording import in_a_sentence, principals_in_words, requirement_in_words, shown_value
from .._policy import condition_keys as keys
from .._policy.finding import Finding
from .case import Case
from .codes import undecided
from .mistakes import never_matches, never_sent, wrong_operator
from .named_values import (
    ACCOUNT_KEYS,
    IN_ONE_ORGANIZATION,
    ORGANIZATION_KEYS,
    PATH_KEYS,
    WILDCARD,
    count_of_wildcards,
    fixed_start,
    is_the_own_side,
    names_one,
)
from .real_requests import reaching_the_policy

# As in arn:aws:cloudtrail:*:111122223333:trail/*, which says no more than aws:SourceAccount does.
_ALL_OF_ONE_ACCOUNT = re.compile(r"arn:[^:]+:[^:]+:\*:[0-9]{12}:([a-z]+[/:])?\*")
_OF_THE_CALLER = keys.keys_about(keys.CALLER, values=(keys.ACCOUNT, keys.ORGANIZATION, keys.PATH))
_ACCOUNT_OF_AN_ARN = "arn:[^:*]+:[^:]+:[^:]*:([0-9]{12}):"
# For each pair of keys, the pattern that finds the value of the first in that of the second.
_FOLLOWS_FROM = {
    ("aws:sourceaccount", "aws:sourcearn"): _ACCOUNT_OF_AN_ARN,
    ("aws:sourceowner", "aws:sourcearn"): _ACCOUNT_OF_AN_ARN,
    ("aws:sourceowner", "aws:sourceaccount"): "([0-9]{12})$",
    ("aws:principalorgid", "aws:principalorgpaths"): IN_ONE_ORGANIZATION.pattern,
    ("aws:sourceorgid", "aws:sourceorgpaths"): IN_ONE_ORGANIZATION.pattern,
}


def loosens(case: Case) -> Iterator[Finding]:
    for sides in case.readings:
        pairs = list(_versions(sides))
        if not pairs:
            continue
        newly_allowed = case.search([*sides.old, *sides.denies_after])
        real = reaching_the_policy(case)
        lost_limits: dict[str, list[str]] = {}
        for old, new in pairs:
            for limit in _limits_not_plainly_kept(case, old, new):
                within = _still_within(case, old, limit, new)
                answer = newly_allowed.avoiding(within).find(new, _same_grant(old, limit, new), real)
                if answer.example:
                    lost_limits.setdefault(new.sid, []).append(_in_words(case, old, limit, new))
                elif answer.possible:
                    doubt = f"Statement {new.sid!r} may no longer be limited by {limit.key}."
                    yield undecided("loosens", new.sid, doubt)
        for sid, losses in lost_limits.items():
            what = ", and ".join(dict.fromkeys(losses))
            yield Finding("loosens", "loosens", sid, f"Statement {sid!r} {what}. Check that this is meant.")


def _versions(sides: Sides) -> Iterator[tuple[Rule, Rule]]:
    """Each old Allow with each new one that may take its place."""
    before, after = sides.allows_before, sides.allows_after
    gone = set(not_among(before, after))
    old_sids, new_sids = {each.sid for each in before}, {each.sid for each in after}
    limited = [each for each in before if each.conditions or each in gone]
    for new in not_among(after, before):
        for old in limited:
            if old not in gone:
                is_pair = _overrides(new, old)
            else:
                # Two statements that are each edited under their own Sid have nothing to do with each other.
                is_pair = old.sid == new.sid or old.sid not in new_sids or new.sid not in old_sids
            if is_pair:
                yield old, new


def _overrides(new: Rule, old: Rule) -> bool:
    """Whether the old statement stays, while the new one gives the same to the same principal and tests no more."""
    if not set(old.principal_names).intersection(new.principal_names) - {"*"}:
        return False
    if not {each.name for each in new.conditions} <= {each.name for each in old.conditions}:
        return False
    for name in (ACTION, RESOURCE):
        was, now = old.element(name), new.element(name)
        if now and not (was and was.implies(now)):
            return False
    return True


def _limits_not_plainly_kept(case: Case, old: Rule, new: Rule) -> Iterator[Clause]:
    """The old statement's limits that the new one does not plainly keep."""
    for limit in old.clauses:
        if limit.name in (ACTION, principals.IAM_ALLOWS):
            continue
        if any(each.implies(limit) for each in new.clauses):
            continue
        if limit.operator == PRINCIPAL and not _could_widen(limit, new):
            continue
        if limit.name == RESOURCE and not _reaches_further(limit, new):
            continue
        is_by_account = all(map(_ALL_OF_ONE_ACCOUNT.fullmatch, limit.values)) and limit.dimension != PRINCIPAL
        if is_by_account and any(_lists_source_accounts(each) for each in new.conditions):
            continue
        if (
            _is_replaced_by_a_tighter_one(limit, old, new)
            or _is_respelled(limit, new)
            or _is_repaired(case, limit, old, new)
        ):
            continue
        yield limit


def _reaches_further(old: Clause, new: Rule) -> bool:
    """Whether a new Resource takes in an old one and more, or a NotResource is involved."""
    now = new.element(RESOURCE)
    if not now:
        return False
    if old.negated or now.negated:
        return True
    # There, a service chooses each account's path itself.
    if all("/AWSLogs/" in each for each in now.values) and all(
        each.startswith("Service:") for each in new.principal_names or "*"
    ):
        return False
    return any(_covers_an_earlier_value(now, each, [old]) for each in now.values if each not in old.members)


def _is_repaired(case: Case, limit: Clause, old: Rule, new: Rule) -> bool:
    """Whether a test that was a `mistake` gives way to another. Simply to drop it is no repair."""
    if limit.name in ELEMENTS:
        return False
    added = [test for test in new.conditions if not any(each.implies(test) for each in old.conditions)]
    added = [test for test in added if test.needs_its_key or test.kind == limit.kind]
    if any(wrong_operator(limit)) and any((test.name, test.members) == (limit.name, limit.members) for test in added):
        return True
    is_dead = all(
        never_matches(case, limit, each) or any(never_sent(old, limit.with_values([each]))) for each in limit.values
    )
    return is_dead and any(set(test.values).isdisjoint({"*"}) for test in added)


def _is_replaced_by_a_tighter_one(limit: Clause, old: Rule, new: Rule) -> bool:
    """The engine takes keys to be independent, so it cannot see that one of them follows from another."""
    if not limit.asks_for_one_of_its_values:
        return False
    now_names_its_callers = new.principal_names and not any("*" in each for each in new.principal_names)
    if limit.name in _OF_THE_CALLER and "*" in old.principal_names and now_names_its_callers:
        return True
    for test in new.conditions:
        pattern = _FOLLOWS_FROM.get((limit.name, test.name))
        if pattern and test.needs_its_key:
            matches = [re.match(pattern, each) for each in test.values]
            if all(each and each[1] in limit.values for each in matches):
                return True
    return False


def _is_respelled(limit: Clause, new: Rule) -> bool:
    """Whether an id takes the place of a variable for the resource's own account or organisation, or the reverse."""
    key = _key_for_one_account(limit)
    alike = (test for test in new.conditions if key and _key_for_one_account(test) == key)
    return any(bool(test.variable_values) != bool(limit.variable_values) for test in alike)


def _key_for_one_account(test: Clause) -> str:
    """The key by which the test limits callers or sources to one account or organisation. Empty if it does not."""
    if not test.needs_its_key or len(test.values) != 1:
        return ""
    value = test.values[0]
    if WILDCARD.search(value) and not is_the_own_side(test, value):
        return ""
    return next((key for key in (test.name, *test.variable_keys) if key in (*ORGANIZATION_KEYS, *ACCOUNT_KEYS)), "")


def _could_widen(old_principal: Clause, new: Rule) -> bool:
    """A quick test, which spares the usual lists of accounts a search."""
    if old_principal.negated or not new.principal_names or any("*" in name for name in new.principal_names):
        return True
    inside_accounts = {principals.account_of(name) for name in old_principal.values if not principals.is_root(name)}
    return any(
        principals.is_root(name) and principals.account_of(name) in inside_accounts for name in new.principal_names
    )


def _lists_source_accounts(test: Clause) -> bool:
    is_strict = test.needs_its_key and not test.qualifier
    return test.name == "aws:sourceaccount" and is_strict and all(map(str.isdigit, test.values))


def _same_grant(old: Rule, limit: Clause, new: Rule) -> Rule:
    """The requests for which the new statement counts as a version of the old one.

    With the same Sid, they only need one of the old actions. With another, the old principal and resource as well.
    """
    names = (ACTION,) if old.sid == new.sid else ELEMENTS
    return Rule(tuple(each for each in old.clauses if each.name in names and each is not limit))


def _still_within(case: Case, old: Rule, limit: Clause, new: Rule) -> list[Rule]:
    """The requests that meet the old limit, and those of the members that its list has gained."""
    within = [Rule((limit,))]
    for test in _counterparts(limit, new):
        members = [value for value in test.values if _is_a_member(case, old, test, value)]
        if test.operator == PRINCIPAL and limit.operator != PRINCIPAL:
            # An account that the condition narrowed is no new member.
            members = [each for each in members if not (principals.is_root(each) and each in old.principal_names)]
        if test.qualifier == limit.qualifier:
            within.append(Rule((test.with_values(members, if_exists=limit.if_exists),)))
        else:
            within.append(Rule((test.asking_for(members),)))
    return within


def _counterparts(limit: Clause, new: Rule) -> list[Clause]:
    """The new statement's tests that ask for values of the same thing."""
    if limit.negated or limit.operator in ("Null", OPAQUE):
        return []
    tests = (each for each in new.clauses if each.asks_for_one_of_its_values and each.operator != OPAQUE)
    return [each for each in tests if each.dimension == limit.dimension]


def _is_a_member(case: Case, old: Rule, test: Clause, value: str) -> bool:
    """Whether the value was in the list, or is one more of the same sort that is not wider than an earlier one."""
    earlier = [each for each in old.clauses if each.dimension == test.dimension and each.asks_for_one_of_its_values]
    if any(value in each.members and each.operator == test.operator for each in earlier):
        return True
    if test.operator == RESOURCE or names_one(case, test, value):
        return not _covers_an_earlier_value(test, value, earlier)
    if test.operator == PRINCIPAL or test.name in PATH_KEYS:
        return False
    wildcards = count_of_wildcards(test, value)
    if not wildcards:
        return False
    alike = (each for each in earlier if each.name == test.name)
    is_of_the_same_sort = any(
        count_of_wildcards(each, other) >= wildcards and _fixed_fields(other) <= _fixed_fields(value)
        for each in alike
        for other in each.values
    )
    return is_of_the_same_sort and not _covers_an_earlier_value(test, value, earlier)


def _fixed_fields(pattern: str) -> int:
    """repo:example/app:* has three, and repo:example/* only two."""
    return len(re.findall("[:/]", fixed_start(pattern)))


def _covers_an_earlier_value(test: Clause, value: str, earlier: list[Clause]) -> bool:
    """As an account covers its roles, or a network a smaller one."""
    if test.scale:
        others = [other for each in earlier for other in each.values]
    elif test.name == principals.ACCOUNT or (test.operator == PRINCIPAL and principals.is_root(value)):
        others = [other for each in earlier for other in each.values if "/" in other]
    elif count_of_wildcards(test, value):
        start = fixed_start(value)
        others = [other for each in earlier for other in each.values if other.startswith(start)]
    else:
        return False
    alone, steps = test.asking_for([value]), Budget()
    try:
        return any(alone.holds(other, steps) for other in others)
    except Spent:
        return True


def _in_words(case: Case, old: Rule, limit: Clause, new: Rule) -> str:
    """Completes "Statement 'A' ..."."""
    replacing = "" if old.sid == new.sid else f", unlike {old.sid!r}"
    if limit.operator == PRINCIPAL:
        was = principals_in_words(limit.values[:3])
        if len(limit.values) > 3:
            was += " and others"
        if limit.negated:
            was = f"all but {was}"
        return f"widens who may use it from {was} to {_callers(limit, new)}"
    if limit.name == RESOURCE and (limit.negated or not _counterparts(limit, new)):
        return f"reaches more resources through NotResource{replacing}"
    tests = _counterparts(limit, new)
    wider = [value for each in tests for value in each.values if not _is_a_member(case, old, each, value)]
    if wider and limit.operator != "Bool":
        kept = {value for test in tests for value in test.members}
        gone = [shown_value(limit.key, each) for each in limit.values if each not in kept]
        earlier = f" from {in_a_sentence(gone)}" if gone else ""
        now = in_a_sentence([shown_value(limit.key, each) for each in wider])
        return f"widens {limit.key}{earlier} to {now}{replacing}"
    return f"no longer requires {requirement_in_words(operator_of(limit), limit.key, limit.values)}{replacing}"


def _callers(old_principal: Clause, new: Rule) -> str:
    added = [name for name in new.principal_names if name not in old_principal.members]
    if added and "*" not in added:
        return f"all of {principals_in_words(added)}"
    for test in new.conditions:
        if test.name in (*ORGANIZATION_KEYS, *PATH_KEYS) and test.asks_for_one_of_its_values and not test.if_exists:
            return f"any account of {in_a_sentence(list(test.values), 'or')}"
    return "anyone who meets its conditions" if new.conditions else "anyone"
