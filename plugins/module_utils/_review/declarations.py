"""From a task's claims to what it declares for the later tasks of the run."""

from __future__ import annotations

import hashlib

from .._groups import by_key
from .._policy.canonical import Canon
from .._policy.claims import AddValues, Put, Remove, RemoveValues
from .._policy.declared import SAME_RUN, Declaration, Part
from .._policy.document import statements_of
from .._policy.lists import member
from .._policy.owner import owner_of
from .._policy.plan import Plan
from .._policy.shared import Values
from .guards import Guards


def declaration_of(parts: dict[str, Part], exclusive: list[str], guards: Guards, where: str) -> Declaration:
    """`where` is the same for every way of naming the policy."""
    owners = [each.lower() for each in exclusive]
    return Declaration(_digest(where), parts, owners, guards.accepts("takeover", SAME_RUN))


def declared_parts(plan: Plan, canon: Canon) -> dict[str, Part]:
    edit = plan.edit
    all_claims = edit.claims_on(statements_of(plan.before)) if edit.claims or edit.exclusive else []
    kinds = (Put, Remove, AddValues, RemoveValues)
    claims = by_key((edit.key(each.statement), each) for each in all_claims if isinstance(each, kinds))
    changed = {edit.key({"Sid": sid}) for sid in plan.sids}
    result = {edit.key(each): each for each in statements_of(plan.after)}
    parts = {}
    for key, its_claims in claims.items():
        whole = None
        added: set[str] = set()
        removed: set[str] = set()
        for claim in its_claims:
            if isinstance(claim, AddValues):
                added |= _values(claim, canon)
                removed -= _values(claim, canon)
            elif isinstance(claim, RemoveValues):
                removed |= _values(claim, canon)
                added -= _values(claim, canon)
            elif isinstance(claim, Put) and key in result:
                whole = canon.digest(claim.statement)
            else:
                whole = ""
        owner = owner_of(key)
        # Two tasks may spell the owner in different letter case.
        name = key.removesuffix(owner) + owner.capitalize()
        parts[name] = Part(owner.lower(), key in changed, whole, sorted(added), sorted(removed))
    return parts


def _values(claim: AddValues | RemoveValues, canon: Canon) -> set[str]:
    return {
        _digest(f"{path} {member(path, value, canon)}") for _list, path, value in Values(claim.statement, claim.lists)
    }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
