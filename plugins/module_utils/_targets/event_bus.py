"""An EventBridge event bus."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.api import Aws
from .._aws.arn import Arn
from .._policy.document import Statement
from .._policy.grammar import Dialect, SidRule
from .._policy.size import Usage
from .events import ABSENT, WriteEvent, one_of
from .target import (
    Listed,
    ResourceTarget,
    reading,
    regional_place,
    require_owner,
    writing,
)

_MISSING = {"ResourceNotFoundException"}


def _cautions(statement: Statement) -> Iterator[str]:
    for element in ("NotPrincipal", "NotAction", "NotResource"):
        if element in statement:
            yield f"EventBridge is reported to refuse {element}. Use {element.removeprefix('Not')}."


class EventBusPolicy(ResourceTarget):
    kind = "event_bus"
    arn_pattern = ("events", r"event-bus/[\w./-]+")
    arn_form = "arn:aws:events:REGION:ACCOUNT:event-bus/NAME"
    dialect = Dialect(
        "events",
        "an event bus's policy",
        can_be_empty=True,
        sids=SidRule("[A-Za-z0-9_-]{0,64}", "up to 64 letters, digits, - and _, with its owner"),
        cautions=_cautions,
        limit_is_fixed=False,
        also_about=("rule/",),
        policy_actions=("events:DescribeEventBus",),
    )
    size_limit = 10240

    def __init__(self, aws: Aws, arn: Arn) -> None:
        require_owner(aws, arn)
        self._holder = f"event bus {arn}"
        self._name = arn.resource.removeprefix("event-bus/")
        self._api = aws.api("events", self._holder, arn.region)
        self.place = regional_place("event bus", arn)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        buses = aws.api("events", "the event buses", region).pages("ListEventBuses", "EventBuses", token="NextToken")
        return (cls.at(aws, each["Arn"]) for each in buses)

    def read(self) -> str | None:
        with reading(self._holder, _MISSING):
            return self._api.call("DescribeEventBus", Name=self._name).get("Policy") or None

    def write_events(self) -> list[WriteEvent]:
        names = [self._name, self.place.arn, *([ABSENT] if self._name == "default" else [])]
        about = {"eventBusName": one_of(*names)}
        return [
            WriteEvent("PutPermission", about, "policy"),
            WriteEvent("RemovePermission", {**about, "removeAllPermissions": "true"}, deletes=True),
            WriteEvent("RemovePermission", about),
        ]

    def write(self, text: str | None, timeout: float) -> None:
        with writing(read_again=_MISSING):
            if text is None:
                self._api.send("RemovePermission", timeout, EventBusName=self._name, RemoveAllPermissions=True)
            else:
                self._api.send("PutPermission", timeout, EventBusName=self._name, Policy=text)

    def usage(self, size: int) -> Usage:
        return Usage(size, self.size_limit, limit_is_assumed=True)
