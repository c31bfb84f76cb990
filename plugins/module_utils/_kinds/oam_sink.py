"""The policy of a sink in CloudWatch's Observability Access Manager."""

from __future__ import annotations

from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .declared import Call, Calls, DeclaredKind, Errors, ListCall

_USUAL_REASONS = "AWS gives no reason. Check that each principal exists, and that each action is one of oam."


class SinkPolicy(DeclaredKind):
    kind = "oam_sink"
    noun = "monitoring sink"
    arn_pattern = r"sink/(?P<id>[\w-]+)"
    arn_form = "arn:aws:oam:REGION:ACCOUNT:sink/ID"
    calls = Calls(
        get=Call("GetSinkPolicy", SinkIdentifier="{arn}"),
        text_at="Policy",
        # AWS does not say whether a sink with no policy gives an error or an empty reply.
        may_lack_the_text=True,
        describe=Call("GetSink", Identifier="{arn}"),
        put=Call("PutSinkPolicy", SinkIdentifier="{arn}", Policy="{text}"),
    )
    dialect = Dialect(
        "oam",
        "a sink's policy",
        Grammar(can_be_empty=False),
        # AWS documents no limit. This is the usual one of a resource's policy.
        Limits(20480, is_fixed=False),
        Meaning(is_about_its_resource=False, **calls.as_actions("oam")),
    )
    errors = Errors(
        no_resource={"ResourceNotFoundException"},
        no_policy={"ResourceNotFoundException"},
        unexplained={"InvalidParameterException": _USUAL_REASONS},
    )
    listing = ListCall(Call("ListSinks"), "Items", arn="Arn")
    events = calls.as_events({"sinkIdentifier": "{arn}|{id}"})
