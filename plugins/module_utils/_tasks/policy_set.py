"""What policy_set does: its items become pieces of work, which go through the pipeline together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Union

from .._aws.api import Aws
from .._changes.records import Attachment, Change, PolicyEdit
from .._changes.render import attachments_diff, change_fields, edit_diff, followed_by
from .._errors import TargetMissing, TaskError, first_lines
from .._findings.guards import parse_guards
from .._locking.settings import same_store
from .._pipeline.combine import one_edit, one_list_of_attachments
from .._pipeline.gate import Gate
from .._pipeline.managed_policies import list_all, shared_listing
from .._pipeline.pipeline import Progress, Work, carry_out
from .._pipeline.prune import Prune, look_through_scope
from .._pipeline.runner import Runner
from .._pipeline.wanted import FoundPolicy, WantedAttachments, WantedEdit, attachment_work, work_for
from .._policy.canonical import Canon
from .._policy.text import plain_data
from .._policy.undo import undo_items
from .._report.entries import for_the_plan
from .._report.formats import as_text
from .._runtime import Runtime
from .items import Item, parse_items, parse_prune
from .options import item_name
from .output import exclusive_scope
from .task import Params, Result

_MOST_PARALLEL = 64
# What an item of `undo` needs, to find its way back. No secret is among them.
_WAY_TO_A_POLICY = ("region", "profile", "endpoint_url", "expected_account", "lock")
# Each item with its policy, or for attachments with the connection to its account.
_Found = list[tuple[Item, Union[FoundPolicy, Aws]]]


@dataclass(frozen=True)
class _Part:
    """A piece of work, and where it comes from."""

    work: Work
    # For messages, as in "Item 2 of policies".
    source: str
    # The options that lead to its policy.
    way: Mapping[str, Any]


def apply_set(params: Params, runtime: Runtime) -> Result:
    if not 1 <= params["parallel"] <= _MOST_PARALLEL:
        raise TaskError(f"parallel is {params['parallel']}. Give a whole number from 1 to {_MOST_PARALLEL}.")
    gate = Gate(parse_guards(params, params["nulls"]).max_removals)
    prune, items = parse_prune(params, runtime), parse_items(params, runtime)

    runner = Runner(runtime, params["parallel"])
    found = _look_up(items, runner)
    unlisted = []
    if prune:
        _warn_of_other_locks(items, prune, runtime)
        pruning = look_through_scope(prune, [each for _item, each in found if isinstance(each, FoundPolicy)], runner)
        unlisted = [_Part(each.work, "prune", _way_to_prune(each.options, params)) for each in pruning.unlisted]
        found += _listed_only_for_others(found, prune, pruning.listed_keys)
    listed = _policy_parts(found) + _attachment_parts(found)
    # A grant that moves to another policy is there before it goes from the old one.
    progress = carry_out(
        [[each.work for each in listed], [each.work for each in unlisted]], runner, gate, announce=True
    )
    result = _result(list(zip([*listed, *unlisted], progress)), runtime)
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
        raise TaskError(_failure("Nothing was changed.", errors))
    return [(item, each) for item, each in outcomes if not isinstance(each, TaskError)]


def _policy_parts(found: _Found) -> list[_Part]:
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
        parts.append(_Part(work, source, _way(item.given, item.wanted.options)))
    return parts


def _attachment_parts(found: _Found) -> list[_Part]:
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
        parts.append(_Part(work, item_name(*(each[0].number for each in group)), _way(item.given, item.wanted.options)))
    return parts


def _way(given: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    way = {name: given[name] for name in _WAY_TO_A_POLICY if name in given}
    role = options["assume_role"]
    # With an external id, a role that comes from the task has to come from the undo's task too.
    if role and not (role["external_id"] and "assume_role" not in given):
        way["assume_role"] = role["arn"]
    elif "assume_role" in given:
        way["assume_role"] = None
    return way


def _way_to_prune(options: Mapping[str, Any], task: Params) -> dict[str, Any]:
    is_in_another_account = options["assume_role"] != task["assume_role"]
    return _way({"assume_role": options["assume_role"]} if is_in_another_account else {}, options)


def _result(parts: list[tuple[_Part, Progress]], runtime: Runtime) -> Result:
    errors = [(part, progress.error) for part, progress in parts if progress.error]
    is_preview = runtime.check_mode and not errors
    records, diffs, undo = [], [], []
    for part, progress in parts:
        # An error can say that its write may have landed.
        in_doubt = bool(progress.error and progress.error.fields.get("changed"))
        done = _needed(progress.done)
        records += [{**change_fields(each), "done": True} for each in done]
        records += [{**change_fields(each), "done": None if in_doubt else False} for each in _needed(progress.not_done)]
        in_effect = _needed(progress.planned) if is_preview else done
        diffs += _diffs(in_effect) if runtime.diff_mode else []
        undo += [{**part.way, **each} for each in _undo(in_effect)]
    entries = [entry for _part, progress in parts for entry in progress.entries()]
    if diffs:
        diffs[-1] = followed_by(diffs[-1], as_text([each for each in entries if each.done or is_preview]))
    made = sum(each["done"] is True for each in records)
    may_have_written = any(error.fields.get("changed") for _part, error in errors)
    result = {
        "changed": bool(records) if is_preview else bool(made or may_have_written),
        "changes": records,
        "change_ids": [each["change_id"] for each in records],
        "undo": undo,
        **({"diff": diffs} if diffs else {}),
    }
    result = {**plain_data(result), **for_the_plan(entries)}
    if errors:
        state = "Nothing was changed."
        if result["changed"]:
            state = f"Made {made} of {len(records)} changes. Fix the cause, and run the task again for the rest."
        raise TaskError(_failure(state, [f"{part.source}: {error}" for part, error in errors]), **result)
    return result


def _failure(state: str, errors: list[str]) -> str:
    """One error is shown whole. The state of the set is said once, so the errors do not say it for themselves."""
    errors = [each.replace(" Nothing was changed.", "") for each in errors]
    return f"{state} {errors[0]}" if len(errors) == 1 else f"{state}\n{first_lines(errors)}"


def _needed(changes: list[Change]) -> list[Change]:
    return [each for each in changes if each.is_needed]


def _diffs(changes: list[Change]) -> list[dict[str, str]]:
    attachments = [each for each in changes if isinstance(each, Attachment)]
    if attachments:
        return [attachments_diff(attachments)]
    return [edit_diff(each) for each in changes if isinstance(each, PolicyEdit)]


def _undo(changes: list[Change]) -> list[dict[str, Any]]:
    """For the changes of one piece of work."""
    items = [
        {**each.reference.as_options(), "edits": undo_items(each.plan, each.canon)}
        for each in changes
        if isinstance(each, PolicyEdit)
    ]
    if attachments := [each for each in changes if isinstance(each, Attachment)]:
        item = attachments[0].reference.as_options()
        for each in attachments:
            item.setdefault("detach" if each.attaches else "attach", []).append(each.policy_arn)
        items.append(item)
    return items
