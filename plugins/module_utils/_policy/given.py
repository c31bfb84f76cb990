"""The statements in a task's options, which can be mappings, lists, whole documents or JSON text.

A policy is also found in the output of the AWS CLI, and in the result of a module.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import TaskError, listing
from .accounts import is_unquoted
from .bounds import check_bounds
from .document import CURRENT_VERSION, ELEMENTS, IMPLIED_VERSION, Policy, Statement, as_list, sid_of
from .text import load, parse_input, scalar_text
from .validate import check_names, restore_null_operator

# The keys that lead to a policy, in lower case and without underscores, so that they fit amazon.aws's results too.
_KEYS_OF_A_POLICY = {
    "policy",  # s3api get-bucket-policy, kms get-key-policy, events describe-event-bus
    "policyversion", "document",  # iam get-policy-version
    "role", "iamrole", "assumerolepolicydocument",  # iam get-role
    "policydocument",  # iam get-role-policy
    "attributes",  # sqs get-queue-attributes, sns get-topic-attributes
    "policytext",  # ecr get-repository-policy
    "resourcepolicy",  # secretsmanager get-resource-policy
    "content",  # organizations describe-policy
    "policyinjson",  # glue get-resource-policy
    "inlinepolicy",  # sso-admin get-inline-policy-for-permission-set
    "accesspolicy",  # logs describe-destinations
    "bucketpolicy",  # amazon.aws.s3_bucket_info
}  # fmt: skip
# The same for lists, which have to hold exactly one item.
_KEYS_OF_A_LIST = {
    "resourcepolicies", "destinations", "vpcendpoints", "buckets", "iamroles", "policies", "kmskeys", "keypolicies",
}  # fmt: skip
_KEYS_IN_A_POLICY = {"version", "statement", "statements", *(element.lower() for element in ELEMENTS)}


class NumericSid(str):
    """A Sid that arrived as a number."""


def one_statement(value: object, sid: object) -> Statement:
    """The options `statement` and `sid` as one statement. It always has the key Sid, which can be empty."""
    found = [{}] if value is None else _statements_in(value, "statement")
    if len(found) != 1:
        raise TaskError(f"statement holds {len(found)} statements. Pass several as statements.")
    statement = mapping(found[0], "statement", "Effect, Action")
    outer, inner = sid_of({"Sid": sid}), sid_of(statement)
    if outer and inner and outer != inner:
        raise TaskError(f"sid is {outer!r}, but the statement's own Sid is {inner!r}. Give one, or make them equal.")
    return _sid_first({**statement, "Sid": sid} if outer and not inner else statement)


def several_statements(value: object, what: str, *, bare_sids: bool) -> dict[str, Statement]:
    """The statements, each under its name in messages, as in "Item 2 of statements". `bare_sids` allows plain Sids."""
    found = {}
    for number, item in enumerate(_statements_in(value, what), 1):
        where = f"Item {number} of {what}"
        if bare_sids and isinstance(item, (str, int)) and "{" not in str(item):
            statement = {"Sid": item}
        else:
            statement = mapping(load(item, where) if isinstance(item, str) else item, where, "Effect, Action")
        found[where] = _sid_first(statement)
    return found


def has_body(given: Statement) -> bool:
    """Whether it has more than the key Sid, which every statement from the two functions above has."""
    return len(given) > 1


def any_policy(value: object, what: str) -> tuple[bool, Policy]:
    """Whether the value is a whole document, and the value as one."""
    data = _loaded(value, what)
    if data is None or data == {}:
        return True, None
    is_document = isinstance(data, dict) and "Statement" in data
    statements = as_list(data["Statement"] if is_document else data)
    for each in statements:
        if not isinstance(each, dict) or "Effect" not in each:
            keys = f" It has the keys {listing(each, most=8)}." if isinstance(each, dict) and each else ""
            raise TaskError(
                f"{what} is neither a policy document nor a statement.{keys} Pass a document with Statement, or "
                "statements that each have an Effect."
            )
    envelope = data if is_document else {}
    return is_document, {**envelope, "Statement": [restore_null_operator(statement) for statement in statements]}


def mapping(item: object, where: str, keys: str) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise TaskError(f"{where} must be a mapping with {keys} and so on, not {scalar_text(item)!r}.")
    return item


def _loaded(value: object, what: str) -> Any:
    # A filter's input has not been checked yet.
    check_bounds(value, what, megabytes=1)
    data = _unwrapped(value, what)
    return data if isinstance(data, str) else load(data, what)


def _statements_in(value: object, what: str) -> list[Any]:
    """The statements of a whole document, a list, or a single statement."""
    data = _loaded(value, what)
    if isinstance(data, dict) and any(key.lower() in ("statement", "statements", "version") for key in data):
        check_names(data, ("Version", "Id", "Statement"), "an element of a policy document")
        version = scalar_text(data.get("Version", CURRENT_VERSION))
        if version not in (CURRENT_VERSION, IMPLIED_VERSION):
            raise TaskError(f"{what} has Version {version!r}. Use {CURRENT_VERSION}.")
        if "Statement" not in data:
            raise TaskError(f"{what} is a policy document with no Statement. Add its statements.")
        data = data["Statement"]
    return as_list(data)


def _sid_first(statement: Statement) -> Statement:
    sid = NumericSid(sid_of(statement)) if is_unquoted(statement.get("Sid")) else sid_of(statement)
    return {"Sid": sid, **{element: value for element, value in statement.items() if element != "Sid"}}


def _unwrapped(value: object, what: str) -> Any:
    """Data or JSON text as data, without what a command or module has put round the policy."""
    data = parse_input(value, what)
    # With --query Policy, the CLI prints the policy's text as a JSON string.
    if isinstance(data, str) and data.lstrip().startswith("{"):
        return _unwrapped(data, what)
    key = _key_to_the_policy(data, what) if isinstance(data, Mapping) else None
    if key is None:
        return data
    inner = data[key]
    if _normalised(key) in _KEYS_OF_A_LIST and isinstance(inner, list):
        if len(inner) != 1:
            raise TaskError(f"{what} lists {len(inner)} items under {key}. Pass the one whose policy is meant.")
        inner = inner[0]
    if not inner:
        raise TaskError(f"{what} holds no policy: its {key} is empty. Check where it comes from.")
    return _unwrapped(inner, what)


def _key_to_the_policy(data: Mapping[Any, Any], what: str) -> str | None:
    if any(str(key).lower() in _KEYS_IN_A_POLICY for key in data):
        return None
    keys = [str(key) for key in data if _normalised(key) in _KEYS_OF_A_POLICY | _KEYS_OF_A_LIST]
    if len(keys) > 1:
        raise TaskError(f"{what} could hold a policy under any of {listing(keys)}. Pass only the one that is meant.")
    if not keys:
        return None
    # Some releases of amazon.aws respell the policy's keys, and keep the original beside it.
    original = f"{keys[0]}_raw"
    return original if original in data else keys[0]


def _normalised(key: object) -> str:
    return str(key).lower().replace("_", "")
