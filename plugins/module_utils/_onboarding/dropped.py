"""The central policies that the footprint has, and that an exclusive run no longer names."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._errors import RoleDenied, TargetMissing, TaskError
from .._kinds.naming import any_address
from .._kinds.reference import Reference
from .._run.footprint import POLICY, Footprint, Mark, way_to
from .._run.lookup import FoundPolicy
from .._run.policy_request import nothing_to_remove
from .._run.settings import Settings
from .central import GRANTS, Central, central_request
from .context import Context
from .edit import OurStatements
from .roster import Roster


@dataclass
class Dropped:
    """What the footprint has beyond the run's variables."""

    # For each policy that gives up statements, the marks that are forgotten once it has.
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    # The policies that no variable names any more, and that could be looked up.
    central: list[Central] = field(default_factory=list)
    # By key, those that could not. One that does not exist any more is in neither.
    unreachable: dict[str, TaskError] = field(default_factory=dict)

    def name_of(self, key: str) -> str:
        return str(way_to(self.marks[key][0]).get("arn", key))


def find_dropped(context: Context, roster: Roster, footprint: Footprint, named: list[Central]) -> Dropped:
    dropped = Dropped()
    if not context.answers.exclusive:
        return dropped
    declared = {each.anchor.key: each.named_by for each in named}
    for mark in footprint.of_kind(POLICY):
        if mark.what[1] not in declared.get(mark.where, ()):
            dropped.marks.setdefault(mark.where, []).append(mark)
    keys = [key for key in dropped.marks if key not in declared]
    look_up = partial(_look_up, context, roster)
    found = context.runner.run_all(look_up, [dropped.marks[key] for key in keys], "Looking up what is no longer named")
    for key, each in zip(keys, found):
        if isinstance(each, Central):
            dropped.central.append(each)
        elif not isinstance(each, TargetMissing):
            dropped.unreachable[key] = each
    return dropped


def _look_up(context: Context, roster: Roster, marks: list[Mark]) -> Central:
    """Through the role that reached it last. If that is denied, the central credentials may be in the same account."""
    way = way_to(marks[0])
    try:
        return _open(context, roster, marks, _settings_for(context, way, way.get("assume_role")))
    except RoleDenied as denial:
        usual = context.central().connection["assume_role"]
        try:
            return _open(context, roster, marks, _settings_for(context, way, usual and usual["arn"]))
        except TargetMissing:
            raise
        except TaskError:
            raise denial from None


def _settings_for(context: Context, way: Mapping[str, Any], role_arn: str | None) -> Settings:
    settings = context.central()
    role = settings.connection["assume_role"]
    # The task's own role can have an external id, which the footprint does not keep.
    if not role or role["arn"] != role_arn:
        role = role_arn and {"arn": role_arn, "external_id": None, "session_name": None}
    connection = {**settings.connection, "assume_role": role, "expected_account": way["expected_account"]}
    if "region" in way:
        connection["region"] = way["region"]
    return replace(settings, connection=connection)


def _open(context: Context, roster: Roster, marks: list[Mark], settings: Settings) -> Central:
    address = any_address({**vars(Reference()), **way_to(marks[0])})
    found = FoundPolicy.open(address, context.connect(settings.connection, context.runner.own_runtime()))
    if isinstance(found.target, TargetMissing):
        raise found.target
    ours = OurStatements(roster.limited_to([]))
    request = central_request(context, roster, found.aws, found.target, settings, ours)
    request = replace(request, if_missing=partial(nothing_to_remove, request.runtime))
    part = next((each.what[1] for each in marks if each.what[1] != GRANTS), GRANTS)
    return Central(part, ours, request).giving_up(marks)
