"""How options that are set further in, as by a task or an item, go with those that are set around them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._lock.backends import inherit
from .._policy.document import as_list
from .specs import CONNECTION, ITEM_DEFAULTS, LOCK, Params

# The connection option for each of its names.
CONNECTION_NAMES = {alias: name for name, option in CONNECTION.items() for alias in (name, *option.get("aliases", ()))}
WAYS_TO_SIGN_IN = ("profile", "access_key", "secret_key", "session_token")
WAYS_TO_GIVE_STATEMENTS = ("statement", "statements", "edits")


def replaced_connection_options(inner: Mapping[str, Any]) -> set[str]:
    """All names of the connection options that `inner` does not take from further out.

    Credentials are replaced together, so that one account's keys never meet another's profile or token. A blank
    token alone is no credential.
    """
    replaced = {CONNECTION_NAMES[name] for name in inner if name in CONNECTION_NAMES}
    has_token = any(value for name, value in inner.items() if CONNECTION_NAMES.get(name) == "session_token")
    if has_token or replaced.intersection(WAYS_TO_SIGN_IN) - {"session_token"}:
        replaced.update(WAYS_TO_SIGN_IN)
    return {alias for alias, name in CONNECTION_NAMES.items() if name in replaced}


def laid_over(outer: Params, own: Params) -> dict[str, Any]:
    """The options of an item, or of the role's variables, with those of the task. `own` has only what it sets."""
    options = dict(outer)
    # Whoever sets one option of a group takes none of the group from the task.
    for group in (WAYS_TO_GIVE_STATEMENTS, WAYS_TO_SIGN_IN):
        if own.keys() & group:
            options.update(dict.fromkeys(group))
    if "statements" in own:
        options["sid"] = None
    for name, value in own.items():
        options[name] = ITEM_DEFAULTS.get(name, {}).get("default") if value is None else value
    options["refuse"] = all_refusals(outer["refuse"], own.get("refuse", []))
    lock_defaults = {name: each.get("default") for name, each in LOCK["lock"]["options"].items()}
    options["lock"] = {**lock_defaults, **inherit(own.get("lock") or {}, outer["lock"])}
    return options


def all_refusals(outer: object, inner: object) -> object:
    """One `refuse` for both. A null in `inner` stays, to be reported."""
    if inner is None or not outer:
        return inner
    own = as_list(inner or [])
    return [*(each for each in as_list(outer) if each not in own), *own]
