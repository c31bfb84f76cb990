"""The one place that decides whether a change may be made."""

from __future__ import annotations

from .._access.rows import is_gain
from .._errors import TaskError
from .._findings.guards import WIDER
from .._policy.describe import describe
from .records import Change, PolicyEdit
from .render import access_summary, review_fields

_MOST_REASONS = 5


class Gate:
    """It sees all of a task's changes before the first write, and each one again as it is written."""

    def check(self, change: Change) -> None:
        """Raises if the change is refused."""
        if not change.is_needed or not (objections := self.objections(change)):
            return
        sentences = [f"Refused to {change.deed}.", change.review.caveat, *objections]
        raise TaskError(" ".join(filter(None, sentences)) + _details(change), **review_fields(change.review))

    def objections(self, change: Change) -> list[str]:
        guards, review = change.guards, change.review
        refused = (each for each in review.findings if guards.refuses(each.code, each.rule))
        objections = [f"{each.message} [refuse: {each.code}]" for each in refused][:_MOST_REASONS]
        if guards.refuses(WIDER, WIDER):
            if review.access["gained"]:
                objections.append(f"It widens access. [refuse: {WIDER}]")
            elif any(map(is_gain, review.access["unknown"])):
                objections.append(f"It may widen access. [refuse: {WIDER}]")
        if objections:
            objections.append("If that is meant, name it in accept.")
        if guards.approved is not None and review.change_id not in guards.approved:
            objections.append(
                f"This change, {review.change_id}, is not in approved. Preview it again, and have that approved."
            )
        return objections


def _details(change: Change) -> str:
    if not isinstance(change, PolicyEdit):
        return ""
    sides = describe(change.plan, change.canon, all_shared=True)
    return f"\n{access_summary(change)}Before:\n{sides.before}After:\n{sides.after}"
