"""The role's requests for the central policies: one for each, whichever variables name it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Union

from .._aws.api import Aws
from .._errors import TargetMissing, TaskError, listing
from .._kinds.address import Address
from .._kinds.bucket import bucket_address
from .._kinds.naming import iam_address, resource_address
from .._kinds.target import Target
from .._policy.document import Policy
from .._policy.plan import Plan
from .._report.outcome import Outcome, Progress
from .._review.changes import Change
from .._review.guards import Guards
from .._run.footprint import Anchor, Mark, policy_mark
from .._run.lookup import FoundPolicy, policy_request
from .._run.policy_request import PolicyRequest, nothing_to_remove
from .._run.request import Settings
from .._run.review import id_of
from .context import Context
from .desired import DesiredGrants
from .edit import OurStatements
from .full import ways_to_fit, with_id_in_either_layout
from .grants import GRANTS, Template
from .layouts import CentralPolicy, Grant
from .profiles import CentralResource
from .roster import Roster
from .stored import onboarding_statements, working_grants
from .values import VARIABLE

# What names a central policy, in the role's variables or in a profile.
_Named = Union[CentralResource, Template]


@dataclass(frozen=True)
class Central:
    """One central policy, and the request for it."""

    # The role's variable that names it, or that did.
    part: str
    ours: OurStatements
    request: PolicyRequest
    # All the variables that name it. Empty for one that only the footprint has.
    named_by: frozenset[str] = frozenset()

    @property
    def target(self) -> Target:
        return self.request.job.target

    @property
    def policy(self) -> CentralPolicy:
        return CentralPolicy(self.part, self.target.place.partition, self.target.place.arn)

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.target.place.key, self.request.job.lock, self.request.aws)

    @property
    def marks(self) -> list[Mark]:
        """With the account, so that a look-up somewhere else is never taken for a resource that is gone."""
        way = {**self.target.reference.as_options(), "expected_account": self.request.aws.caller.account}
        if role := self.request.settings.connection["assume_role"]:
            way["assume_role"] = role["arn"]
        return [policy_mark(self.target.place.key, way, part) for part in self.named_by]

    def grants(self, policy: Policy) -> set[Grant]:
        """Those that take effect in this version of it."""
        return working_grants(self.policy, onboarding_statements(policy))

    def giving_up(self, marks: list[Mark]) -> Central:
        """The same policy, from which the statements of these marks' variables go."""
        parts = {each.what[1] for each in marks}
        ours = replace(
            self.ours,
            has_own=self.ours.has_own or bool(parts - {GRANTS}),
            drops_other_grants=self.ours.drops_other_grants or GRANTS in parts,
        )
        return replace(self, ours=ours, request=_for(ours, self.request))

    def progress_in(self, outcome: Outcome) -> Progress:
        return outcome.by_origin.get(self.request.origin) or Progress(self.request.origin)


def plans_in(outcome: Outcome, central: Iterable[Central]) -> list[tuple[Central, Plan]]:
    """Each with the plan that was written, or else the one that is to be. Without those for which none was made."""
    return [(each, edit.plan) for each in central if (edit := each.progress_in(outcome).edit)]


def find_central(context: Context, roster: Roster, is_held_back: Callable[[str], bool]) -> list[Central]:
    answers = context.answers
    addresses: dict[_Named, Address] = {each: _address(each, answers.partition) for each in answers.resources}
    addresses.update({each: each.address for each in answers.grants})

    def look_up(each: _Named) -> FoundPolicy:
        return context.look_up(addresses[each], context.central(each.assume_role))

    # By policy. The credentials of the first that names it are used.
    groups: dict[str, tuple[FoundPolicy, list[_Named]]] = {}
    outcomes = context.runner.run_all(look_up, list(addresses), "Looking up the central policies")
    for each, found in zip(addresses, outcomes):
        if isinstance(found, TaskError):
            raise found
        groups.setdefault(found.key, (found, []))[1].append(each)
    central = []
    for found, named in groups.values():
        if isinstance(found.target, TargetMissing):
            _missing(found.target, context)
            continue
        ours = _ours(named, found.target, roster, is_held_back)
        request = central_request(context, roster, found.aws, found.target, context.central(named[0].assume_role), ours)
        request = replace(request, if_missing=lambda error: _missing(error, context))
        central.append(Central(named[0].part, ours, request, frozenset(each.part for each in named)))
    return central


def central_request(
    context: Context, roster: Roster, aws: Aws, target: Target, settings: Settings, ours: OurStatements
) -> PolicyRequest:
    find_trusted = partial(_trusted_accounts, context, roster, settings.guards)
    settings = replace(settings, guards=replace(settings.guards, find_trusted=find_trusted))
    request = policy_request(aws, target, ours.edit_for, settings, context.origin(settings.connection, "lock"))
    if ours.desired:
        job = replace(request.job, ways_to_fit=partial(ways_to_fit, ours.desired))
        identify = partial(with_id_in_either_layout, ours.desired, lambda plan: id_of(plan, target, ours))
        request = replace(request, job=job, identify=identify)
    return _for(ours, request)


def _for(ours: OurStatements, request: PolicyRequest) -> PolicyRequest:
    job = replace(request.job, edit_for=ours.edit_for, smaller_edit_for=ours.compact_edit_for)
    return replace(request, job=job, members=ours)


def _trusted_accounts(context: Context, roster: Roster, guards: Guards) -> frozenset[str] | None:
    """For `outside_account`: unless `trusted` says otherwise, the organisation and its members.

    None if there is nothing to check. It can list the organisation, so it is only called for a policy that changes.
    """
    if not roster.answers.present:
        return guards.trusted
    is_given = guards.trusted is not None and not guards.trusted_is_implied
    if is_given and not any(each.startswith("o-") for each in guards.trusted or ()):
        return guards.trusted
    if roster.answers.units is not None:
        organization, members = roster.organization_id, frozenset(roster.listed)
    else:
        organization, members = context.organization_members
    if not organization:
        return guards.trusted
    if guards.trusted is None:
        return None if members.issuperset(roster.listed) else members | {organization}
    if is_given and organization not in guards.trusted:
        return guards.trusted
    return guards.trusted | members | {organization}


def _address(resource: CentralResource, partition: str) -> Address:
    if resource.part == "log_bucket":
        return bucket_address({"bucket": f"arn:{partition}:s3:::{resource.name}"})
    if resource.part == "central_role":
        others = dict.fromkeys(("user", "group", "managed_policy", "trust"))
        return iam_address({**others, "role": resource.name, "inline_policy": "account-onboarding"})
    return resource_address({"arn": resource.name})


def _missing(error: TargetMissing, context: Context) -> list[Change]:
    """A resource that does not exist fails onboarding. Offboarding warns, and has no change to make there."""
    if context.answers.present:
        raise TaskError(f"{error} Check the name and the account, or create it first.")
    return nothing_to_remove(context.runtime, error)


def _ours(named: list[_Named], target: Target, roster: Roster, is_held_back: Callable[[str], bool]) -> OurStatements:
    """`named` is all that name this policy."""
    answers, place = roster.answers, target.place
    resources = [each for each in named if isinstance(each, CentralResource)]
    templates = _with_their_accounts([each for each in named if isinstance(each, Template)], roster, place.label)
    accounts = set(_accounts_with(resources, roster)) if resources else set().union(*templates.values())
    roster, desired = roster.limited_to(accounts), None
    if resources and accounts:
        desired = DesiredGrants(roster, CentralPolicy(resources[0].part, place.partition, place.arn), target.canon)
        if resources[0].part == "central_role":
            desired = replace(desired, is_held_back=is_held_back)
    has_own = bool(desired or (resources and answers.exclusive))
    # A run with no grants at all leaves this owner alone, as a playbook may use the name for itself.
    return OurStatements(
        roster, desired, templates, has_own, drops_other_grants=answers.exclusive and bool(answers.grants)
    )


def _with_their_accounts(templates: list[Template], roster: Roster, label: str) -> dict[Template, Collection[str]]:
    """Several profiles can have the same grant. One that no account gets is left out."""
    found: dict[Template, Collection[str]] = {}
    for sid in dict.fromkeys(each.sid for each in templates):
        same_sid = [each for each in templates if each.sid == sid]
        is_listed_twice = any(sum(each in same_sid for each in one.grants) > 1 for one in roster.answers.all_settings)
        if is_listed_twice or any(each.statement != same_sid[0].statement for each in same_sid):
            raise TaskError(f"{VARIABLE}grants has {listing([sid])} twice for {label}. Rename one.")
        if accounts := _accounts_with(same_sid, roster):
            found[same_sid[0]] = accounts
    return found


def _accounts_with(named: Collection[_Named], roster: Roster) -> list[str]:
    """An account that is offboarded leaves every policy, whichever profile it had."""
    if not roster.answers.present:
        return list(roster.listed)
    listed = roster.listed.items()
    return [account for account, its in listed if any(each in named for each in (*its.resources, *its.grants))]
