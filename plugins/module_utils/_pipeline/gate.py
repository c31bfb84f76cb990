"""The one place that decides whether a change may be made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._access.rows import is_gain
from .._changes.ids import id_of_all
from .._changes.records import Attachment, Change, PolicyEdit
from .._changes.render import review_fields
from .._errors import Refused, listing
from .._findings.guards import WIDER, Finding
from .._policy.describe import describe
from .._report.entries import entry_of
from .._report.formats import as_text

_MOST_REASONS = 5


class Gate:
    """Applies the guards: to all of a task's changes before the first write, and to each again as it is written."""

    def __init__(self, max_removals: int | None = None) -> None:
        """`max_removals` is the task's limit. The removals of all changes with that limit are added up."""
        self._max_removals = max_removals
        self._leaving: dict[str, frozenset[str]] = {}
        self._attachment_ids: set[str | None] = set()
        # The latest version of each change that was checked, by its description.
        self.checked: dict[str, Change] = {}

    def expect(self, changes: Sequence[Change]) -> None:
        """Call it before `check`, as some guards depend on all the changes together."""
        self._attachment_ids = {each.review.change_id for each in changes if isinstance(each, Attachment)}
        for change in changes:
            self._count(change)

    def check(self, change: Change) -> None:
        """Raises if the change is refused."""
        self.checked[change.description] = change
        self._count(change)
        if not change.is_needed:
            return
        objections = self.objections(change)
        if not objections:
            return
        # The first line has to be enough, as it is all that is shown when several changes are refused.
        sentences = [f"Refused to {change.description}.", change.review.caveat, *objections.values()]
        message = " ".join(filter(None, sentences)) + _details(change)
        raise Refused(message, change.description, list(objections), **review_fields(change.review))

    def objections(self, change: Change) -> dict[str, str]:
        """A message for each guard that refuses the change, by the guard's name, as in "refuse: public"."""
        objections = {}
        if refused := _refused_findings(change):
            reasons = " ".join(f"{each.message} [refuse: {each.code}]" for each in refused[:_MOST_REASONS])
            codes = ", ".join(dict.fromkeys(each.code for each in refused))
            objections[f"refuse: {codes}"] = f"{reasons} Fix the change, or allow it with the option accept."
        if leaving := self._too_many_leaving(change):
            objections["max_removals"] = (
                f"{_counted(leaving)} would leave, and max_removals is {change.guards.max_removals}: "
                f"{listing(leaving, most=10)}. Check that the task's lists are complete. If they are meant to go, "
                "raise max_removals for this run."
            )
        if not self._is_approved(change):
            objections["approved"] = (
                f"This change, {change.review.change_id}, is not in approved, the list of change ids that may be "
                "applied. A plan given in SHAREDPOLICY_APPROVED is such a list. If the change is meant, make a new "
                "plan or preview with --check, and have that approved."
            )
        return objections

    def _count(self, change: Change) -> None:
        if self._max_removals is not None and change.guards.max_removals == self._max_removals:
            self._leaving[change.description] = change.leaving

    def _too_many_leaving(self, change: Change) -> frozenset[str]:
        """The accounts and principals that would leave, if they are more than max_removals. Otherwise empty."""
        limit = change.guards.max_removals
        if limit is None or not change.leaving:
            return frozenset()
        leaving = change.leaving
        if limit == self._max_removals:
            # A copy, as other threads count their changes meanwhile.
            leaving = leaving.union(*self._leaving.copy().values())
        return leaving if len(leaving) > limit else frozenset()

    def _is_approved(self, change: Change) -> bool:
        """iam_policy_attach also has one id for all its attachments together."""
        approved, identity = change.guards.approved, change.review.change_id
        if approved is None or identity in approved:
            return True
        return identity in self._attachment_ids and id_of_all(self._attachment_ids) in approved


def _refused_findings(change: Change) -> list[Finding]:
    """The findings that the option `refuse` forbids. Wider access counts as one here."""
    guards, review = change.guards, change.review
    refused = [each for each in review.findings if guards.refuses(each.code, each.rule)]
    if guards.refuses(WIDER, WIDER):
        if review.access["gained"]:
            refused.append(Finding(WIDER, WIDER, "", "It widens access."))
        elif any(map(is_gain, review.access["unknown"])):
            refused.append(Finding(WIDER, WIDER, "", "It may widen access."))
    return refused


def _counted(leaving: frozenset[str]) -> str:
    """As in "1 account" or "3 accounts or principals"."""
    nouns = sorted({"account" if each.isdigit() else "principal" for each in leaving})
    if len(leaving) > 1:
        nouns = [f"{noun}s" for noun in nouns]
    return f"{len(leaving)} {' or '.join(nouns)}"


def _details(change: Change) -> str:
    """The report and the diff that follow a refusal's first line, without what that line has said."""
    if not isinstance(change, PolicyEdit):
        return ""
    already_said = _refused_findings(change)[:_MOST_REASONS]
    other_findings = [each for each in change.review.findings if each not in already_said]
    rest = replace(change, review=replace(change.review, findings=other_findings, caveat=""))
    sides = describe(change.plan, change.canon, only_changed_values=True)
    return f"\n{as_text([entry_of(rest)])}Before:\n{sides.before}After:\n{sides.after}"
