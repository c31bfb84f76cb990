"""The fields that each kind of module returns, from an outcome."""

from __future__ import annotations

from .._access.rows import no_change
from .._policy.canonical import Canon
from .._policy.plan import Plan
from .._policy.undo import undo_items
from .._review.assess import Review
from .._review.changes import Attachment, Change, PolicyEdit, Provisioning
from .._review.ids import id_of_all
from .entries import change_fields, review_fields, sid_fields
from .outcome import Outcome
from .result import Result


def statement_fields(outcome: Outcome) -> Result:
    """For the three statement modules, which make one request."""
    (progress,) = outcome.progress
    edit = next((each for each in progress.in_effect if isinstance(each, PolicyEdit)), None)
    if error := outcome.stopped_by:
        # A task that fails after its write still says what it wrote, and how to undo that.
        written = _plan_fields(edit.plan, edit.canon, edit.review) if edit and edit.is_needed else {}
        return {**written, **error.fields}
    if edit is None:
        # The resource does not exist, and the task only removes statements.
        return {**_plan_fields(Plan(None, None), Canon(), Review()), "arn": None, "size": 0, "size_limit": None}
    fields = _plan_fields(edit.plan, edit.canon, edit.review)
    fields.update(arn=edit.reference.arn, size=edit.usage.size, size_limit=edit.usage.limit)
    for change in progress.in_effect:
        if isinstance(change, Provisioning):
            fields.update(review_fields(change.review))
    return fields


def attachment_fields(outcome: Outcome) -> Result:
    """For iam_policy_attach, which makes one request."""
    (progress,) = outcome.progress
    attachments = [each for each in progress.made if isinstance(each, Attachment)]
    reviews = [each.review for each in progress.changes]
    change_ids = [each.review.change_id for each in progress.changes if each.is_needed]
    return {
        "attached": [_pair(each) for each in attachments if each.attaches],
        "detached": [_pair(each) for each in attachments if not each.attaches],
        "findings": [finding.as_data() for each in reviews for finding in each.findings],
        "access": {**no_change(), "unknown": [row for each in reviews for row in each.access["unknown"]]},
        "change_id": id_of_all(change_ids),
        "change_ids": change_ids,
        "undo": undo_of(outcome),
    }


def set_fields(outcome: Outcome) -> Result:
    """For policy_set and policy_revoke."""
    changes = []
    for progress in outcome.progress:
        changes += [{**change_fields(each), "done": True} for each in progress.done if each.is_needed]
        is_done = None if progress.is_in_doubt else False
        changes += [{**change_fields(each), "done": is_done} for each in progress.not_done if each.is_needed]
    return {"changes": changes, "change_ids": [each["change_id"] for each in changes], "undo": undo_of(outcome)}


def undo_of(outcome: Outcome) -> list[Result]:
    """The items for policy_set that take back what was done."""
    return [{**each.origin.undo_options, **item} for each in outcome.progress for item in _undo_items(each.made)]


def _undo_items(changes: list[Change]) -> list[Result]:
    """One for each policy, and one for each role, user or group."""
    edits = [each for each in changes if isinstance(each, PolicyEdit)]
    items = [
        {**each.reference.as_options(), "edits": undo_items(each.plan_to_undo or each.plan, each.canon)}
        for each in edits
    ]
    by_entity: dict[str | None, Result] = {}
    for each in changes:
        if isinstance(each, Attachment):
            item = by_entity.setdefault(each.reference.arn, each.reference.as_options())
            item.setdefault("detach" if each.attaches else "attach", []).append(each.policy_arn)
    return [*(each for each in items if each["edits"]), *by_entity.values()]


def _plan_fields(plan: Plan, canon: Canon, review: Review) -> Result:
    return {
        "policy": plan.after,
        **sid_fields(plan),
        "previous": [change.before for change in plan.changes if change.before is not None],
        "undo": undo_items(plan, canon),
        **review_fields(review),
    }


def _pair(attachment: Attachment) -> dict[str, str]:
    return {"policy_arn": attachment.policy_arn, "type": attachment.entity.kind, "name": attachment.entity.name}
