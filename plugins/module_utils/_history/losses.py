"""Follows the writes to find what another tool has removed, changed or brought back, and is still so."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from .._policy.document import Statement, deleted_principals
from .._policy.lists import Path, all_paths, members, values_at, with_values
from .._policy.owner import manager_of
from .events import Author, Write
from .states import Key, PolicyState


@dataclass(frozen=True)
class Loss:
    sid: str
    # As they were before the write. Empty if the write has brought back what this collection had removed.
    statements: list[Statement]
    # None for a write that CloudTrail does not show yet.
    write: Write | None
    # What the policy has under that Sid now.
    instead: list[Statement] = field(default_factory=list)


@dataclass(frozen=True)
class _PartlyRevoked:
    """A tool's own statement, from which this collection has only taken values, as a revocation does."""

    tool: Author
    taken: set[tuple[Path, str]]


class Losses:
    """Call `follow` with every write from the oldest on, then `end_with`. `in_the_end` then has the result."""

    def __init__(self, since: float, intended: Collection[str]) -> None:
        self._since, self._intended = since, intended
        self._lost: dict[Key, Loss] = {}
        # The lost statements that this collection has written again.
        self._rewritten: set[Key] = set()
        # Who each statement belongs to, as far as the events tell.
        self._authors: dict[Key, Author] = {}
        # The statements that this collection has removed, as they were.
        self._removed: dict[Key, list[Statement]] = {}
        # Those of them that another tool has brought back, with its write. None if CloudTrail does not show it yet.
        self._returned: dict[Key, Write | None] = {}
        self._trimmed: dict[Key, _PartlyRevoked] = {}
        # The oldest write with a policy. What it has removed is known only from its receipt.
        self._oldest: Write | None = None
        # Statements with no owner that a tool has added under a Sid which that write has removed.
        self._perhaps_returned: dict[Key, Write] = {}
        # The latest policy that an event has shown.
        self._last_known: PolicyState | None = None

    def follow(self, write: Write) -> None:
        before, after = self._last_known, write.after
        if after is None:
            return
        self._last_known = after
        if before is None:
            # No earlier policy has been seen. If this write created the resource, it is the author of every statement.
            self._oldest = write
            if write.before:
                self._authors = dict.fromkeys(after.statements, write.author)
            self._note_what_it_declares(write, after)
            return
        difference = after.since(before)
        is_in_question = write.time >= self._since and write.event_id not in self._intended
        if write.author.is_this_collection:
            self._note_trimmed(before, after)
            self._follow_our_own(write, before, after)
            # A statement that is gone, although this write did not edit it, was lost earlier. If the previous event did
            # not show its policy, the result already reports that gap.
            if write.before and is_in_question:
                vanished = [key for key in difference.removed if not write.may_have_edited(key.sid)]
                self._note(vanished, before, None)
        elif is_in_question:
            changed = [*difference.removed, *difference.updated]
            self._note([key for key in changed if not self._respects_a_trim(key, write, before, after)], before, write)
            self._note_returns(difference.added, after, write)
        else:
            # An intended write ends what was in question about its statements.
            for key in difference.keys:
                self._returned.pop(key, None)
        for key in (*difference.added, *difference.updated):
            # Another tool does not become a statement's author by editing one of ours, or by putting back a lost one.
            was_ours = key in self._authors and self._authors[key].is_this_collection
            if write.author.is_this_collection or not (was_ours or key in self._lost):
                self._authors[key] = write.author
        self._note_what_it_declares(write, after)
        self._forget_what_is_back(after)
        for key in difference.removed:
            self._returned.pop(key, None)
            self._perhaps_returned.pop(key, None)

    def _note_what_it_declares(self, write: Write, after: PolicyState) -> None:
        """A statement that is older than the events belongs to the tool whose code has it."""
        for key in after.statements if write.author.declares_what_it_writes else ():
            self._authors.setdefault(key, write.author)

    def _note_returns(self, added: list[Key], after: PolicyState, write: Write | None) -> None:
        """A Sid with no owner is free for anyone, so there the content has to be the same too."""
        for key in added:
            if self._went_with_the_oldest_write(key):
                if manager_of(key.sid):
                    self._removed[key] = []
                elif write:
                    self._perhaps_returned[key] = write
            if key in self._removed and (
                manager_of(key.sid) or any(after.holds(each, key) for each in self._removed[key])
            ):
                self._returned[key] = write

    def _went_with_the_oldest_write(self, key: Key) -> bool:
        oldest = self._oldest
        if not (oldest and oldest.after and oldest.receipt and key.sid):
            return False
        is_known = key in oldest.after.statements or key in self._authors or key in self._removed
        return not is_known and oldest.receipt.has_edited(key.sid)

    def _note_trimmed(self, before: PolicyState, after: PolicyState) -> None:
        """For a write of this collection. A statement with no Sid has a new key after any edit."""
        difference = after.since(before)
        written = [*difference.added, *difference.updated]
        trimmed = {}
        for old in (*difference.removed, *difference.updated):
            earlier = self._trimmed.get(old)
            tool = earlier.tool if earlier else self._authors.get(old)
            if manager_of(old.sid) or not (tool and tool.declares_what_it_writes):
                continue
            had = _values(before, [old])
            for new in written:
                if new.sid == old.sid and (has := _values(after, [new])) < had:
                    trimmed[new] = _PartlyRevoked(tool, (had - has) | (earlier.taken if earlier else set()))
        for key in difference.keys:
            self._trimmed.pop(key, None)
        self._trimmed.update(trimmed)

    def _respects_a_trim(self, key: Key, write: Write, before: PolicyState, after: PolicyState) -> bool:
        """Whether the tool edits or removes its own statement, and puts back nothing that was taken from it."""
        trimmed = self._trimmed.get(key)
        if not trimmed or trimmed.tool.identity != write.author.identity:
            return False
        successors = [each for each in after.since(before).keys if each.sid == key.sid]
        return trimmed.taken.isdisjoint(_values(after, successors) - _values(before, [key]))

    def _follow_our_own(self, write: Write, before: PolicyState, after: PolicyState) -> None:
        """Updates the losses, so that a restore does not undo what a task has done on purpose since."""
        difference, receipt = after.since(before), write.receipt
        self._rewritten.update(difference.added, difference.updated)
        for key in difference.removed:
            # Without a receipt, the removal is this write's only if the previous event showed the policy.
            is_on_purpose = receipt.has_edited(key.sid) if receipt else write.before is not None
            if is_on_purpose:
                self._lost.pop(key, None)
                self._authors.pop(key, None)
                self._removed[key] = before.statements[key]
        for key in (*difference.added, *difference.updated):
            if write.may_have_edited(key.sid) or key in difference.added:
                self._removed.pop(key, None)
        for key in difference.added:
            if receipt and receipt.has_created(key.sid):
                self._lost.pop(key, None)
        for key in difference.updated:
            if key in self._lost and write.may_have_edited(key.sid):
                lost = self._lost.pop(key)
                trimmed = [_without_what_left(each, before.statements[key], after, key) for each in lost.statements]
                if kept := [each for each in trimmed if each]:
                    self._lost[key] = replace(lost, statements=kept)

    def end_with(self, live: PolicyState) -> list[Key]:
        """Returns what has changed since the last event."""
        if self._last_known is None:
            return []
        difference = live.since(self._last_known)
        # AWS itself puts an id in place of a role or user that was deleted.
        updated = [key for key in difference.updated if not deleted_principals({"Statement": live.statements[key]})]
        self._note([*difference.removed, *updated], self._last_known, None)
        self._note_returns(difference.added, live, None)
        self._forget_what_is_back(live)
        return [*difference.added, *updated, *difference.removed]

    @property
    def removed_sids(self) -> frozenset[str]:
        return frozenset(key.sid for key in self._removed)

    @property
    def perhaps_returned(self) -> dict[str, Write]:
        return {key.sid: write for key, write in self._perhaps_returned.items() if key.sid not in self._intended}

    def in_the_end(self, live: PolicyState) -> Iterator[Loss]:
        for key, lost in self._lost.items():
            if key.sid not in self._intended:
                yield replace(lost, instead=live.statements.get(key, []))
        for key, write in self._returned.items():
            if key in self._removed and key in live.statements and key.sid not in self._intended:
                yield Loss(key.sid, [], write, live.statements[key])

    def _note(self, keys: list[Key], before: PolicyState, write: Write | None) -> None:
        """Records the statements as lost, unless they have no owner and the write is by their own author."""
        for key in keys:
            author = self._authors.get(key)
            is_the_tools_own = write and author and author.identity == write.author.identity and not manager_of(key.sid)
            # What has only come back is not to be restored when it goes again.
            if not is_the_tools_own and not (key in self._returned and key in self._removed):
                # After two overwrites, the statement from before the first is the one to bring back.
                self._lost.setdefault(key, Loss(key.sid, before.statements[key], write))
                self._rewritten.discard(key)

    def _forget_what_is_back(self, state: PolicyState) -> None:
        for key, lost in list(self._lost.items()):
            now = state.statements.get(key, [])
            is_rewritten_whole = key in self._rewritten and _has_every_value(now, lost.statements, state)
            # An owner's statement has to be back under its own Sid, as another owner's copy can go at any time.
            under = key if manager_of(key.sid) else None
            is_there = all(state.holds(each, under) for each in lost.statements)
            if is_rewritten_whole or is_there:
                del self._lost[key]


def _values(state: PolicyState, keys: list[Key]) -> set[tuple[Path, str]]:
    """Each value of these statements, with its place in them."""
    found: set[tuple[Path, str]] = set()
    for statement in (each for key in keys for each in state.statements.get(key, [])):
        found.add((("Effect",), str(statement.get("Effect"))))
        for path in all_paths(statement):
            found.update((path, each) for each in members(statement, path, state.canon))
    return found


def _has_every_value(now: list[Statement], earlier: list[Statement], state: PolicyState) -> bool:
    """Whether the statements have all the values that they had before.

    A shared statement can come back incomplete: one member's task puts it back without the other members.
    """
    if len(now) != 1 or len(earlier) != 1:
        return False
    return all(
        members(now[0], path, state.canon) >= members(earlier[0], path, state.canon) for path in all_paths(earlier[0])
    )


def _without_what_left(saved: Statement, earlier: list[Statement], after: PolicyState, key: Key) -> Statement | None:
    """`saved` without the values that a write has taken out, such as a revoked account. None if a list ends empty."""
    canon = after.canon
    for path in list(all_paths(saved)):
        gone: set[str] = set()
        for statement in earlier:
            gone.update(members(statement, path, canon))
        for statement in after.statements[key]:
            gone.difference_update(members(statement, path, canon))
        values = values_at(saved, path)
        kept = [each for each in values if gone.isdisjoint(members(with_values(saved, path, [each]), path, canon))]
        if not kept:
            return None
        if kept != values:
            saved = with_values(saved, path, kept)
    return saved
