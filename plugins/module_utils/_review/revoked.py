"""Where a statement lets someone in by name, and `revoked`: a change does so for one whom a revocation took out."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from .._access.parties import Party
from .._policy import condition_keys as keys
from .._policy.dialect import Dialect
from .._policy.document import Statement, base_operator, sid_of
from .._policy.finding import Finding
from .._policy.lists import Path, all_paths, values_at
from .._policy.plan import Plan, StatementChange
from .._policy.text import scalar_text
from .._policy.undo import sids_of_an_undone_revocation

REVOKED = "revoked"
KEYS_OF_THE_CALLER = keys.keys_about(keys.CALLER, values=(keys.ACCOUNT, keys.ARN))
KEYS_OF_THE_SOURCE = keys.keys_about(keys.SOURCE, values=(keys.ACCOUNT, keys.ARN))
_KEYS_OF_ACCESS_POINTS = keys.keys_about(keys.ACCESS_POINT, values=(keys.ACCOUNT, keys.ARN))
_ON_TEXT = re.compile("(String|Arn)(Not)?(Equals|Like|EqualsIgnoreCase)")
_OF_A_PARTY = re.compile("(^|:)[0-9]{12}($|:)")


def lists_that_let_in(statement: Statement, tested: Collection[str]) -> Iterator[Path]:
    """Whom an Allow asks for, and whom a Deny exempts: as a principal, or under one of the `tested` keys."""
    if statement.get("Effect") not in ("Allow", "Deny"):
        return
    is_deny = statement["Effect"] == "Deny"
    for path in all_paths(statement):
        if path[0] == ("NotPrincipal" if is_deny else "Principal"):
            yield path
        elif path[0] == "Condition":
            _element, operator, key = path
            name = base_operator(operator)
            if key.lower() in tested and _ON_TEXT.fullmatch(name) and ("Not" in name) == is_deny:
                yield path


def names_let_in(statement: Statement | None, dialect: Dialect) -> set[str]:
    if statement is None:
        return set()
    tested = [*KEYS_OF_THE_CALLER]
    if dialect.grammar.has_principal:
        tested += [*KEYS_OF_THE_SOURCE, *_KEYS_OF_ACCESS_POINTS]
    return {scalar_text(each) for path in lists_that_let_in(statement, tested) for each in values_at(statement, path)}


class _Return(NamedTuple):
    """A change lets in a revoked party, or a part of it such as one role of an account."""

    change: StatementChange
    party: Party
    is_whole: bool
    # Whether the change takes back the revocation of this very party.
    is_undone: bool


def _returns(plan: Plan, dialect: Dialect, revoked: Callable[[], Collection[str]]) -> Iterator[_Return]:
    """`revoked` is only asked if someone new is named."""
    undone = sids_of_an_undone_revocation(plan.edit.claims)
    for change in plan.changes:
        before, after = names_let_in(change.before, dialect), names_let_in(change.after, dialect)
        # AWS stores an account as the ARN of its root, so the two spellings are one name.
        known = set(map(Party.named, before)) - {None}
        new = [each for each in after - before if _OF_A_PARTY.search(each) and Party.named(each) not in known]
        parties = [party for party in map(Party, sorted(revoked()) if new else ()) if any(map(party.includes, new))]
        for party in parties:
            is_whole = any(each.includes(party.name) for each in map(Party.named, new) if each)
            # The undo of a role's revocation does not take back that of its whole account.
            is_undone = sid_of(change.after or {}) in undone and not any(map(party.is_wider_than, parties))
            yield _Return(change, party, is_whole, is_undone)


def returning(
    plan: Plan, dialect: Dialect, revoked: Callable[[], Collection[str]]
) -> list[tuple[StatementChange, str]]:
    """Each change that ends a revocation, with the party's name. To accept one role does not end its account's."""
    returns = _returns(plan, dialect, revoked)
    return [(each.change, each.party.name) for each in returns if each.is_whole or each.is_undone]


def let_back_in(plan: Plan, dialect: Dialect, revoked: Callable[[], Collection[str]]) -> Iterator[Finding]:
    for each in _returns(plan, dialect, revoked):
        message = (
            f"Statement {each.change.sid!r} would let {each.party.name} back in, whom policy_revoke has cut off from "
            "this policy. Take them out of the playbook or its list of accounts."
        )
        yield Finding(REVOKED, REVOKED, each.change.sid, message, is_meant=each.is_undone)
