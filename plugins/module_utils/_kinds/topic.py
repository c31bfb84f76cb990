"""The policy of an SNS topic."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._policy.dialect import Dialect, Grammar, Limits, Meaning, ResourceFacts
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import WriteEvent, creation, permission_calls
from .target import Snapshot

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


class TopicPolicy(DeclaredKind):
    kind = noun = "topic"
    arn_pattern = r"[\w.-]+"
    arn_form = "arn:aws:sns:REGION:ACCOUNT:TOPIC"
    works_across_accounts = True
    calls = Calls(
        get=Call("GetTopicAttributes", TopicArn="{arn}"),
        text_at="Attributes.Policy",
        put=Call("SetTopicAttributes", TopicArn="{arn}", AttributeName="Policy", AttributeValue="{text}"),
    )
    dialect = Dialect(
        "sns",
        "a topic policy",
        Grammar(can_be_empty=False, only_actions=_ACTIONS_ON_A_TOPIC, checks_actions=True),
        Limits(30720, most=(("statements", 100), ("principals", 200))),
        Meaning(**calls.as_actions("sns")),
    )
    errors = Errors(no_resource={"NotFound"}, hints=_OUT_OF_SCOPE)
    listing = ListCall(Call("ListTopics"), "Topics", arn="TopicArn")
    events = (
        WriteEvent("SetTopicAttributes", {"topicArn": "{arn}", "attributeName": "Policy"}, "attributeValue"),
        *permission_calls({"topicArn": "{arn}"}),
        *creation("CreateTopic", {"response.topicArn": "{arn}"}, "attributes.Policy"),
    )

    def _snapshot_of(self, reply: dict[str, Any]) -> Snapshot:
        snapshot = super()._snapshot_of(reply)
        return replace(snapshot, facts=ResourceFacts(encrypted_with=reply["Attributes"].get("KmsMasterKeyId", "")))
