"""What a person sees of one run of the role: its diffs and its report."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace

from .._policy.describe import describe
from .._policy.document import Statement
from .._policy.lists import with_values
from .._report.entries import Entry, with_names
from .._report.outcome import Outcome
from .._report.render import Diff, attachments_diff, shown_diff
from .._review.changes import Attachment, PolicyEdit
from .central import Central
from .report import group_by_text, name_accounts, with_ids_side_by_side
from .state import Account, State
from .told import with_deliveries, with_profiles


def all_entries(state: State, outcome: Outcome) -> list[Entry]:
    edits = [(each, edit) for each in state.central if (edit := each.progress_in(outcome).edit)]
    entries = [
        with_deliveries(entry, each, edit) for each, edit in edits for entry in each.progress_in(outcome).entries()
    ]
    for account in state.accounts(outcome):
        # Who joins and leaves would be the central role's account, and not this one.
        entries += [replace(each, joining=[], leaving=[]) for each in account.progress.entries()]
    if state.roster:
        entries = with_profiles(entries, state.roster, edits)
    return [with_names(each, state.names) for each in entries]


def diffs(state: State, outcome: Outcome) -> list[Diff]:
    return [*_central_diffs(state, outcome), *_account_diffs(state.accounts(outcome))]


def _central_diffs(state: State, outcome: Outcome) -> Iterator[Diff]:
    """Policies in which accounts only come and go share one diff."""
    by_members: dict[tuple[frozenset[str], frozenset[str]], list[str]] = {}
    for central in state.central:
        for edit in central.progress_in(outcome).made:
            if not isinstance(edit, PolicyEdit):
                continue
            label = edit.label.removeprefix("the ")
            before, after = central.ours.members(edit.plan.before), central.ours.members(edit.plan.after)
            if _only_members_change(central, edit, before ^ after):
                by_members.setdefault((frozenset(before - after), frozenset(after - before)), []).append(label)
            else:
                sides = describe(edit.plan, edit.canon, only_changed_values=True)
                yield shown_diff(label, with_ids_side_by_side(sides.before), with_ids_side_by_side(sides.after))
    for (leaving, joining), labels in by_members.items():
        header = f"accounts in the {labels[0]}" if len(labels) == 1 else f"accounts in {len(labels)} central policies"
        yield shown_diff(header, _id_lines(leaving), _id_lines(joining))


def _id_lines(accounts: frozenset[str]) -> str:
    return with_ids_side_by_side("".join(f"  {account}\n" for account in sorted(accounts)))


def _only_members_change(central: Central, edit: PolicyEdit, accounts: set[str]) -> bool:
    def without_members(statement: Statement) -> Statement:
        for path in central.ours.member_lists(statement):
            statement = with_values(statement, path, [])
        return statement

    for change in edit.plan.changes:
        if not change.before or not change.after:
            return False
        differing = central.ours.accounts_that_differ(change)
        if not differing or not differing <= accounts:
            return False
        if not edit.canon.same(without_members(change.before), without_members(change.after)):
            return False
    return True


def _account_diffs(accounts: list[Account]) -> Iterator[Diff]:
    """Accounts with the same change share one diff."""
    texts = ((each.account, json.dumps(diff)) for each in accounts for diff in _diffs_of(each))
    for text, ids in group_by_text(texts).items():
        diff = json.loads(text)
        yield shown_diff(f"{diff['before_header']} in {name_accounts(ids)}", diff["before"], diff["after"])


def _diffs_of(account: Account) -> Iterator[Diff]:
    changes = account.progress.made
    for edit in (each for each in changes if isinstance(each, PolicyEdit)):
        sides, role = describe(edit.plan, edit.canon), (edit.reference.arn or "").partition(":role/")[2]
        yield shown_diff(f"trust policy of role {role}", sides.before, sides.after)
    if attachments := [each for each in changes if isinstance(each, Attachment)]:
        yield attachments_diff(attachments)
