"""Shows two sets of statements in one spelling and order, one value to a line, and without their secrets."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .canonical import Canon
from .document import ELEMENTS, NO_SID, Statement, as_list, sid_of
from .lists import Path, all_paths
from .secret_values import HIDDEN, hiding_secrets
from .text import scalar_text

_MOST_IN_A_LINE = 6
# How many unchanged lines Ansible shows on each side of a change.
_CONTEXT_LINES = 3

# A statement's values as text, by their path, such as ("Principal", "AWS").
_Lists = dict[Path, list[str]]


@dataclass(frozen=True)
class DiffText:
    before: str
    after: str


def render(before: list[Statement], after: list[Statement], canon: Canon) -> DiffText:
    spelling, forms = _spellings(before + after), _forms(before + after, canon)
    return DiffText(_text(forms[: len(before)], spelling), _text(forms[len(before) :], spelling))


def both_versions(stored: list[Statement], ours: list[Statement], canon: Canon) -> str:
    """The end of an error about a conflict."""
    shown = render(stored, ours, canon)
    return f"\nStored:\n{shown.before}This task:\n{shown.after}"


def render_changed_values(before: Statement, after: Statement, canon: Canon) -> DiffText:
    """For a shared statement: the values that come or go, and in brief what they are granted or denied.

    Ansible shows three lines on each side of a change, so all else has to fit on those.
    """
    spelling = _spellings([before, after])
    old, new = (dict(_lists(form, (), spelling)) for form in _forms([before, after], canon))
    changed = sorted((path for path in {**old, **new} if old.get(path) != new.get(path)), key=_in_order)
    unchanged = _in_brief({path: values for path, values in new.items() if path not in changed and path != ("Sid",)})
    # One line goes above the change, with all that the lines below it have no room for.
    split = max(1, len(unchanged) - _CONTEXT_LINES)
    above, below = unchanged[:split], unchanged[split:]

    def side(ours: _Lists, theirs: _Lists) -> str:
        lines = [f"Sid: {_shown(sid_of(after))}"]
        if above:
            lines.append(f"  {', '.join(above)}")
        for path in changed:
            if not ours.get(path):
                continue
            kept = set(ours[path]) & set(theirs.get(path, []))
            note = f" ({len(kept)} more, unchanged)" if kept else ""
            lines.append(f"  {'.'.join(map(_shown, path))}:{note}")
            lines += [f"    {_shown(value)}" for value in ours[path] if value not in kept]
        lines += [f"  {line}" for line in below]
        return "".join(line + "\n" for line in lines)

    return DiffText(side(old, new), side(new, old))


def _forms(statements: list[Statement], canon: Canon) -> list[Statement]:
    """The canonical forms, with a label for each secret. Secrets that differ get labels that do, so a change shows."""
    labels: dict[str, str] = {}

    def label(secret: str) -> str:
        return labels.setdefault(secret, f"(hidden {len(labels) + 1})" if labels else HIDDEN)

    return [hiding_secrets(canon.statement(each), label=label) for each in statements]


def _in_brief(lists: _Lists) -> list[str]:
    """One line for each element, as in "Condition: Bool aws:SecureTransport true"."""
    by_element: dict[str, list[str]] = {}
    for path in sorted(lists, key=_in_order):
        words = [*map(_shown, path[1:]), _folded(path, lists[path])]
        by_element.setdefault(path[0], []).append(" ".join(words))
    return [f"{_shown(element)}: {'; '.join(parts)}" for element, parts in by_element.items()]


def _lists(node: Any, path: Path, spelling: dict[str, str]) -> Iterator[tuple[Path, list[str]]]:
    if isinstance(node, dict):
        are_condition_keys = len(path) == 2
        for key, inner in node.items():
            name = (spelling.get(key) or key) if are_condition_keys else key
            yield from _lists(inner, (*path, name), spelling)
    else:
        values = map(scalar_text, as_list(node))
        yield path, [spelling.get(each, each) if path[0].endswith("Action") else each for each in values]


def _folded(path: Path, values: list[str]) -> str:
    """Values on one line, wildcards first. A long list is cut short, unless it holds actions: any one can matter."""
    most = None if path[0].endswith("Action") else _MOST_IN_A_LINE
    shown = sorted(values, key=lambda value: not value.endswith("*"))[:most]
    more = f" and {len(values) - len(shown)} more" if len(values) > len(shown) else ""
    return ", ".join(json.dumps(each) if {",", ";"} & set(each) else _shown(each) for each in shown) + more


def _in_order(path: Path) -> tuple[int, Path]:
    return ELEMENTS.index(path[0]) if path[0] in ELEMENTS else len(ELEMENTS), path


def _spellings(statements: list[Statement]) -> dict[str, str]:
    """Canonical actions and condition keys are lower case. Show them as someone wrote them."""
    names: list[Any] = []
    for statement in statements:
        names += as_list(statement.get("Action", [])) + as_list(statement.get("NotAction", []))
        names += [path[-1] for path in all_paths(statement) if path[0] == "Condition"]
    return {scalar_text(name).lower(): scalar_text(name) for name in names}


def _text(forms: list[Statement], spelling: dict[str, str]) -> str:
    return "".join(line + "\n" for form in forms for line in _lines({"Sid": NO_SID, **form}, (), spelling))


def _lines(node: dict[str, Any], path: Path, spelling: dict[str, str]) -> Iterator[str]:
    are_condition_keys = len(path) == 2
    for key in sorted(node, key=lambda name: _in_order((name,))):
        value = node[key]
        indent = "" if key == "Sid" and not path else "  " * (len(path) + 1)
        label = indent + _shown(spelling.get(key, key) if are_condition_keys else key)
        if isinstance(value, dict):
            yield f"{label}:"
            yield from _lines(value, (*path, key), spelling)
        elif isinstance(value, list):
            yield f"{label}:"
            for item in map(scalar_text, value):
                yield f"{indent}  {_shown(spelling.get(item, item) if key in ('Action', 'NotAction') else item)}"
        else:
            yield f"{label}: {_shown(scalar_text(value))}"


def _shown(text: str) -> str:
    """Quote what could not be seen, or could pass for another line."""
    plain = text and text == text.strip() and text.isprintable() and not text.startswith('"')
    return text if plain else json.dumps(text)
