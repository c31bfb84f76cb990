"""The search of `prune`: the policies in a scope that may hold an owner's statements, and that no item names."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._errors import StoreError, TargetMissing, TaskError, errors_start_with, first_lines, listing
from .._kinds.all_kinds import KINDS
from .._kinds.bucket import BucketPolicy
from .._kinds.naming import any_address
from .._kinds.target import Target
from .._lock.loop import trusted_read
from .._lock.record import Record
from .._policy.claims import Edit, always
from .._policy.document import Policy, sid_of, statements_of
from .._policy.finding import Finding
from .._policy.owner import belongs_to
from .._policy.plan import Plan
from .._report.outcome import Origin
from .._review.near_miss import mistyped_owners
from .._review.takeover import TAKEOVER
from .._run.footprint import Anchor
from .._run.lookup import FoundPolicy, policy_request
from .._run.request import Settings
from .._run.runner import Runner
from .._run.scope import ALL_REGIONS, Listing, PolicyInScope, Scope, list_scope

_ADVICE = "Allow the caller to read them, or narrow prune with kinds, regions or accounts."


@dataclass(frozen=True)
class Prune:
    owner: str
    scope: Scope
    settings: Settings
    # Whether the task lists no policy at all.
    is_emptied: bool
    # Whether the task says `on_conflict: replace`.
    is_replacing: bool

    @property
    def edit(self) -> Edit:
        """The edit that removes all of the owner's statements."""
        owners = (self.owner,)
        return Edit(
            [],
            owners=owners,
            exclusive=owners,
            emptied=owners if self.is_emptied else (),
            replacing_owners=owners if self.is_replacing else (),
        )

    @property
    def only_regions(self) -> list[str]:
        """The regions that the task names. Another playbook of the same owner may have the others."""
        return [] if self.scope.regions == ALL_REGIONS else self.scope.regions or []

    def leaves_out(self, kind: str, region: str | None) -> bool:
        """Whether it is a bucket in another region. S3 lists the buckets of all regions together."""
        return bool(self.only_regions) and _has_a_region(kind) and region not in (None, *self.only_regions)

    def has_statements_in(self, policy: Policy) -> bool:
        return any(belongs_to(sid_of(each), self.owner) for each in statements_of(policy))

    def has_statements_on_record(self, record: Record) -> bool:
        """Whether the last write of this collection left one, or an unconfirmed write is about one."""
        sids = [*(record.statements or ()), *(sid for attempt in record.unconfirmed for sid in attempt.sids)]
        return any(belongs_to(sid, self.owner) for sid in sids)

    def if_in_no_footprint(self, plan: Plan) -> Iterator[Finding]:
        for sid in (each for each in plan.sids if belongs_to(each, self.owner)):
            message = (
                f"prune would remove {sid}, but no footprint of {self.owner} has this policy, so the statement may "
                "come from another playbook. If that one has prune too, run it without --check: it records its "
                "policies even if it is refused like this. Otherwise give it an owner of its own."
            )
            yield Finding(TAKEOVER, "no_footprint", sid, message)

    def if_of_another_region(self, kind: str, plan: Plan) -> Iterator[Finding]:
        for sid in plan.sids if self.only_regions and not _has_a_region(kind) else ():
            message = (
                f"prune would remove {sid}. It is limited to {listing(self.only_regions)}, and this policy has no "
                f"region, so the statement may come from a playbook of {self.owner} for another region. If so, leave "
                "this kind out of prune's kinds, or give each playbook an owner of its own."
            )
            yield Finding(TAKEOVER, "other_region", sid, message)


@dataclass(frozen=True)
class Unlisted:
    """A policy that the task does not list, and that has or may have statements of the owner."""

    policy: FoundPolicy
    target: Target
    connection: Mapping[str, Any]
    # None if its lock store cannot be read.
    anchor: Anchor | None


@dataclass(frozen=True)
class ScopeSearch:
    prune: Prune
    listings: list[Listing]
    # By key.
    unlisted: dict[str, Unlisted]

    @property
    def connections(self) -> dict[str, Mapping[str, Any]]:
        """The options that lead into each account of the scope."""
        return {each.account: each.options for each in self.listings}

    def covers(self, account: str, kind: str, region: str | None) -> bool:
        """`region` is that of the policy's place."""
        return not self.prune.leaves_out(kind, region) and any(
            (each.account, each.kind.kind) == (account, kind) and each.region in (None, region)
            for each in self.listings
        )


def look_through_scope(prune: Prune, listed_keys: Collection[str], runner: Runner) -> ScopeSearch:
    """Raises unless every policy in the scope has been read, since any of them could hold the owner's statements."""
    with errors_start_with("Check the scope of prune, and its access_role. "):
        contents = list_scope(prune.scope, prune.settings.connection, runner)
        contents.require_every_account()
    if contents.failed:
        reasons = first_lines(f"For {each}: {error}" for each, error in contents.failed)
        raise TaskError(f"prune could not list all policies in its scope. {_ADVICE}\n{reasons}")

    def look_at(policy: PolicyInScope) -> Unlisted | None:
        return _if_it_may_need_pruning(policy, prune, listed_keys, runner)

    found = runner.run_all(look_at, contents.policies, "Reading policies to prune")
    if errors := [each for each in found if isinstance(each, TaskError)]:
        reasons = first_lines(map(str, errors))
        raise TaskError(f"prune could not read every policy in its scope. {_ADVICE}\n{reasons}")
    # Two accounts can see the same SCP.
    unlisted = {each.policy.key: each for each in found if isinstance(each, Unlisted)}
    return ScopeSearch(prune, contents.listings, unlisted)


def _if_it_may_need_pruning(
    policy: PolicyInScope, prune: Prune, listed_keys: Collection[str], runner: Runner
) -> Unlisted | None:
    """It never waits. A stale read can hide a statement that was just written, but then the lock record has its Sid."""
    found = FoundPolicy.look_up(any_address(vars(policy.reference)), policy.connection, runner.own_runtime())
    target, runtime = found.target, found.aws.runtime
    # One that is missing was deleted after it was listed.
    if (
        isinstance(target, TargetMissing)
        or found.key in listed_keys
        or prune.leaves_out(target.kind, target.place.region)
    ):
        return None
    job = policy_request(found.aws, target, always(prune.edit), prune.settings, Origin()).job
    anchor: Anchor | None = Anchor(found.key, job.lock, found.aws)
    try:
        may_be_hidden = prune.has_statements_on_record(job.lock.look().record)
    except StoreError:
        anchor, may_be_hidden = None, True
    try:
        # For a plan, that read includes what the earlier tasks would have written.
        stored = trusted_read(job) if runtime.check_mode and runtime.previews.are_kept else target.policy()
    except TargetMissing:
        return None
    if may_be_hidden or prune.has_statements_in(stored) or mistyped_owners(stored, prune.edit):
        return Unlisted(found, target, policy.connection, anchor)
    return None


def _has_a_region(kind: str) -> bool:
    """False for the policies of IAM and Organizations, whose place has the region of their lock."""
    return KINDS[kind].is_regional or kind == BucketPolicy.kind
