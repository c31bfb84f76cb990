"""The resource policy of a Kinesis data stream."""

from __future__ import annotations

import re
from typing import Any

from .._errors import TaskError
from .._policy.dialect import Dialect, Grammar, Limits, Meaning, SidRule
from .._policy.document import Statement, as_list
from .._policy.shared import names_everyone
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import creation
from .target import Snapshot

_ARN = {"ResourceARN": "{arn}"}
_ACTIONS_ON_A_STREAM = (
    "kinesis:DescribeStream", "kinesis:DescribeStreamSummary", "kinesis:GetRecords", "kinesis:GetShardIterator",
    "kinesis:ListShards", "kinesis:PutRecord", "kinesis:PutRecords",
)  # fmt: skip


def _check(statement: Statement) -> None:
    principal = statement.get("Principal", {})
    if names_everyone(principal) or set(principal) - {"AWS"}:
        raise TaskError('A stream\'s policy takes no "*" and no service as a principal. Name accounts, roles or users.')
    if "NotAction" in statement:
        raise TaskError("A stream's policy takes no NotAction. Name each action.")
    if not all(re.fullmatch(r"arn:[\w:-]+:stream/[\w.-]+", each) for each in as_list(statement.get("Resource", []))):
        raise TaskError("A stream's policy takes no wildcard and no other resource in Resource. Give the stream's ARN.")


class StreamPolicy(DeclaredKind):
    kind = "stream"
    noun = "Kinesis stream"
    arn_pattern = r"stream/(?P<name>[\w.-]+)"
    arn_form = "arn:aws:kinesis:REGION:ACCOUNT:stream/NAME"
    dialect = Dialect(
        "kinesis",
        "a stream's policy",
        Grammar(
            can_be_empty=True,
            sids=SidRule(r"\S*", "characters other than spaces"),
            only_actions=_ACTIONS_ON_A_STREAM,
            checks_actions=True,
            check=_check,
        ),
        Limits(20000, is_rebuilt=False),
        Meaning(),
    )
    calls = Calls(
        get=Call("GetResourcePolicy", **_ARN),
        text_at="Policy",
        put=Call("PutResourcePolicy", **_ARN, Policy="{text}"),
        delete=Call("DeleteResourcePolicy", **_ARN),
    )
    errors = Errors(no_resource={"ResourceNotFoundException"}, read_again={"ResourceInUseException"})
    listing = ListCall(Call("ListStreams"), "StreamNames", prefix="stream/")
    events = (*calls.as_events(_ARN), *creation("CreateStream", {"streamName": "{name}"}))

    def _snapshot_of(self, reply: dict[str, Any]) -> Snapshot:
        # That is how Kinesis says that there is no policy.
        return Snapshot(None) if reply.get("Policy") == "{}" else super()._snapshot_of(reply)
