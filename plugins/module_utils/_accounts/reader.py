"""Reads a list of accounts: ids, mappings, AWS's own listing, or text as it is typed or saved by a spreadsheet."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from .._errors import TaskError, listing, quoted, suggest
from .._policy.accounts import ACCOUNT_STATES
from .._policy.document import as_list
from .._policy.text import NO, YES, parse_input, trimmed
from .entry import (
    ID_IN_TEXT,
    ID_KEYS,
    INACTIVE,
    ListedAccount,
    account_among,
    as_aws_state,
    plain,
    read_account,
    seems_inactive,
)
from .lines import MOST_LINES, Line, ParsedList, lines_of, read_lines

# Far more than any policy can list.
MOST_ACCOUNTS = 50_000
# The most specific comes first, and AWS has replaced Status with State.
_STATE_KEYS = ("awsaccountstate", "awsaccountstatus", "accountstate", "accountstatus", "state", "status")
_NAME_KEYS = ("awsaccountname", "accountname", "name", "accountalias", "alias")
# Keys with which people try to leave an account out. It has to be taken off the list instead.
_ON_KEYS = ("enabled", "active", "onboard", "include")
_OFF_KEYS = ("disabled", "inactive", "closed", "suspended")
_SKIP_KEYS = ("skip", "skipped", "exclude", "excluded", "ignore", "ignored")
# States that are not AWS's, but whose meaning is plain.
_OTHER_STATES = ("present", "absent", "enabled", *YES, *NO)
_PREFIX = plain("account_onboarding_")
# The role's variables, which an item cannot set. Names that an inventory can have as facts, such as organization and
# approved, are left out.
_SETTINGS = {
    plain(name): name
    for name in (
        "log_bucket", "log_prefix", "log_sources", "kms_key", "topic", "event_bus", "central_role", "account_role",
        "managed_policies", "detach_policies", "access_role", "enter_account", "layout", "exclusive", "max_removals",
        "central_account", "central_assume_role", "parallel", "lock_centrally", "lock", "account_lock", "refuse",
        "accept", "own_prefix", "adopt", "grants", "profiles",
    )
}  # fmt: skip
_SETTINGS.update(logsource="log_sources", managedpolicy="managed_policies", detachpolicy="detach_policies")


@dataclass(frozen=True)
class AccountList:
    # Sorted.
    ids: list[str] = field(default_factory=list)
    # Left out because AWS does not call them active.
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # By account, where the list has a key or column for them.
    names: dict[str, str] = field(default_factory=dict)


def read_accounts(
    value: object, answers: Mapping[str, Any] | None, *, present: bool, any_state: bool = False
) -> AccountList:
    """The accounts in a list of any form.

    `answers` are the role's variables, which an item must not contradict. With None, that is not checked.
    """
    reading = _read(value)
    ids, skipped, maybe_closed = set(), set(), set()
    for entry in reading.entries:
        _refuse_skip(entry)
        if not any_state:
            _check_state(entry, present=present)
        if answers is not None:
            _check_settings(entry, answers)
        known = [state for state in map(as_aws_state, _states(entry)) if state in ACCOUNT_STATES]
        if not present:
            # An account that has been closed still has to be offboarded.
            ids.add(entry.account)
        elif known and known[0] in INACTIVE:
            skipped.add(entry.account)
        else:
            _refuse_unknown_state(entry, is_active=bool(known))
            ids.add(entry.account)
            maybe_closed.update(_signs_of_closure(entry))
    if both := ids & skipped:
        raise TaskError(f"It lists {listing(both)} both as active and as not active. Keep the row that is right.")
    warnings = list(reading.warnings)
    if skipped:
        warnings.append(f"These accounts are listed as not active, so they are skipped: {listing(skipped)}.")
    if maybe_closed:
        warnings.append(
            f"These accounts count as active, although a column or key suggests otherwise: {listing(maybe_closed, 5)}. "
            "If that is the account's state, call it account_state."
        )
    names = {entry.account: found[0] for entry in reading.entries if (found := _texts_under(entry, _NAME_KEYS))}
    return AccountList(sorted(ids), sorted(skipped), warnings, names)


def _read(value: object) -> ParsedList:
    if isinstance(value, str) and re.match(r"(\[\s*)?\{", trimmed(value)):
        value = parse_input(trimmed(value), "It")
    entries = []
    # The items of a list are read together, since they can be the lines of a file.
    lines: list[Line] = []
    for number, item in enumerate(_items(value), 1):
        where = f"Item {number}"
        if isinstance(item, dict):
            entries.append(_from_mapping(item, where))
        elif isinstance(value, str):
            lines += islice(lines_of(item), MOST_LINES + 1)
        elif isinstance(item, str) and item.strip():
            lines += islice(lines_of(item, where), MOST_LINES + 1)
        else:
            entries.append(ListedAccount(where, read_account(item, where)))
        if len(lines) > MOST_LINES:
            raise TaskError(f"It has more than {MOST_LINES:,} lines, the most that a run takes. Check what was passed.")
    text = read_lines(lines)
    return ParsedList([*entries, *text.entries], text.warnings)


def _items(value: object) -> list[Any]:
    """The items. The value can also be the output of list-accounts, or the result of organization_account_info."""
    if isinstance(value, dict):
        by_key = {plain(key): each for key, each in value.items()}
        if by_key.get("nexttoken"):
            raise TaskError("It has a NextToken, so it is only one page of the accounts. List them all.")
        value = by_key.get("accounts", value)
    items = as_list(value)
    count = sum(len(ID_IN_TEXT.findall(each)) if isinstance(each, str) else 1 for each in items)
    if count > MOST_ACCOUNTS:
        raise TaskError(f"It holds more than {MOST_ACCOUNTS:,} ids, the most that a run takes. Check what was passed.")
    return items


def _from_mapping(item: Mapping[Any, Any], where: str) -> ListedAccount:
    details = {plain(key): each for key, each in item.items()}
    id_keys = [key for key in ID_KEYS if key in details]
    if not id_keys:
        raise TaskError(f"{where} has the keys {listing(map(str, item))}. Give each an id.")
    if [plain(key) for key in item].count(id_keys[0]) > 1:
        raise TaskError(f"{where} has two keys for its id. Keep one.")
    return ListedAccount(where, account_among([details[key] for key in id_keys], where), details)


def _states(entry: ListedAccount) -> list[str]:
    return _texts_under(entry, _STATE_KEYS)


def _texts_under(entry: ListedAccount, keys: tuple[str, ...]) -> list[str]:
    """The entry's values for these keys, in their order and without the blank ones."""
    texts = [_text(entry.details.get(key)) for key in keys]
    return [text for text in texts if text]


def _signs_of_closure(entry: ListedAccount) -> list[str]:
    """Values such as SUSPENDED under any key. Under one like "Ticket status", it need not be the account's."""
    return [
        f"{entry.account} ({key}: {value})"
        for key, value in entry.details.items()
        if isinstance(value, str) and as_aws_state(value) in INACTIVE
    ]


def _check_state(entry: ListedAccount, *, present: bool) -> None:
    other_state = "absent" if present else "present"
    if other_state in (state.lower() for state in _states(entry)):
        raise TaskError(
            f"{entry.where} has the state {other_state}, but one run has one state for all its accounts. "
            "Take it off this list, and name it in a run of its own."
        )
    for key, value in entry.details.items():
        word = _text(value).lower()
        is_off = (key in (*_STATE_KEYS, *_ON_KEYS) and word in NO) or (key in _OFF_KEYS and word in YES)
        if present and is_off:
            raise TaskError(
                f"{entry.where} has {key}: {_text(value)}, so it is unclear whether {entry.account} should have "
                "access. If it should, remove that value. Otherwise take the account off the list."
            )


def _refuse_skip(entry: ListedAccount) -> None:
    for key, value in entry.details.items():
        if key.removeprefix(_PREFIX) in _SKIP_KEYS and _text(value).lower() not in ("", *NO):
            raise TaskError(
                f"{entry.where} sets {key} to {quoted(_text(value))}, but every account on the list counts. Take "
                f"{entry.account} off the list. The role can also skip it through account_onboarding_profiles."
            )


def _refuse_unknown_state(entry: ListedAccount, *, is_active: bool) -> None:
    """Refuses a state that AWS does not use, unless another key says ACTIVE. It can then be "State: Texas"."""
    for state in _states(entry):
        if as_aws_state(state) in ACCOUNT_STATES or state.lower() in _OTHER_STATES:
            continue
        if not is_active or seems_inactive(state):
            raise TaskError(
                f"{entry.where} has the state {quoted(state)}, so it is unclear whether {entry.account} is active."
                f"{suggest(state, ACCOUNT_STATES)} Use one of AWS's states: {listing(ACCOUNT_STATES)}. If that is "
                "not the account's state, rename the column or key."
            )


def _check_settings(entry: ListedAccount, answers: Mapping[str, Any]) -> None:
    for key, own in entry.details.items():
        name = _SETTINGS.get(key.removeprefix(_PREFIX))
        if name is None and key.startswith(_PREFIX):
            name = key.removeprefix(_PREFIX)
        if name and _text(own) and not _is_same(own, answers.get(name)):
            raise TaskError(
                f"{entry.where} sets {name} to {quoted(_text(own))}, but the list only says which accounts there are. "
                "Remove it there. To give some accounts other settings, use account_onboarding_profiles."
            )


def _is_same(own: object, answer: object) -> bool:
    """Compares loosely, since a spreadsheet or a survey gives text for a number or a boolean."""
    if isinstance(own, bool) or isinstance(answer, bool):
        return _text(own).lower() == _text(answer).lower()
    return own == answer or _text(own) == _text(answer)


def _text(value: object) -> str:
    return "" if value is None else trimmed(value)
