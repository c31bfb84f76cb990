"""JSON text and YAML data in, minified JSON out."""

from __future__ import annotations

import datetime
import json
import math
import re
from collections.abc import Mapping
from json.encoder import encode_basestring_ascii
from typing import Any

from .._errors import TaskError
from .bounds import LARGEST_MEGABYTES, check_bounds

# Document, Statement, one statement, Condition, operator, list of values.
DEEPEST_POLICY = 6
_FILE_NAME = re.compile(r"[\w ./~\\:-]+\.(json|j2|ya?ml|txt)|[\w.~:-]*/[\w./-]+", re.IGNORECASE)
# The words for true and false in a survey or an inventory.
YES, NO = ("true", "yes", "on", "y", "t", "1"), ("false", "no", "off", "n", "f", "0")
# Unicode's "default ignorable" characters, which come along with text that is copied from a page, a chat or a file.
_NEVER_SEEN = r"\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0"
_JOINERS = r"\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0000-\U000e0fff"
# After a character outside ASCII, a joiner is part of a word or an emoji.
_INVISIBLE = re.compile(rf"(?<![^\x00-\x7f])[{_NEVER_SEEN}{_JOINERS}]+|[{_NEVER_SEEN}]")


class Number(float):
    """A decimal from JSON text. It keeps its spelling, since 1.10 and 1.1 are different strings to AWS."""

    text: str

    def __new__(cls, text: str) -> Number:  # noqa: PYI034
        number = super().__new__(cls, text)
        number.text = text
        return number


def parse_json(text: str, what: str) -> Any:
    """Parse strictly: a repeated key would silently drop a condition."""

    def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in pairs:
            if key in mapping:
                raise TaskError(f"{what} has the key {key!r} twice in one object. Put both values under one key.")
            mapping[key] = value
        return mapping

    try:
        return json.loads(text.lstrip("\ufeff"), object_pairs_hook=unique_keys, parse_float=Number)
    except json.JSONDecodeError as error:
        if len(text) < 300 and _FILE_NAME.fullmatch(text.strip()):
            raise TaskError(
                f"{what} is {text!r}, which looks like the name of a file. Pass the file's content, with "
                "lookup('ansible.builtin.file', NAME) or lookup('ansible.builtin.template', NAME)."
            ) from None
        raise TaskError(
            f"{what} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}. "
            "Correct the text, or pass a mapping."
        ) from None
    except RecursionError:
        raise _too_deep(what) from None
    except ValueError:
        raise TaskError(f"{what} holds a number that is too long. Put it in quotes.") from None


def parse_input(value: object, what: str) -> Any:
    """A user's data, or JSON text as data. Text can hide any depth from the check of the task's options."""
    if not isinstance(value, str):
        return value
    data = parse_json(value, what)
    check_bounds(data, what, LARGEST_MEGABYTES)
    return data


def load(value: object, what: str) -> Any:
    """A user's mapping, list or JSON text as plain data, within the bounds of a policy."""
    # First, because YAML aliases can make small text into huge data.
    check_bounds(value, what, megabytes=1)

    def plain(item: object, depth: int) -> Any:
        if isinstance(item, str):
            return item
        if not isinstance(item, (Mapping, list, tuple)):
            return _plain_scalar(item, what)
        if depth > DEEPEST_POLICY:
            raise _too_deep(what)
        if isinstance(item, Mapping):
            return {scalar_text(plain(key, depth + 1)): plain(inner, depth + 1) for key, inner in item.items()}
        return [plain(inner, depth + 1) for inner in item]

    return plain(parse_json(value, what) if isinstance(value, str) else value, 1)


def scalar_text(value: object) -> str:
    """A value as AWS reads it: strings as they are, everything else by its JSON text."""
    return value if isinstance(value, str) else minify(value)


def visible(text: str) -> str:
    """Without byte order marks, zero-width spaces and the like."""
    return text if text.isascii() else _INVISIBLE.sub("", text)


def trimmed(value: object) -> str:
    """One name as it was meant: as text, with nothing invisible in it and no white space around it."""
    return visible(scalar_text(value)).strip()


def minify(data: object) -> str:
    """Compact, ASCII-only JSON. IAM and KMS refuse most other characters unless they are escaped."""
    if isinstance(data, str):
        return encode_basestring_ascii(data)
    if isinstance(data, dict):
        return "{" + ",".join([f"{minify(key)}:{minify(value)}" for key, value in data.items()]) + "}"
    if isinstance(data, list):
        return "[" + ",".join([minify(value) for value in data]) + "]"
    return data.text if isinstance(data, Number) else json.dumps(data)


def plain_data(data: object) -> Any:
    """A copy made of built-in types alone, as Ansible wants in a result."""
    return json.loads(json.dumps(data))


def exact_data(data: object) -> Any:
    """Like `plain_data`, for data that a later task takes back. Decimals become text, or 1.10 would return as 1.1."""
    return json.loads(minify(data), parse_float=str)


def _plain_scalar(value: object, what: str) -> object:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        raise TaskError(f"{what} holds {value}, which JSON cannot express. Put it in quotes.")
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise TaskError(f"{what} holds a value of type {type(value).__name__}. Use text, numbers and booleans.")


def _too_deep(what: str) -> TaskError:
    return TaskError(f"{what} is nested deeper than a policy can be. Check its indentation and brackets.")
