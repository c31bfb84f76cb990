"""Which statements a search is for."""

from __future__ import annotations

import functools
import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .._access.clauses import ACTION, Clause, Rule
from .._access.parties import Party
from .._access.rules import Reading
from .._access.search import Search
from .._policy.accounts import account_of_root
from .._policy.dialect import Dialect
from .._policy.document import Statement, sid_of
from .._policy.lists import all_paths, values_at
from .._policy.owner import is_managed_by
from .._policy.text import scalar_text
from .case import budget, hints_for


@dataclass(frozen=True)
class Filters:
    """A statement has to meet each part that is not empty."""

    mentions: list[str]
    owner: str
    actions: list[str]

    def mentioned_in(self, statement: Statement) -> list[str]:
        if not self.mentions:
            return []
        spelled = json.dumps(statement, ensure_ascii=False)
        values = [scalar_text(each) for path in all_paths(statement) for each in values_at(statement, path)]
        return [each for each in self.mentions if _pattern(each).search(spelled) or _is_among(each, values)]

    def matches(self, statement: Statement, dialect: Dialect) -> bool:
        if self.owner and not is_managed_by(sid_of(statement), self.owner):
            return False
        if self.mentions and not self.mentioned_in(statement):
            return False
        return not self.actions or self._is_allowed_by(statement, dialect)

    def _is_allowed_by(self, statement: Statement, dialect: Dialect) -> bool:
        if statement.get("Effect") != "Allow" or dialect.meaning.is_ceiling:
            return False
        granted = Reading().rule({name: value for name, value in statement.items() if name.endswith("Action")})
        # In a bucket's policy, "*" is only S3's actions.
        patterns = (self.actions, [f"{dialect.action_service or '*'}:*"])
        asked = Rule(tuple(Clause(ACTION, ACTION, tuple(each)) for each in patterns))
        return Search([], hints_for("aws"), budget()).find(granted, asked).possible


def _is_among(mention: str, values: list[str]) -> bool:
    party = Party.named(mention)
    return party is not None and any(party.includes(each) or _covers(each, party) for each in values)


@functools.cache
def _pattern(mention: str) -> re.Pattern[str]:
    """An account is no part of a longer number, and role/app mentions neither role/app2 nor role/app/other."""
    text = account_of_root(mention) or mention
    literal = re.escape(json.dumps(text, ensure_ascii=False)[1:-1])
    if text.isdigit():
        return re.compile(f"(?<![0-9]){literal}(?![0-9])")
    if Party.named(text):
        literal += r"(?![\w+=,.@/-])"
    elif text.lower().startswith("arn:") and text[-1].isalnum():
        literal += r"(?![\w+=,.@-])"
    return re.compile(literal, re.IGNORECASE)


def _covers(value: str, party: Party) -> bool:
    """A pattern such as role/app-*. A bare * names no one."""
    is_of_its_kind = value[:1].isdigit() if party.is_account else value.lower().startswith("arn:")
    return is_of_its_kind and fnmatchcase(party.name.lower(), value.lower().replace("[", "[[]"))
