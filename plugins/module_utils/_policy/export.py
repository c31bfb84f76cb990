"""`export`: the statements without an owner, in a form that a task takes."""

from __future__ import annotations

import hashlib
import re
from collections import Counter

from .canonical import Canon
from .document import Statement, as_list, sid_of
from .owner import is_unowned, owner_of, without_owner
from .text import exact_data, scalar_text

# Some kinds take 64 characters, and an owner still has to fit.
_LONGEST_SID = 36


def exported(statements: list[Statement], canon: Canon) -> list[Statement]:
    """Each gets a Sid that every kind of policy takes, and that no other statement has, with or without an owner."""
    unowned = [each for each in statements if is_unowned(sid_of(each))]
    uses = Counter(_as_sid(sid_of(each)).lower() for each in unowned)
    taken = {without_owner(sid).lower() for sid in map(sid_of, statements) if owner_of(sid)}
    result = []
    for statement in unowned:
        sid = _as_sid(sid_of(statement))
        if not sid or uses[sid.lower()] > 1 or sid.lower() in taken:
            # From its content, so that it does not change as other statements are adopted.
            digest = hashlib.sha256(canon.text(statement).encode()).hexdigest()[:4].upper()
            sid = (sid or _from_action(statement)) + digest
        stem, number = sid, 1
        while sid.lower() in taken:
            number += 1
            sid = f"{stem}N{number}"
        taken.add(sid.lower())
        result.append({"Sid": sid, **{name: value for name, value in statement.items() if name != "Sid"}})
    return list(exact_data(result))


def _as_sid(text: str) -> str:
    words = re.findall("[A-Za-z0-9]+", text)
    joined = text if words == [text] else "".join(word[0].upper() + word[1:] for word in words)
    return re.sub("(?i)OwnedBy", "Of", joined)[:_LONGEST_SID]


def _from_action(statement: Statement) -> str:
    actions = sorted(map(scalar_text, as_list(statement.get("Action", []))))
    name = actions[0].partition(":")[2] if actions else ""
    return _as_sid(f"{scalar_text(statement.get('Effect', ''))} {name}")
