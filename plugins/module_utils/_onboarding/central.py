"""The role's requests for the central policies: one for each, whichever variables name it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from .._errors import TargetMissing, TaskError, listing
from .._kinds.address import Address
from .._kinds.bucket import bucket_address
from .._kinds.naming import iam_address, resource_address
from .._kinds.target import Target
from .._policy.claims import Edit
from .._policy.document import Statement
from .._policy.plan import Plan
from .._report.outcome import Outcome, Progress
from .._review.changes import Change
from .._run.footprint import Anchor, Mark, policy_mark
from .._run.lookup import FoundPolicy, policy_request
from .._run.policy_request import PolicyRequest, nothing_to_remove
from .._run.settings import Settings
from .context import Context
from .desired import DesiredGrants
from .edit import OurStatements
from .grants import Template
from .layouts import CentralPolicy
from .profiles import CentralResource
from .roster import Roster
from .stored import onboarding_statements
from .trusted_accounts import trusted_accounts
from .values import VARIABLE

GRANTS = "grants"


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

    def with_ours(self, ours: OurStatements) -> Central:
        def edit_for(stored: list[Statement]) -> Edit:
            _require_a_layout_with_lists(ours, stored)
            return ours.edit_for(stored)

        job = replace(self.request.job, edit_for=edit_for, ways_to_fit=ours.ways_to_fit)
        return replace(self, ours=ours, request=replace(self.request, job=job, members=ours))

    def progress_in(self, outcome: Outcome) -> Progress:
        return outcome.by_origin.get(self.request.origin) or Progress(self.request.origin)

    def plan_in(self, outcome: Outcome) -> Plan | None:
        """The plan that was written, or else the one that is to be. None if none could be made."""
        edit = self.progress_in(outcome).edit
        return edit.plan if edit else None


@dataclass(frozen=True)
class _Named:
    """A central policy, as one of the role's variables or a profile names it."""

    by: CentralResource | Template
    settings: Settings
    address: Address


def find_central(context: Context, roster: Roster, is_held_back: Callable[[str], bool]) -> list[Central]:
    named = [_named_by_resource(context, each) for each in context.answers.resources]
    for template in context.answers.grants:
        named.append(_Named(template, context.central(template.assume_role), template.address))

    def look_up(each: _Named) -> FoundPolicy:
        return FoundPolicy.open(each.address, context.connect(each.settings.connection, context.runner.own_runtime()))

    groups: dict[str, list[tuple[_Named, FoundPolicy]]] = {}
    for each, found in zip(named, context.runner.run_all(look_up, named, "Looking up the central policies")):
        if isinstance(found, TaskError):
            raise found
        groups.setdefault(found.key, []).append((each, found))
    central = []
    for group in groups.values():
        # The first one's credentials are used.
        first, found = group[0]
        if isinstance(found.target, TargetMissing):
            _missing(found.target, context)
            continue
        parts = [each.by.part if isinstance(each.by, CentralResource) else GRANTS for each, _found in group]
        ours = _ours([each.by for each, _found in group], found.target, roster, is_held_back)
        request = central_request(context, roster, found, found.target, first.settings)
        request = replace(request, if_missing=lambda error: _missing(error, context))
        central.append(Central(parts[0], ours, request, frozenset(parts)).with_ours(ours))
    return central


def central_request(
    context: Context, roster: Roster, found: FoundPolicy, target: Target, settings: Settings
) -> PolicyRequest:
    """It asks for nothing until `Central.with_ours` gives it the statements."""
    guards = settings.guards
    find_trusted = partial(trusted_accounts, context, roster, guards)
    settings = replace(settings, guards=replace(guards, find_trusted=find_trusted))
    origin = context.origin(settings.connection, "lock")
    return policy_request(found.aws, target, lambda _stored: Edit(), settings, origin)


def _named_by_resource(context: Context, resource: CentralResource) -> _Named:
    if resource.part == "log_bucket":
        address = bucket_address({"bucket": f"arn:{context.answers.partition}:s3:::{resource.name}"})
    elif resource.part == "central_role":
        others = dict.fromkeys(("user", "group", "managed_policy", "trust"))
        address = iam_address({**others, "role": resource.name, "inline_policy": "account-onboarding"})
    else:
        address = resource_address({"arn": resource.name})
    return _Named(resource, context.central(resource.assume_role), address)


def _missing(error: TargetMissing, context: Context) -> list[Change]:
    """A resource that does not exist fails onboarding. Offboarding warns, and has no change to make there."""
    if context.answers.present:
        raise TaskError(f"{error} Check the name and the account, or create it first.")
    return nothing_to_remove(context.runtime, error)


def _ours(
    named: list[CentralResource | Template], target: Target, roster: Roster, is_held_back: Callable[[str], bool]
) -> OurStatements:
    """`named` is all that name this policy."""
    answers, place = roster.answers, target.place
    resources = [each for each in named if isinstance(each, CentralResource)]
    templates = _with_their_accounts([each for each in named if isinstance(each, Template)], roster, place.label)
    # A run with no grants at all leaves this owner alone, as a playbook may use the name for itself.
    ours = OurStatements(roster, None, templates, drops_other_grants=answers.exclusive and bool(answers.grants))
    if not resources:
        return replace(ours, roster=roster.limited_to(set().union(*templates.values())))
    its_roster = roster.limited_to(_accounts_with(resources, roster))
    if not its_roster.listed:
        return replace(ours, roster=its_roster, drops_its_own=answers.exclusive)
    part = resources[0].part
    desired = DesiredGrants(its_roster, CentralPolicy(part, place.partition, place.arn), target.canon)
    if part == "central_role":
        desired = replace(desired, is_held_back=is_held_back)
    return replace(ours, roster=its_roster, desired=desired, is_for_all=its_roster is roster)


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


def _accounts_with(named: Collection[CentralResource | Template], roster: Roster) -> list[str]:
    """An account that is offboarded leaves every policy, whichever profile it had."""
    if not roster.answers.present:
        return list(roster.listed)
    listed = roster.listed.items()
    return [account for account, its in listed if any(each in named for each in (*its.resources, *its.grants))]


def _require_a_layout_with_lists(ours: OurStatements, stored: list[Statement]) -> None:
    if ours.desired and not ours.is_for_all and ours.desired.layout(onboarding_statements(stored)) == "organization":
        raise TaskError(
            f"The layout organization lets every account in, but {VARIABLE}profiles gives this resource to only some. "
            f"Set {VARIABLE}layout: compact."
        )
