"""Principals, actions and conditions in plain words, for findings and for the report."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence

from .._policy.secret_values import HIDDEN, is_secret
from . import principals
from .log_writers import LOG_WRITERS

_SERVICES = {
    "cloudtrail": "CloudTrail", "config": "AWS Config", "delivery.logs": "log delivery", "cloudfront": "CloudFront",
    "events": "EventBridge", "logging.s3": "S3 access logging", "s3": "S3", "sns": "SNS", "ses": "SES", "ec2": "EC2",
    "lambda": "Lambda", "guardduty": "GuardDuty", "cloudwatch": "CloudWatch",
    "logdelivery.elasticloadbalancing": "load balancer logging",
}  # fmt: skip
_VERBS = {
    "s3:getobject": "read", "s3:putobject": "write", "s3:deleteobject": "delete", "s3:listbucket": "list",
    "s3:getbucketacl": "check the bucket", "sts:assumerole": "assume the role",
    "sts:assumerolewithwebidentity": "assume the role", "sts:assumerolewithsaml": "assume the role",
    "kms:decrypt": "decrypt", "kms:encrypt": "encrypt", "kms:generatedatakey": "encrypt",
    "kms:generatedatakey*": "encrypt", "kms:reencrypt*": "encrypt", "kms:describekey": "describe the key",
    "sns:publish": "publish", "sqs:sendmessage": "send messages", "sqs:receivemessage": "receive messages",
    "events:putevents": "send events", "secretsmanager:getsecretvalue": "read the secret",
}  # fmt: skip
# By key: how to say that a request has one of the values, and that it has none.
_PHRASES = {
    "aws:sourceaccount": ("the service acts for {}", "the service does not act for {}"),
    "aws:sourcearn": ("the source is {}", "the source is not {}"),
    "aws:sourceorgid": ("the service acts for any account of {}", "the service does not act for an account of {}"),
    "aws:principalorgid": ("the caller is in {}", "the caller is not in {}"),
    "aws:principalaccount": ("the caller is in {}", "the caller is not in {}"),
    "aws:principalarn": ("the caller is {}", "the caller is not {}"),
    "aws:resourceaccount": ("the resource is in {}", "the resource is not in {}"),
    "aws:resourceorgid": ("the resource is in any account of {}", "the resource is not in {}"),
    "aws:sourceowner": ("the service acts for {}", "the service does not act for {}"),
    "s3:dataaccesspointaccount": (
        "the request uses an access point of {}",
        "the request does not use an access point of {}",
    ),
    "kms:viaservice": ("the request comes through {}", "the request does not come through {}"),
    "aws:sourceip": ("the request comes from {}", "the request does not come from {}"),
    "aws:sourcevpc": ("the request comes from {}", "the request does not come from {}"),
    "aws:sourcevpce": ("the request comes through {}", "the request does not come through {}"),
}
# By key: for true, and for false.
_SWITCHES = {
    "aws:securetransport": ("the request uses TLS", "the request does not use TLS"),
    "aws:multifactorauthpresent": ("the caller has used MFA", "the caller has not used MFA"),
    "aws:principalisawsservice": ("the caller is an AWS service", "the caller is not an AWS service"),
    "aws:viaawsservice": ("an AWS service passes the request on", "no AWS service passes the request on"),
}
_KEYS = {"aws:currenttime": "the time", "sts:externalid": "the external id"}
_CLAIMS = {"sub": "the token's subject", "aud": "the token's audience"}
_RELATIONS = {
    "LessThan": ("is less than", "is before"),
    "LessThanEquals": ("is at most", "is no later than"),
    "GreaterThan": ("is more than", "is after"),
    "GreaterThanEquals": ("is at least", "is no earlier than"),
}
_REQUIREMENTS = {
    "aws:multifactorauthpresent": "MFA",
    "aws:securetransport": "TLS",
    "sts:externalid": "the external id",
}
_EVERY_ADDRESS = ("0.0.0.0/0", "::/0")
_VERSIONS_IN_USE = ("1.1", "1.2", "1.3")


def in_a_sentence(words: Sequence[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def quoted_if_unclear(text: str) -> str:
    """Text from a policy, such that it cannot pass for our own words."""
    return text if text.isprintable() and re.fullmatch('[^ "]+', text) else json.dumps(text)


def shown_value(key: str, value: str) -> str:
    if is_secret(key, value):
        return HIDDEN
    return f"{value} (any address)" if value in _EVERY_ADDRESS else quoted_if_unclear(value)


def account_in_words(account: str) -> str:
    return f"{account} (AWS's own, for {LOG_WRITERS[account]})" if account in LOG_WRITERS else account


def principal_in_words(name: str) -> str:
    """From a name as a policy spells it."""
    if name == "*":
        return "anyone"
    account = principals.account_of(name) or name
    if principals.is_root(name) or account in LOG_WRITERS:
        return f"account {account_in_words(account)}"
    if provider := re.fullmatch("arn:.*:(oidc|saml)-provider/(.+)", name):
        return f"identities from the {provider[1].upper()} provider {quoted_if_unclear(provider[2])}"
    service, _dot, domain = name.rpartition(".amazonaws.")
    return _SERVICES[service] if domain == "com" and service in _SERVICES else quoted_if_unclear(name)


def principals_in_words(names: Iterable[str]) -> str:
    """From names as a rule holds them."""
    return in_a_sentence([principal_in_words(principals.shown(each)) for each in names])


def actions_in_words(actions: Sequence[str]) -> str:
    """Completes "They can ...". Every action is named."""
    if "*" in actions:
        return "do anything"
    names = list(map(quoted_if_unclear, actions))
    if all(each.lower() in _VERBS for each in actions):
        verbs = list(dict.fromkeys(_VERBS[each.lower()] for each in actions))
        return f"{in_a_sentence(verbs)} ({', '.join(names)})"
    if len(actions) == 1 and actions[0].endswith(":*"):
        return f"do anything ({names[0]})"
    return f"call {in_a_sentence(names)}"


def condition_in_words(
    operator: str, key: str, values: Sequence[str], listed: Callable[[list[str]], str] | None = None
) -> str:
    """Completes "if ...". `listed` can shorten a list of values."""
    qualifier, _colon, name = operator.rpartition(":")
    is_negated, name = "Not" in name, name.replace("Not", "")
    # A negated test holds for a missing key anyway.
    or_missing = _or_if_missing(key) if name.endswith("IfExists") and not is_negated else ""
    name, lower_key, lower_values = name.removesuffix("IfExists"), key.lower(), [each.lower() for each in values]
    is_switch = lower_values in (["true"], ["false"]) and not qualifier
    if name == "Null" and is_switch:
        return f"the request {'lacks' if lower_values == ['true'] else 'has'} {quoted_if_unclear(key)}"
    if name == "Bool" and is_switch and lower_key in _SWITCHES:
        when_true, when_false = _SWITCHES[lower_key]
        return when_true + or_missing if lower_values == ["true"] else when_false
    shown = list(dict.fromkeys(shown_value(key, each) for each in values))
    choices = listed(shown) if listed else in_a_sentence(shown, "or")
    if lower_key in _PHRASES and not qualifier and name.startswith(("String", "Arn", "IpAddress")):
        with_value, without_value = _PHRASES[lower_key]
        return without_value.format(choices) if is_negated else with_value.format(choices) + or_missing
    subject = _key_in_words(key)
    if qualifier == "ForAllValues":
        subject, or_missing = f"every value of {subject}", " (or there is none)"
    elif qualifier:
        subject = f"some value of {subject}"
    return f"{subject} {_relation(name, is_negated=is_negated)} {choices}{or_missing}"


def requirement_in_words(operator: str, key: str, values: Sequence[str]) -> str:
    """Completes "no longer requires ..."."""
    if key.lower() in _REQUIREMENTS and "Not" not in operator and "false" not in map(str.lower, values):
        return _REQUIREMENTS[key.lower()]
    return f"that {condition_in_words(operator, key, values)}"


def _or_if_missing(key: str) -> str:
    if key.lower() == "aws:multifactorauthpresent":
        return ", or signs with long-term keys and no MFA at all"
    return f" (or the request has no {quoted_if_unclear(key)})"


def _key_in_words(key: str) -> str:
    if key.lower() in _KEYS:
        return _KEYS[key.lower()]
    issuer, _colon, claim = key.rpartition(":")
    return _CLAIMS[claim] if "." in issuer and claim in _CLAIMS else quoted_if_unclear(key)


def _relation(operator: str, *, is_negated: bool) -> str:
    comparison = operator.removeprefix("Numeric").removeprefix("Date")
    if comparison in _RELATIONS:
        for_numbers, for_dates = _RELATIONS[comparison]
        return for_dates if operator.startswith("Date") else for_numbers
    if not operator.startswith(("String", "Arn", "Numeric", "Date", "Bool", "IpAddress", "Binary")):
        return f"passes the test {quoted_if_unclear(operator)} on"
    if operator.endswith("Like") or operator == "ArnEquals":
        return "does not match" if is_negated else "matches"
    return "is not" if is_negated else "is"


def missing_tls(operator: str, key: str, values: Sequence[str]) -> str | None:
    """For a test that holds only for requests without TLS, or with an old version: what they lack.

    Most policies deny such requests. No real caller is held up by that, so a report keeps it short.
    """
    operator = operator.removesuffix("IfExists")
    if (operator, key.lower(), [each.lower() for each in values]) == ("Bool", "aws:securetransport", ["false"]):
        return "TLS"
    is_old_version = (operator, key.lower()) == ("NumericLessThan", "s3:tlsversion")
    if is_old_version and len(values) == 1 and values[0] in _VERSIONS_IN_USE:
        return f"TLS {values[0]} or later"
    return None
