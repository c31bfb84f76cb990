"""From one CloudTrail event to a write: who made it, with which tool, and what the policy was afterwards."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._errors import TaskError
from .._kinds.events import ABSENT, WriteEvent
from .._lock.receipt import Receipt
from .._policy.canonical import Canon
from .._policy.document import parse_stored
from .._policy.text import minify, scalar_text
from .states import Difference, PolicyState

THIS_COLLECTION = "sharedpolicy.aws"
# By a part of the user agent. Some tools build on others and name those too, so the order matters.
_TOOLS = {
    THIS_COLLECTION: THIS_COLLECTION,
    "pulumi": "Pulumi",
    "opentofu": "OpenTofu",
    "terraform": "Terraform",
    "cloudformation.amazonaws.com": "CloudFormation",
    "ansible": "Ansible",
    "cloudcustodian": "Cloud Custodian",
    "aws-cli": "AWS CLI",
    "boto3": "boto3",
}
# These write only what their code declares. Others, such as the console, write back what they have read.
_DECLARING_TOOLS = ("Pulumi", "OpenTofu", "Terraform", "CloudFormation")


@dataclass(frozen=True)
class Author:
    who: str
    # For a session, its role's ARN.
    role: str | None
    tool: str
    user_agent: str

    @property
    def is_this_collection(self) -> bool:
        return self.tool == THIS_COLLECTION

    @property
    def declares_what_it_writes(self) -> bool:
        return self.tool in _DECLARING_TOOLS

    @property
    def identity(self) -> tuple[str, str]:
        """A value that is the same for every run of one pipeline, whatever its session is called."""
        return self.tool, self.role or self.who


@dataclass(frozen=True)
class Write:
    event_id: str
    event_name: str
    # Whole seconds since 1970.
    time: float
    author: Author
    # None where CloudTrail does not tell. `before` is set only once the writes have been put in order.
    before: PolicyState | None = None
    after: PolicyState | None = None
    creates: bool = False

    @property
    def only_creates(self) -> bool:
        """Whether the resource begins with no policy, or with AWS's default."""
        return self.creates and self.after is None

    @property
    def difference(self) -> Difference | None:
        if not (self.before and self.after):
            return None
        difference = self.after.since(self.before)
        return replace(difference, removed=[key for key in difference.removed if self.may_have_edited(key.sid)])

    @property
    def receipt(self) -> Receipt | None:
        """What the write says that it has edited. None if its user agent does not say, as with another tool."""
        return Receipt.found_in(self.author.user_agent) if self.author.is_this_collection else None

    def may_have_edited(self, sid: str) -> bool:
        return self.receipt is None or self.receipt.has_edited(sid)


def write_in(
    event: Mapping[str, Any], event_id: str, time: float, shapes: Sequence[WriteEvent], canon: Canon
) -> Write | None:
    """None if the event has failed, or is about something else. `shapes` are those with the event's name."""
    if event.get("errorCode"):
        return None
    parameters = event.get("requestParameters")
    unknown = Write(event_id, shapes[0].name, time, _author(event))
    fields = {**(parameters if isinstance(parameters, dict) else {}), "response": event.get("responseElements")}
    shape = next((each for each in shapes if _is_about(each, fields)), None)
    is_cut = not isinstance(parameters, dict) or "omitted" in parameters
    if shape is None:
        # CloudTrail drops all parameters if they are too large, so such an event could be about any policy.
        return unknown if is_cut and not shapes[0].creates else None
    if shape.only_creates:
        return replace(unknown, creates=True)
    if shape.deletes:
        return replace(unknown, after=PolicyState(None, canon))
    document = _at(parameters, shape.document) if shape.document else None
    try:
        policy = parse_stored(document if isinstance(document, str) else minify(document), "an event")
    except TaskError:
        return unknown  # It is missing, hidden or cut short.
    return replace(unknown, after=PolicyState(policy, canon), creates=shape.creates)


def _is_about(shape: WriteEvent, parameters: object) -> bool:
    for name, pattern in shape.about.items():
        value = _as_text(_at(parameters, name))
        if not re.fullmatch(pattern, value, re.DOTALL):
            return False
    return True


def _as_text(value: object) -> str:
    if value is None:
        return ABSENT
    return minify(value) if isinstance(value, (dict, list)) else scalar_text(value)


def _at(node: Any, path: str) -> Any:
    """The value at a dotted path, whatever the letter case of the keys. None if there is none."""
    for name in path.lower().split("."):
        if not isinstance(node, dict):
            return None
        node = {key.lower(): value for key, value in node.items()}.get(name)
    return node


def _author(event: Mapping[str, Any]) -> Author:
    names = (_at(event, f"userIdentity.{each}") for each in ("arn", "invokedBy", "principalId", "accountId"))
    # S3 puts it in brackets.
    user_agent = str(event.get("userAgent") or "").strip("[]")
    tool = next((name for part, name in _TOOLS.items() if part in user_agent.lower()), None)
    if not tool and _as_text(event.get("sessionCredentialFromConsole")) == "true":
        tool = "the console"
    return Author(
        who=str(next(filter(None, names), "unknown")),
        role=_at(event, "userIdentity.sessionContext.sessionIssuer.arn"),
        tool=tool or re.split("[ /]", user_agent)[0] or "unknown",
        user_agent=user_agent,
    )
