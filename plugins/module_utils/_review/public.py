"""`public`: something is newly allowed to a caller who is held to no fixed principal, account or network."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from .._access.clauses import PRINCIPAL, RESOURCE, Clause, Rule
from .._access.principals import ANONYMOUS, IN_ONE_ACCOUNT, IS_SERVICE
from .._access.readings import Sides
from .._access.scales import parsed
from .._policy import condition_keys as keys
from .._policy.finding import Finding
from . import issuers
from .case import Case
from .codes import UNDECIDED, undecided
from .exposure import KEYS_OF_ACCOUNTS, Exposure, exposures, tests_on_values
from .named_values import IN_ONE_ORGANIZATION, SESSIONS_OF_ONE_ROLE, WILDCARD, fixed_start, is_the_own_side

_KEYS_THAT_LIMIT_THE_CALLER = {
    *KEYS_OF_ACCOUNTS,
    *keys.keys_about(keys.CALLER, values=(keys.USER_ID, keys.SERVICE_NAME)),
    *keys.keys_about(keys.NETWORK, values=(keys.VPC, keys.ENDPOINT, *keys.OF_AN_ACCOUNT)),
}
# A bucket's ARN has no account, so the start of its name has to do. What AWS owns has "aws" there, or nothing.
_OF_ONE_OWNER = re.compile("arn:[^:]*:[^:]*:[^:]*:([0-9]{12}:|aws:|:[^*?$])")
# Older guides write it with wildcards for the region and the account, which a bucket's ARN does not have.
_ONE_BUCKET = re.compile("arn:[^:]*:s3:[*]?:[*]?:[a-z0-9.-]+")
_RESOURCE_OWNER_KEYS = keys.keys_about(keys.RESOURCE, values=keys.OF_AN_ACCOUNT)
_ADVICE = (
    "Unless that is meant, name the principals, or add a condition on a key such as aws:PrincipalOrgID or "
    "aws:SourceAccount."
)


def public(case: Case) -> Iterator[Finding]:
    for sides in case.readings:
        names = (name for rule in sides.new for name in rule.principal_names)
        providers = tuple(dict.fromkeys(name for name in names if issuers.issuer_of(name)))
        by_a_provider = Clause(PRINCIPAL, PRINCIPAL, providers)
        # `anyone` and `no_subject` are checked separately, so that accepting one of them does not hide the other.
        yield from _findings(case, sides, [Rule((by_a_provider,))] if providers else [])
        if providers:
            yield from _findings(case, sides, [Rule((replace(by_a_provider, negated=True),))])


def _findings(case: Case, sides: Sides, left_out: list[Rule]) -> Iterator[Finding]:
    """One for each statement that lets in requests beyond those that are `left_out`."""
    tested = ((test, value) for test in tests_on_values(sides.new) for value in test.values)
    own_side = [Rule((test.asking_for([value]),)) for test, value in tested if is_the_own_side(test, value)]
    exposed = _exposed_statements(case, sides, [*left_out, *own_side])
    yield from (_finding(case, each) for each in exposed.values())
    meaning = case.dialect.meaning
    if not own_side or not (meaning.is_ceiling or meaning.needs_fixed_values):
        return
    # On an endpoint, such a test lets any organisation reach its own resources. And S3 takes no variable as a limit.
    why = "That cannot be decided." if meaning.is_ceiling else f"AWS calls it public. {meaning.if_public}"
    for sid in _exposed_statements(case, sides, left_out):
        if sid not in exposed:
            message = f"Statement {sid!r} may let anyone in, as only a variable limits it. {why} Write the id itself."
            yield Finding("public", UNDECIDED, sid, message)


def _exposed_statements(case: Case, sides: Sides, left_out: list[Rule]) -> dict[str, Exposure]:
    """By Sid. One with an example goes before one that is undecided."""
    found = exposures(case, sides, lambda allow, related: [*_not_public(case, allow, related), *left_out])
    by_sid: dict[str, Exposure] = {}
    for each in sorted(found, key=lambda each: not each.example):
        by_sid.setdefault(each.allow.sid, each)
    return by_sid


def _finding(case: Case, exposure: Exposure) -> Finding:
    allow, sid = exposure.allow, exposure.allow.sid
    if not exposure.example:
        return undecided("public", sid, f"Statement {sid!r} may let anyone in.")
    caller = str(exposure.example[PRINCIPAL])
    if caller in allow.principal_names and (issuer := issuers.issuer_of(caller)):
        return Finding("public", "no_subject", sid, f"Statement {sid!r} {_whom_it_trusts(case, allow, issuer)}")
    sentences = [f"Statement {sid!r} lets anyone do {exposure.request_in_words}, for example."]
    if case.dialect.meaning.if_public:
        sentences.append(case.dialect.meaning.if_public)
    sentences.append(_advice_on_a_lenient_test(case, allow) or _ADVICE)
    return Finding("public", "anyone", sid, " ".join(sentences))


def _whom_it_trusts(case: Case, allow: Rule, issuer: str) -> str:
    """Completes "Statement 'A' ...", with advice."""
    if advice := _advice_on_a_lenient_test(case, allow):
        return f"trusts every identity of {issuer}. {advice}"
    key, example = issuers.key_to_test(issuer)
    tests = [each for each in allow.conditions if each.name == key.lower()]
    if issuers.is_identity_pool(issuer) and any(_fixed_values(case, each) == list(each.values) for each in tests):
        return (
            "trusts the identity pool's guests, and anyone can be one if the pool admits guests. Unless that is "
            f"meant, add a ForAnyValue:StringLike test that {issuer}:amr is authenticated."
        )
    as_in = f", as in {example}" if example else ""
    advice = f"Make the condition on {key} name your own identities" if tests else f"Add a condition on {key}"
    return f"trusts every identity of {issuer}. {advice}{as_in}."


def _advice_on_a_lenient_test(case: Case, allow: Rule) -> str | None:
    """For a test that names the right values, but also passes when the key is missing."""
    for clause in tests_on_values([allow]):
        is_lenient = clause.if_exists or clause.qualifier == "ForAllValues"
        if is_lenient and not clause.negated and _fixed_values(case, clause) == list(clause.values):
            word = "ForAllValues" if clause.qualifier == "ForAllValues" else "IfExists"
            is_a_path = keys.condition_key(clause.name).value == keys.PATH
            fix = "Use ForAnyValue" if is_a_path and clause.qualifier else f"Drop {word}"
            return f"With {word}, the test on {clause.key} also passes when that key is missing. {fix} there."
    return None


def _not_public(case: Case, allow: Rule, related: list[Rule]) -> list[Rule]:
    """The requests of the principals that these rules name, and those that carry a fixed value which they test for."""
    elements = (each for rule in related for each in rule.clauses if each.operator == PRINCIPAL)
    names = dict.fromkeys(name for each in elements for name in each.values if _is_one_principal(name))
    known = [Rule((Clause(PRINCIPAL, PRINCIPAL, tuple(names)),))]
    # Only a claim in its token limits a web identity. A network does not, as anyone can run a job on GitHub's.
    providers = tuple(name for name in allow.principal_names if issuers.issuer_of(name))
    no_web_identity = [Clause(PRINCIPAL, PRINCIPAL, providers, negated=True)] if providers else []
    for clause in tests_on_values(related):
        if clause.name == issuers.SESSION_NAME.lower():
            known += _named_by_microsoft(clause, providers)
        elif values := _fixed_values(case, clause):
            if issuers.identifies_the_customer(clause.key):
                known += _without_guests(clause.asking_for(values), related)
            else:
                known.append(Rule((clause.asking_for(values), *no_web_identity)))
    if case.dialect.meaning.is_ceiling:
        known += _named_resources(related)
    return known


def _named_by_microsoft(session_name: Clause, providers: tuple[str, ...]) -> list[Rule]:
    """With any other issuer, the caller chooses the session's name."""
    microsofts = tuple(name for name in providers if issuers.is_microsofts(issuers.issuer_of(name) or ""))
    fixed = [each for each in session_name.values if not WILDCARD.search(each)]
    return [Rule((session_name.asking_for(fixed), Clause(PRINCIPAL, PRINCIPAL, microsofts)))] if microsofts else []


def _without_guests(of_one_customer: Clause, related: list[Rule]) -> list[Rule]:
    """The requests that pass this test on a claim. For an identity pool, only those of someone who has signed in."""
    issuer, claim = issuers.issuer_and_claim(of_one_customer.name) or ("", "")
    if claim != "aud" or not issuers.is_identity_pool(issuer):
        return [Rule((of_one_customer,))]
    signed_in = [
        test.asking_for([each for each in test.values if not fnmatchcase("unauthenticated", each.lower())])
        for test in tests_on_values(related)
        if test.name == f"{issuer}:amr"
    ]
    return [Rule((of_one_customer, each)) for each in signed_in]


def _named_resources(related: list[Rule]) -> Iterator[Rule]:
    """A ceiling grants nothing, so it is open only where it also lets anyone reach any resource."""
    yield Rule((Clause(IS_SERVICE, "Bool", ("true",)),))
    for clause in (each for rule in related for each in rule.clauses if each.operator == RESOURCE):
        yield Rule((clause.asking_for(list(filter(_OF_ONE_OWNER.match, clause.values))),))
    for clause in (each for each in tests_on_values(related) if each.name in _RESOURCE_OWNER_KEYS):
        fixed = [each for each in clause.values if re.match("[0-9]{12}$|o-[a-z0-9]+($|/)", each)]
        yield Rule((clause.asking_for(fixed),))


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
    start = fixed_start(value)
    if start == value:
        return value != ANONYMOUS
    kind = keys.condition_key(clause.name).value
    if kind == keys.PATH:
        return bool(IN_ONE_ORGANIZATION.match(start))
    if kind == keys.USER_ID:
        return bool(SESSIONS_OF_ONE_ROLE.match(start))
    if kind != keys.ARN:
        return False
    if clause.name == "aws:sourcearn" and case.dialect.meaning.needs_fixed_values:
        return False
    if clause.name == "aws:sourcearn" and _ONE_BUCKET.fullmatch(value):
        return True
    # With StringLike, a wildcard before the account can match any account.
    return bool(IN_ONE_ACCOUNT.match(value if clause.operator.startswith("Arn") else start))
