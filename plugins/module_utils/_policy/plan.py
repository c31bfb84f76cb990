"""Folds a task's claims into changes, addressed by position, and the document to write."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from .._errors import TaskError, escaped, listing
from .._groups import by_key, grouped
from .adoption import Overlap, OverlapTest, adopt
from .canonical import Canon
from .cautions import findings_about_values, unlisted_members, unmatchable_canonical_user
from .claims import Claim, Edit, RemoveExpired
from .dialect import NO_FACTS, Dialect, ResourceFacts
from .diff import DiffText, render, render_changed_values
from .document import CURRENT_VERSION, IMPLIED_VERSION, Policy, Statement, name_of, sid_of, statements_of
from .draft import Draft
from .expiry import has_ended
from .finding import Finding
from .shared import MergedList


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Plan:
    """What one edit does to one read of a policy."""

    before: Policy
    after: Policy
    changes: list[StatementChange] = field(default_factory=list)
    # What the claims have noticed. The review adds the findings that need the whole change.
    findings: list[Finding] = field(default_factory=list)
    edit: Edit = field(default_factory=Edit)
    # What the read of `before` told about the resource.
    facts: ResourceFacts = NO_FACTS
    # If `edit` is not safe to apply a second time, one that cannot remove a statement that this plan has kept.
    narrowed: Edit | None = None

    @property
    def sids(self) -> list[str]:
        return list(dict.fromkeys(change.sid for change in self.changes))


def nothing_is_covered(_statement: Statement, _by: list[Statement]) -> Overlap:
    return Overlap.NONE


def make_plan(
    policy: Policy, edit: Edit, dialect: Dialect, canon: Canon, overlap: OverlapTest = nothing_is_covered
) -> Plan:
    stored = statements_of(policy)
    positions = by_key((edit.key(statement), position) for position, statement in enumerate(stored))
    all_claims = edit.claims_on(stored)
    claims = grouped(all_claims, lambda claim: edit.key(claim.statement))

    changes: list[StatementChange] = []
    findings = list(edit.findings)
    # By the id of a claim that is not safe to repeat, the narrower claim that is.
    narrowed: dict[int, Claim] = {}
    for key, its_claims in claims.items():
        its_positions = positions.get(key, [])
        draft = _fold([stored[position] for position in its_positions], its_claims, canon, narrowed)
        its_changes = list(_changes(draft, its_positions))
        if its_changes and len(its_claims) > 1:
            _require_repeatable(draft, [narrowed.get(id(claim), claim) for claim in its_claims])
        if any(claim.adds for claim in its_claims):
            for change in its_changes:
                findings += unmatchable_canonical_user(change.before, change.after)
        findings += draft.findings
        findings += findings_about_values(draft, dialect, changed=bool(its_changes))
        if edit.exclusive:
            findings += unlisted_members(draft)
        for claim in its_claims:
            if isinstance(claim, RemoveExpired):
                its_changes = [_marked_if_expired(change, claim.now) for change in its_changes]
        changes += its_changes
    if edit.adopting:
        changed = {change.position for change in changes}
        untouched = {position: each for position, each in enumerate(stored) if position not in changed}
        adopted, said = adopt(replace(edit, claims=all_claims), untouched, _apply(stored, changes), canon, overlap)
        changes += [StatementChange(each, stored[each], None, is_cleanup=True) for each in adopted]
        findings += said
    statements = _apply(stored, changes)
    needing_version: set[str] = set()
    if policy and policy.get("Version") != CURRENT_VERSION:
        needing_version = _needing_current_version(statements, edit)
        # Raising the Version turns ${...} into a variable, which changes a statement even if its text stays.
        same_text = needing_version - {change.sid for change in changes}
        for position, statement in enumerate(stored):
            if sid_of(statement) in same_text:
                changes.append(StatementChange(position, statement, statement))

    findings = list(dict.fromkeys(findings))
    repeat = replace(edit, claims=[narrowed.get(id(claim), claim) for claim in edit.claims]) if narrowed else None
    if not changes:
        return Plan(policy, policy, [], findings, edit, narrowed=repeat)
    if not statements and not dialect.grammar.can_be_empty:
        raise TaskError(
            f"Removing {listing(change.sid for change in changes)} would leave no statement, and AWS does not allow "
            f"{dialect.noun} to be empty.{dialect.grammar.why_not_empty} Add another statement first."
        )
    document = {**(policy or {"Version": CURRENT_VERSION}), "Statement": statements}
    if needing_version:
        document["Version"] = CURRENT_VERSION
    return Plan(policy, document if statements else None, changes, findings, edit, narrowed=repeat)


def _marked_if_expired(change: StatementChange, now: float) -> StatementChange:
    return replace(change, is_cleanup=change.after is None and has_ended(change.before or {}, now))


def _fold(stored: list[Statement], claims: list[Claim], canon: Canon, narrowed: dict[int, Claim]) -> Draft:
    """Applies the claims for one Sid in order, and adds the narrower claims that they return to `narrowed`."""

    def applied_to(start: list[Statement]) -> Draft:
        draft = Draft(start, canon)
        for claim in claims:
            if other := claim.apply(draft):
                narrowed[id(claim)] = other
        return draft

    try:
        return applied_to(stored)
    except TaskError:
        # On a second run, an early claim can conflict with what a later one made on the first. That is no error
        # if the claims, applied to nothing, give exactly what is stored.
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
    old: dict[int, Statement] = {}
    for position, before in zip(positions, draft.stored):
        match = next((number for number, each in enumerate(new) if draft.canon.same(each, before)), None)
        if match is None:
            old[position] = before
        else:
            del new[match]
    # What is left on both sides pairs up as edits. The rest are removals or additions.
    for position, after in itertools.zip_longest(old, new):
        yield StatementChange(position, old.get(position), after, draft.merged_lists)


def _apply(stored: list[Statement], changes: list[StatementChange]) -> list[Statement]:
    replaced = {change.position: change.after for change in changes}
    kept = (replaced.get(position, statement) for position, statement in enumerate(stored))
    appended = (change.after for change in changes if change.position is None)
    return [each for each in (*kept, *appended) if each is not None]


def _needing_current_version(statements: list[Statement], edit: Edit) -> set[str]:
    """The Sids of the `statements` that hold a policy variable which the edit has put there.

    The Version decides whether ${...} is a variable or literal text.
    Raises if another statement has ${...} too, because raising the Version would change its meaning.
    """

    def variables_in(statement: Statement) -> set[tuple[str, str]]:
        key = edit.key(statement)
        return {(key, variable) for variable in _variables({**statement, "Sid": key})}

    ours = {each for claim in (*edit.claims, *edit.derived) if claim.adds for each in variables_in(claim.statement)}
    if not ours:
        return set()
    needing = {sid_of(each) for each in statements if variables_in(each) & ours}
    others = {sid_of(each) or "a statement with no Sid" for each in statements if variables_in(each) - ours}
    if needing and others:
        raise TaskError(
            f"{listing(needing)} uses a policy variable, which needs Version {CURRENT_VERSION}. Raising the Version "
            f"would also turn the literal ${{...}} in {listing(others)} into a variable. "
            "Have its owner check it and set the Version, then run again."
        )
    return needing


def _variables(node: Any) -> Iterator[str]:
    if isinstance(node, (dict, list)):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from _variables(inner)
    elif isinstance(node, str) and "${" in node:
        yield node


def describe(plan: Plan, canon: Canon, *, only_changed_values: bool = False) -> DiffText:
    """The text of `--diff`: only the statements that the plan changes.

    A shared statement shows only the values that change. With `only_changed_values`, every edited statement does.
    """
    parts = []
    if plan.before and plan.after and plan.before.get("Version") != plan.after.get("Version"):
        old, new = (escaped(str(side.get("Version", IMPLIED_VERSION))) for side in (plan.before, plan.after))
        parts.append(DiffText(f"Version: {old}\n", f"Version: {new}\n"))
    # Edited statements come first, or the line diff would pair them with ones that only come or go.
    for change in sorted(plan.changes, key=lambda change: None in (change.before, change.after)):
        if (change.lists or only_changed_values) and change.before and change.after:
            parts.append(render_changed_values(change.before, change.after, canon))
        else:
            before = [change.before] if change.before else []
            after = [change.after] if change.after else []
            parts.append(render(before, after, canon))
    return DiffText("".join(part.before for part in parts), "".join(part.after for part in parts))
