"""The policy of an SQS queue."""

from __future__ import annotations

from .._aws.api import Aws
from .._aws.arn import Arn
from .._policy.grammar import Dialect
from .target import Target, reading, regional_place, require_owner, require_shape, writing

_MISSING = {"QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue"}
_OVER_LIMIT = {"OverLimit": "SQS allows 20 statements and 50 principals in a policy. Share a statement with merge."}


class QueuePolicy(Target):
    dialect = Dialect("sqs", "a queue policy")
    settle = 60
    size_limit = 8192

    def __init__(self, aws: Aws, arn: Arn) -> None:
        require_shape(arn, r"[\w.-]+", "QUEUE")
        require_owner(aws, arn)
        self._holder = f"queue {arn}"
        self._api = aws.api("sqs", self._holder, arn.region)
        with reading(self._holder, _MISSING):
            reply = self._api.call("GetQueueUrl", QueueName=arn.resource, QueueOwnerAWSAccountId=arn.account)
        self._url = reply["QueueUrl"]
        self.place = regional_place("queue", arn)

    def read(self) -> str | None:
        with reading(self._holder, _MISSING):
            reply = self._api.call("GetQueueAttributes", QueueUrl=self._url, AttributeNames=["Policy"])
        return reply.get("Attributes", {}).get("Policy") or None

    def write(self, text: str | None, timeout: float) -> None:
        with writing(read_again=_MISSING, maybe_principal={"InvalidAttributeValue"}, hints=_OVER_LIMIT):
            self._api.send("SetQueueAttributes", timeout, QueueUrl=self._url, Attributes={"Policy": text or ""})
