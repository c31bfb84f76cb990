"""One spelling for statements that mean the same. It is compared and shown, never sent to AWS."""

from __future__ import annotations

import datetime
import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from .._groups import by_key
from .document import (
    IMPLIED_VERSION,
    PRINCIPAL_ELEMENTS,
    Policy,
    Statement,
    as_list,
    base_operator,
    name_of,
    sid_of,
    statements_of,
)
from .text import scalar_text

# Part of every digest. Raise it with any change to the rules, so that mixed releases wait for each other.
RULES_VERSION = 1

ACCOUNT_ID = re.compile(r"[0-9]{12}")
_IPV4 = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){3}")
# Not fromisoformat: what that accepts depends on the Python version, and digests must not.
_INSTANT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2})(?:\.0+)?(Z|[+-][0-9]{2}:[0-9]{2})")


@dataclass(frozen=True)
class Fingerprint:
    """Digests of a whole policy, and of the statements under each Sid."""

    digest: str
    statements: dict[str, str]


@dataclass(frozen=True)
class Canon:
    """The comparison rules for one service in one partition."""

    partition: str = "aws"
    service: str = ""

    def same(self, one: Statement, other: Statement) -> bool:
        return self.statement(one) == self.statement(other)

    def text(self, statement: Statement) -> str:
        """The canonical form as JSON, to use as a key or to digest."""
        return json.dumps(self.statement(statement), sort_keys=True)

    def without_sid(self, statement: Statement) -> Statement:
        return self.statement({**statement, "Sid": ""})

    def statement(self, statement: Statement) -> Statement:
        form: Statement = {}
        for element, value in statement.items():
            if element == "Sid":
                if sid_of(statement):
                    form[element] = sid_of(statement)
            elif element in PRINCIPAL_ELEMENTS:
                form[element] = self._principal(value)
            elif element in ("Action", "NotAction", "Resource", "NotResource"):
                form[element] = self._values((element,), value)
            elif element == "Condition":
                if value != {}:
                    form[element] = self._condition(value)
            else:
                form[element] = value
        return form

    def value(self, path: tuple[str, ...], value: object) -> str:
        """One value of the list at `path`, such as ("Principal", "AWS") or ("Condition", operator, key)."""
        text = scalar_text(value)
        if path[0] in ("Action", "NotAction"):
            return text.lower()
        if path[0] in PRINCIPAL_ELEMENTS and path[1] == "AWS" and ACCOUNT_ID.fullmatch(text):
            return f"arn:{self.partition}:iam::{text}:root"
        if path[0] == "Condition":
            return self._condition_value(base_operator(path[1]), text)
        return text

    def fingerprint(self, policy: Policy) -> Fingerprint:
        """Equal for policies that say the same, whatever the order of their statements."""
        groups = by_key((name_of(each), self.text(each)) for each in statements_of(policy))
        # All but the statements, such as Version and Id.
        envelope = None if policy is None else {"Version": IMPLIED_VERSION, **policy, "Statement": None}
        whole = [json.dumps(envelope, sort_keys=True), *(form for forms in groups.values() for form in forms)]
        return Fingerprint(_digest(whole, 32), {sid: _digest(forms, 12) for sid, forms in groups.items()})

    def digest(self, statement: Statement) -> str:
        """As `fingerprint` gives it for a statement that is alone under its Sid."""
        return self.fingerprint({"Statement": [statement]}).statements[name_of(statement)]

    def _values(self, path: tuple[str, ...], values: object) -> list[str]:
        return sorted({self.value(path, value) for value in as_list(values)})

    def _principal(self, principal: Any) -> Any:
        if not isinstance(principal, dict):
            return principal
        form = {kind: self._values(("Principal", kind), values) for kind, values in principal.items()}
        return "*" if self.service == "s3" and form == {"AWS": ["*"]} else form

    def _condition(self, condition: Any) -> Any:
        if not isinstance(condition, dict) or not all(isinstance(tests, dict) for tests in condition.values()):
            return condition
        form = {}
        for operator, tests in condition.items():
            # Two keys that differ only in case must both stay visible.
            can_lower_keys = len({key.lower() for key in tests}) == len(tests)
            form[operator] = {
                key.lower() if can_lower_keys else key: self._values(("Condition", operator, key), values)
                for key, values in tests.items()
            }
        return form

    def _condition_value(self, operator: str, text: str) -> str:
        if operator == "Bool" and self.service == "s3" and text.lower() in ("true", "false"):
            return text.lower()
        if operator.endswith("IpAddress") and _IPV4.fullmatch(text):
            return text + "/32"
        if operator.startswith("Date") and (instant := _INSTANT.fullmatch(text)):
            try:
                moment = datetime.datetime.strptime(instant[1] + instant[2], "%Y-%m-%dT%H:%M:%S%z")
                return moment.astimezone(datetime.timezone.utc).isoformat().replace("+00:00", "Z")
            except (ValueError, OverflowError):
                return text
        return text


def _digest(forms: list[str], length: int) -> str:
    hashed = hashlib.sha256("\n".join(sorted(forms)).encode()).hexdigest()
    return f"{RULES_VERSION}:{hashed[:length]}"
