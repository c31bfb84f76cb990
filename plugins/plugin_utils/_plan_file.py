"""A plan as files: JSON for the run that applies it, and Markdown for the person who approves it."""

from __future__ import annotations

import datetime
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..module_utils._errors import TaskError
from ..module_utils._report.entries import Entry
from ..module_utils._report.formats import inline
from ..module_utils._report.plan_page import LONGEST, TITLE, PlanPage
from ..module_utils._review.approval import approval_of, ids_approved_by

PLAN_VARIABLE = "SHAREDPOLICY_PLAN"
APPROVED_VARIABLE = "SHAREDPOLICY_APPROVED"
# The ending of the file that has all of a plan whose Markdown is cut.
_WHOLE = ".whole.md"
_WILL_FAIL = (
    "A task cannot finish its job. The run that applies this plan does the rest of that task and then fails there, so "
    "it makes none of the changes of later tasks."
)


@dataclass(frozen=True)
class TaskPart:
    """What one run of one task adds to the plan."""

    entries: list[Entry] = field(default_factory=list)
    # What it has said beside its changes and their findings.
    notes: list[str] = field(default_factory=list)
    # The change ids of a task with no_log, which has no entries.
    hidden_ids: list[str] = field(default_factory=list)
    # The one id that iam_policy_attach has for all its changes, if its own `approved` holds that.
    id_of_all: str = ""
    # Why the plan may lack some of the task's changes.
    gap: str = ""
    # Whether it has planned all that it can, but cannot finish its job. Its notes say why.
    is_unfinished: bool = False
    failed_accounts: list[str] = field(default_factory=list)


def markdown_beside(path: Path, ending: str = ".md") -> Path:
    return path.with_name(path.name.removesuffix(".json") + ending)


def make_room_for(path: Path) -> None:
    """Deletes an older plan, which could be taken for that of a run that is killed. Raises for another file."""
    files = (path, markdown_beside(path), markdown_beside(path, _WHOLE))
    try:
        for each in files:
            if each.exists() and not _is_empty_or_a_plan(each.read_text("utf-8", "replace")):
                raise TaskError(
                    f"{each} exists and is no plan, so it is not replaced. Give {PLAN_VARIABLE} another path."
                )
        for each in files:
            each.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise TaskError(f"The plan cannot be written to {path}: {error.strerror}. Check {PLAN_VARIABLE}.") from None


def _is_empty_or_a_plan(text: str) -> bool:
    return not text or text.startswith(TITLE) or (text.startswith("{") and '"change_ids"' in text)


def write_plan(path: Path, parts: Sequence[TaskPart], *, has_stopped: bool, now: datetime.datetime) -> bool:
    """Returns whether it is complete. A change that several hosts, items or retries have reported is listed once."""
    entries = {entry.change_id: entry for part in parts for entry in part.entries}
    hidden = list(dict.fromkeys(each for part in parts for each in part.hidden_ids if each not in entries))
    approvable = [each.change_id for each in entries.values() if each.can_be_approved]
    ids_of_all = list(dict.fromkeys(part.id_of_all for part in parts if part.id_of_all))
    gaps = list(dict.fromkeys(part.gap for part in parts if part.gap))
    unfinished = [part for part in parts if part.is_unfinished]
    warnings = [note for part in unfinished for note in part.notes]
    if unfinished:
        warnings.append(_WILL_FAIL)
    warnings += gaps
    if has_stopped:
        warnings.append("The playbook has stopped early, so the changes of its later tasks are not in this plan.")
    if hidden:
        warnings.append(f"Tasks with no_log make changes that are not shown: {', '.join(hidden)}.")
    warnings = list(dict.fromkeys([*warnings, *(note for part in parts for note in part.notes)]))
    is_complete = not has_stopped and not gaps
    plan = {
        **approval_of([*approvable, *hidden, *ids_of_all], now),
        "complete": is_complete,
        "unfinished": bool(unfinished),
        "failed_accounts": sorted({account for part in unfinished for account in part.failed_accounts}),
        "warnings": warnings,
        "changes": [each.as_data() for each in entries.values()],
    }
    ending = f"This plan can be applied until {plan['expires']}." if is_complete else ""
    page = PlanPage(list(entries.values()), warnings, len(hidden), is_complete, ending)
    whole = markdown_beside(path, _WHOLE)
    # The Markdown goes first, so that a plan never exists without the text that its approver reads.
    if len(page.whole) > LONGEST:
        whole.write_text(page.whole, "utf-8")
    markdown_beside(path).write_text(page.that_fits(f"All of it is in {inline(whole.name)}."), "utf-8")
    path.write_text(json.dumps(plan, indent=1) + "\n", "utf-8")
    return is_complete


def approved_ids(path: str, now: datetime.datetime) -> list[str]:
    if not path.strip():
        raise TaskError(f"{APPROVED_VARIABLE} is empty. Set it to the approved plan's JSON file, or unset it.")
    what = f"The approved plan {path}, from {APPROVED_VARIABLE},"
    try:
        plan = json.loads(Path(path.strip()).expanduser().read_bytes())
    except OSError as error:
        raise TaskError(f"{what} cannot be read: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError):
        raise TaskError(f"{what} is not JSON. Give the JSON file of a plan, not its Markdown.") from None
    return ids_approved_by(plan, what, now)
