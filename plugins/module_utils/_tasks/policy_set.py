"""What policy_set does: its items become pieces of work, which go through the pipeline together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Union

from .._aws.api import Aws
from .._errors import TargetMissing, TaskError
from .._findings.guards import parse_guards
from .._locking.settings import same_store
from .._pipeline.combine import one_edit, one_list_of_attachments
from .._pipeline.gate import Gate
from .._pipeline.managed_policies import list_all, shared_listing
from .._pipeline.pipeline import carry_out
from .._pipeline.prune import Prune, look_through_scope
from .._pipeline.runner import Runner
from .._pipeline.wanted import FoundPolicy, WantedAttachments, WantedEdit, attachment_work, work_for
from .._policy.canonical import Canon
from .._runtime import Runtime
from .items import Item, parse_items, parse_prune
from .options import item_name, parallel
from .output import exclusive_scope
from .set_result import Part, failure, set_result, way_back, way_from_a_scope
from .task import Params, Result

# Each item with its policy, or for attachments with the connection to its account.
_Found = list[tuple[Item, Union[FoundPolicy, Aws]]]


def apply_set(params: Params, runtime: Runtime) -> Result:
    runner = Runner(runtime, parallel(params))
    gate = Gate(parse_guards(params, params["nulls"]).max_removals)
    prune, items = parse_prune(params, runtime), parse_items(params, runtime)

    found = _look_up(items, runner)
    unlisted = []
    if prune:
        _warn_of_other_locks(items, prune, runtime)
        pruning = look_through_scope(prune, [each for _item, each in found if isinstance(each, FoundPolicy)], runner)
        unlisted = [Part(each.work, "prune", way_from_a_scope(each.options, params)) for each in pruning.unlisted]
        found += _listed_only_for_others(found, prune, pruning.listed_keys)
    listed = _policy_parts(found) + _attachment_parts(found)
    # A grant that moves to another policy is there before it goes from the old one.
    progress = carry_out(
        [[each.work for each in listed], [each.work for each in unlisted]], runner, gate, announce=True
    )
    result = set_result(list(zip([*listed, *unlisted], progress)), runtime)
    return {**result, "exclusive_for": list(_exclusive_scopes(found, prune))}


def _listed_only_for_others(found: _Found, prune: Prune, keys_in_scope: set[str]) -> _Found:
    """A policy whose items are all another owner's is pruned too, in the same write."""
    first_items: dict[str, tuple[Item, FoundPolicy]] = {}
    listed_for_the_owner = set()
    for item, policy in found:
        if isinstance(item.wanted, WantedEdit) and isinstance(policy, FoundPolicy) and policy.key in keys_in_scope:
            wanted = replace(item.wanted, edit=prune.edit, guards=prune.guards)
            first_items.setdefault(policy.key, (replace(item, wanted=wanted), policy))
            if item.wanted.edit.owner.lower() == prune.owner.lower():
                listed_for_the_owner.add(policy.key)
    return [each for key, each in first_items.items() if key not in listed_for_the_owner]


def _warn_of_other_locks(items: list[Item], prune: Prune, runtime: Runtime) -> None:
    if numbers := [each.number for each in items if not same_store(each.wanted.options["lock"], prune.options["lock"])]:
        runtime.warn(
            f"{item_name(*numbers)}: prune uses the task's lock, and so would not take turns with the other writers "
            "of that policy. Before you drop such an item, run it once with statements: []."
        )


def _exclusive_scopes(found: _Found, prune: Prune | None) -> Iterator[dict[str, str]]:
    if prune:
        way_in = [prune.options[name] for name in ("access_key", "profile", "assume_role", "region", "endpoint_url")]
        yield exclusive_scope(prune.owner, repr([prune.scope, *way_in]), "the scope of prune")
    for item, policy in found:
        if isinstance(item.wanted, WantedEdit) and isinstance(policy, FoundPolicy):
            label = policy.address.name
            yield from (exclusive_scope(owner, policy.key, label) for owner in item.wanted.edit.exclusive)


def _look_up(items: list[Item], runner: Runner) -> _Found:
    def look_up(item: Item) -> FoundPolicy | Aws:
        wanted = item.wanted
        if isinstance(wanted, WantedEdit):
            return FoundPolicy.look_up(wanted.address, wanted.options, runner.own_runtime())
        aws = Aws(wanted.options, runner.own_runtime(), wanted.arn)
        wanted.entity(aws)
        return aws

    outcomes = list(zip(items, runner.run_all(look_up, items, "Looking up policies")))
    if errors := [f"{item_name(item.number)}: {each}" for item, each in outcomes if isinstance(each, TaskError)]:
        raise TaskError(failure("Nothing was changed.", errors))
    return [(item, each) for item, each in outcomes if not isinstance(each, TaskError)]


def _policy_parts(found: _Found) -> list[Part]:
    groups: dict[str, list[tuple[Item, WantedEdit, FoundPolicy]]] = {}
    for item, policy in found:
        if isinstance(item.wanted, WantedEdit) and isinstance(policy, FoundPolicy):
            groups.setdefault(policy.key, []).append((item, item.wanted, policy))
    parts = []
    for group in groups.values():
        item, _wanted, policy = group[0]
        source = item_name(*(each[0].number for each in group))
        canon = Canon() if isinstance(policy.target, TargetMissing) else policy.target.canon
        try:
            work = work_for(one_edit([each[1] for each in group], canon), policy)
        except TaskError as error:
            raise TaskError(f"Nothing was changed. {source}: {error}") from None
        parts.append(Part(work, source, way_back(item.given, item.wanted.options)))
    return parts


def _attachment_parts(found: _Found) -> list[Part]:
    groups: dict[tuple[str, str], list[tuple[Item, WantedAttachments, Aws]]] = {}
    for item, aws in found:
        if isinstance(item.wanted, WantedAttachments) and isinstance(aws, Aws):
            key = (item.wanted.arn.account, str(item.wanted.entity(aws)).lower())
            groups.setdefault(key, []).append((item, item.wanted, aws))
    listing = shared_listing() if len(groups) > 1 else list_all
    parts = []
    for group in groups.values():
        item, _wanted, aws = group[0]
        work = attachment_work(one_list_of_attachments([each[1] for each in group]), aws, listing)
        parts.append(
            Part(work, item_name(*(each[0].number for each in group)), way_back(item.given, item.wanted.options))
        )
    return parts
