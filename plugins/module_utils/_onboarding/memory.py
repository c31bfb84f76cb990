"""Reads the role's footprint: the roles inside the accounts, and the central policies that are no longer named."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._errors import RoleDenied, TargetMissing, TaskError, listing
from .._kinds.address import NotCreatedPolicy
from .._kinds.naming import any_address
from .._kinds.places import Reference, iam_place
from .._kinds.trust import TrustPolicy
from .._lock.backends import open_lock
from .._policy.document import sid_of, statements_of
from .._policy.owner import manager_of
from .._run.footprint import DECLARED, IN_PART, POLICY, Anchor, Footprint, Mark, way_to
from .._run.policy_request import nothing_to_remove
from .central import Central, central_request
from .context import Context
from .edit import OurStatements
from .grants import GRANTS, OWNER
from .profiles import name_in_lower_case
from .roster import Roster
from .values import VARIABLE

# The kinds of mark for an account. In each but the first, `what` starts with the name of a role there.
# That the footprint has all that the role has attached in it. This mark stays when the account leaves.
KNOWN = "known"
# A role of the account, and the access role through which it was reached.
ROLE = "role"
# A central role that it trusts.
TRUSTS = "trusts"
# A managed policy that the onboarding role has attached to it.
ATTACHED = "attached"
# A declared policy that was attached when the footprint began, by nobody knows whom.
UNSURE = "unsure"


@dataclass
class Remembered:
    """The marks of one account."""

    marks: set[Mark] = field(default_factory=set)

    @property
    def is_known(self) -> bool:
        return any(each.kind == KNOWN for each in self.marks)

    @property
    def roles(self) -> set[str]:
        return {each.what[0] for each in self.marks if each.kind != KNOWN}

    @property
    def access_roles(self) -> list[str]:
        return sorted({each.what[1] for each in self.marks if each.kind == ROLE})

    def of(self, kind: str, role: str) -> list[str]:
        name = name_in_lower_case(role)
        return sorted(each.what[1] for each in self.marks if each.kind == kind and each.what[0] == name)


def role_marks(kind: str, account: str, role: str, values: Iterable[str]) -> Iterator[Mark]:
    return (Mark(kind, (name_in_lower_case(role), each), account) for each in values)


def by_account(footprint: Footprint) -> defaultdict[str, Remembered]:
    found = defaultdict[str, Remembered](Remembered)
    for mark in footprint.marks:
        if mark.kind not in (DECLARED, POLICY):
            found[mark.where].marks.add(mark)
    return found


def open_footprint(context: Context, roster: Roster, central: list[Central]) -> Footprint:
    by_key = {each.anchor.key: each for each in central}
    anchors = [each.anchor for each in central] or _anchors_without_a_central_policy(context, roster)
    # A run for one account may name the resources of several playbooks, which must not become one through it.
    footprint = Footprint(OWNER, anchors, context.runner, joins=context.answers.exclusive)

    def holds_ours(key: str) -> bool:
        if context.answers.exclusive and Mark(DECLARED, IN_PART, key) in footprint.marks_of_others:
            return False  # A new resource that was tried with some accounts first is no other playbook's.
        stored = statements_of(by_key[key].target.policy()) if key in by_key else []
        return any(manager_of(sid_of(each)) == OWNER for each in stored)

    footprint.choose(holds_ours)
    if footprint.is_new and central and context.answers.exclusive:
        _take_in_the_attachments_so_far(footprint, context, roster)
    if footprint.is_new and context.answers.exclusive:
        others = [each for each in footprint.marks_of_others if each.kind == POLICY and each.where not in by_key]
        if names := [str(way_to(each).get("arn", each.where)) for each in others]:
            context.runtime.warn(
                f"Earlier runs of the role also wrote to {listing(names, most=5)}. This run takes that for another "
                f"playbook's, and leaves it alone. If it is this one's, offboard it with {VARIABLE}state: absent."
            )
    return footprint


def _take_in_the_attachments_so_far(footprint: Footprint, context: Context, roster: Roster) -> None:
    """Until now the playbook may have had no central policy. That footprint has a policy that it still attaches."""
    declared = {
        (account, name_in_lower_case(each.role), name_in_lower_case(policy))
        for account, each in roster.listed.items()
        for policy in each.attach
    }

    def is_ours(marks: set[Mark]) -> bool:
        attached = (each for each in marks if each.kind == ATTACHED)
        in_common = any((each.where, each.what[0], name_in_lower_case(each.what[1])) in declared for each in attached)
        return in_common and not any(each.kind == POLICY for each in marks)

    if declared:
        footprint.read_stores_of(_anchors_without_a_central_policy(context, roster))
        footprint.take_in_if(is_ours)


def _anchors_without_a_central_policy(context: Context, roster: Roster) -> list[Anchor]:
    """The accounts' roles, in the store that the central account has for IAM."""
    has_policies = any(each.attach or each.detach for each in context.answers.all_settings)
    roles = {account: name_in_lower_case(each.role) for account, each in roster.listed.items() if each.role}
    if not roles or not (has_policies or context.answers.exclusive):
        return []
    settings = context.central()
    aws = context.connect(settings.connection, context.runtime)
    target = NotCreatedPolicy(TrustPolicy.dialect, iam_place(aws, "the footprint", "", ""))
    lock = open_lock(settings.lock, aws, target)
    return [Anchor(f"account/{account}/{role}", lock, aws) for account, role in roles.items()]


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
    arn, usual = way_to(marks[0]).get("assume_role"), context.central().connection["assume_role"]
    last = {"arn": arn, "external_id": None, "session_name": None} if arn else None
    try:
        # The task's own role can have an external id, which the footprint does not keep.
        return _open(context, roster, marks, usual if usual and usual["arn"] == arn else last)
    except RoleDenied as denial:
        try:
            return _open(context, roster, marks, usual)
        except TargetMissing:
            raise
        except TaskError:
            raise denial from None


def _open(context: Context, roster: Roster, marks: list[Mark], role: Mapping[str, Any] | None) -> Central:
    way, settings = way_to(marks[0]), context.central()
    connection = {**settings.connection, "assume_role": role, "expected_account": way["expected_account"]}
    if "region" in way:
        connection["region"] = way["region"]
    settings = replace(settings, connection=connection)
    found = context.look_up(any_address({**vars(Reference()), **way}), settings)
    if isinstance(found.target, TargetMissing):
        raise found.target
    ours = OurStatements(roster.limited_to([]))
    request = central_request(context, roster, found.aws, found.target, settings, ours)
    request = replace(request, if_missing=partial(nothing_to_remove, request.runtime))
    part = next((each.what[1] for each in marks if each.what[1] != GRANTS), GRANTS)
    return Central(part, ours, request).giving_up(marks)
