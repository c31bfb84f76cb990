"""An EventBridge event bus."""

from __future__ import annotations

from collections.abc import Iterator

from .._policy.dialect import Dialect, Grammar, Limits, Meaning, SidRule
from .._policy.document import Statement
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import ABSENT, WriteEvent, creation

_THIS_BUS = {"eventBusName": "{name}|{arn}|{if_left_out}"}


def _cautions(statement: Statement) -> Iterator[str]:
    for element in ("NotPrincipal", "NotAction", "NotResource"):
        if element in statement:
            yield f"EventBridge is reported to refuse {element}. Use {element.removeprefix('Not')}."


class EventBusPolicy(DeclaredKind):
    kind = "event_bus"
    noun = "event bus"
    arn_pattern = r"event-bus/(?P<name>[\w./-]+)"
    arn_form = "arn:aws:events:REGION:ACCOUNT:event-bus/NAME"
    dialect = Dialect(
        "events",
        "an event bus's policy",
        Grammar(
            can_be_empty=True,
            sids=SidRule("[A-Za-z0-9_-]{0,64}", "up to 64 letters, digits, - and _, with its owner"),
            cautions=_cautions,
        ),
        Limits(10240, is_fixed=False),
        Meaning(also_about=("rule/",), policy_actions=("events:DescribeEventBus",)),
    )
    calls = Calls(
        get=Call("DescribeEventBus", Name="{name}"),
        text_at="Policy",
        may_lack_the_text=True,
        put=Call("PutPermission", EventBusName="{name}", Policy="{text}"),
        delete=Call("RemovePermission", EventBusName="{name}", RemoveAllPermissions=True),
    )
    errors = Errors(no_resource={"ResourceNotFoundException"})
    listing = ListCall(Call("ListEventBuses"), "EventBuses", arn="Arn", token="NextToken")
    events = (
        WriteEvent("PutPermission", _THIS_BUS, "policy"),
        WriteEvent("RemovePermission", {**_THIS_BUS, "removeAllPermissions": "true"}, deletes=True),
        WriteEvent("RemovePermission", _THIS_BUS),
        *creation("CreateEventBus", {"name": "{name}"}),
    )

    def _more_names(self) -> dict[str, str]:
        # A request that names no bus is for the default one.
        name = self._names["name"]
        return {"if_left_out": ABSENT if name == "default" else name}
