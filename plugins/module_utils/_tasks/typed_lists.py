"""Lists of accounts, ARNs and other names, as people type and paste them."""

from __future__ import annotations

import re

from .._errors import TaskError
from .._policy.accounts import account_id_or_other
from .._policy.document import as_list
from .._policy.text import scalar_text
from .._regex import Regex

# A role's name can hold a comma, and other text a space, so neither is a separator just anywhere.
_SEPARATOR = Regex(
    r"[\r\n;]+"
    r"|,\s+"
    r"""|,(?=[0-9]{4}|arn:|o-|["']|$)"""  # a comma before an id, an ARN, a quote or the end
    r"|\s+(?=[0-9]{12}|arn:)"  # spaces before an id or an ARN
    r"|(?<=\b[0-9]{12})[\s,]+",  # spaces or commas after an id
    re.IGNORECASE,
)
_ID = "[0-9]{4}[- ]?[0-9]{4}[- ]?[0-9]{4}"
# As in "Payments (111122223333)" and "111122223333 (Payments)".
_NAME_THEN_ID = Regex(rf"(?:(?!{_ID})[^,;:()\r\n])*\( *({_ID}) *\)")
_ID_THEN_NAME = Regex(rf"\b({_ID}) *\((?:(?!{_ID})[^()\r\n])*\)")
_IP_ADDRESS = Regex(r"[0-9]+(\.[0-9]*){2,3}")


def names_typed(given: object, option: str, what: str) -> list[str]:
    """`what` says what the option holds, for the error."""
    texts = [scalar_text(each) for each in as_list(given) if each is not None]
    is_nested = any(isinstance(each, (dict, list)) for each in as_list(given))
    if is_nested or any(re.match(r"""[\s\[]*\{\s*["']""", text) for text in texts):
        raise TaskError(f"{option} holds a mapping or JSON. Give at least one {what}, and nothing else.")
    texts = [_ID_THEN_NAME.sub(r"\1", _NAME_THEN_ID.sub(r";\1;", text)) for text in texts]
    pieces = [piece.strip(" \t\ufeff[]\"'") for text in texts for piece in _SEPARATOR.split(text)]
    if not any(pieces):
        raise TaskError(f"{option} needs at least one {what}. Check the variable that it comes from.")
    names = (each if _IP_ADDRESS.fullmatch(each) else account_id_or_other(each, option) for each in pieces if each)
    return list(dict.fromkeys(names))
