"""`prune`: finds the policies in a scope that hold an owner's statements, but that the task does not list."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from .._errors import TargetMissing, TaskError, first_lines, listing
from .._findings.guards import Guards
from .._frozen import frozen
from .._policy.claims import Edit
from .._reconcile.loop import foresee
from .._targets.naming import any_address
from .._targets.reference import Reference
from .policies import PolicyWork
from .runner import Runner
from .scope import Listing, Scope, failed_listings, list_scope
from .wanted import FoundPolicy, WantedEdit, policy_work

_ADVICE = "Allow the caller to read them, or narrow prune with kinds, regions or accounts."


@frozen
class Prune:
    owner: str
    scope: Scope
    guards: Guards
    # The task's connection options, and `lock`.
    options: Mapping[str, Any]
    wait_timeout: float | None

    @property
    def edit(self) -> Edit:
        """Leaves the owner nothing."""
        return Edit([], owners=(self.owner,), exclusive=(self.owner,))


@frozen
class Pruned:
    work: PolicyWork
    # The connection options that lead to it.
    options: Mapping[str, Any]


@frozen
class Pruning:
    unlisted: list[Pruned]
    # The keys of the task's own policies that are in the scope.
    listed_keys: set[str]


def look_through_scope(prune: Prune, listed: Collection[FoundPolicy], runner: Runner) -> Pruning:
    """Raises unless every policy in the scope has been read, since any of them could hold the owner's statements."""
    try:
        contents = list_scope(prune.scope, prune.options, runner)
        for error in contents.closed.values():
            raise error
    except TaskError as error:
        raise TaskError(f"Nothing was changed. Check the scope of prune, and its access_role. {error}") from None
    if failed := failed_listings(contents, prune.scope, runner):
        reasons = first_lines(f"For {each.listing}: {each.error}" for each in failed)
        raise TaskError(f"Nothing was changed, as prune could not list all policies in its scope. {_ADVICE}\n{reasons}")
    in_scope = _keys_in_scope(listed, [each.listing for each in contents.results], runner)

    keys = {each.target.place.key for each in listed if not isinstance(each.target, TargetMissing)}
    candidates = contents.policies
    found = runner.run_all(lambda each: _if_held(prune, *each, keys, runner), candidates, "Reading policies to prune")
    if errors := [each for each in found if isinstance(each, TaskError)]:
        reasons = first_lines(map(str, errors))
        raise TaskError(f"Nothing was changed, as prune could not plan every policy in its scope. {_ADVICE}\n{reasons}")
    # Two accounts can see the same SCP.
    unlisted = {each.work.job.target.place.key: each for each in found if isinstance(each, Pruned)}
    return Pruning(list(unlisted.values()), in_scope)


def _if_held(prune: Prune, where: Listing, reference: Reference, keys: set[str], runner: Runner) -> Pruned | None:
    """A listing's text can be seconds old, so each policy is read as for a write."""
    options = where.options_for(reference)
    address = any_address(vars(reference))
    found = FoundPolicy.look_up(address, options, runner.own_runtime())
    # One that is missing was deleted after it was listed.
    if isinstance(found.target, TargetMissing) or found.target.place.key in keys:
        return None
    wanted = WantedEdit(address, prune.edit, prune.guards, options, False, prune.wait_timeout)
    work = policy_work(wanted, found.aws, found.target)
    try:
        if foresee(work.job).changes:
            return Pruned(work, options)
    except TargetMissing:
        return None
    runner.runtime.take_warnings_of(work.runtime)
    return None


def _keys_in_scope(listed: Collection[FoundPolicy], listings: list[Listing], runner: Runner) -> set[str]:
    """Warns of the others."""
    covered = {(each.account, each.kind.kind, each.region) for each in listings}
    inside, outside = set(), []
    for policy in listed:
        target = policy.target
        if isinstance(target, TargetMissing):
            continue
        region = target.place.region if target.is_regional else None
        if (target.place.owner or policy.aws.caller.account, target.kind, region) in covered:
            inside.add(policy.key)
        else:
            outside.append(target.place.label)
    if outside:
        runner.runtime.warn(
            f"prune does not reach {listing(outside, most=5)}. If you drop one of these from policies, its statements "
            "stay. Add its account, region or kind to prune."
        )
    return inside
