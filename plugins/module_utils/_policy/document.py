"""The parts of a policy document, and IAM's words for them.

Statements stay a list, because Sids can be missing or repeated.
"""

from __future__ import annotations

import re
from typing import Any, Optional

from .._errors import TaskError, errors_start_with
from .._groups import grouped
from .text import parse_json, scalar_text, trimmed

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

Statement = dict[str, Any]
Document = dict[str, Any]
# None means that AWS said there is no policy.
Policy = Optional[Document]

CURRENT_VERSION = "2012-10-17"
IMPLIED_VERSION = "2008-10-17"
NO_SID = "(no Sid)"
PRINCIPAL_ELEMENTS = ("Principal", "NotPrincipal")
UNIQUE_ID = re.compile(r"A(ROA|IDA)[A-Z0-9]{12,}(:.+)?")


def base_operator(operator: str) -> str:
    """The operator without its set qualifier and IfExists."""
    return operator.rpartition(":")[2].removesuffix("IfExists")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def parse_stored(text: str, where: str) -> Document:
    """The document that AWS returned. One that we could not write back whole is refused."""
    with errors_start_with(f"Cannot read {where} without losing part of it. "):
        document = parse_json(text, "It")
    if not isinstance(document, dict) or not all(isinstance(each, dict) for each in statements_of(document)):
        raise TaskError(f"What AWS returned for {where} is not a policy document. Fix it in AWS first.")
    return document


def statements_of(policy: Policy) -> list[Statement]:
    return as_list(policy.get("Statement", [])) if policy else []


def sid_of(statement: Statement) -> str:
    """The Sid by which a task names the statement, or "". Invisible characters and spaces around it do not count."""
    sid = statement.get("Sid")
    return "" if sid is None else trimmed(sid)


def name_of(statement: Statement) -> str:
    """What messages, results and lock records call the statement."""
    return sid_of(statement) or NO_SID


def by_sid(policy: Policy) -> dict[str, list[Statement]]:
    return grouped(statements_of(policy), sid_of)


def principals(statement: Statement, kind: str, element: str = "Principal") -> list[str]:
    """The statement's principals of one type, such as AWS."""
    principal = statement.get(element)
    return [scalar_text(each) for each in as_list(principal.get(kind, []))] if isinstance(principal, dict) else []


def deleted_principals(policy: Policy) -> dict[str, list[str]]:
    """By Sid, the unique ids that AWS shows in place of roles and users that no longer exist."""
    found: dict[str, list[str]] = {}
    for statement in statements_of(policy):
        for element in PRINCIPAL_ELEMENTS:
            for principal in principals(statement, "AWS", element):
                if UNIQUE_ID.fullmatch(principal):
                    found.setdefault(name_of(statement), []).append(principal)
    return found
