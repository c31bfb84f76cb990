"""The policy of an SNS topic."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.api import Aws
from .._aws.arn import Arn
from .._errors import TaskError
from .._policy.grammar import Dialect
from .events import WriteEvent, one_of, permission_calls
from .target import (
    Listed,
    ResourceTarget,
    reading,
    regional_place,
    writing,
)

_MISSING = {"NotFound"}
_ACTIONS_ON_A_TOPIC = (
    "sns:AddPermission", "sns:DeleteTopic", "sns:GetDataProtectionPolicy", "sns:GetTopicAttributes",
    "sns:ListSubscriptionsByTopic", "sns:ListTagsForResource", "sns:Publish", "sns:PutDataProtectionPolicy",
    "sns:Receive", "sns:RemovePermission", "sns:SetTopicAttributes", "sns:Subscribe", "sns:TagResource",
    "sns:UntagResource",
)  # fmt: skip
_OUT_OF_SCOPE = {
    "out of service scope": (
        "A topic policy takes only actions on the topic itself, and not sns:*. Name each one, as in sns:Publish."
    )
}


class TopicPolicy(ResourceTarget):
    kind = "topic"
    arn_pattern = ("sns", r"[\w.-]+")
    arn_form = "arn:aws:sns:REGION:ACCOUNT:TOPIC"
    dialect = Dialect(
        "sns",
        "a topic policy",
        can_be_empty=False,
        only_actions=_ACTIONS_ON_A_TOPIC,
        policy_actions=("sns:SetTopicAttributes", "sns:GetTopicAttributes"),
        most=(("statements", 100), ("principals", 200)),
    )
    size_limit = 30720
    # Its KMS key, as of the last read.
    encrypted_with = ""

    def __init__(self, aws: Aws, arn: Arn) -> None:
        self._holder = f"topic {arn}"
        self._api = aws.api("sns", self._holder, arn.region)
        self.place = regional_place("topic", arn)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        topics = aws.api("sns", "the topics", region).pages("ListTopics", "Topics")
        return (cls.at(aws, each["TopicArn"]) for each in topics)

    def read(self) -> str:
        with reading(self._holder, _MISSING):
            attributes = self._api.call("GetTopicAttributes", TopicArn=self.place.arn).get("Attributes", {})
        self.encrypted_with = attributes.get("KmsMasterKeyId", "")
        if not (text := attributes.get("Policy")):
            raise TaskError(f"SNS did not show the policy of {self._holder}, though it has one. Use its owner's role.")
        return str(text)

    def write_events(self) -> list[WriteEvent]:
        about = {"topicArn": one_of(self.place.arn)}
        setting = WriteEvent("SetTopicAttributes", {**about, "attributeName": "Policy"}, "attributeValue")
        return [setting, *permission_calls(about)]

    def write(self, text: str | None, timeout: float) -> None:
        with writing(read_again=_MISSING, hints=_OUT_OF_SCOPE):
            self._api.send(
                "SetTopicAttributes", timeout, TopicArn=self.place.arn, AttributeName="Policy", AttributeValue=text
            )
