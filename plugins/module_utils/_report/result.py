"""From an outcome to a task's result. `result_of` makes the result of every task that writes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._errors import first_lines, listing
from .._policy.plan import describe
from .._policy.text import plain_data
from .._review.changes import Attachment, Change, PolicyEdit
from .._runtime import Runtime
from .entries import RESULT_FIELD, Entry
from .formats import as_text
from .outcome import Outcome

Result = dict[str, Any]
Diff = dict[str, str]


def result_of(
    outcome: Outcome,
    runtime: Runtime,
    fields: Mapping[str, Any],
    *,
    failure: str,
    entries: Sequence[Entry] | None = None,
    diffs: Sequence[Diff] | None = None,
    as_one_diff: bool = False,
) -> Result:
    """`fields` are the module's own, and `failure` is its message, or empty if it has not failed.

    The role gives `entries` and `diffs` of its own, which name accounts and group them.
    """
    result = dict(plain_data(fields))
    result["changed"] = bool(outcome.made or outcome.is_in_doubt or fields.get("changed"))
    if entries is None:
        is_needed = runtime.diff_mode or runtime.may_be_for_a_plan
        entries = [entry for each in outcome.progress for entry in each.entries()] if is_needed else []
    result[RESULT_FIELD] = entries
    if runtime.diff_mode:
        if diffs is None:
            diffs = [diff for each in outcome.progress for diff in _diffs(each.made)]
        if diffs:
            made = {change.review.change_id for change in outcome.made}
            # Ansible prints `prepared` after the diff of the two sides.
            last = {**diffs[-1], "prepared": as_text([each for each in entries if each.change_id in made])}
            result["diff"] = plain_data(last if as_one_diff else [*diffs[:-1], last])
    if failure:
        result.update(failed=True, msg=failure)
    return result


def is_unfinished(result: Mapping[str, Any]) -> bool:
    """Whether a task has failed in a part that does not stop the rest, such as one of the role's accounts."""
    return bool(result.get("failed")) and result.get("stopped") is False


def has_stopped(result: Mapping[str, Any]) -> bool:
    return bool(result.get("failed")) and not is_unfinished(result)


def failure_of(outcome: Outcome) -> str:
    """What has gone wrong, and how far the task has come. Empty if nothing has."""
    failed = [each for each in outcome.progress if each.error]
    errors = [f"{each.origin.name}: {each.error}" if each.origin.name else str(each.error) for each in failed]
    if outcome.stopped_by and outcome.stopped_by not in (each.error for each in failed):
        errors.append(str(outcome.stopped_by))
    if not errors:
        return ""
    done = sum(change.is_needed for each in outcome.progress for change in each.done)
    if not any(each.origin.name for each in failed) or not (done or outcome.is_in_doubt):
        return several_errors(errors)
    total = sum(change.is_needed for each in outcome.progress for change in each.changes)
    return (
        f"Made {done} of {total} changes. Fix the cause, and run the task again for the rest. {several_errors(errors)}"
    )


def several_errors(errors: Sequence[str]) -> str:
    """A single error is shown in full, and of several only the first lines."""
    return errors[0] if len(errors) == 1 else f"There are {len(errors)} errors.\n{first_lines(errors)}"


def _diffs(changes: list[Change]) -> list[Diff]:
    if attachments := [each for each in changes if isinstance(each, Attachment)]:
        return [attachments_diff(attachments)]
    return [_edit_diff(each) for each in changes if isinstance(each, PolicyEdit)]


def _edit_diff(edit: PolicyEdit) -> Diff:
    sides = describe(edit.plan, edit.canon)
    header = edit.label.removeprefix("the ")
    if len(edit.plan.sids) == 1:
        # A small change in a long statement is shown without its Sid line.
        header += f", Sid {listing(edit.plan.sids)}"
    return shown_diff(header, sides.before, sides.after)


def attachments_diff(attachments: Sequence[Attachment]) -> Diff:
    def side(*, attached: bool) -> Iterator[str]:
        for entity, its_attachments in itertools.groupby(attachments, key=lambda each: each.entity):
            yield f"{entity}:\n"
            yield from (f"  {each.policy_arn}\n" for each in its_attachments if each.attaches == attached)

    return shown_diff("attached policies", "".join(side(attached=False)), "".join(side(attached=True)))


def shown_diff(header: str, before: str, after: str) -> Diff:
    return {"before_header": header, "after_header": header, "before": before, "after": after}
