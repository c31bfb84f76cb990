"""What each service refuses in a policy, and how it respells the rest. Shares no code with the collection."""

import json
import re
from dataclasses import dataclass

from .wire import Refused


@dataclass(frozen=True)
class Rules:
    limit: int
    malformed: str
    too_large: tuple
    bad_principal: str = "Invalid principal in policy"
    rebuilds: bool = True
    unique_sids: bool = False
    iam: bool = False


NOT_JSON = "Policies must be valid JSON and the first byte must be '{'"
TOPIC_ACTIONS = {
    "addpermission", "deletetopic", "getdataprotectionpolicy", "gettopicattributes", "listsubscriptionsbytopic",
    "listtagsforresource", "publish", "putdataprotectionpolicy", "receive", "removepermission", "settopicattributes",
    "subscribe", "tagresource", "untagresource",
}  # fmt: skip
IAM = {"malformed": "MalformedPolicyDocument", "unique_sids": True, "iam": True}
IDENTITY = {**IAM, "rebuilds": False}
RULES = {
    "s3": Rules(20480, "MalformedPolicy", ("MalformedPolicy", "Normalized policy document exceeds {} bytes")),
    "trust": Rules(2048, too_large=("LimitExceeded", "Cannot exceed quota for ACLSizePerRole: {}", 409), **IAM),
    "inline": Rules(0, too_large=("LimitExceeded", "Maximum policy size of {} bytes exceeded", 409), **IDENTITY),
    "managed": Rules(6144, too_large=("LimitExceeded", "Cannot exceed quota for PolicySize: {}", 409), **IDENTITY),
    "kms": Rules(
        32768,
        "MalformedPolicyDocumentException",
        ("LimitExceededException", "The key policy is over {} bytes"),
        "Policy contains a statement with one or more invalid principals.",
    ),
    "sqs": Rules(
        8192,
        "InvalidAttributeValue",
        ("OverLimit", "Submitted policy is over max allowed size.", 403),
        "Invalid value for the parameter Policy.",
    ),
    "sns": Rules(
        30720,
        "InvalidParameter",
        ("InvalidParameter", "Invalid parameter: Policy exceeds {} bytes"),
        "Invalid parameter: Policy Error: PrincipalNotFound",
        unique_sids=True,
    ),
    "ecr": Rules(
        10240,
        "InvalidParameterException",
        ("InvalidParameterException", "Member must have length less than or equal to {}"),
        "Invalid repository policy provided",
    ),
    "secretsmanager": Rules(
        20480,
        "MalformedPolicyDocumentException",
        ("ValidationException", "Member must have length less than or equal to {}"),
        "This resource policy contains an unsupported principal.",
        rebuilds=False,
    ),
}  # fmt: skip


def listed(value):
    return value if isinstance(value, list) else [value]


def aws_principals(statement):
    principal = statement.get("Principal") or statement.get("NotPrincipal")
    return listed(principal.get("AWS", [])) if isinstance(principal, dict) else []


def accept(kind, text, *, partition, rng, principal_exists, limit=None, used=0):
    """The text that the service stores. Raises Refused for what it would refuse."""
    rules = RULES[kind]
    try:
        document = json.loads(text)
        statements = listed(document["Statement"])
    except (ValueError, KeyError, TypeError):
        raise Refused(rules.malformed, NOT_JSON) from None
    _check_grammar(kind, text, statements)
    for principal in (each for statement in statements for each in aws_principals(statement)):
        if not isinstance(principal, str) or not principal_exists(principal):
            raise Refused(rules.malformed, rules.bad_principal)

    stored = compact(respell(document, partition, rng)) if rules.rebuilds else text
    measured = stored if kind == "s3" else text
    stored = indented(json.loads(stored)) if kind in ("kms", "ecr", "secretsmanager") else stored
    size = len("".join(measured.split())) if rules.iam else len(measured)
    if used + size > (limit or rules.limit):
        code, message, *status = rules.too_large
        raise Refused(code, message.format(limit or rules.limit), *status)
    return stored


def _check_grammar(kind, text, statements):
    rules = RULES[kind]
    sids = [statement["Sid"] for statement in statements if statement.get("Sid")]
    if not statements:
        raise Refused(rules.malformed, "Could not parse the policy: Statement is empty!")
    if (rules.iam or kind == "kms") and re.search("[^\t\n\r\x20-\xff]", text):
        raise Refused("ValidationError", "The policy must contain only printable ASCII characters.")
    if rules.iam and not all(re.fullmatch("[A-Za-z0-9]+", sid) for sid in sids):
        raise Refused(rules.malformed, "Statement IDs (SID) must be alpha-numeric.")
    if rules.unique_sids and len(set(sids)) < len(sids):
        raise Refused(rules.malformed, "The Statement Ids in the policy are not unique")
    if kind == "trust" and any(statement.get("Principal") == "*" for statement in statements):
        raise Refused(rules.malformed, "AssumeRolePolicy contained an invalid principal: STAR")
    actions = [each for statement in statements for each in listed(statement.get("Action", []))]
    if kind == "trust" and not all(each.lower().startswith("sts:") or each == "*" for each in actions):
        raise Refused(rules.malformed, "AssumeRole policy may only specify STS AssumeRole actions.")
    if kind in ("trust", "ecr") and any("Resource" in statement for statement in statements):
        raise Refused(rules.malformed, "Has prohibited field Resource")
    if kind == "sqs":
        _check_queue_counts(statements)
    if kind == "sns" and not all(map(_is_for_a_topic, actions)):
        raise Refused(rules.malformed, "Invalid parameter: Policy statement action out of service scope!")
    if kind == "kms" and not _keeps_key_manageable(statements):
        raise Refused(rules.malformed, "The new key policy will not allow you to update the key policy in the future.")


def _check_queue_counts(statements):
    if len(statements) > 20:
        message = f"{len(statements)} statements were found in the submitted policy, max allowed is 20"
        raise Refused("OverLimit", message, 403)
    for statement in statements:
        conditions = [key for keys in statement.get("Condition", {}).values() for key in keys]
        for what, found, most in (
            ("actions", listed(statement.get("Action", [])), 7),
            ("conditions", conditions, 10),
            ("principals", aws_principals(statement), 50),
        ):
            if len(found) > most:
                message = f"{len(found)} {what} were found in a statement, max allowed is {most}"
                raise Refused("OverLimit", message, 403)


def _is_for_a_topic(action):
    service, _colon, name = action.lower().partition(":")
    return action == "*" or (service == "sns" and name in TOPIC_ACTIONS)


def _keeps_key_manageable(statements):
    effects = {
        statement["Effect"]
        for statement in statements
        if {"*", "kms:*", "kms:PutKeyPolicy"} & set(listed(statement.get("Action"))) and "Condition" not in statement
    }
    return effects == {"Allow"}


def compact(document):
    return json.dumps(document, separators=(",", ":"))


def indented(document):
    return json.dumps(document, indent=2, separators=(",", " : "))


def respell(document, partition, rng):
    """The document as a service rebuilds it from its parsed form."""

    def values(value):
        texts = [each if isinstance(each, str) else json.dumps(each) for each in listed(value)]
        return texts[0] if len(texts) == 1 else texts

    def principals(kind, value):
        names = listed(values(value))
        if kind == "AWS":
            names = [f"arn:{partition}:iam::{name}:root" if re.fullmatch(r"\d{12}", name) else name for name in names]
        names = list(dict.fromkeys(names))
        rng.shuffle(names)
        return values(names)

    def element(name, value):
        if name.endswith("Principal") and isinstance(value, dict):
            return {kind: principals(kind, each) for kind, each in value.items()}
        if name == "Condition":
            return {test: {key: values(each) for key, each in keys.items()} for test, keys in value.items()}
        return values(value) if name.endswith(("Action", "Resource")) else value

    order = ["Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource"]
    statements = [
        {name: element(name, statement[name]) for name in (*order, *statement) if name in statement}
        for statement in listed(document["Statement"])
    ]
    return {"Version": "2008-10-17", **document, "Statement": statements}
