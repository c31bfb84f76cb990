"""The one place that decides whether a change may be made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from .._access.rows import is_gain
from .._errors import Refused
from .._policy.finding import Finding
from .._policy.plan import describe
from .._report.entries import entry_of, review_fields
from .._report.formats import as_text
from .._review.changes import Attachment, Change, PolicyEdit
from .._review.codes import CODES, WIDER
from .._review.ids import id_of_all
from .._review.mass_removal import MASS_REMOVAL, mass_removal

AnyChange = TypeVar("AnyChange", bound=Change)

_MOST_REASONS = 5


class Gate:
    """Applies the guards: to all of a task's changes before the first write, and to each again as it is written."""

    def __init__(self, *, accept_option: str = "accept", where_to_accept: str = "") -> None:
        """`accept_option` is the name under which the user sets `accept`, and `where_to_accept` follows that line."""
        self._accept_option, self._where_to_accept = accept_option, where_to_accept
        # The latest version of each of the task's changes, by its description.
        self._known: dict[str, Change] = {}
        self._attachment_ids: set[str | None] = set()
        # The same for those that were checked.
        self.checked: dict[str, Change] = {}

    def expect(self, changes: Sequence[Change]) -> None:
        """Call it first, as some guards depend on all the changes together."""
        self._attachment_ids = {each.review.change_id for each in changes if isinstance(each, Attachment)}
        self._known.update({each.description: each for each in changes})

    def with_the_others_in_view(self, change: AnyChange) -> AnyChange:
        """The change with its `mass_removal` finding, for which the removals of the whole task are added up."""
        self._known[change.description] = change
        if not change.removal.takes_anything:
            return change
        limit = change.guards.max_removals
        # A copy, as other threads add their changes meanwhile. What one item accepts is not held against another.
        counted = [
            each.removal
            for each in self._known.copy().values()
            if each.guards.max_removals == limit and _accepts_removals(each) == _accepts_removals(change)
        ]
        findings = [each for each in change.review.findings if each.code != MASS_REMOVAL]
        findings += mass_removal(change.removal, counted, limit)
        judged = self._known[change.description] = replace(change, review=replace(change.review, findings=findings))
        return judged

    def check(self, change: Change) -> None:
        """Raises if the change is refused."""
        self.checked[change.description] = change
        objections = self.objections(change)
        if not objections:
            return
        # The first line has to be enough, as it is all that is shown when several changes are refused.
        opening = (
            f"Refused to {change.description}." if change.is_needed else f"Refused to leave {change.label} as it is."
        )
        message = " ".join(filter(None, [opening, change.review.caveat, *objections.values()])) + _details(change)
        raise Refused(message, change.description, list(objections), **review_fields(change.review))

    def objections(self, change: Change) -> dict[str, str]:
        """A message for each guard that refuses the change, by the guard's name, as in "refuse: public"."""
        objections = {}
        if refused := _refused_findings(change):
            reasons = " ".join(f"{each.message} [{each.code}]" for each in _most_telling(refused))
            codes = ", ".join(dict.fromkeys(each.code for each in refused))
            objections[f"refuse: {codes}"] = f"{reasons} If that is meant, add {self._accepting(change)} and run again."
        if change.is_needed and not self._is_approved(change):
            objections["approved"] = (
                f"This change, {change.review.change_id}, is not in approved, the list of change ids that may be "
                "applied. A plan given in SHAREDPOLICY_APPROVED is such a list. If the change is meant, make a new "
                "plan or preview with --check, and have that approved."
            )
        return objections

    def _accepting(self, change: Change) -> str:
        """The line that lifts the refusal, and those of the task's other changes that have the same `accept`.

        It repeats what is accepted already, since it takes the place of that line.
        """
        accepted = change.guards.accept
        alike = [each for each in self._known.copy().values() if each.guards.accept == accepted]
        needed = {
            each.guards.name_that_accepts(found) for each in (change, *alike) for found in _refused_findings(each)
        }
        return f"{self._accept_option}: [{', '.join(sorted(accepted | needed))}]{self._where_to_accept}"

    def _is_approved(self, change: Change) -> bool:
        """iam_policy_attach also has one id for all its attachments together."""
        approved, identity = change.guards.approved, change.review.change_id
        if approved is None or identity in approved:
            return True
        return identity in self._attachment_ids and id_of_all(self._attachment_ids) in approved


def _refused_findings(change: Change) -> list[Finding]:
    """The findings that fail the task. Wider access counts as one here."""
    guards, review = change.guards, change.review
    refused = [each for each in review.findings if guards.refuses(each.code, each.rule) and not each.is_meant]
    if not change.is_needed:
        return [each for each in refused if CODES[each.code].fails_without_a_change]
    if guards.refuses(WIDER, WIDER):
        if review.access["gained"]:
            refused.append(Finding(WIDER, WIDER, "", "It widens access."))
        elif any(map(is_gain, review.access["unknown"])):
            refused.append(Finding(WIDER, WIDER, "", "It may widen access."))
    return refused


def _most_telling(refused: list[Finding]) -> list[Finding]:
    """A few, and at least one for each rule, so that nobody is told to accept what they have not been shown."""
    first_of_its_rule = {(each.code, each.rule): each for each in reversed(refused)}
    return [
        each
        for number, each in enumerate(refused)
        if number < _MOST_REASONS or first_of_its_rule[each.code, each.rule] is each
    ]


def _accepts_removals(change: Change) -> bool:
    return change.guards.accepts(MASS_REMOVAL, MASS_REMOVAL)


def _details(change: Change) -> str:
    """The report and the diff that follow a refusal's first line, without what that line has said."""
    if not isinstance(change, PolicyEdit) or not change.is_needed:
        return ""
    already_said = _most_telling(_refused_findings(change))
    other_findings = [each for each in change.review.findings if each not in already_said]
    rest = replace(change, review=replace(change.review, findings=other_findings, caveat=""))
    sides = describe(change.plan, change.canon, only_changed_values=True)
    return f"\n{as_text([entry_of(rest)])}Before:\n{sides.before}After:\n{sides.after}"
