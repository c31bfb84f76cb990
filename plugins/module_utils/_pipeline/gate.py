"""The one place that decides whether a change may be made."""

from __future__ import annotations

from collections.abc import Sequence

from .._access.rows import is_gain
from .._changes.ids import id_of_all
from .._changes.records import Attachment, Change, PolicyEdit
from .._changes.render import review_fields
from .._errors import Refused, listing
from .._findings.guards import WIDER
from .._policy.describe import describe
from .._report.entries import entry_of
from .._report.formats import as_text

_MOST_REASONS = 5


class Gate:
    """It sees all of a task's changes before the first write, and each one again as it is written."""

    def __init__(self, max_removals: int | None = None) -> None:
        """`max_removals` is the task's own. All changes that are under it count together."""
        self._max_removals = max_removals
        self._leaving: dict[str, frozenset[str]] = {}
        self._attachment_ids: set[str | None] = set()
        # By its deed, the last form of each change that it was asked about.
        self.checked: dict[str, Change] = {}

    def expect(self, changes: Sequence[Change]) -> None:
        """The whole set, before any of it is checked."""
        self._attachment_ids = {each.review.change_id for each in changes if isinstance(each, Attachment)}
        for change in changes:
            self._count(change)

    def check(self, change: Change) -> None:
        """Raises if the change is refused."""
        self.checked[change.deed] = change
        self._count(change)
        if not change.is_needed or not (objections := self.objections(change)):
            return
        sentences = [f"Refused to {change.deed}.", change.review.caveat, *objections.values()]
        message = " ".join(filter(None, sentences)) + _details(change)
        raise Refused(message, change.deed, list(objections), **review_fields(change.review))

    def objections(self, change: Change) -> dict[str, str]:
        """By the options that they come from."""
        objections = {}
        if refusals := _refusals(change):
            reasons = [f"{message} [refuse: {code}]" for code, message in refusals[:_MOST_REASONS]]
            codes = ", ".join(dict.fromkeys(code for code, _message in refusals))
            objections[f"refuse: {codes}"] = " ".join([*reasons, "If that is meant, name it in accept."])
        if too_many := self._too_many_leaving(change):
            nouns = sorted({"account" if each.isdigit() else "principal" for each in too_many})
            who = " or ".join(f"{each}s" if len(too_many) > 1 else each for each in nouns)
            objections["max_removals"] = (
                f"{len(too_many)} {who} would leave, and max_removals is {change.guards.max_removals}: "
                f"{listing(too_many, most=10)}. Check that the task's lists are whole. If they are meant to go, raise "
                "it for this run."
            )
        if not self._is_approved(change):
            objections["approved"] = (
                f"This change, {change.review.change_id}, is not in approved. Preview it again, and have that approved."
            )
        return objections

    def _count(self, change: Change) -> None:
        if self._max_removals is not None and change.guards.max_removals == self._max_removals:
            self._leaving[change.deed] = change.leaving

    def _too_many_leaving(self, change: Change) -> frozenset[str]:
        most = change.guards.max_removals
        if most is None or not change.leaving:
            return frozenset()
        # A copy, as other threads count their changes meanwhile.
        others = self._leaving.copy().values() if most == self._max_removals else ()
        leaving = change.leaving.union(*others)
        return leaving if len(leaving) > most else frozenset()

    def _is_approved(self, change: Change) -> bool:
        """iam_policy_attach also has one id for all its attachments together."""
        approved, identity = change.guards.approved, change.review.change_id
        if approved is None or identity in approved:
            return True
        return identity in self._attachment_ids and id_of_all(self._attachment_ids) in approved


def _refusals(change: Change) -> list[tuple[str, str]]:
    """What `refuse` has against it, as codes with their messages."""
    guards, review = change.guards, change.review
    found = [(each.code, each.message) for each in review.findings if guards.refuses(each.code, each.rule)]
    if guards.refuses(WIDER, WIDER):
        if review.access["gained"]:
            found.append((WIDER, "It widens access."))
        elif any(map(is_gain, review.access["unknown"])):
            found.append((WIDER, "It may widen access."))
    return found


def _details(change: Change) -> str:
    if not isinstance(change, PolicyEdit):
        return ""
    sides = describe(change.plan, change.canon, all_shared=True)
    return f"\n{as_text([entry_of(change)])}Before:\n{sides.before}After:\n{sides.after}"
