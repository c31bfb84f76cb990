"""What the action does for plan and apply: it holds a task to the approved plan, and adds its changes to a new one."""

from __future__ import annotations

import datetime
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..module_utils._errors import TaskError
from ..module_utils._report.entries import NOTES_FIELD, RESULT_FIELD, Entry
from ..module_utils._report.result import is_unfinished
from ..module_utils._review.guards import change_ids_in
from ._plan_file import APPROVED_VARIABLE, PLAN_VARIABLE, TaskPart, approved_ids
from ._plan_parts import add_part, is_collecting

_LINES_OF_A_FAILURE = 5
NOT_DONE = "not_done"
# An Ansible variable, for a preview that is approved without a plan's files, as in AWX.
_FOR_APPROVAL = "sharedpolicy_for_approval"


def held_to_the_approved_plan(arguments: dict[str, Any], task: Any) -> dict[str, Any]:
    """Sets `approved` to the ids of the plan in SHAREDPOLICY_APPROVED.

    Where the playbook has an `approved` of its own, a change has to be in both.
    """
    for variable in (PLAN_VARIABLE, APPROVED_VARIABLE):
        if variable in str(task.environment):
            raise TaskError(
                f"{variable} has no effect under the keyword environment. Set it where ansible-playbook starts."
            )
    if os.environ.get(PLAN_VARIABLE, "").strip() and not is_collecting():
        raise TaskError(
            f"{PLAN_VARIABLE} is set, but the callback that writes the plan has not started. Nothing was changed. "
            f"Set ANSIBLE_CALLBACKS_ENABLED=sharedpolicy.aws.plan, or unset {PLAN_VARIABLE}."
        )
    if APPROVED_VARIABLE not in os.environ:
        if is_collecting() and not task.check_mode:
            raise TaskError(
                "This run makes a plan, but this task is not in check mode and would write what nobody has approved. "
                f"Nothing was changed. Add --check, or unset {PLAN_VARIABLE}."
            )
        return arguments
    ids = approved_ids(os.environ[APPROVED_VARIABLE], datetime.datetime.now(datetime.timezone.utc))

    def limited(options: Any) -> Any:
        # A null is left for the module to refuse.
        if not isinstance(options, Mapping) or options.get("approved") is None:
            return options
        return {**options, "approved": sorted(change_ids_in(options["approved"]).intersection(ids))}

    held = dict(limited(arguments)) if "approved" in arguments else {**arguments, "approved": ids}
    # The items of policy_set and the role's variables can each replace the task's option.
    if isinstance(held.get("policies"), list):
        held["policies"] = list(map(limited, held["policies"]))
    if "answers" in held:
        held["answers"] = limited(held["answers"])
    return held


def add_to_the_plan(result: dict[str, Any], task: Any, given_arguments: Mapping[str, Any]) -> None:
    """Moves the task's plan entries and notes from its result to the plan, if one is being made."""
    entries = [Entry(**each) for each in result.pop(RESULT_FIELD, [])]
    notes = [str(each) for each in result.pop(NOTES_FIELD, [])]
    if not is_collecting():
        return
    part = TaskPart(entries, notes)
    if task.no_log:
        part = TaskPart(notes=notes, hidden_ids=[each.change_id for each in entries if each.can_be_approved])
    if result.get("failed"):
        # A refusal is in the plan with its change.
        is_told = task.no_log or any(each.refused_by for each in entries)
        reason = [] if is_told else str(result.get("msg", "")).splitlines()[:_LINES_OF_A_FAILURE]
        part = replace(part, gap=has_failed(task), notes=[*reason, *part.notes])
    elif NOT_DONE in result:
        # Only the role has a summary.
        accounts = [] if task.no_log else [str(each) for each in result.get("summary", {}).get("failed_accounts", [])]
        part = replace(part, is_unfinished=True, failed_accounts=accounts)
    elif task.async_val:
        part = replace(part, gap=f"The task at {_place_of(task)} runs with async, so its changes are not in this plan.")
    elif len(entries) > 1 and _approves_its_own_id(given_arguments, result):
        part = replace(part, id_of_all=result["change_id"])
    add_part(part)


def _approves_its_own_id(given_arguments: Mapping[str, Any], result: Mapping[str, Any]) -> bool:
    """Whether the task's `approved` has the one id that iam_policy_attach returns for all its changes."""
    change_id = result.get("change_id")
    return bool(change_id) and str(change_id) in str(given_arguments.get("approved"))


def has_failed(task: Any) -> str:
    return f"The task at {_place_of(task)} has failed."


def _place_of(task: Any) -> str:
    return os.path.basename(task.get_path()) or "an unknown place"


def go_on_if_unfinished(result: dict[str, Any], task: Any, task_vars: Mapping[str, Any]) -> None:
    """In a preview for a plan, a task that has done all that it could only warns. A run that writes always fails.

    Otherwise one account or statement would keep all the other changes from being approved and applied.
    """
    if not is_unfinished(result):
        return
    has_plan = is_collecting() or APPROVED_VARIABLE in os.environ
    is_for_approval = boolean(task_vars.get(_FOR_APPROVAL, False), strict=False)
    is_a_preview = bool(task.check_mode and (is_for_approval or (has_plan and task_vars.get("ansible_check_mode"))))
    if not is_a_preview:
        return
    result.update({"failed": False, NOT_DONE: result.pop("msg")})
    # ansible-core 2.19 and later add this to a module's failure, and would show it as an error.
    result.pop("exception", None)
    Display().warning(result[NOT_DONE])
