"""The condition values that serve as passwords. More people read a job's output or a plan than may read the policy."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from .text import scalar_text

HIDDEN = "(hidden)"


def is_secret(key: str, value: str) -> bool:
    """People use a Referer or a user agent as a password too."""
    if not value.strip("*?") or value.lower() in ("true", "false"):
        return False
    if key.lower() in ("aws:referer", "aws:useragent"):
        return not re.match(r"https?://|\*\.|[0-9]{12}$", value)
    # Also where the key is mistyped.
    return "externalid" in re.sub("[-_ ]", "", key.lower())


def unless_secret(key: str, value: object) -> str:
    """A value under this condition key, for a message."""
    text = scalar_text(value)
    return HIDDEN if is_secret(key, text) else text


def hiding_secrets(data: Any, key: str = "", label: Callable[[str], str] = lambda _secret: HIDDEN) -> Any:
    """A copy of plain data, such as a statement or a row of `access`. `key` is the one that `data` is under."""
    if isinstance(data, dict):
        return {name: hiding_secrets(value, name, label) for name, value in data.items()}
    if isinstance(data, list):
        return [hiding_secrets(each, key, label) for each in data]
    return label(text) if data is not None and is_secret(key, text := scalar_text(data)) else data
