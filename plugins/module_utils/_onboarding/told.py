"""The role's changes in its own terms: which log sources can deliver for which accounts, and who changes profile.

Rows of access would list every pair of values in two lists of accounts, and each statement that one moves between.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._access.wording import in_a_sentence, principal_in_words, quoted_if_unclear
from .._policy.document import Policy, Statement
from .._policy.lists import with_values
from .._policy.plan import StatementChange
from .._report.entries import Entry
from .._review.changes import PolicyEdit
from .central import Central
from .layouts import layout_of
from .roster import Roster
from .sources import LOG_PARTS, SOURCES
from .stored import member_in, member_lists, member_values, onboarding_statements, working_grants

# By account, the words for each log source that can deliver.
_Deliveries = dict[str, frozenset[str]]
_CAN = {"log_bucket": "write logs here", "kms_key": "use the key", "topic": "publish here"}
_NO_PROFILE = "the default profile"


def with_deliveries(entry: Entry, central: Central, edit: PolicyEdit) -> Entry:
    """The rows stay unless the role's statements only gain and lose accounts, within one layout that lists them."""
    changes = [each for each in edit.plan.changes if layout_of(each.sid)]
    layouts = {layout_of(each.sid) for each in changes}
    if central.part not in LOG_PARTS or layouts not in ({"detailed"}, {"compact"}):
        return entry
    for each in changes:
        if (
            each.before
            and each.after
            and not edit.canon.same(_without_members(each.before), _without_members(each.after))
        ):
            return entry
    before, after = (_deliveries(central, each) for each in (edit.plan.before, edit.plan.after))
    told = [
        *_sentences("Gain: SOURCES can now CAN for {}.", after, before, central),
        *_sentences("Loss: SOURCES can no longer CAN for {}.", before, after, central),
    ]
    named = {account for each in told for account in each["accounts"]}
    if not all(_is_only_about(named, each) for each in changes):
        return entry
    rewrites = [text for text in entry.rewrites if not layout_of(text.split()[1])]
    return replace(entry, told=told, told_sids=[each.sid for each in changes], rewrites=rewrites)


def with_profiles(entries: list[Entry], roster: Roster, edits: Sequence[tuple[Central, PolicyEdit]]) -> list[Entry]:
    """The first entry gets the accounts of each profile, and those that stay with other settings."""
    if not entries or not roster.answers.present:
        return entries
    groups: dict[str, list[str]] = {}
    for account, settings in roster.listed.items():
        groups.setdefault(quoted_if_unclear(settings.profile) if settings.profile else _NO_PROFILE, []).append(account)
    profile_of = {account: name for name, accounts in groups.items() for account in accounts}
    before, after = _by_bucket(edits, before=True), _by_bucket(edits, before=False)
    had, has = _in_all(before), _in_all(after)
    coming_or_going = {account for each in entries for account in (*each.joining, *each.leaving)}
    by_text: dict[str, list[str]] = {}
    staying: dict[str, list[str]] = {}
    for account, profile in profile_of.items():
        old, new = had.get(account, frozenset()), has.get(account, frozenset())
        attachments = [each for each in entries if each.type == "attachment" and each.account == account]
        gains = [*sorted(new - old), *(_managed(policy) for each in attachments for policy in each.added)]
        losses = [*sorted(old - new), *(_managed(policy) for each in attachments for policy in each.removed)]
        if (gains or losses) and roster.answers.profiles and (old or account not in coming_or_going):
            parts = [f"{verb} {in_a_sentence(what)}" for verb, what in (("gains", gains), ("loses", losses)) if what]
            by_text.setdefault(f"{{}} moves to {profile}, and {' and '.join(parts)}.", []).append(account)
        elif old and new and old != new and len(after) > 1:
            buckets = in_a_sentence([bucket for bucket, deliveries in after.items() if account in deliveries])
            staying.setdefault(f"Onboarding goes on for {{}}, with logs in {buckets}.", []).append(account)
    moves = [{"text": text, "accounts": accounts} for text, accounts in staying.items()]
    for text, accounts in by_text.items():
        profile = profile_of[accounts[0]]
        if len(accounts) > 1:
            # If all of a profile's accounts change, it is more likely that the profile has been edited.
            verb = "is in" if accounts == groups[profile] else "moves to"
            moves.append({"text": f"each of {text.replace('moves to', verb, 1)}", "accounts": accounts})
        else:
            moves.append({"text": text, "accounts": accounts})
    return [replace(entries[0], groups=groups if roster.answers.profiles else {}, moves=moves), *entries[1:]]


def _is_only_about(accounts: set[str], change: StatementChange) -> bool:
    """Whether it changes an Allow, and only for these accounts."""
    sides = (change.before, change.after)
    before, after = (member_values(each) if each else set() for each in sides)
    members = {member_in(value) for _path, value in before ^ after}
    return bool(members) and members <= accounts and all(each.get("Effect") == "Allow" for each in sides if each)


def _managed(policy_arn: str) -> str:
    return f"the managed policy {policy_arn.rpartition('/')[2]}"


def _by_bucket(edits: Sequence[tuple[Central, PolicyEdit]], *, before: bool) -> dict[str, _Deliveries]:
    return {
        central.policy.arn.rpartition(":")[2]: _deliveries(central, edit.plan.before if before else edit.plan.after)
        for central, edit in edits
        if central.part == "log_bucket"
    }


def _in_all(by_bucket: dict[str, _Deliveries]) -> _Deliveries:
    """What can be written to any of the buckets."""
    found: _Deliveries = {}
    for bucket, deliveries in by_bucket.items():
        where = f" in {bucket}" if len(by_bucket) > 1 else ""
        for account, sources in deliveries.items():
            found[account] = found.get(account, frozenset()).union(each + where for each in sources)
    return found


def _deliveries(central: Central, policy: Policy) -> _Deliveries:
    found: dict[str, set[str]] = {}
    for member, source, prefix in working_grants(central.policy, onboarding_statements(policy)):
        words = "flow logs" if source == "flow_logs" else principal_in_words(SOURCES[source].service)
        if member.isdigit():
            found.setdefault(member, set()).add(f"{words} (under {prefix})" if prefix else words)
    return {account: frozenset(sources) for account, sources in found.items()}


def _sentences(pattern: str, having: _Deliveries, lacking: _Deliveries, central: Central) -> Iterator[dict[str, Any]]:
    by_sources: dict[frozenset[str], list[str]] = {}
    for account in sorted(having):
        if sources := having[account] - lacking.get(account, frozenset()):
            by_sources.setdefault(sources, []).append(account)
    for sources, accounts in by_sources.items():
        text = pattern.replace("CAN", _CAN[central.part]).replace("SOURCES", in_a_sentence(sorted(sources)))
        yield {"text": text, "accounts": accounts}


def _without_members(statement: Statement) -> Statement:
    for path in member_lists(statement):
        statement = with_values(statement, path, [])
    return statement
