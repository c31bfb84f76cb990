"""A change as the report needs it. It is plain data, so that it can travel from a module to the callback."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._access.principals import account_of
from .._access.rows import Access, Row, is_gain
from .._access.wording import quoted_if_unclear
from .._policy.claims import RemoveExpired
from .._policy.document import Statement, name_of
from .._policy.plan import Plan, StatementChange
from .._policy.secret_values import hiding_secrets
from .._policy.text import plain_data
from .._review.assess import Review
from .._review.changes import Attachment, Change, PolicyEdit
from .._review.members import joining_and_leaving
from .rewrites import covered, is_cut_by_its_own_statement, rewrites

# The fields of a result that carry the entries, and the notes beside them. The action takes them out again.
RESULT_FIELD, NOTES_FIELD = "plan_entries", "plan_notes"
# Whom the statements are about: the principals that they name, whoever has the policy, or whoever is under it.
PRINCIPALS, IDENTITY, CEILING = "principals", "identity", "ceiling"


@dataclass(frozen=True)
class Entry:
    """One item of `changes` in a plan's JSON. The fields up to `change_id` are those of policy_set's result."""

    type: str
    arn: str | None
    policy: dict[str, Any]
    added: list[str]
    updated: list[str]
    removed: list[str]
    access: Access
    # The fields of each finding, and `accepted`, which says whether the playbook accepts it.
    findings: list[dict[str, Any]]
    change_id: str
    label: str
    caveat: str = ""
    about: str = PRINCIPALS
    size: int | None = None
    size_limit: int | None = None
    joining: list[str] = field(default_factory=list)
    leaving: list[str] = field(default_factory=list)
    # What was taken out of and put into each edited statement whose access changes only in part.
    rewrites: list[str] = field(default_factory=list)
    # Rows for the statements that are written, although `access` does not show all that they say.
    covered: list[Row] = field(default_factory=list)
    # The statements that are added or edited, as they will be.
    statements: list[Statement] = field(default_factory=list)
    # Sentences that stand for the rows of the statements in `told_sids`. Each has a `text`, with {} for its `accounts`.
    told: list[dict[str, Any]] = field(default_factory=list)
    told_sids: list[str] = field(default_factory=list)
    # From the role, on one of its entries: the accounts of each profile, and like `told` those that change profile.
    groups: dict[str, list[str]] = field(default_factory=dict)
    moves: list[dict[str, Any]] = field(default_factory=list)
    # Account names by id, where they are known.
    names: dict[str, str] = field(default_factory=dict)
    done: bool = False
    # The options that stop it, as in "refuse: public".
    refused_by: list[str] = field(default_factory=list)

    @property
    def account(self) -> str:
        """Empty for a bucket, whose ARN does not tell."""
        return account_of(self.arn or "") or ""

    @property
    def can_be_approved(self) -> bool:
        """False if a guard other than `approved` stops it.

        The plan tells the approver that such a change will not be made, so removing the guard must not let it through.
        """
        return set(self.refused_by) <= {"approved"}

    def as_data(self) -> dict[str, Any]:
        return dict(plain_data(vars(self)))


def entry_of(change: Change) -> Entry:
    fields = change_fields(change)
    fields["access"] = {kind: list(map(_without_example, rows)) for kind, rows in fields["access"].items()}
    fields["findings"] = [
        {**each.as_data(), "accepted": change.guards.accepts_finding(each)} for each in change.review.findings
    ]
    entry = Entry(**fields, label=change.label, caveat=change.review.caveat, about=IDENTITY)
    if not isinstance(change, PolicyEdit):
        return entry
    joining, leaving = joining_and_leaving(change.plan, entry.arn or "")
    rows = [row for its_rows in entry.access.values() for row in its_rows]
    # A name can come or go while access stays: accounts make way for their organisation, or a pattern is narrowed.
    has_gain = any(map(is_gain, rows))
    has_whole_loss = any(not is_gain(row) and not is_cut_by_its_own_statement(row) for row in rows)
    expired = _expired_sids(change.plan)
    return replace(
        entry,
        about=_about(change),
        size=change.usage.size,
        size_limit=change.usage.limit,
        joining=[each for each in joining if each != entry.account] if has_gain else [],
        leaving=[each for each in leaving if each != entry.account] if has_whole_loss else [],
        rewrites=list(rewrites(change, rows)),
        covered=hiding_secrets(list(covered(change, rows))),
        statements=hiding_secrets(plain_data([each.after for each in change.plan.changes if each.after])),
        told=[
            {"text": f"Statement {quoted_if_unclear(each)} has expired, and is removed.", "accounts": []}
            for each in expired
        ],
        told_sids=expired,
    )


def _expired_sids(plan: Plan) -> list[str]:
    ending = {name_of(each.statement) for each in plan.edit.claims if isinstance(each, RemoveExpired)}
    return [each.sid for each in plan.changes if each.is_cleanup and each.sid in ending]


def _about(edit: PolicyEdit) -> str:
    if edit.dialect.meaning.is_ceiling:
        return CEILING
    return PRINCIPALS if edit.dialect.grammar.has_principal else IDENTITY


def masked(entry: Entry, mask: Callable[[Any], Any]) -> Entry:
    """Masks only the fields that quote a policy.

    An external id can be the same as an account's id, and the approver has to see which account is changed.
    """

    def masked_fields(data: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
        return {name: mask(value) if name in names else value for name, value in data.items()}

    in_rows = ("principals", "not_principals", "resources", "not_resources", "condition")
    return replace(
        entry,
        access={kind: [masked_fields(row, in_rows) for row in rows] for kind, rows in entry.access.items()},
        findings=[masked_fields(each, ["message"]) for each in entry.findings],
        caveat=mask(entry.caveat),
        rewrites=mask(entry.rewrites),
        covered=[masked_fields(row, in_rows) for row in entry.covered],
        statements=mask(entry.statements),
        told=[masked_fields(each, ["text"]) for each in entry.told],
    )


def with_names(entry: Entry, names: Mapping[str, str]) -> Entry:
    accounts = (entry.account, *entry.joining, *entry.leaving, *itertools.chain(*entry.groups.values()))
    return replace(entry, names={each: names[each] for each in accounts if each in names})


def _without_example(row: Row) -> Row:
    return {name: value for name, value in row.items() if name != "example"}


def review_fields(review: Review) -> dict[str, Any]:
    findings = [each.as_data() for each in review.findings]
    return {"access": hiding_secrets(review.access), "findings": findings, "change_id": review.change_id}


def change_fields(change: Change) -> dict[str, Any]:
    """One item of the result `changes`."""
    kind = "provisioning"
    moved: dict[str, list[str]] = {"added": [], "updated": [], "removed": []}
    if isinstance(change, PolicyEdit):
        kind, moved = "policy", sid_fields(change.plan)
    elif isinstance(change, Attachment):
        kind = "attachment"
        moved["added" if change.attaches else "removed"] = [change.policy_arn]
    where = {"arn": change.reference.arn, "policy": change.reference.as_options()}
    return {"type": kind, **where, **moved, **review_fields(change.review)}


def sid_fields(plan: Plan) -> dict[str, list[str]]:
    def sids(changes: Iterable[StatementChange]) -> list[str]:
        return list(dict.fromkeys(change.sid for change in changes))

    return {
        "added": sids(each for each in plan.changes if each.before is None),
        "updated": sids(each for each in plan.changes if None not in (each.before, each.after)),
        "removed": sids(each for each in plan.changes if each.after is None),
    }
