"""The rules of `mistake` for principals, actions, resources and roles. None needs the catalogue.

AWS refuses most of these. Where a kind of policy stores one all the same, the finding has a rule that only warns.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from .._access import buckets
from .._access.budget import Budget, Spent
from .._access.clauses import ACTION, RESOURCE, Clause, Rule
from .._access.patterns import ANY, Patterns, witnesses
from .._access.principals import shown
from .._errors import listing
from .._policy.document import UNIQUE_ID
from .._policy.finding import Finding
from . import issuers
from .case import Case
from .known_names import ACTIONS_FOR_CALLS

BUCKET_OR_OBJECT = "A bucket's ARN has no slash, and its objects' ARNs have one."
_PRINCIPALS_ARN = re.compile(
    "arn:[^:]+:(iam::([0-9]{12}|cloudfront):(root|(role|user)/(.*/)?[^/]+)"
    "|sts::[0-9]{12}:(assumed-role/[^/]+|federated-user)/[^/]+)"
)
_PROVIDERS_ARN = re.compile("arn:[^:]+:iam::[0-9]{12}:(saml-provider/.+|oidc-provider/(?!https?://).+)")
_IAM_WITH_A_REGION = re.compile("(arn:[^:]+:iam:)[a-z0-9-]+(:.*)")


def in_own_partition(case: Case, text: str) -> str | None:
    """For an ARN of another partition, the same in the policy's own. None for any other text."""
    found = re.match("arn:(aws[a-z-]*):", text)
    if not found or found[1] == case.partition:
        return None
    return f"arn:{case.partition}:{text[found.end() :]}"


def wrong_partition(case: Case, arn: str) -> str | None:
    meant = in_own_partition(case, arn)
    return meant and f"{arn} is not in this policy's partition, {case.partition}. Did you mean {meant!r}?"


def bad_principals(case: Case, clause: Clause) -> Iterator[tuple[str, str]]:
    """Servers other than AWS have their own forms, such as Ceph's arn:aws:iam:::user/NAME."""
    for name in clause.values:
        arn = name.removeprefix("Federated:")
        if (text := _bad_principal(name) or wrong_partition(case, arn)) and case.is_on_aws:
            # IAM stores any domain name as a provider.
            is_stored = re.fullmatch(r"Federated:[\w-]+(\.[\w-]+)+", name)
            yield "never_matches" if is_stored else "invalid_principal", text


def _bad_principal(name: str) -> str | None:
    kind, _colon, rest = name.partition(":")
    if name == "Federated:*":
        # AWS's own samples have it, so it is not sure to be refused.
        return None
    if name != "*" and re.search("[*?]", name):
        return f"A principal takes no wildcard, as {name!r} has. Use ArnLike on aws:PrincipalArn."
    if re.match("arn:[^:]+:iam::[0-9]+:(group|instance-profile|policy)/", name):
        return f"{name} cannot be a principal. Name a role or user."
    if re.match("arn:[^:]+:(iam|sts):::", shown(name)):
        return f"{shown(name)} has no account id, so AWS will refuse it. Check the variable that it comes from."
    if kind == "arn" and not _PRINCIPALS_ARN.fullmatch(name):
        return f"{name} is not the ARN of an account, role, user or session, so AWS will refuse it. Check each part."
    if kind == "Service" and "." not in rest:
        return f"{rest!r} is not a service's name. Did you mean '{rest}.amazonaws.com'?"
    if kind == "Federated" and not issuers.BUILT_IN.fullmatch(rest) and not _PROVIDERS_ARN.fullmatch(rest):
        return f"{rest!r} is not an identity provider. Give its ARN, as in arn:aws:iam::ACCOUNT:oidc-provider/HOST."
    if name != "*" and not rest and not UNIQUE_ID.fullmatch(name):
        fix = "Put it under Service." if ".amazonaws.com" in name else "Give the role's or user's ARN."
        return f"The AWS principal {name!r} is neither an account id nor an ARN. {fix}"
    return None


def other_services(case: Case, clause: Clause) -> Iterator[tuple[str, str]]:
    ours = case.dialect.action_service
    if not ours or clause.negated:
        return
    for action in clause.values:
        service = action.partition(":")[0].strip().lower()
        if not re.search("[*?]", service) and not service.startswith(ours):
            is_refused = case.dialect.grammar.checks_actions and case.is_on_aws
            rule, fate = ("invalid_action", "is refused") if is_refused else ("other_service", "has no effect")
            yield rule, f"{action} {fate} in {case.dialect.noun}, which governs only {ours}: actions."


def refused_actions(case: Case, clause: Clause) -> Iterator[tuple[str, str]]:
    grammar, noun = case.dialect.grammar, case.dialect.noun
    taken, refused = ({each.lower() for each in names} for names in (grammar.only_actions, grammar.never_actions))
    for action in clause.values:
        name = action.lower()
        if not name.startswith(f"{case.dialect.action_service}:"):
            continue
        if taken and name not in taken:
            advice = f"Choose from {listing(grammar.only_actions)}."
        elif name in refused:
            advice = "It does not act on this resource. Take it out, or allow it in the caller's own policy."
        elif grammar.checks_actions and name in ACTIONS_FOR_CALLS:
            advice = f"It is an API call, not an action. Did you mean {ACTIONS_FOR_CALLS[name]!r}?"
        else:
            continue
        if case.is_on_aws:
            yield "invalid_action", f"AWS refuses {action} in {noun}. {advice}"


def other_resources(case: Case, clause: Clause, steps: Budget) -> Iterator[tuple[str, str]]:
    grammar = case.dialect.grammar

    def rule() -> str:
        is_refused = (grammar.checks_resources or grammar.is_checked_by_iam) and case.is_on_aws
        return "invalid_resource" if is_refused else "other_resource"

    for value in clause.values:
        if text := wrong_partition(case, value):
            yield rule(), text
    if not (case.arn and case.dialect.meaning.is_about_its_resource) or clause.negated:
        return
    # All up to the account, which the other resources that the policy governs have in common with its own.
    arn_start = ":".join(case.arn.split(":")[:5])
    beside = [f"{arn_start}:{each}{ANY}" for each in case.dialect.meaning.also_about]
    ours = Patterns([case.arn, f"{case.arn}/{ANY}", *beside])
    for value in clause.values:
        if not value.startswith("arn:") or value == case.arn or value.startswith(f"{case.arn}/"):
            continue
        if in_own_partition(case, value):
            continue
        theirs = clause.with_values([value], crosses_colons=True).patterns
        try:
            steps.next_question()
            matching_both = next(witnesses([ours, theirs], [], steps), None)
        except Spent:
            return
        if matching_both is None:
            _bucket, slash, key = value.partition("/")
            meant = case.arn + slash + key if case.dialect.meaning.holds_objects else case.arn
            yield rule(), f"{value} is not this policy's own resource. Did you mean {meant!r}?"


def refused_resources(case: Case, rule: Rule) -> Iterator[tuple[str, str]]:
    if case.dialect.grammar.is_checked_by_iam and (named := rule.element(RESOURCE)):
        for found in filter(None, map(_IAM_WITH_A_REGION.fullmatch, named.values)):
            yield "invalid_resource", f"IAM's ARNs have no region. Did you mean {found[1] + found[2]!r}?"
    resources = rule.listed(RESOURCE)
    if not (case.dialect.meaning.holds_objects and rule.listed(ACTION) and resources):
        return
    if "*" in resources.values and case.is_on_aws:
        yield "invalid_resource", 'S3 refuses Resource: "*". Give the ARN of the bucket, with /* for its objects.'
    if (text := misfit(rule)) and case.is_on_aws:
        yield "invalid_resource", f"{text}, so S3 will refuse it. {BUCKET_OR_OBJECT}"


def misfit(rule: Rule) -> str:
    """Says so if its actions are only for objects and its resources only buckets, or the reverse. Otherwise empty."""
    actions, resources = rule.listed(ACTION), rule.listed(RESOURCE)
    pairs = list(itertools.product(actions.values, resources.values)) if actions and resources else []
    if not pairs or not all(buckets.never_go_together(*each) for each in pairs):
        return ""
    action, resource = pairs[0]
    return f"{action} does not apply to {resource}"


def protected_role(arn: str) -> Iterator[Finding]:
    """For any change to the trust policy, inline policies or attachments of a role that only AWS can change."""
    found = re.fullmatch("arn:[^:]+:iam::[0-9]+:role/(aws-reserved|aws-service-role)/(?:.*/)?([^/]+)", arn)
    if not found:
        return
    path, name = found.groups()
    if path == "aws-service-role":
        why = "Only its service can change a service-linked role. Use another role."
    else:
        of_a_set = re.fullmatch("AWSReservedSSO_(.+)_[^_]+", name)
        which = f"the permission set {of_a_set[1]}" if of_a_set else "its permission set"
        why = f"It belongs to IAM Identity Center. Change {which} instead."
    yield Finding("mistake", "protected_role", "", f"AWS will refuse any change to the role {name}. {why}")
