"""An inline policy of an IAM role, user or group."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from .._aws.api import Aws
from .._aws.errors import ignoring
from .._aws.iam import Entity, checked_name, iam_name, includes_caller
from .._policy.dialect import Dialect, identity_dialect
from .._policy.document import Policy
from .._policy.size import Usage
from .address import Address
from .events import WriteEvent, creation, in_any_case, put_and_delete
from .places import Reference, iam_key, iam_place
from .target import Listed, Snapshot, Target, listed_with_text
from .trust import ENTITY_ERRORS

# For all inline policies of one entity together.
INLINE_LIMITS = {"role": 10240, "group": 5120, "user": 2048}


class InlinePolicy(Target):
    kind = "inline"
    is_regional = False
    dialect = identity_dialect("iam", "an inline policy", size=INLINE_LIMITS["role"], can_be_empty=True)

    def __init__(self, aws: Aws, kind: str, entity: str, name: str) -> None:
        self._entity, self._name = Entity(kind, iam_name(aws, kind, entity)), name
        self._aws = aws
        self._api = aws.api("iam", str(self._entity))
        # The text of the other inline policies of the same role, user or group, by name.
        self._others: dict[str, str] | None = None
        arn = self._entity.describe(self._aws)["Arn"]
        self._just_found = True
        self.dialect = _dialect_for(kind)
        label = f"the inline policy {self._name} of {self._entity}"
        self.place = iam_place(aws, label, arn, _lock_key(aws, kind, entity, name), name)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        api = aws.api("iam", "the inline policies", region)
        for noun in map(str.title, INLINE_LIMITS):
            for entity in api.pages("GetAccountAuthorizationDetails", f"{noun}DetailList", Filter=[noun]):
                for each in entity.get(f"{noun}PolicyList", []):
                    yield listed_with_text(entity["Arn"], unquote(each["PolicyDocument"]), each["PolicyName"])

    @classmethod
    def reference_to(cls, arn: str | None, name: str | None, _region: str | None) -> Reference:
        return Reference(arn, inline_policy=name)

    def read(self) -> Snapshot:
        text = self._get(self._name)
        # IAM gives one code for a missing policy and a missing entity. `describe` raises if it is the entity.
        if text is None and not self._just_found:
            self._entity.describe(self._aws)
        self._just_found = False
        return Snapshot(text)

    def write_events(self) -> list[WriteEvent]:
        holder = {f"{self._entity.kind}Name": in_any_case(self._entity.name)}
        put, delete, create = map(self._entity.operation, ("Put{}Policy", "Delete{}Policy", "Create{}"))
        about = {**holder, "policyName": in_any_case(self._name)}
        return [*put_and_delete(about, put, "policyDocument", delete), *creation(create, holder)]

    def write(self, text: str | None, _replacing: Snapshot, timeout: float) -> None:
        params = {"PolicyName": self._name, **self._entity.param}
        with ENTITY_ERRORS.writing():
            if text is None:
                self._api.send(self._entity.operation("Delete{}Policy"), timeout, **params)
            else:
                self._api.send(self._entity.operation("Put{}Policy"), timeout, PolicyDocument=text, **params)

    def applies_to_caller(self) -> bool:
        return includes_caller(self._aws, [self._entity])

    def usage(self, size: int) -> Usage:
        # IAM does not count whitespace.
        others = sum(len("".join(text.split())) for text in self._read_the_others().values())
        return Usage(size + others, self.dialect.limits.size)

    def siblings(self) -> dict[str, Policy]:
        return {name: json.loads(text) for name, text in self._read_the_others().items() if text}

    def recount(self) -> bool:
        self._others = None
        return True

    def _read_the_others(self) -> dict[str, str]:
        if self._others is None:
            names = self._api.pages(self._entity.operation("List{}Policies"), "PolicyNames", **self._entity.param)
            self._others = {name: self._get(name) or "" for name in names if name.lower() != self._name.lower()}
        return self._others

    def _get(self, name: str) -> str | None:
        with ignoring("NoSuchEntity"):
            reply = self._api.call(self._entity.operation("Get{}Policy"), PolicyName=name, **self._entity.param)
            return unquote(reply["PolicyDocument"])
        return None


def inline_address(kind: str, entity: str, given: str) -> Address:
    """`kind` is "role", "user" or "group"."""
    name = checked_name(given.strip(), "inline policy")
    return Address(
        _dialect_for(kind),
        entity,
        lambda aws: InlinePolicy(aws, kind, entity, name),
        lambda aws: _lock_key(aws, kind, entity, name),
    )


def _dialect_for(kind: str) -> Dialect:
    """Roles, users and groups each have their own size limit and actions."""
    usual = InlinePolicy.dialect
    put, get, delete = (f"iam:{verb}{kind.title()}Policy" for verb in ("Put", "Get", "Delete"))
    meaning = replace(usual.meaning, policy_actions=(put, get), delete_action=delete)
    return replace(usual, limits=replace(usual.limits, size=INLINE_LIMITS[kind]), meaning=meaning)


def _lock_key(aws: Aws, kind: str, entity: str, name: str) -> str:
    return iam_key(aws, f"{kind}/{iam_name(aws, kind, entity)}#inline/{name}")
