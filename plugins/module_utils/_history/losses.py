"""Follows the writes to find what another tool has removed or changed, and what of that has not come back."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from .._policy.document import Statement, deleted_principals
from .._policy.lists import all_paths, members
from .._policy.owner import manager_of
from .events import Author, Write
from .states import Key, State
from .timeline import Step


@dataclass(frozen=True)
class Loss:
    sid: str
    # As they were before the write.
    statements: list[Statement]
    # None for a write that CloudTrail does not show yet.
    write: Write | None
    # What the policy has under that Sid now.
    instead: list[Statement]


class Losses:
    """Give it every step, from the oldest on."""

    def __init__(self, since: float, intended: Collection[str]) -> None:
        self._since, self._intended = since, intended
        self._lost: dict[Key, tuple[list[Statement], Write | None]] = {}
        # Those of the lost ones that this collection has written again.
        self._rewritten: set[Key] = set()
        self._authors: dict[Key, Author] = {}
        # The latest policy that an event has shown.
        self.last_known: State | None = None

    def follow(self, step: Step) -> None:
        write, before, after = step.write, self.last_known, step.after
        if after is None:
            return
        self.last_known = after
        if before is None:
            # Where the resource is new, the write is known to have added all of it.
            self._authors = dict.fromkeys(after.statements if step.before else (), write.author)
            return
        difference = after.since(before)
        if write.author.is_this_collection:
            # After a write that shows no policy, it cannot be told which of the two has removed something.
            for key in difference.removed if step.before else ():
                self._lost.pop(key, None)
            self._rewritten.update(difference.added, difference.updated)
        elif write.time >= self._since and write.event_id not in self._intended:
            self._note([*difference.removed, *difference.updated], before, write)
        self._authors.update(dict.fromkeys([*difference.added, *difference.updated], write.author))
        self._forget_what_is_back(after)

    def end_with(self, live: State) -> list[Key]:
        """Returns what has changed since the last event."""
        if self.last_known is None:
            return []
        difference = live.since(self.last_known)
        # AWS itself puts an id in place of a role or user that was deleted.
        updated = [key for key in difference.updated if not deleted_principals({"Statement": live.statements[key]})]
        self._note([*difference.removed, *updated], self.last_known, None)
        self._forget_what_is_back(live)
        return [*difference.added, *updated, *difference.removed]

    def in_the_end(self, live: State) -> Iterator[Loss]:
        for key, (statements, write) in self._lost.items():
            if key[0] not in self._intended:
                yield Loss(key[0], statements, write, live.statements.get(key, []))

    def _note(self, keys: list[Key], before: State, write: Write | None) -> None:
        for key in keys:
            author = self._authors.get(key)
            is_the_tools_own = write and author and author.identity == write.author.identity and not manager_of(key[0])
            if not is_the_tools_own:
                # After two overwrites, the statement from before the first is the one to bring back.
                self._lost.setdefault(key, (before.statements[key], write))
                self._rewritten.discard(key)

    def _forget_what_is_back(self, state: State) -> None:
        for key, (statements, _write) in list(self._lost.items()):
            now = state.statements.get(key, [])
            is_rewritten_whole = key in self._rewritten and _has_every_value(now, statements, state)
            if is_rewritten_whole or all(map(state.holds, statements)):
                del self._lost[key]


def _has_every_value(now: list[Statement], earlier: list[Statement], state: State) -> bool:
    """When one member of a shared statement runs its task again, the statement is back without the other members."""
    if len(now) != 1 or len(earlier) != 1:
        return False
    return all(
        members(now[0], path, state.canon) >= members(earlier[0], path, state.canon) for path in all_paths(earlier[0])
    )
