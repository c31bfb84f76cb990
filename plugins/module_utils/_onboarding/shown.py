"""What a person sees of one run of the role: its report and its diffs.

The report says which log sources can deliver for which accounts, and who changes profile. Rows of access would list
every pair of values in two lists of accounts, and each statement that one moves between.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._access.wording import in_a_sentence, principal_in_words, quoted_if_unclear
from .._policy.document import Policy, Statement
from .._policy.lists import with_values
from .._policy.plan import StatementChange, describe
from .._report.entries import Entry, with_names
from .._report.outcome import Outcome
from .._report.result import Diff, attachments_diff, shown_diff
from .._review.changes import Attachment, PolicyEdit
from .central import Central
from .grouped import group_by_text, name_accounts
from .layouts import layout_of
from .roster import Roster
from .sources import LOG_PARTS, SOURCES
from .state import AccountWork, State
from .stored import members_that_differ

# By account, the words for each log source that can deliver.
_Deliveries = dict[str, set[str]]
_CAN = {"log_bucket": "write logs here", "kms_key": "use the key", "topic": "publish here"}
_NO_PROFILE = "the default profile"
_IDS_IN_A_LINE = 8


def all_entries(state: State, outcome: Outcome) -> list[Entry]:
    if not state.roster:
        return []
    edits = [(each, edit) for each in state.central if (edit := each.progress_in(outcome).edit)]
    entries = [
        _with_deliveries(entry, each, edit) for each, edit in edits for entry in each.progress_in(outcome).entries()
    ]
    for account in state.accounts(outcome):
        # Who joins and leaves would be the central role's account, and not this one.
        entries += [replace(each, joining=[], leaving=[]) for each in account.progress.entries()]
    return [with_names(each, state.roster.names) for each in _with_profiles(entries, state.roster, edits)]


def _with_deliveries(entry: Entry, central: Central, edit: PolicyEdit) -> Entry:
    """The rows stay unless the role's statements only gain and lose accounts, within one layout that lists them."""
    changes = [each for each in edit.plan.changes if layout_of(each.sid)]
    layouts = {layout_of(each.sid) for each in changes}
    if central.part not in LOG_PARTS or layouts not in ({"detailed"}, {"compact"}):
        return entry
    if not all(_keeps_the_rest(each, central) for each in changes if each.before and each.after):
        return entry
    before, after = (_deliveries(central, each) for each in (edit.plan.before, edit.plan.after))
    can = _CAN[central.part]
    told = [
        *_sentences("Gain", f"can now {can}", after, before),
        *_sentences("Loss", f"can no longer {can}", before, after),
    ]
    named = {account for each in told for account in each["accounts"]}
    if not all(_is_only_about(named, each) for each in changes):
        return entry
    rewrites = [text for text in entry.rewrites if not layout_of(text.split()[1])]
    return replace(entry, told=told, told_sids=[each.sid for each in changes], rewrites=rewrites)


def _with_profiles(entries: list[Entry], roster: Roster, edits: Sequence[tuple[Central, PolicyEdit]]) -> list[Entry]:
    """The first entry gets the accounts of each profile, and those that stay with other settings."""
    if not entries or not roster.answers.present:
        return entries
    groups: dict[str, list[str]] = {}
    for account, settings in roster.listed.items():
        groups.setdefault(quoted_if_unclear(settings.profile) if settings.profile else _NO_PROFILE, []).append(account)
    profile_of = {account: name for name, accounts in groups.items() for account in accounts}
    buckets = {
        each.policy.arn.rpartition(":")[2]: (each, edit.plan) for each, edit in edits if each.part == "log_bucket"
    }
    before = {name: _deliveries(central, plan.before) for name, (central, plan) in buckets.items()}
    after = {name: _deliveries(central, plan.after) for name, (central, plan) in buckets.items()}
    coming_or_going = {account for each in entries for account in (*each.joining, *each.leaving)}
    # By profile, and what they gain and lose.
    moving: dict[tuple[str, str], list[str]] = {}
    staying: dict[str, list[str]] = {}
    for account, profile in profile_of.items():
        old, new = _sources_of(account, before), _sources_of(account, after)
        attachments = [each for each in entries if each.type == "attachment" and each.account == account]
        gains = [*sorted(new - old), *(_managed(policy) for each in attachments for policy in each.added)]
        losses = [*sorted(old - new), *(_managed(policy) for each in attachments for policy in each.removed)]
        if (gains or losses) and roster.answers.profiles and (old or account not in coming_or_going):
            parts = [f"{verb} {in_a_sentence(what)}" for verb, what in (("gains", gains), ("loses", losses)) if what]
            moving.setdefault((profile, " and ".join(parts)), []).append(account)
        elif old and new and old != new and len(after) > 1:
            names = in_a_sentence([bucket for bucket, deliveries in after.items() if account in deliveries])
            staying.setdefault(f"Onboarding goes on for {{}}, with logs in {names}.", []).append(account)
    moves = [{"text": text, "accounts": accounts} for text, accounts in staying.items()]
    for (profile, changes), accounts in moving.items():
        who = "each of {}" if len(accounts) > 1 else "{}"
        # If all of a profile's accounts change, it is more likely that the profile has been edited.
        verb = "is in" if len(accounts) > 1 and accounts == groups[profile] else "moves to"
        moves.append({"text": f"{who} {verb} {profile}, and {changes}.", "accounts": accounts})
    return [replace(entries[0], groups=groups if roster.answers.profiles else {}, moves=moves), *entries[1:]]


def _is_only_about(accounts: set[str], change: StatementChange) -> bool:
    """Whether it changes an Allow, and only for these accounts."""
    members, sides = members_that_differ(change), (change.before, change.after)
    return bool(members) and members <= accounts and all(each.get("Effect") == "Allow" for each in sides if each)


def _keeps_the_rest(change: StatementChange, central: Central) -> bool:
    """Whether the statement stays, and is the same but for its lists of members."""

    def without_members(statement: Statement) -> Statement:
        for path in central.ours.member_lists(statement):
            statement = with_values(statement, path, [])
        return statement

    if not change.before or not change.after:
        return False
    return central.target.canon.same(without_members(change.before), without_members(change.after))


def _managed(policy_arn: str) -> str:
    return f"the managed policy {policy_arn.rpartition('/')[2]}"


def _sources_of(account: str, by_bucket: dict[str, _Deliveries]) -> set[str]:
    """What can write to any of the buckets for it."""
    return {
        f"{source} in {bucket}" if len(by_bucket) > 1 else source
        for bucket, deliveries in by_bucket.items()
        for source in deliveries.get(account, ())
    }


def _deliveries(central: Central, policy: Policy) -> _Deliveries:
    found: _Deliveries = {}
    for member, source, prefix in central.grants(policy):
        words = "flow logs" if source == "flow_logs" else principal_in_words(SOURCES[source].service)
        if member.isdigit():
            found.setdefault(member, set()).add(f"{words} (under {prefix})" if prefix else words)
    return found


def _sentences(heading: str, predicate: str, having: _Deliveries, lacking: _Deliveries) -> list[dict[str, Any]]:
    by_text: dict[str, list[str]] = {}
    for account in sorted(having):
        if sources := having[account].difference(lacking.get(account, ())):
            by_text.setdefault(f"{heading}: {in_a_sentence(sorted(sources))} {predicate} for {{}}.", []).append(account)
    return [{"text": text, "accounts": accounts} for text, accounts in by_text.items()]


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
                yield shown_diff(label, _with_ids_side_by_side(sides.before), _with_ids_side_by_side(sides.after))
    for (leaving, joining), labels in by_members.items():
        header = f"accounts in the {labels[0]}" if len(labels) == 1 else f"accounts in {len(labels)} central policies"
        yield shown_diff(header, _id_lines(leaving), _id_lines(joining))


def _id_lines(accounts: frozenset[str]) -> str:
    return _with_ids_side_by_side("".join(f"  {account}\n" for account in sorted(accounts)))


def _only_members_change(central: Central, edit: PolicyEdit, accounts: set[str]) -> bool:
    for change in edit.plan.changes:
        differing = central.ours.accounts_that_differ(change)
        if not (differing and differing <= accounts and _keeps_the_rest(change, central)):
            return False
    return True


def _account_diffs(accounts: list[AccountWork]) -> Iterator[Diff]:
    """Accounts with the same change share one diff."""
    texts = ((each.account, json.dumps(diff)) for each in accounts for diff in _diffs_of(each))
    for text, ids in group_by_text(texts).items():
        diff = json.loads(text)
        yield shown_diff(f"{diff['before_header']} in {name_accounts(ids)}", diff["before"], diff["after"])


def _diffs_of(account: AccountWork) -> Iterator[Diff]:
    changes = account.progress.made
    for edit in (each for each in changes if isinstance(each, PolicyEdit)):
        sides, role = describe(edit.plan, edit.canon), (edit.reference.arn or "").partition(":role/")[2]
        yield shown_diff(f"trust policy of role {role}", sides.before, sides.after)
    if attachments := [each for each in changes if isinstance(each, Attachment)]:
        yield attachments_diff(attachments)


def _with_ids_side_by_side(diff: str) -> str:
    """So that 600 new accounts do not take 600 lines in each list."""

    def rows(run: re.Match[str]) -> str:
        ids, indent = run[0].split(), run[1]
        starts = range(0, len(ids), _IDS_IN_A_LINE)
        return "".join(indent + " ".join(ids[start : start + _IDS_IN_A_LINE]) + "\n" for start in starts)

    return re.sub(rf"(?m)(?:^( +)[0-9]{{12}}\n){{{_IDS_IN_A_LINE + 1},}}", rows, diff)
