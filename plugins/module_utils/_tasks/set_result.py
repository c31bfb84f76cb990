"""From the records of a set of changes to what policy_set and policy_revoke return."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._changes.records import Attachment, Change, PolicyEdit
from .._changes.render import attachments_diff, change_fields, edit_diff, followed_by
from .._errors import TaskError, first_lines
from .._frozen import frozen
from .._pipeline.pipeline import Progress, Work
from .._policy.text import plain_data
from .._policy.undo import undo_items
from .._report.entries import for_the_plan
from .._report.formats import as_text
from .._runtime import Runtime
from .task import Params, Result

# What an item of `undo` needs, to find its way back. No secret is among them.
_WAY_TO_A_POLICY = ("region", "profile", "endpoint_url", "expected_account", "lock")


@frozen
class Part:
    """A piece of work, and where it comes from."""

    work: Work
    # For messages, as in "Item 2 of policies".
    source: str
    # The options that lead to its policy.
    way: Mapping[str, Any]


def way_back(given: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """For `undo`. `given` is the item as the playbook has it, and `options` has the task's defaults too."""
    way = {name: given[name] for name in _WAY_TO_A_POLICY if name in given}
    role = options["assume_role"]
    # With an external id, a role that comes from the task has to come from the undo's task too.
    if role and not (role["external_id"] and "assume_role" not in given):
        way["assume_role"] = role["arn"]
    elif "assume_role" in given:
        way["assume_role"] = None
    return way


def way_from_a_scope(options: Mapping[str, Any], task: Params) -> dict[str, Any]:
    is_in_another_account = options["assume_role"] != task["assume_role"]
    return way_back({"assume_role": options["assume_role"]} if is_in_another_account else {}, options)


def set_result(parts: list[tuple[Part, Progress]], runtime: Runtime) -> Result:
    """Raises it, as the fields of an error, if some work has failed."""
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
        raise TaskError(failure(state, [f"{part.source}: {error}" for part, error in errors]), **result)
    return result


def failure(state: str, errors: list[str]) -> str:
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
