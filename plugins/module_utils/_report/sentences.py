"""Rows of access as sentences. Nothing is folded away: a row's every principal, action and value is shown."""

from __future__ import annotations

from collections.abc import Iterator

from .._access.missing_keys import NOT_SENT_BY_A_SERVICE
from .._access.rows import Row, is_gain
from .._access.tls import tls_that_is_lacking
from .._access.wording import actions_in_words, condition_in_words, in_a_sentence, quoted_if_unclear
from .entries import CEILING, IDENTITY, Entry
from .people import People
from .rewrites import is_cut_by_its_own_statement

# An operator, a key and its values.
_Test = tuple[str, str, list[str]]
# By what the policy said of the requests before, and says afterwards.
_MOVES = {
    ("none", "allow"): ("Gain", "{who} can now {deed}"),
    ("deny", "allow"): ("Gain", "a Deny is lifted, so {who} can now {deed}"),
    ("deny", "none"): ("Gain", "this policy no longer forbids {who} to {deed} (that still takes an Allow)"),
    ("allow", "none"): ("Loss", "{who} can no longer {deed}"),
    ("allow", "deny"): ("Loss", "because of a Deny, {who} can no longer {deed}"),
    ("none", "deny"): ("Deny", "this policy now forbids {who} to {deed}"),
}
_MOVES_OF_A_CEILING = {
    ("none", "allow"): ("Gain", "other policies can now let {who} {deed}"),
    ("deny", "allow"): ("Gain", "a Deny is lifted, so other policies can now let {who} {deed}"),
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


def sentences(entry: Entry, people: People) -> list[str]:
    """Gains come first, and among them the widest."""
    rows = [(row, kind == "unknown") for kind, its_rows in entry.access.items() for row in its_rows]
    rows.sort(key=lambda each: _weight(each[0]), reverse=True)
    return list(dict.fromkeys(_sentence(row, entry, people, is_unknown=is_unknown) for row, is_unknown in rows))


def _weight(row: Row) -> tuple[bool, ...]:
    has_wildcard = any("*" in action for action in row["actions"])
    return is_gain(row), "allow" in (row["before"], row["after"]), "*" in row["principals"], has_wildcard


def _sentence(row: Row, entry: Entry, people: People, *, is_unknown: bool) -> str:
    tests = list(_tests(row))
    lacking = next(filter(None, (tls_that_is_lacking(*test) for test in tests)), None)
    if lacking and row["after"] == "deny":
        reach = f"This covers {_who(row, entry, people, tests)} who would {_deed(row, entry, people)}."
        return f"Deny: requests without {lacking} are now denied, and those with it are not affected. {reach}"
    move = (row["before"], row["after"])
    label, pattern = _MOVES_OF_A_CEILING.get(move, _MOVES[move]) if entry.about == CEILING else _MOVES[move]
    who = _who(row, entry, people, tests)
    text = pattern.format(who=who, deed=_deed(row, entry, people))
    # What a request has to have comes before what it must not have, and the condition of a Deny before its reach.
    tests.sort(key=lambda test: "Not" in test[0])
    condition = " and ".join(condition_in_words(*test, people.values) for test in tests)
    if condition:
        text = f"{text}, if {condition}" if "allow" in move else f"if {condition}, {text}"
    if is_cut_by_its_own_statement(row):
        label = f"Partial {label.lower()}"
    if is_unknown:
        label = f"Possible {label.lower()} (it cannot be decided)"
    return f"{label}: {text}.{_limits(row)}"


def _tests(row: Row) -> Iterator[_Test]:
    """Without those that every request of a service passes, as they would read like a way out."""
    is_for_services = all(each.endswith((".amazonaws.com", ".amazonaws.com.cn")) for each in row["principals"])
    for operator, keys in row["condition"].items():
        passes_if_missing = ("Not" in operator or operator.endswith("IfExists")) and "ForAnyValue" not in operator
        for key, values in keys.items():
            if not (is_for_services and passes_if_missing and NOT_SENT_BY_A_SERVICE.match(key.lower())):
                yield operator, key, values


def _who(row: Row, entry: Entry, people: People, tests: list[_Test]) -> str:
    """It takes the test that it uses out of `tests`."""
    if "*" not in row["principals"]:
        who = people.principals(row["principals"])
    elif entry.about == IDENTITY:
        who = "whoever has this policy"
    elif test := _test_of_the_caller(tests):
        tests.remove(test)
        who = _CALLERS[test[1].lower()].format(people.values(list(map(quoted_if_unclear, test[2])), "and"))
    else:
        who = "callers under this policy" if entry.about == CEILING else "anyone"
    return f"{who} but {people.principals(row['not_principals'])}" if row.get("not_principals") else who


def _test_of_the_caller(tests: list[_Test]) -> _Test | None:
    """The narrowest. One that also passes for a missing key says nothing of who the caller is."""
    for key in _CALLERS:
        for test in tests:
            is_strict = not any(word in test[0] for word in ("Not", "IfExists", "ForAllValues", "Null"))
            if test[1].lower() == key and is_strict and not any(each == "*" or "${" in each for each in test[2]):
                return test
    return None


def _deed(row: Row, entry: Entry, people: People) -> str:
    deed = actions_in_words(row["actions"])
    if row.get("not_actions"):
        deed += f" but {in_a_sentence(list(map(quoted_if_unclear, row['not_actions'])))}"
    if "*" not in row["resources"]:
        deed += f" on {people.values(list(map(quoted_if_unclear, row['resources'])), 'and')}"
    elif entry.about == IDENTITY or row.get("not_resources"):
        deed += " on any resource"
    if row.get("not_resources"):
        deed += f" but {in_a_sentence(list(map(quoted_if_unclear, row['not_resources'])))}"
    return deed


def _limits(row: Row) -> str:
    parts = []
    for limit in row["limited_by"]:
        if limit["sid"] is None:
            parts.append("other statements may limit it")
        else:
            parts.append(_LIMITS[is_gain(row), limit["effect"]].format(f"statement {quoted_if_unclear(limit['sid'])}"))
    return f" In part: {'; '.join(dict.fromkeys(parts))}." if parts else ""
