"""From validated options to what the rest of the code works with. Nothing after this has to ask what was given how."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from .._errors import TaskError, errors_start_with
from .._policy.accounts import is_unquoted, unquoted_warning
from .._policy.claims import Edit
from .._policy.dialect import Dialect
from .._policy.document import as_list
from .._policy.edit import NULL, parse_edit
from .._policy.text import visible
from .._review.guards import parse_guards
from .._run.request import Settings
from .specs import CONNECTION, STATEMENT, Params, Spec, item_name

Warn = Callable[[str], None]

_MOST_PARALLEL = 64
# Like every typed list they are raw, since Ansible would split text at the commas inside a comment too.
_LISTS_OF_TEXT = ("policies", "roles", "users", "groups", "attach", "detach", "intended")
# A null is mostly a variable with no value. Ansible takes it for "not given", which for these options could remove or
# widen access, drop a guard, or answer another question than the one that was asked.
_NEVER_NULL = (
    *("refuse", "accept", "trusted", "approved", "max_removals"),
    *("owner", "exclusive", "edits", "replaces", "expires"),
    *("accounts", "organization", "organizational_units", "kinds", "regions", "mentions", "allows", "since", "at"),
)
# For these it depends on the rest of the task, so `parse_edit` decides.
_IN_PLACE_OF_NULL = {"merge": NULL, "sid": ""}


def resolved(
    spec: Spec, params: Params, given: Params, warn: Warn, may_be_null: Collection[str] = ()
) -> dict[str, Any]:
    """`given` is the options before validation, which hides a null and turns a number into text.

    Each item of a list keeps only the options that it sets.
    """
    options = dict(params)
    for name, option in spec.items():
        as_given = [given[each] for each in (name, *option.get("aliases", ())) if each in given]
        value: Any = params.get(name)
        raw = as_given[-1] if as_given else value
        if raw is None and not as_given:
            continue
        if raw is None:
            if name not in may_be_null:
                refuse_nulls({name: None})
            options[name] = _IN_PLACE_OF_NULL.get(name, value)
        elif "options" in option and option["type"] == "list":
            pairs = enumerate(zip(value, raw), 1)
            options[name] = [_item(option["options"], number, *pair, warn) for number, pair in pairs]
        elif "options" in option:
            # Ansible also reads a mapping from text.
            inner = raw if as_given and isinstance(raw, Mapping) else {}
            options[name] = _within(f"{name}: ", option["options"], value, inner, warn)
        else:
            if (option["type"] == "str" or name in _LISTS_OF_TEXT) and any(map(is_unquoted, as_list(raw))):
                warn(unquoted_warning(name))
            # A removal would take a name with an invisible character for one that is gone.
            if isinstance(value, str) and option["type"] == "str" and not option.get("no_log"):
                options[name] = visible(value)
    return options


def refuse_nulls(given: Params) -> None:
    for name in _NEVER_NULL:
        if name in given and given[name] is None:
            hint = f" For none, write {name}: []." if name in ("edits", "replaces") else ""
            raise TaskError(f"{name} is null. Check the variable that it comes from, or leave {name} out.{hint}")


def settings_in(options: Params) -> Settings:
    return Settings(
        connection={name: options[name] for name in CONNECTION},
        lock=options.get("lock") or {},
        guards=parse_guards(options),
        wait_timeout=options["wait_timeout"] if options["wait"] else None,
        assume_created=bool(options.get("assume_created")),
    )


def edit_in(options: Params, dialect: Dialect, now: float) -> Edit:
    return parse_edit(dialect, **{name: options[name] for name in (*STATEMENT, "state")}, now=now)


def parallel_in(options: Params) -> int:
    if not 1 <= options["parallel"] <= _MOST_PARALLEL:
        raise TaskError(f"parallel is {options['parallel']}. Give a whole number from 1 to {_MOST_PARALLEL}.")
    return int(options["parallel"])


def _item(spec: Spec, number: int, item: Params, given: Params, warn: Warn) -> dict[str, Any]:
    options = _within(f"{item_name(number)}: ", spec, item, given, warn)
    return {name: value for name, value in options.items() if name in given}


def _within(where: str, spec: Spec, params: Params, given: Params, warn: Warn) -> dict[str, Any]:
    with errors_start_with(where):
        return resolved(spec, params, given, lambda warning: warn(where + warning))
