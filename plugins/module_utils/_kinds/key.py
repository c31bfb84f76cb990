"""The policy of a KMS key."""

from __future__ import annotations

from dataclasses import replace

from .._aws.api import Aws
from .._aws.arn import Arn
from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import creation

_LOCK_OUT = {
    "will not allow you to update": (
        "That is KMS's lock-out check: under the new policy the caller could not call kms:PutKeyPolicy again. "
        "This collection never bypasses it. Keep a statement that allows it, and exempt the caller from any Deny."
    )
}


class KeyPolicy(DeclaredKind):
    kind = "key"
    noun = "KMS key"
    arn_pattern = r"(?P<type>key|alias)/\S+"
    arn_form = "arn:aws:kms:REGION:ACCOUNT:key/ID or alias/NAME"
    calls = Calls(
        get=Call("GetKeyPolicy", KeyId="{arn}", PolicyName="default"),
        text_at="Policy",
        put=Call("PutKeyPolicy", KeyId="{arn}", PolicyName="default", Policy="{text}"),
    )
    dialect = Dialect(
        "kms",
        "a key policy",
        Grammar(can_be_empty=False, stores_without_resource=True),
        Limits(32768),
        Meaning(needs_own_grant=True, **calls.as_actions("kms")),
    )
    settle = 60
    longest_lag = 300
    errors = Errors(no_resource={"NotFoundException"}, hints=_LOCK_OUT)
    listing = ListCall(Call("ListKeys", Limit=1000), "Keys", arn="KeyArn")
    events = (
        *calls.as_events({"keyId": "{arn}|{id}"}),
        *creation("CreateKey", {"response.keyMetadata.keyId": "{id}"}, "policy"),
    )

    def __init__(self, aws: Aws, arn: Arn) -> None:
        super().__init__(aws, arn)
        if arn.resource.startswith("alias/"):
            self.place = replace(self.place, label=f"{self.place.label} ({arn.resource})")

    def _more_names(self) -> dict[str, str]:
        arn = self._names["arn"]
        if self._names["type"] == "alias":
            arn = self._call(Call("DescribeKey", KeyId="{arn}"))["KeyMetadata"]["Arn"]
        return {"arn": arn, "id": arn.rpartition("/")[2]}

    @classmethod
    def lock_key(cls, _aws: Aws, arn: Arn) -> str:
        return "" if arn.resource.startswith("alias/") else str(arn)
