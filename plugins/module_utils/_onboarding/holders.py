"""The central buckets, keys, topics, buses and roles that the role's variables name."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._errors import TaskError
from .._frozen import frozen
from .._targets.bucket import bucket_name
from . import values

_SERVICES = {
    "kms_key": ("kms", "a KMS key or alias"),
    "event_bus": ("events", "an event bus"),
    "topic": ("sns", "an SNS topic"),
}


@frozen
class Holder:
    part: str
    # An ARN, or the name of a bucket or role.
    name: str
    # Empty for one that the central credentials reach.
    assume_role: str = ""


def parse_holders(part: str, value: object) -> list[Holder]:
    holders = []
    for item in values.items(value):
        if not isinstance(item, str) and not isinstance(item, Mapping) and not isinstance(item, int):
            raise TaskError("Each item must be a name, an ARN, or a mapping with arn and assume_role.")
        if isinstance(item, Mapping):
            given = values.mapping(item, ("arn", "assume_role"))
            role = values.role_to_assume(given["assume_role"]) if "assume_role" in given else ""
            holders.append(Holder(part, _checked(part, values.text_of(given.get("arn"))), role))
        else:
            # A role's name can hold a comma.
            names = re.split("[\r\n]" if part == "central_role" else "[,\r\n]", values.text_of(item))
            holders += [Holder(part, _checked(part, each.strip())) for each in [*filter(str.strip, names)] or [""]]
    return holders


def _checked(part: str, name: str) -> str:
    if not name:
        raise TaskError("An item has no name or arn. Check the variable that it comes from.")
    if part == "log_bucket":
        return bucket_name(name, "It")
    if part in _SERVICES and not re.match(f"arn:[^:]+:{_SERVICES[part][0]}:", name):
        raise TaskError(f"It must be the ARN of {_SERVICES[part][1]}.")
    return name
