"""Changes as the text of `--diff`, and as the fields of a result."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from .._access.summary import summary
from .._errors import listing
from .._findings.assess import Review
from .._policy.describe import describe
from .._policy.plan import Plan, StatementChange
from .records import Attachment, Change, PolicyEdit

_ALARMS = ("public", "outside_account", "lockout")
_MOST_ALARMS = 6
_NOT_CONSIDERED = "Other policies, SCPs, ACLs and grants were not considered."


def review_fields(review: Review) -> dict[str, Any]:
    return {"access": review.access, "findings": list(map(asdict, review.findings)), "change_id": review.change_id}


def change_fields(change: Change) -> dict[str, Any]:
    """One item of the result `changes`."""
    kind = "provisioning"
    moved: dict[str, list[str]] = {"added": [], "updated": [], "removed": []}
    if isinstance(change, PolicyEdit):
        kind, moved = "policy", sid_fields(change.plan)
    elif isinstance(change, Attachment):
        kind, moved = "attachment", {**moved, "added" if change.attaches else "removed": [change.policy_arn]}
    where = {"arn": change.reference.arn, "policy": change.reference.as_options()}
    return {"type": kind, **where, **moved, **review_fields(change.review)}


def sid_fields(plan: Plan) -> dict[str, list[str]]:
    return {
        "added": _sids(each for each in plan.changes if each.before is None),
        "updated": _sids(each for each in plan.changes if None not in (each.before, each.after)),
        "removed": _sids(each for each in plan.changes if each.after is None),
    }


def access_summary(edit: PolicyEdit, *, with_id: bool = True) -> str:
    """The lines that follow the diff."""
    review = edit.review
    alarms = [
        f"{each.code.upper()}: {each.message.partition('. ')[0].rstrip('.')}."
        for each in review.findings
        if each.code in _ALARMS
    ]
    lines = [review.caveat] if review.caveat else []
    lines += summary(review.access, alarms[:_MOST_ALARMS], edit.dialect)
    lines.append(f"  {_NOT_CONSIDERED} Change id: {review.change_id}" if with_id else f"  {_NOT_CONSIDERED}")
    return "".join(f"{line}\n" for line in lines)


def edit_diff(edit: PolicyEdit) -> dict[str, str]:
    sides, header = describe(edit.plan, edit.canon), edit.label.removeprefix("the ")
    if len(edit.plan.sids) == 1:
        # A small change in a long statement is shown without its Sid line.
        header += f", Sid {listing(edit.plan.sids)}"
    return shown_diff(header, sides.before, sides.after, access_summary(edit))


def attachments_diff(attachments: Sequence[Attachment], *, with_summary: bool) -> dict[str, str]:
    def side(*, attached: bool) -> Iterator[str]:
        for entity, its in itertools.groupby(attachments, key=lambda each: each.entity):
            yield f"{entity}:\n"
            yield from (f"  {each.policy_arn}\n" for each in its if each.attaches == attached)

    lines = ["Access changes by what these managed policies say, which was not compared."]
    lines += [f"  {each.deed}. Change id: {each.review.change_id}" for each in attachments]
    afterwards = "".join(f"{line}\n" for line in lines) if with_summary else ""
    return shown_diff("attached policies", "".join(side(attached=False)), "".join(side(attached=True)), afterwards)


def shown_diff(header: str, before: str, after: str, afterwards: str = "") -> dict[str, str]:
    """Ansible prints `prepared` after the diff of the two sides."""
    prepared = {"prepared": afterwards} if afterwards else {}
    return {"before_header": header, "after_header": header, "before": before, "after": after, **prepared}


def _sids(changes: Iterable[StatementChange]) -> list[str]:
    return list(dict.fromkeys(change.sid for change in changes))
