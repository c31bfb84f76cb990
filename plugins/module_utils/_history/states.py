"""A policy at one time, and how two of them differ. An event holds the text as it was sent, so spelling is ignored."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import NamedTuple

from .._policy.canonical import Canon
from .._policy.document import NO_SID, Policy, Statement, sid_of, statements_of


class Key(NamedTuple):
    """What identifies a statement from one version of a policy to the next."""

    sid: str
    # Only for a statement that has no Sid. Otherwise empty.
    content: str


@dataclass(frozen=True)
class Difference:
    added: list[Key]
    updated: list[Key]
    removed: list[Key]

    @property
    def keys(self) -> list[Key]:
        return [*self.added, *self.updated, *self.removed]


class PolicyState:
    def __init__(self, policy: Policy, canon: Canon) -> None:
        self.policy, self.canon = policy, canon
        # A key has several statements only if the policy has a duplicate Sid.
        self.statements: dict[Key, list[Statement]] = {}
        self._contents: dict[Key, list[str]] = {}
        for statement in statements_of(policy):
            sid, content = sid_of(statement), self._content(statement)
            key = Key(sid, "" if sid else content)
            self.statements.setdefault(key, []).append(statement)
            self._contents[key] = sorted([*self._contents.get(key, []), content])

    def since(self, earlier: PolicyState) -> Difference:
        old, new = earlier._contents, self._contents
        return Difference(
            added=[key for key in new if key not in old],
            updated=[key for key in new if key in old and new[key] != old[key]],
            removed=[key for key in old if key not in new],
        )

    def holds(self, statement: Statement, under: Key | None) -> bool:
        """Whether the policy has a statement with this content under that key. With None, any key counts."""
        content = self._content(statement)
        if under:
            return content in self._contents.get(under, [])
        return any(content in each for each in self._contents.values())

    def _content(self, statement: Statement) -> str:
        return json.dumps(self.canon.statement({**statement, "Sid": ""}), sort_keys=True)


def names(keys: list[Key]) -> list[str]:
    return [key.sid or NO_SID for key in keys]
