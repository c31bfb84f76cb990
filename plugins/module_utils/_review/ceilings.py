"""`lockout` and `possible_lockout` in an SCP, an RCP or an endpoint's policy, which shut out more than the caller."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .._access.clauses import ACTION, Clause, Rule
from .._access.keys import misspelt_key
from .._access.moves import not_among, only_in
from .._errors import listing
from .._policy.finding import Finding
from .case import Case
from .real_requests import from_a_public_address

_ANY_ACTION = Clause(ACTION, ACTION, ("*:*",))
# Whether one of the requests is not denied by these Denies. True if that cannot be decided.
_GetsPast = Callable[[list[Rule], Rule], bool]


def shut_ceilings(case: Case) -> Iterator[Finding]:
    """Only what is proven, in the usual reading."""
    if not case.dialect.meaning.is_ceiling:
        return
    search, real = case.search(), _real_requests(case)

    def gets_past(denies: list[Rule], requests: Rule) -> bool:
        return search.avoiding(denies).find(requests, real).possible

    yield from list(_total_denials(case, gets_past)) or _loss_of_every_allow(case, gets_past)
    if case.accounts_mean_root:
        yield from _roles_cut_off(case)


def _real_requests(case: Case) -> Rule:
    absent = {each.key: "true" for each in case.sides.clauses() if misspelt_key(each.key)}
    known = case.sides.rule(Condition={**from_a_public_address(case.sides), "Null": absent})
    return Rule((*known.clauses, *case.from_now_on.clauses))


def _total_denials(case: Case, gets_past: _GetsPast) -> Iterator[Finding]:
    before, after = case.sides.denies_before, case.sides.denies_after
    new_denies = not_among(after, before)
    scopes = {(each.negated, each.members): each for deny in new_denies for each in _scopes(case, deny)}
    for scope in scopes.values():
        requests = Rule((scope,))
        if gets_past(after, requests) or not gets_past(before, requests):
            continue
        enough = [each for each in new_denies if not gets_past([*before, each], requests)]
        for deny in enough or new_denies:
            yield Finding("lockout", "lockout", deny.sid, _message(deny, scope))


def _scopes(case: Case, deny: Rule) -> Iterator[Clause]:
    """Sets of actions that no one means to deny to all. To deny one service in an SCP is usual."""
    yield _ANY_ACTION
    actions = deny.element(ACTION)
    if actions and actions.negated and deny.conditions:
        # Without a condition it is a list of the services that are approved.
        yield actions
    if actions and not actions.negated and case.dialect.meaning.is_shut_by_service:
        yield from (actions.with_values([each]) for each in actions.values if each.endswith(":*"))


def _message(deny: Rule, scope: Clause) -> str:
    if scope is _ANY_ACTION:
        what = "everything"
    else:
        what = "everything but its NotAction" if scope.negated else listing(scope.values)
    advice = "Add a condition, or name the actions or resources."
    if deny.conditions:
        advice = "Its condition exempts no request. Check each key and value."
    return f"Statement {deny.sid!r} denies {what} to everyone, wherever this policy applies. {advice}"


def _loss_of_every_allow(case: Case, gets_past: _GetsPast) -> Iterator[Finding]:
    sides = case.sides
    if any(gets_past(sides.denies_after, allow) for allow in sides.allows_after):
        return
    if not any(gets_past(sides.denies_before, allow) for allow in sides.allows_before):
        return
    sid = [*only_in(sides.old, sides.new), *only_in(sides.new, sides.old)][0].sid
    start = f"After the change to {sid!r}, the policy allows nothing"
    if case.dialect.meaning.stands_alone:
        message = f"{start}, so no request gets through the endpoint. Keep or add an Allow for what should pass."
        yield Finding("lockout", "lockout", sid, message)
    else:
        message = (
            f"{start}. Its accounts can then do nothing, unless another SCP such as FullAWSAccess is attached "
            "at the same level. Keep an Allow, or check that there is one."
        )
        yield Finding("possible_lockout", "possible_lockout", sid, message)


def _roles_cut_off(case: Case) -> Iterator[Finding]:
    """For a gateway endpoint, on which an Allow for everyone is replaced by one that names principals."""
    before, after = case.sides.allows_before, case.sides.allows_after
    gone = [each for each in not_among(before, after) if "*" in each.principal_names]
    naming = [each for each in after if each.principal_names and "*" not in each.principal_names]
    still_allowed, added = case.search([each for each in after if each not in naming]), not_among(after, before)
    for allow in naming:
        # An older statement was relied on only if the one that goes let everyone through.
        taken_over = [each for each in gone if allow in added or not each.conditions]
        if any(still_allowed.find(each, allow).possible for each in taken_over):
            message = (
                f"Statement {allow.sid!r} names a principal, but on a gateway endpoint an account means only its root "
                f'user, so its roles are cut off without {taken_over[0].sid!r}. Use Principal: "*" with a condition '
                "on aws:PrincipalAccount or aws:PrincipalArn."
            )
            yield Finding("possible_lockout", "possible_lockout", allow.sid, message)
