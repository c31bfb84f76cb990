"""The statements under one Sid, while a task's claims are applied to them in turn."""

from __future__ import annotations

from .._errors import TaskError
from .canonical import Canon
from .document import Statement, name_of, sid_of
from .finding import Finding
from .shared import MergedList, SharedStatement, Values
from .validate import as_stored


class Draft:
    def __init__(self, stored: list[Statement], canon: Canon) -> None:
        self.stored = stored
        self.canon = canon
        # What the claims have made of `stored` so far. It stays a SharedStatement between merges, for speed.
        self._current: list[Statement] | SharedStatement = stored
        # What has been merged in or out since a claim last set the whole statement.
        self.added: list[Values] = []
        self.removed: list[Values] = []
        self._only_merged = True
        self.findings: list[Finding] = []

    @property
    def statements(self) -> list[Statement]:
        return [self._current.statement()] if isinstance(self._current, SharedStatement) else self._current

    @property
    def merged_lists(self) -> list[MergedList]:
        """The lists that the claims merged. Empty if they merged different lists, or one set the whole statement."""
        named = [each.lists for each in self.added + self.removed]
        if self._only_merged and named and all(set(each) == set(named[0]) for each in named):
            return named[0]
        return []

    def set_whole(self, statements: list[Statement]) -> None:
        if statements or self._current:
            self.added, self.removed, self._only_merged = [], [], False
        self._current = statements

    def set_shared(self, statement: Statement | None) -> None:
        self._current = [statement] if statement else []

    def require_single(self) -> None:
        if isinstance(self._current, list) and len(self._current) > 1:
            raise TaskError(
                f"The Sid {name_of(self._current[0])!r} appears {len(self._current)} times in the policy, so it is "
                "unclear which statement is this task's. Use another Sid, or name the old ones in replaces."
            )

    def shared(self, lists: list[MergedList]) -> SharedStatement | None:
        """The statement, ready for values to be added to or removed from these lists. None if there is none."""
        self.require_single()
        if not (isinstance(self._current, SharedStatement) and self._current.lists == lists):
            if not self._current:
                return None
            self._current = SharedStatement(self.statements[0], lists, self.canon)
        return self._current

    def spelled_as_stored(self, ours: Statement) -> Statement:
        """Our statement with the stored Sid, whose owner can differ in letter case, and the stored white space."""
        if not self.stored:
            return ours
        return {**as_stored(ours, self.stored[0]), "Sid": sid_of(self.stored[0])}
