"""The statements under one Sid, while a task's claims are applied to them in turn."""

from __future__ import annotations

from collections.abc import Iterator

from .._errors import TaskError
from .canonical import Canon
from .dialect import Dialect
from .document import Statement, name_of, sid_of
from .leftovers import still_covered, unmatched_principals, unpaired
from .lists import member
from .mergeable import MergedList, Values, check_additions
from .shared import Shared
from .validate import as_stored


class Draft:
    def __init__(self, stored: list[Statement], canon: Canon) -> None:
        self.stored = stored
        self.canon = canon
        self._now: list[Statement] | Shared = stored
        # What has been merged in or out since a claim last set the whole statement.
        self.added: list[Values] = []
        self.removed: list[Values] = []
        self._only_merged = True
        self.warnings: list[str] = []

    @property
    def statements(self) -> list[Statement]:
        return [self._now.statement()] if isinstance(self._now, Shared) else self._now

    @property
    def merged_lists(self) -> list[MergedList]:
        """The lists to which all of its claims kept, if there are such."""
        named = [each.lists for each in self.added + self.removed]
        return named[0] if self._only_merged and named and all(set(each) == set(named[0]) for each in named) else []

    def set_whole(self, statements: list[Statement]) -> None:
        if statements or self._now:
            self.added, self.removed, self._only_merged = [], [], False
        self._now = statements

    def set_shared(self, statement: Statement | None) -> None:
        self._now = [statement] if statement else []

    def require_single(self) -> None:
        if isinstance(self._now, list) and len(self._now) > 1:
            raise TaskError(
                f"The Sid {name_of(self._now[0])!r} stands {len(self._now)} times in the policy, so it is unclear "
                "which statement is this task's. Use another Sid, or name the old ones in replaces."
            )

    def shared(self, lists: list[MergedList]) -> Shared | None:
        """Its one statement, open at these lists."""
        self.require_single()
        if not (isinstance(self._now, Shared) and self._now.lists == lists):
            if not self._now:
                return None
            self._now = Shared(self.statements[0], lists, self.canon)
        return self._now

    def spelled_as_stored(self, ours: Statement) -> Statement:
        """An owner's letter case is the stored one, too."""
        return {**as_stored(ours, self.stored[0]), "Sid": sid_of(self.stored[0])} if self.stored else ours

    def values_that_no_claim_adds(self) -> set[str]:
        named = {(path, member(path, value, self.canon)) for each in self.added for _list, path, value in each}
        held = (each for statement in self.statements for each in Values(statement, self.merged_lists))
        return {str(value) for _list, path, value in held if (path, member(path, value, self.canon)) not in named}

    def warnings_about_values(self, dialect: Dialect, *, changed: bool) -> Iterator[str]:
        """Once for all claims, and from what they leave. Raises if an added value must not be written."""
        for each in self.added if changed else ():
            yield from check_additions(each, dialect, self.canon)
        for remaining in self.statements if self.removed else ():
            yield from still_covered(remaining, self.removed, self.canon)
            yield from unmatched_principals(remaining, self.removed)
            if changed:
                yield from unpaired(remaining, self.removed, self.canon)
