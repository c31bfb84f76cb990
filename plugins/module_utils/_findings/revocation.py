"""Takes principals out of a policy, such that no request gains access and no one else loses any."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import field
from typing import ClassVar

from .._access.parties import Party
from .._frozen import frozen
from .._policy.claims import Claim, Edit
from .._policy.dialect import Dialect
from .._policy.document import PRINCIPAL_ELEMENTS, Statement, principals, sid_of
from .._policy.draft import Draft
from .._policy.grammar import base_operator
from .._policy.lists import Path, all_paths, values_at, with_values
from .._policy.text import scalar_text

_KEYS_OF_THE_CALLER = ("aws:principalarn", "aws:principalaccount", "kms:calleraccount")
# These name the account for which a service acts.
_KEYS_OF_THE_SOURCE = ("aws:sourceaccount", "aws:sourcearn", "aws:sourceowner")
_ON_TEXT = re.compile("(String|Arn)(Not)?(Equals|Like|EqualsIgnoreCase)")

_LAST_EXCEPTION = "It is a Deny, and they are its only exception in {}. Name someone else there, or rewrite the Deny."
_ALSO_WITHOUT_THE_KEY = (
    "They are the only ones under {}, but that test also passes for a request without the key. So removing the "
    "statement could cut off others. Rewrite it by hand."
)
_LAST_STATEMENT = "AWS does not allow {} to be empty. Add another statement first, such as a Deny for them."


@frozen
class Outcome:
    # None if the statement goes.
    statement: Statement | None
    # Why it still names one of the parties.
    obstacle: str = ""


@frozen
class Revocation:
    parties: tuple[Party, ...]
    dialect: Dialect

    def outcomes(self, stored: list[Statement]) -> list[Outcome]:
        """One for each statement."""
        outcomes = list(map(self._outcome, stored))
        if any(each.statement for each in outcomes) or self.dialect.grammar.can_be_empty:
            return outcomes
        return [Outcome(each, _LAST_STATEMENT.format(self.dialect.noun)) for each in stored]

    def _outcome(self, statement: Statement) -> Outcome:
        is_allow, obstacle = statement.get("Effect") == "Allow", ""
        for path in list(self._lists_that_let_in(statement)):
            values = values_at(statement, path)
            others = [each for each in values if not self._is_revoked(scalar_text(each))]
            if len(others) == len(values):
                continue
            has_other_types = path[0] in PRINCIPAL_ELEMENTS and any(
                values_at(statement, (path[0], kind)) for kind in statement[path[0]] if kind != path[1]
            )
            if others or has_other_types:
                statement = with_values(statement, path, others)
            elif not is_allow:
                obstacle = _LAST_EXCEPTION.format(path[-1] if path[0] == "Condition" else path[0])
            elif path[0] == "Condition" and re.search("IfExists$|^ForAllValues:", path[1]):
                obstacle = _ALSO_WITHOUT_THE_KEY.format(path[-1])
            else:
                # No one is left who could meet it. To drop only the test would open the statement to everyone.
                return Outcome(None)
        return Outcome(statement, obstacle)

    def _lists_that_let_in(self, statement: Statement) -> Iterator[Path]:
        """Whom an Allow asks for, and whom a Deny exempts. A shorter list of any other kind would widen access."""
        if statement.get("Effect") not in ("Allow", "Deny"):
            return
        is_deny = statement["Effect"] == "Deny"
        keys = [*_KEYS_OF_THE_CALLER, *(_KEYS_OF_THE_SOURCE if self._source_tells_who_acts(statement) else ())]
        for path in all_paths(statement):
            if path[0] in PRINCIPAL_ELEMENTS and (path[0] == "NotPrincipal") == is_deny:
                yield path
            elif path[0] == "Condition" and path[2].lower() in keys:
                operator = _ON_TEXT.fullmatch(base_operator(path[1]))
                if operator and bool(operator[2]) == is_deny:
                    yield path

    def _source_tells_who_acts(self, statement: Statement) -> bool:
        """Not if the statement is about someone else's own requests."""
        named = (each for each in principals(statement, "AWS") if each != "*")
        return self.dialect.grammar.has_principal and all(map(self._is_revoked, named))

    def _is_revoked(self, value: str) -> bool:
        return any(party.includes(value) for party in self.parties)


class RevokingEdit(Edit):
    """Its claims follow from each read, so it also reaches a statement that was added while the task ran."""

    def __init__(self, revocation: Revocation) -> None:
        super().__init__([])
        self._revocation = revocation

    def claims_on(self, stored: list[Statement]) -> list[Claim]:
        by_sid: dict[str, _Rewrite] = {}
        for statement, outcome in zip(stored, self._revocation.outcomes(stored)):
            rewrite = by_sid.setdefault(sid_of(statement), _Rewrite({"Sid": sid_of(statement)}))
            rewrite.before.append(statement)
            rewrite.after.extend([outcome.statement] if outcome.statement else [])
        return [each for each in by_sid.values() if each.before != each.after]


@frozen
class _Rewrite:
    """Of all statements under one Sid, or of all that have none."""

    adds: ClassVar[bool] = False
    statement: Statement
    before: list[Statement] = field(default_factory=list)
    after: list[Statement] = field(default_factory=list)

    def apply(self, draft: Draft) -> None:
        draft.set_whole(self.after)
