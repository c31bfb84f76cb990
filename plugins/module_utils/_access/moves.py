"""The ways in which a change can move a request between denied, not mentioned and allowed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from . import buckets
from .clauses import ACTION, OPAQUE, RESOURCE, ApiRequest, Clause, Rule
from .search import Answer, Search


@dataclass(frozen=True)
class Move:
    """The requests that match `part`, and `allow` if there is one, and that go from `low` to `high` or back."""

    # A statement that only one of the two policies has, or the part of it that is new.
    part: Rule
    # If `part` is a Deny, the Allow that it overrides.
    allow: Rule | None
    low: str
    high: str
    search: Search
    # The rules that keep a request where it was. One that only makes it move further is not among them.
    obstacles: list[Rule]

    @property
    def rules(self) -> list[Rule]:
        return [self.part, self.allow] if self.allow else [self.part]

    def find(self, *more: Rule) -> Answer:
        return self.search.find(*self.rules, *more)

    def find_with_only(self, clause: Clause, value: str) -> Answer:
        return self.search.find(self.part.replacing(clause, clause.with_values([value])))

    def plausible(self, example: ApiRequest) -> ApiRequest:
        """Prefers an example whose S3 action fits its resource, such as s3:GetObject on an object."""
        if buckets.is_mismatched(str(example[ACTION]), str(example[RESOURCE])):
            for pairing in buckets.matching_pairs():
                if better := self.find(pairing).example:
                    return better
        return example


def upward(low: list[Rule], high: list[Rule], anything: Search) -> Iterator[Move]:
    """Every request that fares better under `high` than under `low` falls under one of them.

    Swapped, the two give the losses. `anything` is a search that avoids nothing.
    """
    allows, denies = with_effect(high, "Allow"), with_effect(high, "Deny")
    allowed_before = with_effect(low, "Allow")
    unmentioned_before = anything.avoiding([*low, *denies])
    obstacles = [*allowed_before, *denies]
    for part in only_in(allows, allowed_before):
        yield Move(part, None, "none", "allow", unmentioned_before, obstacles)
    not_denied, unmentioned = anything.avoiding(denies), anything.avoiding([*denies, *allows])
    for part in only_in(with_effect(low, "Deny"), denies):
        if anything.budget.is_spent:
            # Report one undecided move for all of them. A large policy would give one for each pair of statements.
            yield Move(part, None, "deny", "allow", not_denied, denies)
        else:
            yield from (Move(part, allow, "deny", "allow", not_denied, denies) for allow in allows)
        yield Move(part, None, "deny", "none", unmentioned, denies)


def with_effect(rules: list[Rule], effect: str) -> list[Rule]:
    return [each for each in rules if each.effect == effect]


def not_among(ours: list[Rule], theirs: list[Rule]) -> list[Rule]:
    """Our rules that none of theirs equals, whatever its Sid."""
    known = {each.signature for each in theirs}
    return [each for each in ours if each.signature not in known]


def only_in(ours: list[Rule], theirs: list[Rule]) -> Iterator[Rule]:
    """Parts of our rules that cover all that they match and theirs do not."""
    earlier = {_shape(each): each for each in not_among(theirs, ours)}
    for rule in not_among(ours, theirs):
        other = earlier.get(_shape(rule))
        yield from _cut(rule, other) if other else [rule]


def _shape(rule: Rule) -> tuple[object, ...]:
    """Two rules with the same shape differ only in their values."""
    return rule.sid, rule.effect, len(rule.clauses), frozenset(each.kind for each in rule.clauses)


def _cut(rule: Rule, other: Rule) -> list[Rule]:
    """An edited statement matches anew only through a value that it has gained, or an exception that it has lost."""
    counterparts = {each.kind: each for each in other.clauses}
    wider = [each for each in rule.clauses if not each.implies(counterparts[each.kind])]
    has_two_of_a_kind = len(counterparts) < len(other.clauses)
    if has_two_of_a_kind or any(each.qualifier or each.operator in (OPAQUE, "Null") for each in wider):
        return [rule]
    parts = []
    for clause in wider:
        was = counterparts[clause.kind]
        if clause.negated:
            cut = was.with_values(_values_not_in(was, clause), negated=False, if_exists=False)
            parts.append(replace(rule, clauses=(*rule.clauses, cut), cut=cut))
        else:
            cut = clause.with_values(_values_not_in(clause, was), if_exists=False)
            parts.append(replace(rule.replacing(clause, cut), cut=cut))
    return parts


def _values_not_in(clause: Clause, other: Clause) -> list[str]:
    new = clause.members - other.members
    return [each for each in clause.values if each in new or (clause.patterns.fold and each.lower() in new)]
