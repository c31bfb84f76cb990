"""`public`: something is newly allowed to a caller who is held to no fixed principal, account or network."""

from __future__ import annotations

import functools
import ipaddress
import re
from collections.abc import Iterator

from .._access.clauses import PRINCIPAL, RESOURCE, Clause, Rule
from .._access.principals import ANONYMOUS, IS_SERVICE
from .._access.readings import Sides
from .._access.scales import parsed
from .._regex import Regex
from . import issuers
from .case import Case
from .exposure import (
    ACCOUNT_KEYS,
    ARN_KEYS,
    IN_ONE_ACCOUNT,
    ORGANIZATION_KEYS,
    PATH_KEYS,
    WILDCARD,
    Exposure,
    Known,
    asking_for,
    exposures,
    tests_on_values,
)
from .guards import UNDECIDED, Finding

_NETWORK_KEYS = ("aws:sourcevpc", "aws:sourcevpce", "aws:sourcevpcarn", "aws:vpceaccount", "aws:vpceorgid")
_KEYS_THAT_LIMIT_THE_CALLER = {
    *ORGANIZATION_KEYS, *PATH_KEYS, *ACCOUNT_KEYS, *ARN_KEYS, *_NETWORK_KEYS, "aws:userid", "aws:principalservicename",
}  # fmt: skip
# A bucket's ARN has no account, so the start of its name has to do. What AWS owns has "aws" there, or nothing.
_OF_ONE_OWNER = Regex("arn:[^:]*:[^:]*:[^:]*:([0-9]{12}:|aws:|:[^*?$])")
_RESOURCE_OWNER_KEYS = ("aws:resourceorgid", "aws:resourceorgpaths", "aws:resourceaccount", "s3:resourceaccount")
_ADVICE = (
    "Unless that is meant, name the principals, or add a condition on a key such as aws:PrincipalOrgID or "
    "aws:SourceAccount."
)


def public(case: Case) -> Iterator[Finding]:
    known = functools.partial(_not_public, case)
    for sides in case.readings:
        for exposure in _sure_only_beyond_the_owner(case, sides, known):
            yield _finding(case, exposure)


def _sure_only_beyond_the_owner(case: Case, sides: Sides, known: Known) -> Iterator[Exposure]:
    """A test such as aws:PrincipalOrgID = ${aws:ResourceOrgID} admits no stranger, so it gives no example.

    It stays undecided, as S3 takes no value with a variable for a fixed one.
    """
    with_the_owner = []
    for clause in tests_on_values(sides.new):
        for value in sorted(clause.variable_values):
            test = asking_for(clause, [value])
            keys = {test.name, *test.variable_keys}
            if keys.intersection(_RESOURCE_OWNER_KEYS) and keys.intersection(_KEYS_THAT_LIMIT_THE_CALLER):
                with_the_owner.append(Rule((test,)))
    if not with_the_owner:
        yield from exposures(case, sides, known)
        return
    beyond = exposures(case, sides, known, lambda _allow, _replaced: with_the_owner)
    sure = {each.allow: each for each in beyond if each.example}
    for exposure in exposures(case, sides, known):
        yield sure.get(exposure.allow, Exposure(exposure.allow, None))


def _finding(case: Case, exposure: Exposure) -> Finding:
    allow, sid = exposure.allow, exposure.allow.sid
    if not exposure.example:
        return Finding("public", UNDECIDED, sid, f"Statement {sid!r} may let anyone in. That cannot be decided.")
    caller = str(exposure.example[PRINCIPAL])
    if caller in allow.principal_names and (issuer := issuers.issuer_of(caller)):
        advice = _advice_on_a_lenient_test(case, allow) or _advice_on_the_subject(allow, issuer)
        return Finding("public", "no_subject", sid, f"Statement {sid!r} trusts every identity of {issuer}. {advice}")
    sentences = [f"Statement {sid!r} lets anyone do {exposure.request_in_words}."]
    if case.dialect.meaning.if_public:
        sentences.append(case.dialect.meaning.if_public)
    sentences.append(_advice_on_a_lenient_test(case, allow) or _ADVICE)
    return Finding("public", "anyone", sid, " ".join(sentences))


def _advice_on_a_lenient_test(case: Case, allow: Rule) -> str | None:
    """For a test that names the right values, but also passes when the key is missing."""
    for clause in tests_on_values([allow]):
        is_lenient = clause.if_exists or clause.qualifier == "ForAllValues"
        if is_lenient and not clause.negated and _fixed_values(case, clause) == list(clause.values):
            word = "ForAllValues" if clause.qualifier == "ForAllValues" else "IfExists"
            fix = "Use ForAnyValue" if clause.name in PATH_KEYS and clause.qualifier else f"Drop {word}"
            return f"With {word}, the test on {clause.key} also passes when that key is missing. {fix} there."
    return None


def _advice_on_the_subject(allow: Rule, issuer: str) -> str:
    example = issuers.example_subject(issuer)
    as_in = f", as in {example}" if example else ""
    if any(each.name == f"{issuer}:sub".lower() for each in allow.conditions):
        return f"Make the condition on {issuer}:sub name your own identities{as_in}."
    return f"Add a condition on {issuer}:sub{as_in}."


def _not_public(case: Case, allow: Rule, related: list[Rule]) -> list[Rule]:
    """The requests of every principal that these rules name, and those with a value that they fix."""
    elements = (each for rule in related for each in rule.clauses if each.operator == PRINCIPAL)
    names = dict.fromkeys(name for each in elements for name in each.values if _is_one_principal(name))
    known = [Rule((Clause(PRINCIPAL, PRINCIPAL, tuple(names)),))]
    # Only its token holds a web identity. A network does not: anyone can run a job on GitHub's.
    providers = tuple(name for name in allow.principal_names if issuers.issuer_of(name))
    no_web_identity = [Clause(PRINCIPAL, PRINCIPAL, providers, negated=True)] if providers else []
    for clause in tests_on_values(related):
        if values := _fixed_values(case, clause):
            limit = [] if issuers.identifies_the_customer(clause.key) else no_web_identity
            known.append(Rule((asking_for(clause, values), *limit)))
    if case.dialect.meaning.is_ceiling:
        known += _named_resources(related)
    return known


def _named_resources(related: list[Rule]) -> Iterator[Rule]:
    """A ceiling grants nothing, so it is open only where it also lets anyone reach any resource."""
    yield Rule((Clause(IS_SERVICE, "Bool", ("true",)),))
    for clause in (each for rule in related for each in rule.clauses if each.operator == RESOURCE):
        yield Rule((asking_for(clause, list(filter(_OF_ONE_OWNER.match, clause.values))),))
    for clause in (each for each in tests_on_values(related) if each.name in _RESOURCE_OWNER_KEYS):
        fixed = [each for each in clause.values if re.match("[0-9]{12}$|o-[a-z0-9]+($|/)", each)]
        yield Rule((asking_for(clause, fixed),))


def _is_one_principal(name: str) -> bool:
    """A shared issuer of web identities stands for all its customers. A SAML provider is the owner's own."""
    if name == "*" or name.endswith(":*"):
        return False
    issuer = issuers.issuer_of(name)
    return issuer is None or issuers.serves_one_organization(issuer)


def _fixed_values(case: Case, clause: Clause) -> list[str]:
    if (clause.name, clause.scale) == ("aws:sourceip", "IpAddress"):
        return [each for each in clause.values if _is_narrow(parsed("IpAddress", each))]
    if issuers.identifies_the_customer(clause.key):
        return [each for each in clause.values if issuers.names_one_customer(clause.key, each)]
    if clause.name in _KEYS_THAT_LIMIT_THE_CALLER:
        return [each for each in clause.values if _is_fixed(case, clause, each)]
    return []


def _is_narrow(network: ipaddress.IPv4Network | ipaddress.IPv6Network | None) -> bool:
    if network is None:
        return False
    is_private = network.version == 6 and network.prefixlen >= 7 and network.network_address.packed[0] in (0xFC, 0xFD)
    return is_private or network.prefixlen >= (8 if network.version == 4 else 32)


def _is_fixed(case: Case, clause: Clause, value: str) -> bool:
    start = WILDCARD.split(value, maxsplit=1)[0]
    if start == value:
        return value != ANONYMOUS
    if clause.name in PATH_KEYS:
        return bool(re.match("o-[a-z0-9]+/", start))
    if clause.name == "aws:userid":
        return bool(re.match("A[A-Z0-9]{15,}:", start))
    if not clause.name.endswith("arn"):
        return False
    if clause.name == "aws:sourcearn" and case.dialect.meaning.needs_an_exact_source:
        return False
    # With StringLike, a wildcard before the account can match any account.
    return bool(IN_ONE_ACCOUNT.match(value if clause.operator.startswith("Arn") else start))
