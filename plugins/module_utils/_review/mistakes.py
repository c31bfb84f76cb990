"""`mistake`: what has no effect, or what AWS will refuse. Only what this change brings in counts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._access.budget import Budget, Spent
from .._access.clauses import ACTION, PRINCIPAL, RESOURCE, Clause, Rule
from .._access.keys import global_type, is_private_source_ip
from .._access.moves import not_among
from .._access.principals import ARN, shown
from .._access.scales import parsed
from .._errors import listing
from .._policy import condition_keys as keys
from .._policy.document import Policy, as_list, deleted_principals, statements_of
from .._policy.finding import Finding
from .._policy.jinja import unrendered
from .._policy.lists import all_paths, values_at
from .._policy.secret_values import unless_secret
from . import headers, issuers, known_names
from .case import Case, budget
from .refused_by_aws import (
    bad_principals,
    other_resources,
    other_services,
    protected_role,
    refused_actions,
    refused_resources,
    wrong_partition,
)

# By the type of a key, the family of operators that goes with it.
_SCALES = {"IPAddress": "IpAddress", "Date": "Date", "Numeric": "Numeric"}
_EXAMPLES = {"IpAddress": "203.0.113.0/24", "Date": "2030-01-31T00:00:00Z", "Numeric": "10"}
# AWS's own policy for billing reports has it under StringEquals, and the reports arrive.
_ALL_BILLING_REPORTS = re.compile(r"arn:[^:*]+:cur:[^:*]+:[0-9]{12}:definition/\*")
# For a refusal, the warning from the catalogue that would only repeat it.
_SAID_BY_A_REFUSAL = {"invalid_action": "unknown_action", "invalid_resource": "wrong_resource"}
_ID_STARTS = {keys.ORGANIZATION: "o-", keys.VPC: "vpc-", keys.ENDPOINT: "vpce-"}
_ASSUME, _WITH_SAML, _WITH_TOKEN = WAYS_TO_ASSUME = (
    "sts:AssumeRole",
    "sts:AssumeRoleWithSAML",
    "sts:AssumeRoleWithWebIdentity",
)
# Only a user or a role has an account and an organisation.
_KEYS_OF_ACCOUNTS = keys.keys_about(keys.CALLER, values=keys.OF_AN_ACCOUNT)


def mistakes(case: Case) -> Iterator[Finding]:
    old, new = case.sides.old, case.sides.new
    steps = budget()
    yield from protected_role(case.arn)
    if found := _in_rules(case, not_among(new, old), steps):
        # A mistake that the statement already had is not this change's.
        inherited = set(_in_rules(case, not_among(old, new), steps))
        for sid, rule_name, text in (each for each in found if each not in inherited):
            yield Finding("mistake", rule_name, sid, f"Statement {sid!r}: {text}")
    for sid, ids in deleted_principals(case.plan.after).items():
        message = (
            f"Statement {sid!r} names {listing(ids)}, a deleted role or user, so AWS will "
            "refuse this write. With its owner's consent, give that id to policy_revoke in principals."
        )
        yield Finding("mistake", "deleted_principal", sid, message)
    before, after = _counts(case.plan.before), _counts(case.plan.after)
    for what, most in case.dialect.limits.most:
        if after[what] > max(most, before[what]):
            message = f"The policy would have {after[what]} {what}, and AWS allows {most}. Merge some of them."
            yield Finding("mistake", "too_many", case.plan.sids[0], message)


def _in_rules(case: Case, rules: list[Rule], steps: Budget) -> list[tuple[str, str, str]]:
    """The Sid, the rule of the finding, and its text."""
    found = [(rule.sid, *mistake) for rule in rules for mistake in _in_rule(case, rule, steps)]
    refused = {(sid, _SAID_BY_A_REFUSAL.get(name)) for sid, name, _text in found}
    return [each for each in dict.fromkeys(found) if each[:2] not in refused]


def _in_rule(case: Case, rule: Rule, steps: Budget) -> Iterator[tuple[str, str]]:
    for written in (rule.sid, *(each for clause in rule.clauses for each in (clause.key, *clause.values))):
        if advice := unrendered(written):
            yield "unrendered", advice
    for clause in rule.clauses:
        if clause.operator == PRINCIPAL:
            yield from bad_principals(case, clause)
        elif clause.operator == ACTION:
            yield from other_services(case, clause)
            yield from refused_actions(case, clause)
        elif clause.operator == RESOURCE:
            yield from other_resources(case, clause, steps)
    yield from refused_resources(case, rule)
    for clause in rule.conditions:
        yield from (("wrong_operator", text) for text in wrong_operator(clause))
        for value in clause.values:
            if text := never_matches(case, clause, value):
                yield "never_matches", text
    if case.dialect.action_service == "sts":
        yield from (("never_matches", text) for text in _wrong_way_to_assume(rule, steps))
    yield from (("never_matches", text) for clause in rule.conditions for text in never_sent(rule, clause))
    yield from known_names.in_rule(rule, steps)


def wrong_operator(clause: Clause) -> Iterator[str]:
    if key_type := global_type(clause.key):
        if _compares_in_the_wrong_way(clause, key_type):
            fitting = _SCALES.get(key_type, key_type.removeprefix("ArrayOf"))
            yield f"{clause.key} does not go with a {clause.operator} test. Use {fitting}."
        elif clause.operator == "Bool" and key_type != "Bool":
            yield f"{clause.key} is not true or false. To test whether it is there, use Null."
    if clause.operator.startswith("StringEquals"):
        like = "StringNotLike" if clause.negated else "StringLike"
        for value in clause.values:
            if "*" in value.replace("${*}", "") and not _ALL_BILLING_REPORTS.fullmatch(value):
                visible = unless_secret(clause.key, value)
                yield f"The * in {visible!r} is not a wildcard under {clause.operator}. Use {like} for {clause.key}."


def _compares_in_the_wrong_way(clause: Clause, key_type: str) -> bool:
    if clause.scale:
        is_date_in_seconds = key_type == "Date" and clause.scale == "Numeric"
        return clause.scale != _SCALES.get(key_type) and not is_date_in_seconds
    if key_type != "IPAddress" or clause.operator == "Null":
        return False
    # As text, an address can match a pattern such as 203.0.113.*, but not a range.
    return clause.operator.startswith("StringEquals") or any("/" in value for value in clause.values)


def never_matches(case: Case, clause: Clause, value: str) -> str | None:
    if "${" in value:
        return None
    visible = unless_secret(clause.key, value)
    if clause.scale and parsed(clause.scale, value) is None:
        return f"{visible!r} under {clause.key} can never match. Write it as in {_EXAMPLES[clause.scale]}."
    if clause.operator in ("Bool", "Null"):
        if value.lower() in ("true", "false"):
            return None
        return f"{visible!r} under {clause.key} is neither true nor false."
    if is_private_source_ip(clause.key, value):
        return f"{clause.key} never holds a private address such as {value}. For a VPC, test aws:VpcSourceIp."
    if clause.name == ARN and re.match("arn:[^:]+:(iam|sts):::", value):
        return f"{value} has no account id, so it can never match. Check the variable that it comes from."
    if clause.name == ARN and ":assumed-role/" in value:
        role = re.sub(":sts::([^:]*):assumed-role/([^/]*).*", r":iam::\1:role/\2", value)
        return f"aws:PrincipalArn never holds a session's ARN such as {value}. Did you mean {role!r}, with its path?"
    is_arn = clause.operator.startswith("Arn") or global_type(clause.key) == "ARN"
    if is_arn and (text := wrong_partition(case, visible)):
        return f"{clause.key} can never match. {text}"
    start = "arn:" if is_arn else _ID_STARTS.get(keys.condition_key(clause.name).value, "")
    before_any_wildcard = re.split("[*?]", value)[0]
    if not start.startswith(before_any_wildcard[: len(start)].lower()):
        return f"{visible!r} can never match {clause.key}, whose values start with {start}"
    return None


def never_sent(rule: Rule, clause: Clause) -> Iterator[str]:
    """Why the statement's callers can never pass this test of it."""
    yield from _claims(rule, clause)
    names = rule.principal_names
    if rule.effect != "Allow" or not names or "*" in names or not clause.needs_its_key:
        return
    only_services = all(name.startswith("Service:") for name in names)
    only_providers = all(name.startswith("Federated:") for name in names)
    if only_services and clause.name in _KEYS_OF_ACCOUNTS and keys.is_never_in(keys.BY_A_SERVICE, clause.name):
        yield f"A service's requests never carry your {clause.key}. Test aws:SourceAccount or aws:SourceOrgID."
    elif only_providers and keys.is_never_in(keys.SIGN_IN, clause.name):
        yield f"A federated sign-in never carries {clause.key}. Test a claim of the provider, such as its sub."
    elif all(clause.name in headers.never_sent_by(name) for name in names):
        yield f"{shown(names[0])} never sends {clause.key}. Take that test out."


def _claims(rule: Rule, clause: Clause) -> Iterator[str]:
    if not (found := issuers.issuer_and_claim(clause.key)):
        return
    issuer, claim = found
    trusted = [each for name in rule.principal_names if (each := issuers.issuer_of(name))]
    is_trusted = issuer.lower().rstrip("/") in [each.lower().rstrip("/") for each in trusted]
    if trusted and not is_trusted:
        yield f"No token of {trusted[0]} carries {clause.key}. Did you mean '{trusted[0]}:{claim}'?"
    elif clause.key != f"{issuer}:{claim}":
        yield f"No token carries {clause.key}: the key starts with the issuer's host. Did you mean '{issuer}:{claim}'?"
    elif (issuer.lower(), claim.lower()) == (issuers.GITHUB, "sub"):
        for value in (each for each in clause.values if re.match("[^:*?$]+/", each)):
            yield f"{value!r} can never match GitHub's subject. Did you mean 'repo:{value}'?"


def _wrong_way_to_assume(rule: Rule, steps: Budget) -> Iterator[str]:
    if rule.effect != "Allow" or "*" in rule.principal_names:
        return
    actions = rule.element(ACTION)
    try:
        allowed = [each for each in WAYS_TO_ASSUME if actions and actions.holds(each, steps)]
    except Spent:
        return
    if not allowed:
        return
    for name in rule.principal_names:
        if (needed := way_to_assume(name)) not in allowed:
            yield f"{shown(name)} assumes a role with {needed}, which the statement does not allow. Add that action."


def way_to_assume(principal: str) -> str:
    """The action with which it assumes a role."""
    if issuers.issuer_of(principal):
        return _WITH_TOKEN
    return _WITH_SAML if principal.startswith("Federated:") else _ASSUME


def _counts(policy: Policy) -> dict[str, int]:
    """By the names that `Limits.most` uses."""
    statements = statements_of(policy)
    principals = (values_at(each, path) for each in statements for path in all_paths(each) if path[0] == "Principal")
    conditions = ([path for path in all_paths(each) if path[0] == "Condition"] for each in statements)
    actions = (as_list(each.get("Action", [])) for each in statements)
    return {
        "statements": len(statements),
        "principals": sum(map(len, principals)),
        "conditions in a statement": max(map(len, conditions), default=0),
        "actions in a statement": max(map(len, actions), default=0),
    }
