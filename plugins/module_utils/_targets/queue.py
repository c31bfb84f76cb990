"""The policy of an SQS queue."""

from __future__ import annotations

import json
from collections.abc import Iterator

from .._aws.api import Aws
from .._aws.arn import Arn
from .._errors import listing
from .._policy.document import as_list, name_of, principals, statements_of
from .._policy.grammar import PRINCIPAL_TYPES, Dialect
from .events import PRESENT, WriteEvent, one_of, permission_calls
from .target import (
    Listed,
    ResourceTarget,
    own_arn,
    reading,
    regional_place,
    require_owner,
    writing,
)

_MISSING = {"QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue"}
_NO_REASON = {
    "InvalidAttributeValue": (
        "SQS gives no reason. The usual ones are a principal that does not exist, an action that is not SQS's, "
        "a repeated Sid, and a malformed condition."
    )
}


class QueuePolicy(ResourceTarget):
    kind = "queue"
    arn_pattern = ("sqs", r"[\w.-]+")
    arn_form = "arn:aws:sqs:REGION:ACCOUNT:QUEUE"
    dialect = Dialect(
        "sqs",
        "a queue policy",
        can_be_empty=True,
        stores_without_resource=True,
        stores_any_resource=True,
        policy_actions=("sqs:SetQueueAttributes", "sqs:GetQueueAttributes"),
        # SQS's quota of 10 conditions does not apply to the policy as a whole.
        most=(("statements", 20), ("principals", 50), ("actions in a statement", 7), ("conditions in a statement", 10)),
    )
    settle = 60
    size_limit = 8192

    def __init__(self, aws: Aws, arn: Arn) -> None:
        require_owner(aws, arn)
        self._holder = f"queue {arn}"
        self._api = aws.api("sqs", self._holder, arn.region)
        with reading(self._holder, _MISSING):
            reply = self._api.call("GetQueueUrl", QueueName=arn.resource, QueueOwnerAWSAccountId=arn.account)
        self._url = reply["QueueUrl"]
        self.place = regional_place("queue", arn)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        # Without MaxResults, SQS stops at 1,000 and does not say so.
        urls = aws.api("sqs", "the queues", region).pages("ListQueues", "QueueUrls", MaxResults=1000)
        return (cls.at(aws, str(own_arn(aws, "sqs", region, url.rpartition("/")[2]))) for url in urls)

    def read(self) -> str | None:
        with reading(self._holder, _MISSING):
            reply = self._api.call("GetQueueAttributes", QueueUrl=self._url, AttributeNames=["Policy"])
        return reply.get("Attributes", {}).get("Policy") or None

    def write_events(self) -> list[WriteEvent]:
        account, name = self.place.arn.split(":")[4:]
        about = {"queueUrl": f".*/{account}/{one_of(name)}/?"}
        return [
            WriteEvent("SetQueueAttributes", {**about, "attributes.Policy": ""}, deletes=True),
            WriteEvent("SetQueueAttributes", {**about, "attributes.Policy": PRESENT}, "attributes.Policy"),
            *permission_calls(about),
        ]

    def write(self, text: str | None, timeout: float) -> None:
        # The code OverLimit is also for size. Only a count is worded as in "21 statements were found".
        hints = {"were found": _advice_on_counts(text or "{}")}
        with writing(read_again=_MISSING, unexplained=_NO_REASON, hints=hints):
            self._api.send("SetQueueAttributes", timeout, QueueUrl=self._url, Attributes={"Policy": text or ""})


def _advice_on_counts(text: str) -> str:
    statements = statements_of(json.loads(text))
    advice = []
    if len(statements) > 20:
        advice.append(f"SQS allows 20 statements, and this policy would have {len(statements)}. Share one with merge.")
    if (count := sum(len(principals(each, kind)) for each in statements for kind in PRINCIPAL_TYPES)) > 50:
        advice.append(f"SQS allows 50 principals, and this policy would have {count}. Use aws:PrincipalOrgID.")
    if wide := [name_of(each) for each in statements if len(as_list(each.get("Action"))) > 7]:
        advice.append(f"SQS allows 7 actions in a statement. Split {listing(wide)}, or use a wildcard.")
    return " ".join(advice) or "SQS allows 10 conditions in a statement. Use fewer."
