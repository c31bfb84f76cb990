"""A change as rules before and after, once for each way in which AWS may read it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .._policy.document import Policy
from .clauses import PRINCIPAL, RESOURCE, Clause, Rule
from .moves import with_effect
from .patterns import FIELD_ANY, FIELD_ONE
from .principals import account_of, is_root
from .rules import Exemption, KnownRules, Reading


@dataclass(frozen=True)
class Sides:
    """The rules before and after, in one reading."""

    reading: Reading
    old: list[Rule]
    new: list[Rule]

    @classmethod
    def read(cls, reading: Reading, before: Policy, after: Policy) -> Sides:
        # A statement that a plan leaves alone is the same object on both sides, and is read only once.
        known = KnownRules()
        return cls(reading, reading.rules(before, known), reading.rules(after, known))

    @cached_property
    def allows_before(self) -> list[Rule]:
        return with_effect(self.old, "Allow")

    @cached_property
    def allows_after(self) -> list[Rule]:
        return with_effect(self.new, "Allow")

    @cached_property
    def denies_before(self) -> list[Rule]:
        return with_effect(self.old, "Deny")

    @cached_property
    def denies_after(self) -> list[Rule]:
        return with_effect(self.new, "Deny")

    def rule(self, **elements: Any) -> Rule:
        """A set of requests, written like a statement."""
        return self.reading.rule({"Effect": "Deny", **elements})

    def clauses(self) -> Iterator[Clause]:
        return (clause for rule in (*self.old, *self.new) for clause in rule.clauses)

    @cached_property
    def tested(self) -> list[str]:
        """The elements and condition keys that any rule tests."""
        return sorted({each.name for each in self.clauses()})

    def accounts_where_ownership_matters(self) -> set[str]:
        """The accounts that one Allow names as a whole, while another could grant to their callers directly."""
        allows = (*self.allows_before, *self.allows_after)
        elements = [each for rule in allows for each in rule.clauses if each.operator == PRINCIPAL]
        accounts = {name: account for each in elements for name in each.values if (account := account_of(name))}
        whole = {account for name, account in accounts.items() if is_root(name)}
        if any(each.negated or "*" in each.values for each in elements):
            return whole
        return whole & {account for name, account in accounts.items() if not is_root(name)}


def every_reading(usual: Sides, before: Policy, after: Policy) -> list[Sides]:
    """The usual one first, and then those in which these policies could mean something else."""
    colon_choices, exemptions = [False], [Exemption.ANY_LEVEL]
    globs = (glob for each in usual.clauses() if each.operator == RESOURCE for glob in each.patterns.globs)
    if any(FIELD_ANY in glob or FIELD_ONE in glob for glob in globs):
        colon_choices.append(True)
    if any(each.operator == PRINCIPAL and each.negated for each in usual.clauses()):
        exemptions = list(Exemption)
    readings = [
        replace(usual.reading, star_crosses_colons=crosses, exemption=exemption)
        for exemption in exemptions
        for crosses in colon_choices
    ]
    return [usual, *(Sides.read(reading, before, after) for reading in readings[1:])]
