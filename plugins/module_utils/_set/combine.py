"""The one edit and the settings for several items that name the same policy, or the same role."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._errors import TaskError
from .._lock.backends import resolve
from .._policy.canonical import Canon
from .._policy.claims import AddValues, Claim, Edit, RemoveEquals, RemoveValues
from .._policy.document import name_of
from .._policy.lists import Path, member
from .._policy.shared import Values
from .._review.guards import strictest_guards
from .._run.request import Settings
from .items import PolicyItem


def one_edit(items: Sequence[PolicyItem], canon: Canon) -> Edit:
    """Joins the items for one policy into one write."""
    first = items[0]
    if len(items) == 1:
        return first.edit
    if any(resolve(each.settings.lock) != resolve(first.settings.lock) for each in items):
        raise TaskError("They name the same policy, but differ in lock. Give them the same one.")
    edits = [each.edit for each in items]
    edit = Edit(
        [claim for each in edits for claim in each.claims],
        [finding for each in edits for finding in each.findings],
        _owners([owner for each in edits for owner in each.owners]),
        _owners([owner for each in edits for owner in each.exclusive]),
        [adopting for each in edits for adopting in each.adopting],
        _owners([owner for each in edits for owner in each.emptied]),
        [claim for each in edits for claim in each.named_removals],
        tuple(sid for each in edits for sid in each.replacing_sids),
        _owners([owner for each in edits for owner in each.replacing_owners]),
    )
    _require_agreement(edits, edit, canon)
    return edit


def strictest(several: list[Settings]) -> Settings:
    """It has the first one's credentials."""
    if len(several) == 1:
        return several[0]
    timeouts = [each.wait_timeout for each in several if each.wait_timeout is not None]
    return replace(
        several[0],
        guards=strictest_guards([each.guards for each in several]),
        wait_timeout=max(timeouts, default=None),
        assume_created=all(each.assume_created for each in several),
    )


def _require_agreement(edits: list[Edit], together: Edit, canon: Canon) -> None:
    """Within one item a later edit may overrule an earlier one. Between items, that would go unnoticed."""
    earlier: dict[str, list[Claim]] = {}
    for edit in edits:
        last_claims = {together.key(claim.statement): claim for claim in edit.claims}
        for key, claim in last_claims.items():
            on_the_same_statement = earlier.setdefault(key, [])
            if not all(_agree(each, claim, canon) for each in on_the_same_statement):
                raise TaskError(
                    f"They name the same policy, and say different things about {name_of(claim.statement)!r}. "
                    "Give each statement a Sid of its own, or share one with merge, and name each value once."
                )
            on_the_same_statement.append(claim)


def _agree(one: Claim, other: Claim, canon: Canon) -> bool:
    """Whether two claims on one statement can both hold."""
    for removal, addition in ((one, other), (other, one)):
        if isinstance(removal, RemoveEquals):
            return not (addition.adds and removal.content.matches(addition.statement, canon))
    merges = [each for each in (one, other) if isinstance(each, (AddValues, RemoveValues))]
    if len(merges) == 2:
        return one.adds == other.adds or _values(merges[0], canon).isdisjoint(_values(merges[1], canon))
    if merges:
        # One shares the statement with others, and the other wants all of it.
        return False
    if not one.adds or not other.adds:
        return one.adds == other.adds
    if one == other:
        return True
    return "Effect" in one.statement and canon.without_sid(one.statement) == canon.without_sid(other.statement)


def _values(claim: AddValues | RemoveValues, canon: Canon) -> set[tuple[Path, str]]:
    return {(path, member(path, value, canon)) for _list, path, value in Values(claim.statement, claim.lists)}


def _owners(names: list[str]) -> tuple[str, ...]:
    """Without duplicates. Letter case does not matter, and the first spelling is kept."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name.lower(), name)
    return tuple(spellings.values())
