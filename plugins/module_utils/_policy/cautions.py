"""Warnings about a plan that does what the task says, but perhaps not what it means."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._errors import listing
from .canonical import Canon
from .claims import AddValues, Edit, Remove, RemoveEquals
from .document import Statement, name_of, principals, sid_of
from .draft import Draft
from .mergeable import Values
from .owner import belongs_to, owned_sid, owner_of, with_owner_case, without_owner
from .shared import SharedStatement


def unmatchable_canonical_user(before: Statement | None, after: Statement | None) -> Iterator[str]:
    """AWS stores a CanonicalUser as an ARN, so a task that names one never finds its statement unchanged."""
    if not before or not after or principals(before, "CanonicalUser") or not principals(after, "CanonicalUser"):
        return
    if stored := set(principals(before, "AWS")) - set(principals(after, "AWS")):
        yield (
            f"Statement {name_of(after)!r} names a CanonicalUser, which AWS stores as an ARN that cannot be "
            f"matched with it, so every run is a change. If {listing(stored)} is that user, write it under "
            "Principal.AWS."
        )


def unlisted_members(draft: Draft) -> Iterator[str]:
    if values := draft.values_that_no_claim_adds():
        yield (
            f"Statement {name_of(draft.statements[0])!r} keeps values that this task does not list, since exclusive "
            f"removes only whole statements: {listing(values, most=5)}. To own them too, leave merge out."
        )


def near_misses(edit: Edit, stored_keys: Collection[str], remaining: list[Statement], canon: Canon) -> Iterator[str]:
    """Statements that stay, although a removal was probably meant for them."""
    claimed = {edit.key(claim.statement) for claim in edit.claims}
    others = {edit.key(each): each for each in remaining if edit.key(each) not in claimed}
    similar = _by_loose_spelling(others, edit.owner)
    for claim in edit.claims:
        sid = sid_of(claim.statement)
        is_missed = not claim.adds and edit.key(claim.statement) not in stored_keys
        if isinstance(claim, RemoveEquals) and not sid:
            for other in others.values():
                if claim.content.matches(other, canon):
                    yield (
                        f"Statement {name_of(other)!r} says the same as one to remove, but stays, because the task "
                        "gives no Sid. To remove it too, give its Sid."
                    )
        elif isinstance(claim, Remove) and _owned_key(sid, edit.owner) in others:
            stored_sid = sid_of(others[_owned_key(sid, edit.owner)])
            yield (
                f"replaces takes Sids as they are stored, so {sid!r} does not mean {stored_sid!r}, which "
                "stays. To remove that, write it in full."
            )
        elif is_missed and belongs_to(sid, edit.owner) and without_owner(sid) in others:
            yield (
                f"With owner {edit.owner}, the task means {sid!r}, which is not there. {without_owner(sid)!r} stays. "
                "To remove that, name it in replaces."
            )
        elif is_missed and sid.lower() in similar:
            yield (
                f"No statement has the Sid {sid!r}, so nothing is removed for it. These have a similar Sid, and stay: "
                f"{listing(similar[sid.lower()], most=5)}. If one is meant, give its Sid exactly, with its owner."
            )


def _owned_key(sid: str, owner: str) -> str:
    return with_owner_case(owned_sid(sid, owner), owner)


def _by_loose_spelling(sids: Collection[str], owner: str) -> dict[str, list[str]]:
    """The Sids under each lower-case spelling by which a task could mean them."""
    found: dict[str, list[str]] = {}
    for sid in filter(None, sids):
        found.setdefault(sid.lower(), []).append(sid)
        # A task that names its own owner does not mean another's statement.
        if owner_of(sid) and without_owner(sid) and not owner:
            found.setdefault(without_owner(sid).lower(), []).append(sid)
    return found


def dropped_members(edit: Edit, gone: list[Statement], remaining: list[Statement], canon: Canon) -> Iterator[str]:
    """A shared statement under a new Sid starts with only this task's values."""
    merges = {edit.key(claim.statement): claim.lists for claim in edit.claims if isinstance(claim, AddValues)}
    for new in (each for each in remaining if edit.key(each) in merges):
        lists = merges[edit.key(new)]
        for old in gone:
            if (
                not SharedStatement(new, lists, canon).has_rest_of({**old, "Sid": sid_of(new)})
                or old.get("Principal") == "*"
            ):
                continue
            if lost := Values(old, lists).missing_from([Values(new, lists)], canon):
                yield (
                    f"Statement {name_of(old)!r} is removed, and {name_of(new)!r} does not take over all its "
                    f"values: {listing(lost, most=5)}. To keep them, list them in the task."
                )
