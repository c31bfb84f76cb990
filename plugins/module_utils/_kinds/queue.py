"""The policy of an SQS queue."""

from __future__ import annotations

import json
from collections.abc import Mapping

from .._errors import listing
from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .._policy.document import PRINCIPAL_TYPES, as_list, name_of, principals, statements_of
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import PRESENT, WriteEvent, creation, permission_calls

_THIS_QUEUE = {"queueUrl": ".*/{account}/{name}/?"}
# SQS's quota of 10 conditions does not apply to the policy as a whole.
_MOST = (("statements", 20), ("principals", 50), ("actions in a statement", 7), ("conditions in a statement", 10))
_NO_REASON = {
    "InvalidAttributeValue": (
        "SQS gives no reason. The usual ones are a principal that does not exist, an action that is not SQS's, "
        "a duplicate Sid, and a malformed condition."
    )
}


class QueuePolicy(DeclaredKind):
    kind = noun = "queue"
    arn_pattern = r"(?P<name>[\w.-]+)"
    arn_form = "arn:aws:sqs:REGION:ACCOUNT:QUEUE"
    calls = Calls(
        get=Call("GetQueueAttributes", QueueUrl="{url}", AttributeNames=["Policy"]),
        text_at="Attributes.Policy",
        may_lack_the_text=True,
        put=Call("SetQueueAttributes", QueueUrl="{url}", Attributes={"Policy": "{text}"}),
        delete=Call("SetQueueAttributes", QueueUrl="{url}", Attributes={"Policy": ""}),
    )
    dialect = Dialect(
        "sqs",
        "a queue policy",
        Grammar(can_be_empty=True, stores_without_resource=True, stores_any_resource=True),
        Limits(8192, most=_MOST),
        Meaning(spares_the_root_user=True, **calls.as_actions("sqs")),
    )
    settle = 60
    errors = Errors(
        no_resource={"QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue"}, unexplained=_NO_REASON
    )
    # Without MaxResults, SQS stops at 1,000 and does not say so.
    listing = ListCall(Call("ListQueues", MaxResults=1000), "QueueUrls")
    events = (
        WriteEvent("SetQueueAttributes", {**_THIS_QUEUE, "attributes.Policy": ""}, deletes=True),
        WriteEvent("SetQueueAttributes", {**_THIS_QUEUE, "attributes.Policy": PRESENT}, "attributes.Policy"),
        *permission_calls(_THIS_QUEUE),
        *creation("CreateQueue", {"queueName": "{name}"}, "attributes.Policy"),
    )

    def _more_names(self) -> dict[str, str]:
        reply = self._call(Call("GetQueueUrl", QueueName="{name}", QueueOwnerAWSAccountId="{account}"))
        return {"url": reply["QueueUrl"]}

    def _hints(self, text: str | None) -> Mapping[str, str]:
        # The code OverLimit is also for size. Only a count is worded as in "21 statements were found".
        return {"were found": _advice_on_counts(text or "{}")}


def _advice_on_counts(text: str) -> str:
    statements = statements_of(json.loads(text))
    advice = []
    if len(statements) > 20:
        advice.append(f"SQS allows 20 statements, and this policy would have {len(statements)}. Share one with merge.")
    count = sum(len(principals(each, kind)) for each in statements for kind in PRINCIPAL_TYPES)
    if count > 50:
        advice.append(f"SQS allows 50 principals, and this policy would have {count}. Use aws:PrincipalOrgID.")
    if wide := [name_of(each) for each in statements if len(as_list(each.get("Action"))) > 7]:
        advice.append(f"SQS allows 7 actions in a statement. Split {listing(wide)}, or use a wildcard.")
    return " ".join(advice) or "SQS allows 10 conditions in a statement. Use fewer."
