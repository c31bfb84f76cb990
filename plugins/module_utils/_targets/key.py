"""The policy of a KMS key."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.api import Aws
from .._aws.arn import Arn, parse_arn
from .._policy.grammar import Dialect
from .events import WriteEvent, one_of
from .target import (
    Listed,
    ResourceTarget,
    reading,
    regional_place,
    require_owner,
    writing,
)

_MISSING = {"NotFoundException"}
_LOCK_OUT = {
    "will not allow you to update": (
        "That is KMS's lock-out check: under the new policy the caller could not call kms:PutKeyPolicy again. "
        "This collection never bypasses it. Keep a statement that allows it, and exempt the caller from any Deny."
    )
}


class KeyPolicy(ResourceTarget):
    kind = "key"
    arn_pattern = ("kms", r"(key|alias)/\S+")
    arn_form = "arn:aws:kms:REGION:ACCOUNT:key/ID or alias/NAME"
    dialect = Dialect(
        "kms",
        "a key policy",
        can_be_empty=False,
        stores_without_resource=True,
        policy_actions=("kms:PutKeyPolicy", "kms:GetKeyPolicy"),
        needs_own_grant=True,
    )
    settle = 60
    longest_lag = 300
    size_limit = 32768

    def __init__(self, aws: Aws, arn: Arn) -> None:
        require_owner(aws, arn)
        self._holder = f"KMS key {arn}"
        self._api = aws.api("kms", self._holder, arn.region)
        if arn.resource.startswith("alias/"):
            with reading(self._holder, _MISSING):
                arn = parse_arn(self._api.call("DescribeKey", KeyId=str(arn))["KeyMetadata"]["Arn"], "arn")
        self._params = {"KeyId": str(arn), "PolicyName": "default"}
        self.place = regional_place("KMS key", arn)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        keys = aws.api("kms", "the keys", region).pages("ListKeys", "Keys", Limit=1000)
        return (cls.at(aws, each["KeyArn"]) for each in keys)

    @classmethod
    def key_before_creation(cls, arn: Arn) -> str:
        return "" if arn.resource.startswith("alias/") else str(arn)

    def read(self) -> str:
        with reading(self._holder, _MISSING):
            return str(self._api.call("GetKeyPolicy", **self._params)["Policy"])

    def write_events(self) -> list[WriteEvent]:
        arn = self.place.arn
        return [WriteEvent("PutKeyPolicy", {"keyId": one_of(arn, arn.rpartition("/")[2])}, "policy")]

    def write(self, text: str | None, timeout: float) -> None:
        with writing(read_again=_MISSING, hints=_LOCK_OUT):
            self._api.send("PutKeyPolicy", timeout, Policy=text, **self._params)
