"""What is true of every real request. The engine does not know it, as it takes any key to be possibly missing."""

from __future__ import annotations

from typing import Any

from .._access import buckets
from .._access.clauses import ACTION, PRINCIPAL, RESOURCE, Clause, Rule, lacking
from .._access.keys import PRIVATE_NETWORKS, PRIVATE_STARTS
from .._access.readings import Sides
from .._policy import condition_keys as keys
from . import headers
from .case import Case

_TLS, _PASSED_ON = "aws:securetransport", "aws:viaawsservice"


def reaching_the_policy(case: Case) -> Rule:
    """The requests from now on that this policy has a say about."""
    clauses = list(case.from_now_on.clauses)
    if _TLS in case.sides.tested:
        clauses.append(Clause(_TLS, "Null", ("false",)))
    if service := case.dialect.action_service:
        clauses.append(Clause(ACTION, ACTION, (f"{service}:*",)))
    if case.dialect.meaning.holds_objects and case.arn:
        clauses.append(Clause(RESOURCE, RESOURCE, (case.arn, f"{case.arn}/*")))
    return Rule(tuple(clauses))


def impossible_requests(case: Case) -> list[Rule]:
    return buckets.impossible_on(case.arn) if case.dialect.meaning.holds_objects and case.arn else []


def from_a_public_address(sides: Sides) -> dict[str, Any]:
    """A Condition in the form that the policy uses, as the search cannot compare text with networks."""
    if any(each.name == "aws:sourceip" and each.operator.startswith("String") for each in sides.clauses()):
        return {"StringNotLike": {"aws:SourceIp": [f"{start}*" for start in PRIVATE_STARTS]}}
    return {"NotIpAddress": {"aws:SourceIp": list(PRIVATE_NETWORKS)}}


def made_by(principal: str, case: Case) -> Rule:
    """The requests of one name under Principal."""
    clauses, tested = [Clause(PRINCIPAL, PRINCIPAL, (principal,))], case.sides.tested
    if _TLS in tested:
        # A grant that is left only to callers without TLS is as good as gone.
        clauses.append(Clause(_TLS, "Bool", ("true",)))
    clauses += lacking(key for key in tested if _never_sends(principal, key, case.sides))
    clauses += headers.known_of(principal, tested)
    if principal.startswith("Service:") and _PASSED_ON in tested:
        clauses.append(Clause(_PASSED_ON, "Bool", ("false",)))
    return Rule(tuple(clauses))


def _never_sends(principal: str, key: str, sides: Sides) -> bool:
    if principal.startswith("Federated:"):
        return keys.is_never_in(keys.SIGN_IN, key)
    if not principal.startswith("Service:"):
        return False
    if key == keys.EXTERNAL_ID:
        # A few services send one, such as Cognito. Their statement then asks for it.
        allows = (each for each in (*sides.allows_before, *sides.allows_after) if principal in each.principal_names)
        return not any(test.name == key and test.needs_its_key for each in allows for test in each.conditions)
    return keys.is_never_in(keys.BY_A_SERVICE, key)
