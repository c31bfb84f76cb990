"""What a task asks of a policy, as claims that apply in order. Each selects among the statements under one Sid."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, Protocol

from .._errors import TaskError, listing
from .canonical import Canon
from .diff import both_versions
from .document import Statement, sid_of
from .draft import Draft
from .finding import Finding, caution
from .lists import all_paths, member, members, values_at, with_values
from .owner import belongs_to, with_owner_case
from .shared import MergedList, Values, is_exception_list, without_merged
from .validate import Content

# What AWS's console calls a statement that its author did not name.
_MADE_UP_SID = re.compile(r"(VisualEditor|Statement)[0-9]+")


def is_made_up(sid: str) -> bool:
    return bool(_MADE_UP_SID.fullmatch(sid))


class Claim(Protocol):
    # Whether it can put something into a policy.
    adds: ClassVar[bool]

    @property
    def statement(self) -> Statement:
        """What the task gave, or only the Sid."""

    def apply(self, draft: Draft) -> Claim | None:
        """Edits the draft. If this claim is not safe to apply a second time, returns a narrower one that is."""


@dataclass(frozen=True)
class Edit:
    """All that one task asks for."""

    claims: list[Claim] = field(default_factory=list)
    # What was noticed while the options were read.
    findings: list[Finding] = field(default_factory=list)
    # Several only where items of a set name the same policy.
    owners: tuple[str, ...] = ()
    # The owners whose statements the claims list in full.
    exclusive: tuple[str, ...] = ()
    # A mode of `adopt`, and a claim whose statement adopts others in that way.
    adopting: list[tuple[str, Claim]] = field(default_factory=list)
    # The exclusive owners whose list keeps no statement.
    emptied: tuple[str, ...] = ()
    # The claims that name what goes: those of `state: absent`, and of an undo.
    named_removals: list[Claim] = field(default_factory=list)
    # The Sids, and the exclusive owners, for which the task says `on_conflict: replace`.
    replacing_sids: tuple[str, ...] = ()
    replacing_owners: tuple[str, ...] = ()
    # Claims that a revocation or the onboarding role has worked out from the stored statements. No playbook wrote
    # them, so the checks for a playbook's slips leave them out.
    derived: list[Claim] = field(default_factory=list)
    is_a_revocation: bool = False

    @property
    def adds(self) -> bool:
        return any(claim.adds for claim in self.claims)

    @property
    def owner(self) -> str:
        """The one owner, or "" if there are none or several."""
        return self.owners[0] if len(self.owners) == 1 else ""

    def key(self, statement: Statement) -> str:
        """What matches a claim to stored statements: the Sid, with its owner in the task's letter case."""
        sid = sid_of(statement)
        for owner in self.owners:
            sid = with_owner_case(sid, owner)
        return sid

    def is_exclusive_for(self, statement: Statement) -> bool:
        return any(belongs_to(sid_of(statement), owner) for owner in self.exclusive)

    def may_take_over(self, sid: str) -> bool:
        is_named = self.key({"Sid": sid}) in (self.key({"Sid": each}) for each in self.replacing_sids)
        return is_named or any(belongs_to(sid, owner) for owner in self.replacing_owners)

    def before_each_expiry(self) -> Iterator[Edit]:
        """What the task asked for before its statements expired, the latest first."""
        for end in sorted({each.ended for each in self.claims if isinstance(each, RemoveExpired)}, reverse=True):
            claims = [
                each.until_then if isinstance(each, RemoveExpired) and each.until_then and each.ended >= end else each
                for each in self.claims
            ]
            yield replace(self, claims=claims)

    def claims_on(self, stored: list[Statement]) -> list[Claim]:
        """The claims for one read of the policy. `exclusive` adds a removal for each owned Sid that is not listed."""
        listed = {self.key(claim.statement) for claim in self.claims if claim.adds or isinstance(claim, RemoveValues)}
        owned = (self.key(each) for each in stored if self.is_exclusive_for(each))
        removals = [Remove({"Sid": sid}) for sid in dict.fromkeys(owned) if sid not in listed]
        return [*self.claims, *self.derived, *removals]


# From the stored statements to the edit. It is asked again after each read.
EditFor = Callable[[list[Statement]], Edit]


def always(edit: Edit) -> EditFor:
    """For an edit that is the same whatever is stored."""
    return lambda _stored: edit


@dataclass(frozen=True)
class _WholeStatement:
    """A claim on a whole statement, and not only on values in it."""

    statement: Statement
    fail_on_conflict: bool = False
    merge_is_null: bool = False

    def _checked_against(self, draft: Draft) -> Statement:
        """Our statement, spelled as stored. Raises if on_conflict, or a null merge, protects what is there."""
        ours, existing = draft.spelled_as_stored(self.statement), draft.statements
        if self.merge_is_null:
            for each in existing:
                _refuse_to_drop_values(each, ours, draft.canon)
        if self.fail_on_conflict and "Effect" in ours and not all(draft.canon.same(each, ours) for each in existing):
            raise TaskError(
                f"The Sid {ours['Sid']!r} exists with other content, and on_conflict is fail. Use another Sid, or "
                f"on_conflict: replace if it is yours.{both_versions(existing, [ours], draft.canon)}"
            )
        return ours


class Put(_WholeStatement):
    adds: ClassVar[bool] = True

    def apply(self, draft: Draft) -> None:
        draft.require_single()
        draft.set_whole([self._checked_against(draft)])


class PutKeepingExceptions(Put):
    """`on_conflict: update` without `merge`: the task owns a Deny, and other tasks may merge exceptions into it."""

    def apply(self, draft: Draft) -> None:
        draft.require_single()
        ours = draft.spelled_as_stored(self.statement)
        for stored in draft.statements:
            for path in (each for each in all_paths(stored) if is_exception_list(stored, each)):
                own = members(ours, path, draft.canon)
                theirs = [each for each in values_at(stored, path) if member(path, each, draft.canon) not in own]
                if theirs and (own or (path[0] == "NotPrincipal" and isinstance(ours.get(path[0]), dict))):
                    ours = with_values(ours, path, [*values_at(ours, path), *theirs])
        draft.set_whole([ours])


@dataclass(frozen=True)
class Remove(_WholeStatement):
    """Removes by Sid. If the Sid is a duplicate, or one that AWS's console made up, `content` picks the statement."""

    adds: ClassVar[bool] = False
    content: Content | None = None

    def _is_picked_by_sid(self, existing: list[Statement]) -> bool:
        """With on_conflict: fail, a made-up Sid is safe too, because other content fails the task."""
        return len(existing) < 2 and (self.fail_on_conflict or not is_made_up(self.statement["Sid"]))

    def apply(self, draft: Draft) -> Claim | None:
        sid, existing = self.statement["Sid"], draft.statements
        if not self.content or self._is_picked_by_sid(existing):
            self._checked_against(draft)
            draft.set_whole([])
            return None
        narrowed = RemoveEquals(self.content)
        narrowed.apply(draft)
        left = draft.statements
        none_matched = len(left) == len(existing)
        if none_matched and len(left) > 1:
            raise TaskError(
                f"The Sid {sid!r} appears {len(left)} times in the policy, and none of them is this task's statement. "
                "Give the statement as it is stored, or give only the Sid to remove them all."
                f"{both_versions(left, [self.content.given], draft.canon)}"
            )
        if none_matched and left:
            message = (
                f"The statement {sid!r} stays: it differs from this task's, and AWS's console gives that "
                "Sid to anyone's statement. To remove it whatever it says, give only the Sid."
            )
            draft.findings.append(caution("stays", sid, message))
        elif len(left) > 1 or (left and self._is_picked_by_sid(left)):
            would_fail = len(left) > 1 or self.fail_on_conflict
            message = (
                f"The Sid {sid!r} is still in use, so running this task again would "
                f"{'fail' if would_fail else 'remove the other statement as well'}. "
                "To make it safe to repeat, give the statement in replaces instead."
            )
            draft.findings.append(
                caution("stays", sid, message) if would_fail else Finding("takeover", "unlike", sid, message)
            )
        return narrowed


@dataclass(frozen=True)
class RemoveExpired(Remove):
    """Removes an Allow whose `expires` has passed. The stored statement may have a later end, or none."""

    now: float = 0
    # When it ended, as in the policy, and the claim that the task made until then.
    ended: str = ""
    until_then: Claim | None = None


@dataclass(frozen=True)
class RemoveEquals:
    """By content, which includes the Sid or the lack of one."""

    adds: ClassVar[bool] = False
    content: Content

    @property
    def statement(self) -> Statement:
        return self.content.given

    def apply(self, draft: Draft) -> None:
        existing = draft.statements
        others = [each for each in existing if not self.content.matches(each, draft.canon)]
        if len(others) < len(existing):
            draft.set_whole(others)
        elif self.content.problem:
            message = f"A statement to remove matches none, and may be mistyped. {self.content.problem}"
            draft.findings.append(caution("spelling", sid_of(self.statement), message))


@dataclass(frozen=True)
class AddValues:
    adds: ClassVar[bool] = True
    statement: Statement
    lists: list[MergedList]
    update: bool = False

    def is_for_a_statement_like(self, other: Statement, canon: Canon) -> bool:
        """Whether `other` is the same but for its Sid and its values in the merged lists."""
        ours, theirs = (canon.without_sid(without_merged(each, self.lists)) for each in (self.statement, other))
        return ours == theirs

    def apply(self, draft: Draft) -> None:
        ours = draft.spelled_as_stored(self.statement)
        shared = draft.shared(self.lists)
        if shared and self.update and not shared.has_rest_of(ours):
            draft.set_shared(shared.with_rest_of(ours))
            shared = draft.shared(self.lists)
        values = Values(ours, self.lists)
        draft.added.append(values)
        if shared:
            shared.require_rest_of(ours)
            shared.add(values)
        elif self.lists[0].is_allow_list:
            raise TaskError(
                f"Statement {ours['Sid']!r} does not exist, and merge never creates a Deny with a negated list: "
                "it would lock out everyone but this task's values. Create it first, in a task that has "
                "on_conflict: update and no merge."
            )
        else:
            draft.set_shared(ours)


@dataclass(frozen=True)
class RemoveValues:
    adds: ClassVar[bool] = False
    statement: Statement
    lists: list[MergedList]
    # on_conflict: update. A removal then ignores differences outside the merged lists, and leaves them as stored.
    update: bool = False

    def apply(self, draft: Draft) -> None:
        ours = draft.spelled_as_stored(self.statement)
        values = Values(ours, self.lists)
        draft.removed.append(values)
        shared = draft.shared(self.lists)
        if not shared:
            return
        if self.update:
            shared.require_same_kind(ours)
        else:
            shared.require_rest_of(ours)
        touched = shared.remove(values)
        missed = set(self.lists) - touched
        if ours["Effect"] == "Deny" and touched and missed:
            raise TaskError(
                f"Statement {ours['Sid']!r} holds none of this task's values in "
                f"{listing(each.name for each in missed)}, so its values in {listing(each.name for each in touched)} "
                "are someone else's, and removing them would lift the Deny for every member. Check the values, or "
                "merge only the lists to remove from."
            )
        if shared.is_emptied():
            draft.set_shared(None)


def _refuse_to_drop_values(stored: Statement, ours: Statement, canon: Canon) -> None:
    """For a `merge` that is null, which is more likely an unset variable than a wish to own the whole statement."""
    theirs: set[str] = set()
    for path in all_paths(stored):
        theirs |= members(stored, path, canon) - members(ours, path, canon)
    if theirs:
        raise TaskError(
            f"Statement {ours['Sid']!r}: merge is null, so this would drop values that the task does not name: "
            f"{listing(theirs, most=5)}. Name the shared lists. To own the whole statement, leave merge out, as "
            "with default(omit, true)."
        )
