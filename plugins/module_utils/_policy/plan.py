"""Folds a task's claims into changes, addressed by position, and the document to write."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field, replace

from .._errors import TaskError, listing
from .._frozen import frozen
from .adoption import Adoption, Coverage, CoverageTest, adopt
from .canonical import Canon
from .cautions import cautions, dropped_members, near_misses, unlisted_members
from .claims import AddValues, Claim, Edit, RemoveEquals, RemoveExpired
from .dialect import Dialect
from .document import CURRENT_VERSION, Policy, Statement, name_of, sid_of, statements_of
from .draft import Draft
from .expiry import has_ended
from .facts import NO_FACTS, ResourceFacts
from .mergeable import MergedList
from .version import needing_current_version


@frozen
class StatementChange:
    """What happens to one statement. A position tells it from a neighbour with the same Sid, or none."""

    # None for a statement that is appended.
    position: int | None
    before: Statement | None
    after: Statement | None
    # The shared lists, if the task owns only values in them.
    lists: list[MergedList] = field(default_factory=list)
    # A removal that takes nothing away, as the statement is adopted or has expired.
    is_cleanup: bool = False

    @property
    def sid(self) -> str:
        return name_of(self.after or self.before or {})


@frozen
class Plan:
    before: Policy
    after: Policy
    changes: list[StatementChange]
    warnings: list[str]
    # What to plan from once this plan may have been written. It selects nothing that this plan did not.
    repeat: Edit
    # From the read that it was planned from.
    facts: ResourceFacts = NO_FACTS

    @property
    def sids(self) -> list[str]:
        return list(dict.fromkeys(change.sid for change in self.changes))


def nothing_is_covered(_statement: Statement, _by: list[Statement]) -> Coverage:
    return Coverage.NONE


def make_plan(
    policy: Policy, edit: Edit, dialect: Dialect, canon: Canon, coverage: CoverageTest = nothing_is_covered
) -> Plan:
    stored = statements_of(policy)
    positions: dict[str, list[int]] = {}
    for position, statement in enumerate(stored):
        positions.setdefault(edit.key(statement), []).append(position)
    claims: dict[str, list[Claim]] = {}
    all_claims = edit.claims_on(stored)
    for claim in all_claims:
        claims.setdefault(edit.key(claim.statement), []).append(claim)

    changes, warnings = [], list(edit.warnings)
    narrowed: dict[int, Claim] = {}
    for key, its_claims in claims.items():
        draft = _fold([stored[position] for position in positions.get(key, [])], its_claims, canon, narrowed)
        its_changes = list(_changes(draft, positions.get(key, [])))
        if its_changes and len(its_claims) > 1:
            _require_repeatable(draft, [narrowed.get(id(claim), claim) for claim in its_claims])
        if any(claim.adds for claim in its_claims):
            warnings += [warning for change in its_changes for warning in cautions(change.before, change.after)]
        warnings += [*draft.warnings, *draft.warnings_about_values(dialect, changed=bool(its_changes))]
        warnings += unlisted_members(draft) if edit.exclusive else ()
        for now in (claim.now for claim in its_claims if isinstance(claim, RemoveExpired)):
            its_changes = [
                replace(change, is_cleanup=change.after is None and has_ended(change.before or {}, now))
                for change in its_changes
            ]
        changes += its_changes
    if adopting := edit.adopting_among(all_claims):
        adoption = _adoption(stored, changes, replace(edit, claims=all_claims, adopting=adopting), canon, coverage)
        changes += [StatementChange(each, stored[each], None, is_cleanup=True) for each in adoption.positions]
        warnings += adoption.warnings
    statements = _apply(stored, changes)
    raised = set()
    if policy and policy.get("Version") != CURRENT_VERSION:
        spelled = {edit.key(each): sid_of(each) for each in statements}
        adding = [(key, claim.statement) for key in claims for claim in claims[key] if claim.adds]
        given = [{**statement, "Sid": spelled.get(key)} for key, statement in adding]
        raised = needing_current_version(statements, given)
        # Its text stays, but not its meaning.
        inert = raised - {change.sid for change in changes}
        changes += [
            StatementChange(position, each, each) for position, each in enumerate(stored) if sid_of(each) in inert
        ]

    gone = [change.before for change in changes if change.before and not change.after]
    warnings += dropped_members(edit, gone, statements, canon)
    warnings = list(dict.fromkeys([*warnings, *near_misses(edit, positions, statements, canon)]))
    repeat = replace(edit, claims=[narrowed.get(id(claim), claim) for claim in edit.claims]) if narrowed else edit
    if not changes:
        return Plan(policy, policy, [], warnings, repeat)
    if not statements and not dialect.grammar.can_be_empty:
        raise TaskError(
            f"Removing {listing(change.sid for change in changes)} would leave no statement, and AWS does not allow "
            f"{dialect.noun} to be empty.{dialect.grammar.why_not_empty} Add another statement first."
        )
    document = {**(policy or {"Version": CURRENT_VERSION}), "Statement": statements}
    if raised:
        document["Version"] = CURRENT_VERSION
    return Plan(policy, document if statements else None, changes, warnings, repeat)


def _adoption(
    stored: list[Statement], changes: list[StatementChange], edit: Edit, canon: Canon, coverage: CoverageTest
) -> Adoption:
    """Our statements count as the claims leave them, since a later claim can take back what an earlier one gave."""
    kept = {edit.key(claim.statement) for claim in edit.claims if not isinstance(claim, RemoveEquals)}
    changed = {change.position for change in changes}
    others = {
        n: each for n, each in enumerate(stored) if n not in changed and not (sid_of(each) and edit.key(each) in kept)
    }
    result = {edit.key(each): each for each in _apply(stored, changes)}
    only_added_to = kept - {edit.key(claim.statement) for claim in edit.claims if not isinstance(claim, AddValues)}
    ours: dict[str, list[Statement]] = {}
    for mode, claim in edit.adopting:
        key = edit.key(claim.statement)
        if key in result:
            # Of a shared statement, the task's own values are what it can answer for.
            ours.setdefault(mode, []).append(claim.statement if key in only_added_to else result[key])
    return adopt(others, ours, canon, coverage)


def _fold(stored: list[Statement], claims: list[Claim], canon: Canon, narrowed: dict[int, Claim]) -> Draft:
    def applied_to(start: list[Statement]) -> Draft:
        draft = Draft(start, canon)
        for claim in claims:
            if other := claim.apply(draft):
                narrowed[id(claim)] = other
        return draft

    try:
        return applied_to(stored)
    except TaskError:
        # On a repeat, an early claim can conflict with what a later one has made.
        with suppress(TaskError):
            made = applied_to([]).statements if len(claims) > 1 else []
            if len(made) == len(stored) == 1 and canon.same({**made[0], "Sid": sid_of(stored[0])}, stored[0]):
                return Draft(stored, canon)
        raise


def _require_repeatable(draft: Draft, claims: list[Claim]) -> None:
    result = draft.statements
    try:
        repeatable = not any(_changes(_fold(result, claims, draft.canon, {}), list(range(len(result)))))
    except TaskError:
        repeatable = False
    if not repeatable:
        raise TaskError(
            f"The task's edits of {name_of(claims[0].statement)!r} contradict each other: run again, it would fail or "
            "change the statement once more. Make them agree outside the merged lists, or split them into two tasks."
        )


def _changes(draft: Draft, positions: list[int]) -> Iterator[StatementChange]:
    """A statement that ends as it began is no change, and keeps its place and its spelling."""
    new = list(draft.statements)
    old = []
    for position, before in zip(positions, draft.stored):
        match = next((number for number, each in enumerate(new) if draft.canon.same(each, before)), None)
        if match is None:
            old.append((position, before))
        else:
            del new[match]
    for held, after in itertools.zip_longest(old, new):
        place, was = held or (None, None)
        yield StatementChange(place, was, after, draft.merged_lists)


def _apply(stored: list[Statement], changes: list[StatementChange]) -> list[Statement]:
    replaced = {change.position: change.after for change in changes}
    kept = (replaced.get(position, statement) for position, statement in enumerate(stored))
    appended = (change.after for change in changes if change.position is None)
    return [each for each in (*kept, *appended) if each is not None]
