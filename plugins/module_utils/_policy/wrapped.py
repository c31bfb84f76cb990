"""Finds the policy in the output of the AWS CLI, or in the result of a module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import TaskError, listing
from .grammar import ELEMENTS
from .text import parse_input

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


def unwrapped(value: object, what: str) -> Any:
    """Data or JSON text as data, without what a command or module has put round the policy."""
    data: Any = parse_input(value, what) if isinstance(value, str) else value
    # With --query Policy, the CLI prints the policy's text as a JSON string.
    if isinstance(data, str) and data.lstrip().startswith("{"):
        return unwrapped(data, what)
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
    return unwrapped(inner, what)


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
