"""Takes secrets out of what a task returns: its own, and the condition values of earlier tasks with no_log.

Ansible's own masking is not enough. It misses a secret that is escaped or cut short, not every release masks a warning,
and from ansible-core 2.22 on a registered result is not masked at all. And a later task reads a no_log task's values
from the policy, and would quote them in its findings, its diff and the plan.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from .._errors import TaskError, escaped
from .._policy.secret_values import HIDDEN
from .._policy.text import parse_input, scalar_text
from .._sealed import SealedFiles

MASK = "********"
# Some errors quote only the start of a long value, so a secret is also known by its start. A shorter start could be
# that of an ordinary ARN.
_LENGTH_OF_A_START = 64
# The action sets it. It names a directory that lasts as long as the playbook.
DIRECTORY_VARIABLE = "_SHAREDPOLICY_NO_LOG"
# Whoever approves a change has to see which account it is about.
_NO_SECRET = re.compile(r"(?i)true|false|[*?\s]*|[0-9]{12}")
# The fields of a result that are for people and quote a policy. The others are data for later tasks, as `undo` is.
_SHOWN = ("msg", "diff", "access", "findings", "remaining")
# Inside those, the fields that name something. A value such as "admin" must not change them.
_NAMES = ("code", "rule", "sid", "sids", "arn", "policy")


class Secrets:
    def __init__(self, params: Mapping[str, Any]) -> None:
        self._own = _spellings(filter(None, _secrets_in(params)))
        directory = os.environ.get(DIRECTORY_VARIABLE)
        remembered = SealedFiles(directory).read_all() if directory else []
        self._of_no_log = "|".join(map(re.escape, _spellings(value for values in remembered for value in values)))

    def masked(self, data: Any) -> Any:
        """A copy of text or plain data, without the task's own secrets. As in Ansible, the keys of a mapping stay."""
        return _each_value(data, self._without_own) if self._own else data

    def masked_for_people(self, data: Any) -> Any:
        """Without the values of tasks with no_log too."""
        return self._without_no_log(self.masked(data))

    def masked_where_shown(self, result: dict[str, Any]) -> dict[str, Any]:
        """Takes the values of tasks with no_log out of those fields of a result that are for people."""
        safe = {name: self._without_no_log(value) if name in _SHOWN else value for name, value in result.items()}
        if "changes" in result:
            safe["changes"] = list(map(self.masked_where_shown, result["changes"]))
        if "summary" in result:
            safe["summary"] = self.masked_where_shown(result["summary"])
        return safe

    def _without_own(self, value: object) -> object:
        if isinstance(value, str):
            for spelling in self._own:
                value = _without(spelling, value)
            return value
        is_number = isinstance(value, (int, float)) and not isinstance(value, bool)
        return MASK if is_number and str(value) in self._own else value

    def _without_no_log(self, data: Any) -> Any:
        """Only whole words go, as a value can be as short as "1"."""

        def hide(value: object) -> object:
            return re.sub(rf"(?i)(?<!\w)({self._of_no_log})(?!\w)", HIDDEN, value) if isinstance(value, str) else value

        return _each_value(data, hide, except_under=_NAMES) if self._of_no_log else data


def _spellings(secrets: Iterable[object]) -> list[str]:
    """As a message or JSON can have them. The longest come first, since one secret can be part of another."""
    spellings: set[str] = set()
    for secret in (str(each).strip() for each in secrets):
        in_json = (json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1])
        spellings.update((secret, escaped(secret), repr(secret)[1:-1], *in_json))
    return sorted(spellings - {""}, key=len, reverse=True)


def _each_value(data: Any, mask: Callable[[object], object], except_under: Collection[str] = ()) -> Any:
    if isinstance(data, Mapping):
        return {
            key: each if key in except_under else _each_value(each, mask, except_under) for key, each in data.items()
        }
    if isinstance(data, (list, tuple)):
        return [_each_value(each, mask, except_under) for each in data]
    return mask(data)


def _secrets_in(options: Mapping[str, Any]) -> Iterator[object]:
    yield from (options.get(name) for name in ("secret_key", "session_token", "external_id"))
    items = options.get("policies") or []
    for inner in (options.get("assume_role"), options.get("prune"), *items):
        if isinstance(inner, Mapping):
            yield from _secrets_in(inner)


def _without(secret: str, text: str) -> str:
    """Masks each place where the secret starts, for as far as the text goes on to match it."""
    pieces = []
    while (start := text.find(secret[:_LENGTH_OF_A_START])) >= 0:
        length = len(secret)
        while not text.startswith(secret[:length], start):
            length -= 1
        pieces += [text[:start], MASK]
        text = text[start + length :]
    return "".join([*pieces, text])


def remember_values(options: Mapping[str, Any]) -> None:
    """For a task with no_log."""
    values = sorted({each for each in _condition_values(options) if not _NO_SECRET.fullmatch(each)})
    if values and (directory := os.environ.get(DIRECTORY_VARIABLE)):
        SealedFiles(directory).write(json.dumps(values), values)


def _condition_values(data: object, *, in_a_condition: bool = False) -> Iterator[str]:
    """From wherever the options hold a statement, as data or as JSON text."""
    if isinstance(data, Mapping):
        for key, value in data.items():
            yield from _condition_values(value, in_a_condition=in_a_condition or key == "Condition")
    elif isinstance(data, list):
        for each in data:
            yield from _condition_values(each, in_a_condition=in_a_condition)
    elif in_a_condition:
        yield scalar_text(data)
    elif isinstance(data, str) and "Condition" in data:
        with suppress(TaskError):  # The task reports it, if it is meant to be JSON.
            yield from _condition_values(parse_input(data, "An option"))
