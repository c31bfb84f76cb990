"""`near_miss`: the task does what it says, and misses what it plainly means."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from .._errors import listing
from .._policy.claims import AddValues, Claim, Edit, Put, Remove, RemoveEquals, RemoveExpired, RemoveValues
from .._policy.document import Policy, Statement, name_of, sid_of, statements_of
from .._policy.finding import Finding, caution
from .._policy.owner import belongs_to, manager_of, owner_of, without_owner
from .._policy.plan import Plan
from .._policy.shared import MergedList, Values, without_merged
from .likeness import Likeness

NEAR_MISS = "near_miss"

# Payments and Paymnets are this alike, and TeamA and TeamB are not.
_LIKE_A_TYPO = 0.85
_IF_IT_IS_DONE = "If the removal is done already, delete the task, or the name in replaces."


@dataclass(frozen=True)
class NearMisses:
    plan: Plan
    edit: Edit
    likeness: Likeness
    # The other inline policies of the same role, user or group, by name.
    siblings: Callable[[], Mapping[str, Policy]]
    # The name of this one, if it is an inline policy.
    inline_policy: str | None

    def __iter__(self) -> Iterator[Finding]:
        changed = {self.edit.key(side) for each in self.plan.changes for side in (each.before, each.after) if side}
        named = set(map(id, self.edit.named_removals))
        for claim in self.edit.claims:
            is_changed = self.edit.key(claim.statement) in changed
            if isinstance(claim, (Put, AddValues, RemoveExpired)):
                message, fails = self._old_statement_left(claim), is_changed
            elif isinstance(claim, (Remove, RemoveEquals, RemoveValues)) and not is_changed:
                # `replaces` may stay in a playbook long after it has done its job.
                message, fails = self._removal_missed(claim), id(claim) in named or bool(changed)
            else:
                continue
            if message:
                sid = name_of(claim.statement)
                yield Finding(NEAR_MISS, NEAR_MISS, sid, message) if fails else caution("stays", sid, message)
        yield from mistyped_owners(self.plan.before, self.edit)
        yield from self._mistyped_inline_policy()

    def _old_statement_left(self, claim: Claim) -> str | None:
        """After `owner` is added to a task or taken from it, the statement under the old Sid would keep granting."""
        sid, ours = sid_of(claim.statement), claim.statement
        for other in self._by_bare_sid.get(_bare(sid), []):
            if other.get("Effect") != ours.get("Effect") or not self._may_be_ours(other, sid):
                continue
            is_equal, theirs = self._form(other) == self._form(ours), owner_of(sid_of(other))
            if not (is_equal or self._is_an_edit_of(other, ours)):
                continue
            if is_equal and not manager_of(sid_of(other)):
                advice = "add adopt: equal"
            elif theirs and not belongs_to(sid, theirs):
                advice = f"write owner: {theirs}, or to change its owner add replaces: [{sid_of(other)}]"
            else:
                advice = f"add replaces: [{sid_of(other)}]"
            return (
                f"Statement {sid_of(other)!r} looks like an earlier version of {sid!r}, and would stay in force "
                f"whatever this task says from now on. If it is this task's, {advice}."
            )
        return None

    def _is_an_edit_of(self, other: Statement, ours: Statement) -> bool:
        stored = self._stored.get(self.edit.key(ours), [])
        if owner_of(sid_of(ours)):
            return any(self.likeness.are_alike(other, each) for each in (ours, *stored))
        # A task without an owner is as likely another team's, so it takes more: it is new, and about the same access.
        return bool(owner_of(sid_of(other))) and not stored and self.likeness.are_about_the_same(other, ours)

    def _removal_missed(self, claim: Remove | RemoveEquals | RemoveValues) -> str | None:
        sid = sid_of(claim.statement)
        ours = claim.statement if isinstance(claim, RemoveValues) else claim.content and claim.content.statement
        opening = f"Nothing would be removed for {name_of(claim.statement)!r}"

        def may_be_meant(other: Statement) -> bool:
            return self._may_be_ours(other, sid) and (not ours or self.likeness.are_alike(other, ours))

        if ours and (equals := [each for each in self._saying_the_same(claim, ours) if self._may_be_ours(each, sid)]):
            return (
                f"{opening}, while these say the same and stay: {_named(equals)}. If one is meant, give its Sid. "
                f"{_IF_IT_IS_DONE}"
            )
        if sid and (under_the_sid := self._stored.get(self.edit.key(claim.statement), [])):
            is_by_content = isinstance(claim, Remove)
            if ours and is_by_content and any(self.likeness.are_about_the_same(each, ours) for each in under_the_sid):
                return f"{opening}, as the stored statement differs from this task's. To remove it, give only the Sid."
            return None
        if sid and (similar := list(filter(may_be_meant, self._by_bare_sid.get(_bare(sid), [])))):
            return (
                f"{opening}, while these have a similar Sid and stay: {_named(similar)}. If one is meant, check "
                f"owner and the letter case. replaces takes a Sid exactly as it is stored. {_IF_IT_IS_DONE}"
            )
        for name, policy in self.siblings().items():
            if sid:
                similar = [each for each in statements_of(policy) if _bare(sid_of(each)) == _bare(sid)]
            else:
                similar = [each for each in statements_of(policy) if ours and self._form(each) == self._form(ours)]
            if any(map(may_be_meant, similar)):
                return (
                    f"{opening}, while the inline policy {name} has {_named(similar)}. Check inline_policy. "
                    f"{_IF_IT_IS_DONE}"
                )
        return None

    def _mistyped_inline_policy(self) -> Iterator[Finding]:
        """An owner may have several inline policies and empty one of them, so the names have to be nearly the same."""
        if self.plan.before or not self.inline_policy:
            return
        for owner in self.edit.emptied:
            for name, policy in self.siblings().items():
                owned = [each for each in statements_of(policy) if belongs_to(sid_of(each), owner)]
                if owned and _looks_like_a_typo(name, self.inline_policy):
                    message = f"Nothing would be removed, while the inline policy {name} has {_named(owned)}."
                    yield Finding(NEAR_MISS, NEAR_MISS, "", f"{message} Check inline_policy.")

    def _may_be_ours(self, other: Statement, sid: str) -> bool:
        """A task that names its own owner does not mean another's statement."""
        ours, theirs = owner_of(sid) or self.edit.owner, manager_of(sid_of(other))
        return not (ours and theirs) or belongs_to(sid_of(other), ours) or _looks_like_a_typo(ours, theirs)

    def _saying_the_same(self, claim: Claim, ours: Statement) -> list[Statement]:
        lists = tuple(claim.lists) if isinstance(claim, RemoveValues) else ()
        if lists not in self._by_form:
            self._by_form[lists] = _grouped(self._others, lambda each: self._form(each, lists))
        values, canon = Values(ours, list(lists)), self.likeness.canon
        candidates = self._by_form[lists].get(self._form(ours, lists), [])
        return [each for each in candidates if not values.missing_from([Values(each, list(lists))], canon)]

    def _form(self, statement: Statement, lists: tuple[MergedList, ...] = ()) -> str:
        """What it says, apart from its Sid and the values in these lists."""
        rest = without_merged({**statement, "Sid": ""}, list(lists))
        return json.dumps(self.likeness.canon.statement(rest), sort_keys=True)

    @cached_property
    def _others(self) -> list[Statement]:
        """The statements that stay, and that the task does not name."""
        claimed = {self.edit.key(claim.statement) for claim in self.edit.claims} - {""}
        return [each for each in statements_of(self.plan.after) if self.edit.key(each) not in claimed]

    @cached_property
    def _stored(self) -> dict[str, list[Statement]]:
        return _grouped(statements_of(self.plan.before), self.edit.key)

    @cached_property
    def _by_bare_sid(self) -> dict[str, list[Statement]]:
        return _grouped(self._others, lambda each: _bare(sid_of(each)))

    @cached_property
    def _by_form(self) -> dict[tuple[MergedList, ...], dict[str, list[Statement]]]:
        """Filled as it is needed, for each set of merged lists."""
        return {}


def mistyped_owners(policy: Policy, edit: Edit) -> list[Finding]:
    """An empty exclusive list under a mistyped owner would remove none of the statements that it is meant to."""
    owners = {owner_of(sid_of(each)) for each in statements_of(policy)} - {""}
    findings = []
    for owner in edit.emptied:
        if owner.lower() in map(str.lower, owners):
            continue
        if similar := [each for each in owners if _looks_like_a_typo(each, owner)]:
            message = f"The owner {owner} has no statement to remove, while {listing(similar)} has. Check owner."
            findings.append(Finding(NEAR_MISS, NEAR_MISS, "", message))
    return findings


def _bare(sid: str) -> str:
    """In lower case, and without its owner."""
    return ((without_owner(sid) if owner_of(sid) else "") or sid).lower()


def _looks_like_a_typo(one: str, other: str) -> bool:
    """Names that differ only in their digits, as Platform1 and Platform2 do, are meant to differ."""
    one, other = one.lower(), other.lower()
    differ_in_letters = re.sub("[0-9]", "", one) != re.sub("[0-9]", "", other)
    # In a short name, two swapped letters change too much for the ratio.
    swaps = (one[:at] + one[at + 1] + one[at] + one[at + 2 :] for at in range(len(one) - 1))
    return differ_in_letters and (other in swaps or difflib.SequenceMatcher(None, one, other).ratio() >= _LIKE_A_TYPO)


def _grouped(statements: list[Statement], key: Callable[[Statement], str]) -> dict[str, list[Statement]]:
    groups: dict[str, list[Statement]] = {}
    for statement in statements:
        groups.setdefault(key(statement), []).append(statement)
    return groups


def _named(statements: list[Statement]) -> str:
    return listing(map(name_of, statements), most=5)
