"""IAM's vocabulary, and how the kinds of policy differ in it."""

from __future__ import annotations

ELEMENTS = (
    "Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition",
)  # fmt: skip
PRINCIPAL_TYPES = ("AWS", "Service", "Federated", "CanonicalUser")

_TESTS = (
    "StringEquals", "StringNotEquals", "StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase",
    "StringLike", "StringNotLike", "ArnEquals", "ArnNotEquals", "ArnLike", "ArnNotLike",
    "NumericEquals", "NumericNotEquals", "NumericLessThan", "NumericLessThanEquals",
    "NumericGreaterThan", "NumericGreaterThanEquals",
    "DateEquals", "DateNotEquals", "DateLessThan", "DateLessThanEquals", "DateGreaterThan", "DateGreaterThanEquals",
    "Bool", "BinaryEquals", "IpAddress", "NotIpAddress",
)  # fmt: skip
OPERATORS = frozenset(
    qualifier + test
    for qualifier in ("", "ForAllValues:", "ForAnyValue:")
    for test in ("Null", *_TESTS, *(test + "IfExists" for test in _TESTS))
)


def base_operator(operator: str) -> str:
    """The operator without its set qualifier and IfExists."""
    return operator.rpartition(":")[2].removesuffix("IfExists")
