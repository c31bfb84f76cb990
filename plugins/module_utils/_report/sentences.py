"""Rows of access as sentences. Nothing is folded away: a row's every principal, action and value is shown."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .._access.rows import Row, is_gain
from .._access.wording import actions_in_words, condition_in_words, in_a_sentence, missing_tls, quoted_if_unclear
from .._policy.condition_keys import BY_A_SERVICE, is_never_in
from .accounts import AccountWording
from .entries import CEILING, IDENTITY, Entry
from .rewrites import is_cut_by_its_own_statement

# A label and a sentence, by what the policy said of the requests before and says afterwards.
_MOVES = {
    ("none", "allow"): ("Gain", "{who} can now {what}"),
    ("deny", "allow"): ("Gain", "a Deny is lifted, so {who} can now {what}"),
    ("deny", "none"): ("Gain", "this policy no longer forbids {who} to {what} (that still takes an Allow)"),
    ("allow", "none"): ("Loss", "{who} can no longer {what}"),
    ("allow", "deny"): ("Loss", "because of a Deny, {who} can no longer {what}"),
    ("none", "deny"): ("Deny", "this policy now forbids {who} to {what}"),
}
_MOVES_OF_A_CEILING = {
    ("none", "allow"): ("Gain", "other policies can now let {who} {what}"),
    ("deny", "allow"): ("Gain", "a Deny is lifted, so other policies can now let {who} {what}"),
}
# By whether the row is a gain, and the effect of the statement that limits it.
_LIMITS = {
    (True, "Allow"): "{} allowed some of it already",
    (True, "Deny"): "{} denies some of it",
    (False, "Allow"): "{} still allows some of it",
    (False, "Deny"): "{} denied some of it already",
}
# Tests that say who `Principal: *` really is.
_CALLERS = {
    "aws:principalarn": "{}",
    "aws:principalaccount": "{}",
    "kms:calleraccount": "{}",
    "aws:principalorgpaths": "any account under {}",
    "aws:principalorgid": "any account of {}",
}


@dataclass(frozen=True)
class _Test:
    """One key of a condition."""

    operator: str
    key: str
    values: list[str]


def sentences(entry: Entry, wording: AccountWording) -> list[str]:
    """Gains come first, and among them the widest."""

    def untold(rows: list[Row]) -> Iterator[Row]:
        return (row for row in rows if not set(row["sids"]).issubset(entry.told_sids))

    weighted = [(_weight(row), _covered(row, entry, wording)) for row in untold(entry.covered)]
    for kind, rows in entry.access.items():
        is_unknown = kind == "unknown"
        weighted += [(_weight(row), _sentence(row, entry, wording, is_unknown=is_unknown)) for row in untold(rows)]
    weighted.sort(key=lambda pair: pair[0], reverse=True)
    return list(dict.fromkeys([*(sentence for _, sentence in weighted), *map(wording.told, entry.told)]))


def _covered(row: Row, entry: Entry, wording: AccountWording) -> str:
    who, what, condition = _parts(row, entry, wording)
    sid, condition = quoted_if_unclear(row["sids"][0]), f", if {condition}" if condition else ""
    if row["after"] == "deny":
        return f"Deny: statement {sid} forbids {who} to {what}{condition}."
    return f"Grant: statement {sid} lets {who} {what}{condition}. That stays if other statements are removed."


def _weight(row: Row) -> tuple[bool, ...]:
    has_wildcard = any("*" in action for action in row["actions"])
    return is_gain(row), "allow" in (row["before"], row["after"]), "*" in row["principals"], has_wildcard


def _sentence(row: Row, entry: Entry, wording: AccountWording, *, is_unknown: bool) -> str:
    who, what, condition = _parts(row, entry, wording)
    if row["after"] == "deny":
        for test in _tests(row):
            if lacking := missing_tls(test.operator, test.key, test.values):
                who, what, condition = _parts(row, entry, wording, without=test)
                reach = f"This covers {who} who would {what}{f', but only if {condition}' if condition else ''}."
                return f"Deny: requests without {lacking} are now denied, and those with it are not affected. {reach}"
    move = (row["before"], row["after"])
    label, pattern = _MOVES[move]
    if entry.about == CEILING and move in _MOVES_OF_A_CEILING:
        label, pattern = _MOVES_OF_A_CEILING[move]
    text = pattern.format(who=who, what=what)
    if condition:
        text = f"{text}, if {condition}" if "allow" in move else f"if {condition}, {text}"
    if is_cut_by_its_own_statement(row):
        label = f"Partial {label.lower()}"
    if is_unknown:
        label = f"Possible {label.lower()} (it cannot be decided)"
    return f"{label}: {text}.{_limits(row)}"


def _parts(row: Row, entry: Entry, wording: AccountWording, without: _Test | None = None) -> tuple[str, str, str]:
    """Who, what, and under which condition."""
    tests = [test for test in _tests(row) if test != without]
    caller_test = _test_of_the_caller(tests) if "*" in row["principals"] and entry.about != IDENTITY else None
    # Who it is has the caller's test in it already.
    tests = [test for test in tests if test is not caller_test]
    # What a request has to have comes before what it must not have.
    tests.sort(key=lambda test: "Not" in test.operator)
    condition = " and ".join(condition_in_words(test.operator, test.key, test.values, wording.values) for test in tests)
    return _who(row, entry, wording, caller_test), _what(row, entry, wording), condition


def _tests(row: Row) -> Iterator[_Test]:
    """The row's tests, except those that a service's requests always pass: they would read like a real limit."""
    is_for_services = all(each.endswith((".amazonaws.com", ".amazonaws.com.cn")) for each in row["principals"])
    for operator, keys in row["condition"].items():
        passes_if_missing = ("Not" in operator or operator.endswith("IfExists")) and "ForAnyValue" not in operator
        for key, values in keys.items():
            if not (is_for_services and passes_if_missing and is_never_in(BY_A_SERVICE, key)):
                yield _Test(operator, key, values)


def _who(row: Row, entry: Entry, wording: AccountWording, caller_test: _Test | None) -> str:
    if "*" not in row["principals"]:
        who = wording.principals(row["principals"])
    elif entry.about == IDENTITY:
        who = "whoever has this policy"
    elif caller_test:
        callers = wording.values(list(map(quoted_if_unclear, caller_test.values)), "and")
        who = _CALLERS[caller_test.key.lower()].format(callers)
    else:
        who = "callers under this policy" if entry.about == CEILING else "anyone"
    return f"{who} but {wording.principals(row['not_principals'])}" if row.get("not_principals") else who


def _test_of_the_caller(tests: list[_Test]) -> _Test | None:
    """The narrowest test that says who the caller is. A negated one does not, nor one that a missing key passes."""
    for key in _CALLERS:
        for test in tests:
            if test.key.lower() != key:
                continue
            is_strict = not any(word in test.operator for word in ("Not", "IfExists", "ForAllValues", "Null"))
            if is_strict and not any(each == "*" or "${" in each for each in test.values):
                return test
    return None


def _what(row: Row, entry: Entry, wording: AccountWording) -> str:
    what = actions_in_words(row["actions"])
    # Only a pattern can have an exception.
    if row.get("not_actions") and any(set(each) & set("*?") for each in row["actions"]):
        what += f" but {in_a_sentence(list(map(quoted_if_unclear, row['not_actions'])))}"
    if "*" not in row["resources"]:
        what += f" on {wording.values(list(map(quoted_if_unclear, row['resources'])), 'and')}"
    elif entry.about == IDENTITY or row.get("not_resources"):
        what += " on any resource"
    if row.get("not_resources"):
        what += f" but {in_a_sentence(list(map(quoted_if_unclear, row['not_resources'])))}"
    return what


def _limits(row: Row) -> str:
    parts = []
    for limit in row["limited_by"]:
        if limit["sid"] is None:
            parts.append("other statements may limit it")
        else:
            parts.append(_LIMITS[is_gain(row), limit["effect"]].format(f"statement {quoted_if_unclear(limit['sid'])}"))
    return f" In part: {'; '.join(dict.fromkeys(parts))}." if parts else ""
