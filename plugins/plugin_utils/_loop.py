"""Notices items of one loop that are exclusive for the same owner in the same policy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils._errors import escaped

# By owner and policy, what the last item listed. Ansible starts a worker for each task and host, and the items of
# its loop share that worker.
_listed: dict[str, object] = {}


def warn_of_exclusive_items(arguments: Mapping[str, Any], result: dict[str, Any], *, no_log: bool) -> None:
    """Takes `exclusive_for` out of the result, as it is only meant for this."""
    listed = [arguments.get(name) for name in ("sid", "statement", "statements", "edits", "policies")]
    for scope in result.pop("exclusive_for", []):
        earlier = _listed.get(scope["id"], listed)
        _listed[scope["id"]] = listed
        # A retry under `until` lists the same statements again, and removes nothing.
        if listed == earlier:
            continue
        where = "one owner in one policy" if no_log else escaped(scope["name"])
        option = "policies" if "policies" in arguments else "statements"
        Display().warning(
            f"Several items of this loop are exclusive for {where}, so each removes the statements of the one before. "
            f"List them all in {option}, in one task without the loop."
        )
