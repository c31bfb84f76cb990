"""The one question: is there a request that matches these rules, and none of those?"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from .budget import Budget, Spent
from .clauses import ELEMENTS, Clause, Rule, Value
from .samples import Hints, every_class, guesses

# By dimension.
Request = dict[str, Value]
# A value for each set of rules that one can rule out, as a bit for each rule.
_Options = dict[int, Value]


@dataclass(frozen=True)
class Answer:
    # False only if it is proven that there is none.
    possible: bool
    # None if there is none, or if that cannot be decided.
    example: Request | None = None


class Search:
    """For requests that match none of `avoided`."""

    def __init__(self, avoided: Sequence[Rule], hints: Hints, budget: Budget) -> None:
        self._avoided, self._hints, self._budget = avoided, hints, budget
        self._hopeful: dict[frozenset[Clause], _Solver] = {}

    def also_avoiding(self, more: Sequence[Rule]) -> Search:
        return Search([*self._avoided, *more], self._hints, self._budget)

    def find(self, *wanted: Rule) -> Answer:
        clauses = [clause for rule in wanted for clause in rule.clauses]
        try:
            self._budget.next_question()
            elements = [each for each in clauses if each.operator in ELEMENTS]
            if any(one.excludes(other, self._budget) for one, other in itertools.combinations(elements, 2)):
                return Answer(False)
            implied = self._implied(clauses)
            if any(implied.issuperset(rule.clauses) for rule in self._avoided):
                return Answer(False)
            sure = [narrowest for rule in wanted if (narrowest := rule.narrowest)]
            if len(sure) == len(wanted) and (example := self._wary.solve(sure)) is not None:
                return Answer(True, example)
            if all(rule.is_certain for rule in (*wanted, *self._avoided)):
                return Answer(False)
            return Answer(self._hoping(implied).solve([rule.widest for rule in wanted]) is not None)
        except Spent:
            return Answer(True)

    @cached_property
    def _wary(self) -> _Solver:
        return self._solver(rule.widest for rule in self._avoided)

    @cached_property
    def _by_kind(self) -> dict[object, list[Clause]]:
        found: dict[object, list[Clause]] = {}
        for clause in (clause for rule in self._avoided for clause in rule.clauses):
            found.setdefault(clause.kind, []).append(clause)
        return found

    def _implied(self, clauses: list[Clause]) -> set[Clause]:
        pairs = [(ours, other) for ours in clauses for other in self._by_kind.get(ours.kind, ())]
        self._budget.spend(len(clauses) + (len(pairs) + len(self._avoided)) // 2)
        return {other for ours, other in pairs if ours.implies(other)}

    def _hoping(self, implied: set[Clause]) -> _Solver:
        """What is not modelled goes our way, unless a wanted rule says the very same."""
        settled = frozenset(each for each in implied if not each.is_certain)
        if settled not in self._hopeful:
            rules = (
                replace(rule, clauses=tuple(e for e in rule.clauses if e not in settled)) for rule in self._avoided
            )
            self._hopeful[settled] = self._solver(narrowest for rule in rules if (narrowest := rule.narrowest))
        return self._hopeful[settled]

    def _solver(self, avoided: Iterable[Rule]) -> _Solver:
        self._budget.spend(sum(5 + len(rule.clauses) for rule in self._avoided))
        return _Solver(list(avoided), self._hints, self._budget)


class _Solver:
    def __init__(self, avoided: list[Rule], hints: Hints, budget: Budget) -> None:
        self._hints, self._budget = hints, budget
        self._all = (1 << len(avoided)) - 1
        self._clauses: dict[str, list[tuple[int, Clause]]] = {name: [] for name in ELEMENTS}
        for number, rule in enumerate(avoided):
            for clause in rule.clauses:
                self._clauses.setdefault(clause.dimension, []).append((1 << number, clause))
        self._known: dict[tuple[object, ...], _Options] = {}

    def solve(self, rules: list[Rule]) -> Request | None:
        """Guesses come first. Every class of a dimension is worked out only to prove that nothing was missed."""
        wanted: dict[str, tuple[Clause, ...]] = dict.fromkeys(self._clauses, ())
        for clause in (clause for rule in rules for clause in rule.clauses):
            wanted[clause.dimension] = (*wanted.get(clause.dimension, ()), clause)
        options = {}
        for name, clauses in wanted.items():
            options[name] = self._options(name, clauses, exact=False) or self._options(name, clauses, exact=True)
            if not options[name]:
                return None
        if (request := self._combine(options)) is not None:
            return request
        gave_up = False
        for name, clauses in wanted.items():
            if self._can_rule_out(name) not in options[name]:
                try:
                    more = self._options(name, clauses, exact=True)
                except Spent:
                    gave_up = True
                    continue
                if more.keys() - options[name].keys():
                    options[name] = {**options[name], **{k: v for k, v in more.items() if k not in options[name]}}
                    if (request := self._combine(options)) is not None:
                        return request
        if gave_up:
            raise Spent
        return None

    def _can_rule_out(self, dimension: str) -> int:
        return sum({bit for bit, _clause in self._clauses.get(dimension, [])})

    def _options(self, dimension: str, wanted: tuple[Clause, ...], *, exact: bool) -> _Options:
        budget, key = self._budget, (dimension, wanted, exact)
        budget.spend(1)
        if key not in self._known:
            avoided, best = self._clauses.get(dimension, []), self._can_rule_out(dimension)
            others = [clause for _bit, clause in avoided]
            budget.spend(20 + len(others))
            values = (
                every_class(dimension, wanted, others, self._hints, budget)
                if exact
                else guesses(dimension, wanted, others, self._hints)
            )
            options: _Options = {}
            for value in values:
                if all(clause.holds(value, budget) for clause in wanted):
                    options.setdefault(sum({bit for bit, each in avoided if not each.holds(value, budget)}), value)
                    if best in options:
                        break
            self._known[key] = options
        return self._known[key]

    def _combine(self, options: dict[str, _Options]) -> Request | None:
        """Depth first over the dimensions, with the rules that still match as a mask."""
        names = list(options)
        within_reach = [0]
        for name in reversed(names):
            within_reach.append(within_reach[-1])
            for mask in options[name]:
                within_reach[-1] |= mask
        stack: list[tuple[int, tuple[Value, ...]]] = [(self._all, ())]
        seen = set()
        while stack:
            live, chosen = stack.pop()
            depth = len(chosen)
            if live & ~within_reach[len(names) - depth] or (depth, live) in seen:
                continue
            if depth == len(names):
                return dict(zip(names, chosen))
            seen.add((depth, live))
            self._budget.spend((2 + depth // 50) * len(options[names[depth]]))
            stack += [(live & ~mask, (*chosen, value)) for mask, value in reversed(options[names[depth]].items())]
        return None
