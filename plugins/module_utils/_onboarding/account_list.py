"""Reads the role's `accounts`: ids, mappings, AWS's own listing, or text as it is typed or saved by a spreadsheet."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._aws.organizations import STATES as AWS_STATES
from .._errors import TaskError, listing
from .._policy.document import as_list
from .._policy.text import parse_input, scalar_text

# Far more than any policy can list.
MOST_ACCOUNTS = 50_000
_HOW_TO_TYPE_AN_ID = (
    "YAML reads an unquoted id that starts with 0 as a different number, so quote it. In an AWX survey or with "
    "-e NAME=VALUE, write it with dashes, as in 0123-4567-0123."
)
_ADD_A_HEADER = "If this is a table, start it with a header row that calls the accounts' column id."
# What a key or column with the id can be called, as _plain spells it. The first that is there counts.
_ID_KEYS = ("id", "accountid", "awsaccountid", "accountnumber", "awsaccount", "account")
_STATE_KEYS = ("state", "status")
_ROLE_STATES = ("present", "absent")
_INACTIVE = set(AWS_STATES) - {"ACTIVE"}
# The role's variables that someone could expect to set for one account.
_SETTINGS = (
    "log_bucket", "log_prefix", "log_sources", "kms_key", "topic", "event_bus", "central_role", "account_role",
    "managed_policies", "access_role", "enter_account", "layout",
)  # fmt: skip
_SEPARATORS = ",;\t|"
_DASH = r"\u2010-\u2015-"
_ID_IN_TEXT = re.compile(rf"(?<![0-9])[0-9]{{4}}([ {_DASH}]?)[0-9]{{4}}\1[0-9]{{4}}(?![0-9])")
# Which three of them are the id?
_FOUR_GROUPS = re.compile(r"\b[0-9]{4}([ -])[0-9]{4}\1[0-9]{4}\1[0-9]{4}\b")
_SCIENTIFIC = re.compile(r"\b[0-9]([.,][0-9]+)?E\+[0-9]{2}\b", re.IGNORECASE)


@dataclass(frozen=True)
class AccountList:
    # Sorted.
    ids: list[str] = field(default_factory=list)
    # Left out because AWS does not call them active.
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Line:
    where: str
    text: str


@dataclass(frozen=True)
class _Entry:
    where: str
    account: str
    # Its other keys or columns, as _plain spells them.
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def states(self) -> list[str]:
        """AWS has replaced Status with State, so that comes first."""
        return [scalar_text(self.details[key]).strip() for key in _STATE_KEYS if self.details.get(key)]


def read_accounts(value: object, answers: Mapping[str, Any], *, present: bool) -> AccountList:
    """`answers` are the role's variables, which an item must not contradict."""
    entries = list(_entries(value))
    ids, skipped, unknown_states = set(), set(), set()
    for entry in entries:
        _check_settings(entry, answers, present=present)
        state = next((each for each in entry.states if each.lower() not in _ROLE_STATES), "ACTIVE")
        if _as_aws_state(state) not in AWS_STATES:
            unknown_states.add(state)
        # An account that has been closed still has to be offboarded.
        if present and _as_aws_state(state) in _INACTIVE:
            skipped.add(entry.account)
        else:
            ids.add(entry.account)
    if both := ids & skipped:
        raise TaskError(f"It lists {listing(both)} both as active and as not active. Keep the row that is right.")
    warnings = []
    if skipped:
        warnings.append(f"These accounts are listed as not active, so they are skipped: {listing(skipped)}.")
    if unknown_states:
        warnings.append(
            f"The list of accounts has states that are not AWS's, so they are ignored: {listing(unknown_states, 5)}. "
            "To leave an account out, take it off the list."
        )
    return AccountList(sorted(ids), sorted(skipped), warnings)


def one_account(value: object) -> str:
    """For a variable that takes one id."""
    digits = _digits(scalar_text(value))
    if not _is_id(digits):
        raise TaskError(f"{scalar_text(value)!r} is not 12 digits. {_HOW_TO_TYPE_AN_ID}")
    return digits


def _entries(value: object) -> Iterator[_Entry]:
    if isinstance(value, str) and re.match(r"[\s\ufeff]*(\[\s*)?\{", value):
        value = parse_input(value, "It")
    items = _items(value)
    # The items of a list are read together, since they can be the lines of a file.
    lines = []
    for number, item in enumerate(items, 1):
        where = f"Item {number}"
        if isinstance(item, dict):
            yield _from_mapping(item, where)
        elif isinstance(value, str):
            lines += [_Line(f"Line {row}", text) for row, text in enumerate(item.splitlines(), 1)]
        elif isinstance(item, str) and item.strip():
            lines += [_Line(where, text) for text in item.splitlines()]
        else:
            yield _Entry(where, _account(item, where))
    yield from _from_text([line for line in lines if _clean(line.text).strip(_SEPARATORS + " ")])


def _items(value: object) -> list[Any]:
    """Also from the whole output of list-accounts, or the result of organization_account_info."""
    if isinstance(value, dict):
        by_key = {_plain(key): each for key, each in value.items()}
        if by_key.get("nexttoken"):
            raise TaskError("It has a NextToken, so it is only one page of the accounts. List them all.")
        value = by_key.get("accounts", value)
    items = as_list(value)
    count = sum(len(_ID_IN_TEXT.findall(each)) if isinstance(each, str) else 1 for each in items)
    if count > MOST_ACCOUNTS:
        raise TaskError(f"It holds more than {MOST_ACCOUNTS:,} ids, the most that a run takes. Check what was passed.")
    return items


def _from_mapping(item: Mapping[Any, Any], where: str) -> _Entry:
    details = {_plain(key): each for key, each in item.items()}
    id_key = next((key for key in _ID_KEYS if key in details), None)
    if id_key is None:
        raise TaskError(f"{where} has the keys {listing(map(str, item))}. Give each an id.")
    if [_plain(key) for key in item].count(id_key) > 1:
        raise TaskError(f"{where} has two keys for its id. Keep one.")
    return _Entry(where, _account(details[id_key], where), details)


def _from_text(lines: list[_Line]) -> Iterator[_Entry]:
    if len(lines) == 1:
        _check_comment(lines[0], is_only_line=True)
    lines = [line for line in lines if not _clean(line.text).startswith("#")]
    for position, line in enumerate(lines):
        if separator := _separator_of_header(line.text):
            return _from_table(lines[position:], separator)
        # Only a title can come before a header.
        if _could_be_an_id(line.text):
            break
    return _from_plain_lines(lines)


def _separator_of_header(text: str) -> str | None:
    """None unless the line is a header."""
    if _could_be_an_id(text):
        return None
    for separator in sorted(_SEPARATORS, key=text.count, reverse=True):
        if any(_plain(cell) in _ID_KEYS for cell in text.split(separator)):
            return separator
    return None


def _from_table(lines: list[_Line], separator: str) -> Iterator[_Entry]:
    reader = csv.reader((line.text for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        names = [_plain(cell) for cell in header]
        id_key = next((key for key in _ID_KEYS if key in names), None)
        if id_key is None or names.count(id_key) > 1:
            raise TaskError(f"{lines[0].where} is a header that does not single out one column. Call exactly one id.")
        for cells in reader:
            where = lines[reader.line_num - 1].where
            if any(cell.strip() for cell in cells[len(names) :]):
                raise TaskError(
                    f"{where} has more cells than the header. Give each account a row of its own, and put quotes "
                    f"round a name that holds {separator!r}."
                )
            details = dict(zip(names, map(_clean, cells)))
            account, _mark, comment = details.get(id_key, "").partition("#")
            _check_comment(_Line(where, f"{account}#{comment}"), is_only_line=False)
            yield _Entry(where, _account(account, where), details)
    except csv.Error as error:
        raise TaskError(f"{lines[reader.line_num - 1].where} is not valid CSV: {error}. Check its quotes.") from None


def _from_plain_lines(lines: list[_Line]) -> Iterator[_Entry]:
    rows = []
    for line in lines:
        _check_comment(line, is_only_line=False)
        if entries := _from_plain_line(line):
            rows.append((line, entries))
    is_in_brackets = bool(lines) and _clean(lines[0].text).startswith("[")
    if not is_in_brackets:
        _check_one_column(rows)
    return (entry for _line, entries in rows for entry in entries)


def _from_plain_line(line: _Line) -> list[_Entry]:
    """Either ids alone, or one id and its name."""
    text = _without_comment(line.text)
    if found := _SCIENTIFIC.search(text) or _FOUR_GROUPS.search(text):
        raise _not_an_id(found[0], line.where)
    accounts, names = [], []
    # A tab can also stand inside an id, like a space.
    for cell in filter(None, map(_clean, re.split("[,;|]", re.sub(r"[\[\]]", "", text)))):
        if _is_id(_digits(cell)):
            accounts.append(_digits(cell))
            continue
        for word in re.split(r"[\s()]+", _ID_IN_TEXT.sub(lambda match: _digits(match[0]), cell)):
            if _is_id(_digits(word.rstrip(":"))):
                accounts.append(_digits(word.rstrip(":")))
            elif _could_be_an_id(word) or _digits(cell).isdigit():
                raise _not_an_id(cell, line.where, also=_ADD_A_HEADER)
            elif _digits(word):
                names.append(word)
    if names and not accounts:
        raise TaskError(f"{line.where} has no account id: {text!r}. Start a comment with #. {_ADD_A_HEADER}")
    if names and len(accounts) > 1:
        raise TaskError(
            f"{line.where} has several ids among other text, so it is unclear which are the accounts. "
            f"Give each account a line of its own. {_ADD_A_HEADER}"
        )
    if states := [name for name in names if name.upper() in _INACTIVE or name.lower() == "absent"]:
        raise TaskError(
            f"{line.where} says {states[0]!r}, which could be a name or a state. Start the list with a header row, "
            "such as id,name,state."
        )
    return [_Entry(line.where, account) for account in accounts]


def _check_one_column(rows: list[tuple[_Line, list[_Entry]]]) -> None:
    """A second column of ids, such as each account's parent, must not be taken for more accounts."""
    crowded = [line for line, entries in rows if len(entries) > 1]
    if len(rows) < 2 or not crowded:
        return
    goes_on = [_without_comment(line.text).endswith((",", ";")) for line, _entries in rows]
    is_one_wrapped_list = all(goes_on[:-1]) and not goes_on[-1]
    has_equal_ids = len({len(entries) for _line, entries in rows}) == 1
    has_equal_cells = len({len(re.findall(f"[{_SEPARATORS}]", line.text)) for line, _entries in rows}) == 1
    if (has_equal_ids or has_equal_cells) and not is_one_wrapped_list:
        raise TaskError(
            f"{crowded[0].where} has a second column of ids, so it is unclear whether those are accounts too. "
            f"If they are, give each a line of its own. {_ADD_A_HEADER}"
        )


def _check_comment(line: _Line, *, is_only_line: bool) -> None:
    """Where line breaks were lost, as in YAML's folded text, the first comment swallows all later accounts."""
    comment = line.text.partition("#")[2]
    hidden = _ID_IN_TEXT.search(comment)
    if hidden and (is_only_line or "#" in comment[hidden.end() :]):
        raise TaskError(
            f"{line.where} has {hidden[0]} inside a comment, which runs to the end of the line. If it is an account, "
            "give it a line of its own (in YAML, use | and not >). Otherwise take it out of the comment."
        )


def _check_settings(entry: _Entry, answers: Mapping[str, Any], *, present: bool) -> None:
    other_state = "absent" if present else "present"
    if other_state in (state.lower() for state in entry.states):
        raise TaskError(
            f"{entry.where} has the state {other_state}, but one run has one state for all its accounts. "
            "Take it off this list, and name it in a run of its own."
        )
    for name in _SETTINGS if entry.details else ():
        own = entry.details.get(_plain(name), entry.details.get(_plain(f"account_onboarding_{name}")))
        if own not in (None, "") and own != answers.get(name):
            raise TaskError(
                f"{entry.where} sets {name}, but one run has one {name} for all its accounts. "
                "Remove it there, and run the role once for each group of accounts."
            )


def _account(value: object, where: str) -> str:
    digits = _digits(scalar_text(value))
    if _is_id(digits):
        return digits
    if isinstance(value, str):
        raise _not_an_id(value, where)
    raise TaskError(f"{where}: {scalar_text(value)!r} is not 12 digits. {_HOW_TO_TYPE_AN_ID}")


def _not_an_id(text: str, where: str, also: str = "") -> TaskError:
    digits = _digits(text)
    if _SCIENTIFIC.search(text):
        advice = "A spreadsheet has rounded it. Format the column as text, and copy the ids into it again."
    elif re.fullmatch("[0-9]{9,11}", digits):
        advice = (
            "It may have lost a leading zero. In a spreadsheet, format the column as text; in YAML, quote the id. "
            "Then copy it again."
        )
    elif re.fullmatch("[0-9]+([.,][0-9]+)+", text.strip()):
        advice = "A spreadsheet may have formatted it as a number. Format the column as text."
    else:
        advice = f"Give the account's id. {also}".strip()
    return TaskError(f"{where}: {text!r} is not 12 digits. {advice}")


def _could_be_an_id(text: str) -> bool:
    """Whole or damaged. A date has too few digits."""
    if _ID_IN_TEXT.search(text) or _SCIENTIFIC.search(text):
        return True
    return any(re.search("[0-9]{9}", _digits(word)) for word in text.split())


def _is_id(text: str) -> bool:
    return bool(re.fullmatch("[0-9]{12}", text))


def _digits(text: str) -> str:
    """Without what people put round or inside an id. A spreadsheet keeps a zero with ="0123" or '0123."""
    return re.sub(rf"""[\s\ufeff\u200b"'={_DASH}]""", "", text)


def _without_comment(text: str) -> str:
    return _clean(text.partition("#")[0])


def _clean(text: str) -> str:
    return re.sub("[\ufeff\u200b]", "", text).strip()


def _plain(key: object) -> str:
    """The same for "Account ID", AccountId and account_id."""
    return re.sub("[^a-z0-9]", "", str(key).lower())


def _as_aws_state(state: str) -> str:
    return state.upper().replace(" ", "_")
