"""The few lines that a reviewer reads after the diff."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._errors import escaped
from .._policy.grammar import Dialect
from .rows import Access, Row, is_gain

_MOST_ROWS = 6
_MOST_VALUES = 4
_MOST_ACTIONS = 10
_WORDS = {
    ("none", "allow"): "gains",
    ("deny", "allow"): "gains, as a Deny is lifted",
    ("deny", "none"): "no longer denied",
    ("allow", "none"): "loses",
    ("allow", "deny"): "loses, now denied",
    ("none", "deny"): "now denied",
}
_FOR_A_CEILING = {
    ("none", "allow"): "can now be granted",
    ("deny", "allow"): "can now be granted, as a Deny is lifted",
    ("allow", "none"): "no longer let through",
    ("allow", "deny"): "now denied",
}


def verdict(access: Access) -> str:
    known = [word for word, kind in (("wider", "gained"), ("narrower", "lost")) if access[kind]]
    open_ = {"wider" if is_gain(row) else "narrower" for row in access["unknown"]}.difference(known)
    return " and ".join([*known, *(f"possibly {word}" for word in sorted(open_, reverse=True))]) or "unchanged"


def summary(access: Access, alarms: Sequence[str], dialect: Dialect) -> list[str]:
    opening = "The ceiling on access" if dialect.is_ceiling else "Access"
    wording = {**_WORDS, **(_FOR_A_CEILING if dialect.is_ceiling else {})}
    lines = [f"{opening} is {verdict(access)}.", *(f"  {alarm}" for alarm in alarms)]
    for kind, rows in access.items():
        ordered = sorted(rows, key=_weight, reverse=True)
        for row in ordered[:_MOST_ROWS]:
            words = "perhaps " * (kind == "unknown") + wording[row["before"], row["after"]]
            lines.append(f"  {words}{' (in part)' * row['partly']}: {_sentence(row, dialect)}")
        lines += [f"  and {len(rows) - _MOST_ROWS} more in the result's access.{kind}"] * (len(rows) > _MOST_ROWS)
    return list(map(escaped, lines))


def _weight(row: Row) -> tuple[bool, ...]:
    """Few rows are shown, so those with the widest reach go first."""
    has_wildcard = any("*" in action for action in row["actions"])
    return "allow" in (row["before"], row["after"]), "*" in row["principals"], has_wildcard, not row["condition"]


def _sentence(row: Row, dialect: Dialect) -> str:
    who = (
        _values(row, "principals", "anyone")
        if dialect.has_principal
        else "anyone under it"
        if dialect.is_ceiling
        else "its holder"
    )
    actions = _values(row, "actions", "any action", _MOST_ACTIONS)
    where = f" on {resources}" if (resources := _values(row, "resources", "")) else ""
    condition = " and ".join(_tests(row))
    return f"{who} | {actions}{where}{' | if ' * bool(condition)}{condition}"


def _values(row: Row, field: str, everything: str, most: int = _MOST_VALUES) -> str:
    values = everything if "*" in row[field] else _some(row[field], most)
    return f"{values or 'all'} but {_some(row['not_' + field], most)}" if "not_" + field in row else values


def _tests(row: Row) -> Iterator[str]:
    for operator, keys in row["condition"].items():
        yield from (f"{key} {operator} {_some(values, _MOST_VALUES)}" for key, values in keys.items())


def _some(values: list[str], most: int) -> str:
    """Wildcards come first, as they say most."""
    shown = [each or '""' for each in sorted(values, key=lambda value: not value.endswith("*"))[:most]]
    return ", ".join(shown) + (f" and {len(values) - most} more" if len(values) > most else "")
