"""`any_source`: an AWS service can newly act for any of AWS's customers. AWS calls that a confused deputy."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from .._access import principals
from .._access.clauses import ACTION, PRINCIPAL, Clause, Rule
from .._access.principals import IN_ONE_ACCOUNT
from .._access.readings import Sides
from .._access.wording import principals_in_words
from .._policy import condition_keys as keys
from .._policy.finding import Finding
from . import services
from .case import Case
from .codes import undecided
from .exposure import exposures, tests_on_values
from .named_values import IN_ONE_ORGANIZATION, WILDCARD

_EVERY_REQUEST = Rule(())


def any_source(case: Case) -> Iterator[Finding]:
    if case.dialect.meaning.is_ceiling:
        return
    for sides in case.readings:
        if not any(map(_services_in, sides.allows_after)):
            continue
        for exposure in exposures(case, sides, functools.partial(_tied_or_harmless, case, sides), by_conditions=True):
            sid = exposure.allow.sid
            if not exposure.example:
                yield undecided("any_source", sid, f"Statement {sid!r} may let a service act for any account.")
                continue
            service = principals_in_words([str(exposure.example[PRINCIPAL])])
            message = (
                f"Statement {sid!r} lets {service} do {exposure.example[ACTION]} for any AWS account, a stranger's "
                "too. Tie it to yours with aws:SourceAccount, aws:SourceOrgID, or aws:SourceArn with the account."
            )
            yield Finding("any_source", "any_source", sid, message)


def _tied_or_harmless(case: Case, sides: Sides, allow: Rule, related: list[Rule]) -> list[Rule]:
    """The requests that are tied to one account, or that come from no service which could be."""
    callers, called = _services_in(allow), case.dialect.action_service
    known = []
    if not _has_tested_a_source(sides, allow):
        callers = [each for each in callers if services.sends_a_source(each, called)]
        known += services.EXCEPTIONS.get(called, [])
    if not callers:
        return [_EVERY_REQUEST]
    known.append(Rule((Clause(PRINCIPAL, PRINCIPAL, tuple(callers), negated=True),)))
    for clause in tests_on_values(related):
        if values := [each for each in clause.values if _names_its_owner(clause, each)]:
            known.append(Rule((clause.asking_for(values),)))
    return known


def _services_in(allow: Rule) -> list[str]:
    """A statement for anyone, which does not single out services, is a matter for `public`."""
    names = [name for name in allow.principal_names if name.startswith("Service:")]
    for clause in allow.conditions:
        if clause.name == principals.SERVICE and clause.asks_for_one_of_its_values:
            names += [f"Service:{each}" for each in clause.values]
    return names


def _has_tested_a_source(sides: Sides, allow: Rule) -> bool:
    """Then its author knows that the service sends one, whether or not the guides say so."""
    versions = [allow, *(each for each in sides.old if each.sid == allow.sid)]
    return services.tests_the_source(tests_on_values(versions))


def _names_its_owner(clause: Clause, value: str) -> bool:
    """Whether a test for this value ties the service to one account or organisation."""
    if clause.name == services.SOURCE_KEY_OF_SES:
        return value.isdigit()
    key = keys.condition_key(clause.name)
    if key.about != keys.SOURCE and clause.name != "kms:calleraccount":
        return False
    if key.value == keys.ARN:
        return bool(IN_ONE_ACCOUNT.match(value) or services.ONE_BUCKET.fullmatch(value))
    if key.value == keys.PATH:
        return bool(IN_ONE_ORGANIZATION.match(value))
    return not WILDCARD.search(value) or value.lower() in ("${aws:resourceaccount}", "${aws:resourceorgid}")
