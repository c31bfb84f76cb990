"""Mistakes in the names of actions and keys, and in what they go with. Most need the catalogue."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from .._access.budget import Budget, Spent
from .._access.clauses import ACTION, RESOURCE, Clause, Rule
from .._access.keys import global_type
from .._access.patterns import witnesses
from .._errors import listing, suggest
from .._policy.condition_keys import GLOBAL_KEYS
from . import catalogue, issuers

# API calls that are authorised under another name.
ACTIONS_FOR_CALLS = {
    "s3:listobjects": "s3:ListBucket", "s3:listobjectsv2": "s3:ListBucket", "s3:headbucket": "s3:ListBucket",
    "s3:headobject": "s3:GetObject", "s3:copyobject": "s3:PutObject", "s3:deleteobjects": "s3:DeleteObject",
    "s3:listbuckets": "s3:ListAllMyBuckets", "s3:listobjectversions": "s3:ListBucketVersions",
    "s3:createmultipartupload": "s3:PutObject", "s3:uploadpart": "s3:PutObject",
    "s3:completemultipartupload": "s3:PutObject", "s3:listparts": "s3:ListMultipartUploadParts",
    "dynamodb:executestatement": "dynamodb:PartiQLSelect", "dynamodb:batchexecutestatement": "dynamodb:PartiQLSelect",
    "dynamodb:executetransaction": "dynamodb:PartiQLSelect",
    "sqs:sendmessagebatch": "sqs:SendMessage", "sqs:deletemessagebatch": "sqs:DeleteMessage",
    "sns:publishbatch": "sns:Publish", "kms:reencrypt": "kms:ReEncrypt*", "lambda:invoke": "lambda:InvokeFunction",
}  # fmt: skip
# They describe the caller's session, and so come with requests to any service.
_KEYS_OF_SESSIONS = re.compile(
    r"ec2:(roledelivery|sourceinstancearn)|glue:(roleassumedby|credentialissuingservice)|lambda:sourcefunctionarn"
    r"|ssm:sourceinstancearn|identitystore:|codebuild:(buildarn|projectarn)|sts:"
)
# The catalogue lacks them, but every new topic has the first, and AWS's guides ask for the others.
_AWS_WRITES_THEM = (
    "sns:receive", "glue:shareresource", "logs:putlogeventsbatch", "glue:evaluatedbylakeformationtags",
    "rolesanywhere:createsession",
)  # fmt: skip
# The one form whose end matters: with a slash after the name, it is an object.
_A_BUCKET = ":s3:::${BucketName}"
# As for a bucket or an object, which is meant more often than an access point.
_WITHOUT_REGION_AND_ACCOUNT = re.compile("[^:]*:[^:]*:[^:]*:::[^:]*")
_KEYS_OF_LISTINGS = ("s3:prefix", "s3:delimiter", "s3:max-keys")
_STEPS_FOR_A_SUGGESTION = 3000


def in_rule(rule: Rule, steps: Budget) -> Iterator[tuple[str, str]]:
    """Each mistake as the rule of its finding, and its text."""
    actions, resources = rule.element(ACTION), rule.listed(RESOURCE)
    patterns = list(actions.values) if actions else []
    named = list(filter(_names_its_service, patterns))
    if catalogue.is_installed():
        for action in named:
            if not any(catalogue.matching(action)) and action.lower() not in _AWS_WRITES_THEM:
                yield "unknown_action", api_call(action) or _unknown(action, steps)
    granted = [found for each in named if not re.search("[*?]", each) for found in catalogue.matching(each)]
    if actions and not actions.negated:
        if resources and "*" not in resources.values:
            yield from _wrong_resources(granted, resources, steps)
        for clause in rule.conditions:
            yield from _keys(clause, patterns, granted, steps)


def _names_its_service(action: str) -> bool:
    return ":" in action and " " not in action and not re.search("[*?].*:", action)


def api_call(action: str) -> str:
    """Says so if it is the name of an API call, and not of an action. Otherwise empty."""
    meant = ACTIONS_FOR_CALLS.get(action.lower())
    return f"{action} is an API call, not an action. Did you mean {meant!r}?" if meant else ""


def _unknown(action: str, steps: Budget) -> str:
    service = action.partition(":")[0].lower()
    if service not in catalogue.services():
        return f"{action} names no service that {_source()} knows.{_nearest(service, catalogue.services(), steps)}"
    if meant := ACTIONS_FOR_CALLS.get(action.lower().rstrip("*s") + "s"):
        hint = f" Did you mean {meant!r}?"
    else:
        hint = _nearest(action, _same_but_for_a_typo(action), steps)
    return f"{action} is not an action that {_source()} knows.{hint}"


def _same_but_for_a_typo(action: str) -> Iterator[str]:
    """The actions that may be suggested. One with another verb or object could allow more than was asked.

    It is lazy, so that this slow work is not done once the budget is spent.
    """
    service, _colon, name = action.lower().partition(":")
    verbs = {
        each: re.sub(".*:((?:Batch)?.[a-z]*).*", r"\1", each).lower() for each in catalogue.actions(service).values()
    }
    verb = max((each for each in verbs.values() if name.startswith(each)), key=len, default="")

    def is_near(known: str) -> bool:
        rest = known.lower().partition(":")[2].removeprefix(verb)
        return bool(difflib.get_close_matches(name.removeprefix(verb)[:200], [rest], cutoff=0.75 if verb else 0.85))

    yield from (each for each, its_verb in verbs.items() if verb in ("", its_verb) and is_near(each))


def _source() -> str:
    return f"the catalogue of {catalogue.date()}"


def _nearest(word: str, choices: Iterable[str], steps: Budget) -> str:
    try:
        steps.spend(_STEPS_FOR_A_SUGGESTION)
    except Spent:
        return ""
    return suggest(word, sorted(choices))


def _wrong_resources(actions: list[str], resources: Clause, steps: Budget) -> Iterator[tuple[str, str]]:
    fits: dict[str, bool] = {}
    for action in actions:
        forms = [each["arn"] for each in catalogue.resource_types(action)]
        if any(_plainly_is(form, resources) for form in forms):
            continue
        for form in (each for each in forms if each not in fits):
            fits[form] = _can_be(form, resources, steps)
        if forms and not any(fits[form] for form in forms) and not _has_unlisted_type(action, resources):
            likely = list(filter(_WITHOUT_REGION_AND_ACCOUNT.fullmatch, forms)) or forms
            yield "wrong_resource", f"{action} applies to none of its resources. It takes {listing(likely, most=2)}."


def _has_unlisted_type(action: str, resources: Clause) -> bool:
    """Whether a resource is of a type that the catalogue lacks, and that does not look like a mistyped one."""
    service = action.partition(":")[0]
    listed = {_type_in(each) for each in catalogue.resource_forms(service)}
    types = (_type_in(each) for each in resources.values if _service_in(each) == service)
    return any(each and not difflib.get_close_matches(each, listed, n=1, cutoff=0.8) for each in types)


def _service_in(arn: str) -> str | None:
    fields = arn.split(":")
    return fields[2] if len(fields) > 2 else None


def _type_in(arn: str) -> str:
    """Such as `stack` in arn:aws:cloudformation:REGION:ACCOUNT:stack/NAME. Empty if it names none."""
    found = re.match("(?:[^:]*:){4}[^:]+:([A-Za-z-]+)[:/]", arn)
    return found[1].lower() if found else ""


def _as_globs(form: str) -> tuple[str, ...]:
    return tuple(re.sub(r"\$\{[^}]*\}", "*", form).replace(" ", "").split(","))


def _plainly_is(form: str, resources: Clause) -> bool:
    """Most resources have the form as they are written, which is much quicker to see than that they could."""
    values = [each for each in resources.values if not (form.endswith(_A_BUCKET) and "/" in each)]
    return any(
        value.count(":") == glob.count(":") and fnmatchcase(value, glob) for value in values for glob in _as_globs(form)
    )


def _can_be(form: str, resources: Clause, steps: Budget) -> bool:
    """Whether one of the resources can have that form of ARN. In doubt, it can."""
    is_bucket = form.endswith(_A_BUCKET)
    shape = Clause(RESOURCE, RESOURCE, _as_globs(form)).patterns
    service = _service_in(form)
    try:
        for value in resources.values:
            steps.next_question()
            if (is_bucket and "/" in value) or _surely_differ(service, _service_in(value)):
                continue
            theirs = resources.with_values([value], crosses_colons=True).patterns
            if shape.match(value, steps) or next(witnesses([shape, theirs], [], steps), None) is not None:
                return True
    except Spent:
        return True
    return False


def _surely_differ(service: str | None, other: str | None) -> bool:
    """With a wildcard or a variable in either, they could be the same."""
    return service != other and not any(re.search("[*?$]", each) for each in (service, other) if each)


def _keys(clause: Clause, patterns: list[str], granted: list[str], steps: Budget) -> Iterator[tuple[str, str]]:
    service, stem = clause.name.partition(":")[0], catalogue.key_stem(clause.key)
    services = {service, *(each.partition(":")[0].lower() for each in patterns)}
    known = {stem: key for each in sorted(services) for stem, key in catalogue.keys_of_service(each).items()}
    if issuers.issuer_and_claim(clause.key):
        return
    if global_type(clause.key) or _KEYS_OF_SESSIONS.match(clause.name) or clause.name in _AWS_WRITES_THEM:
        return
    if stem not in known:
        if service == "aws" or ":" not in clause.key:
            hint = _nearest(clause.key, GLOBAL_KEYS, steps)
            yield "unknown_key", f"{clause.key} is not a global condition key.{hint}"
        elif service in catalogue.services():
            hint = _nearest(clause.key, known.values(), steps)
            yield "unknown_key", f"{clause.key} is not a key that {_source()} knows.{hint}"
        return
    expects_a_missing_key = clause.if_exists or clause.operator == "Null" or clause.qualifier == "ForAllValues"
    if expects_a_missing_key or service not in catalogue.services():
        return
    without = [each for each in granted if each.startswith(f"{service}:") and _never_carries(each, stem)]
    if without and (len(without) == len(patterns) or (stem in _KEYS_OF_LISTINGS and not clause.negated)):
        yield (
            "wrong_key",
            f"Requests for {listing(without, most=3)} never carry {clause.key}. Give that test a statement of its own.",
        )


def _never_carries(action: str, stem: str) -> bool:
    """Where the catalogue lists none of the service's keys for an action, that is as likely a gap."""
    service = action.partition(":")[0]
    listed = [each for each in catalogue.keys_of_action(action) if each.startswith(f"{service}:")]
    return bool(listed) and stem not in listed
