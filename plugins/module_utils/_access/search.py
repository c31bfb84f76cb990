"""The one question: is there a request that matches the wanted rules, and none of the avoided ones?

The `Solver` answers that exactly, but only for clauses that look at one part of a request. A policy variable ties two
parts together, and an operator that is not modelled could mean anything. So a search goes through these steps, and
stops at the first that decides:

1. The text alone can show that there is none, as when an avoided rule asks for no more than the wanted ones.
2. The worst case: wanted rules match as little as they might, and avoided rules as much. A request that is found even
   so is an example. For most policies the worst case is the only one, and finding none is a proof.
3. The best case, which is the reverse. If no request is found even so, that is a proof.
4. Case by case: give one variable's key a value, put that value in the variable's place, and search again. Any case
   can give an example. The cases give a proof only if the wanted rules hold the key to a list, and all were tried.

What none of them decides within the budget is "possible", without an example.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from .bindings import Binding, as_real_request, every_value, likely_values
from .budget import Budget, Spent
from .clauses import ELEMENTS, ApiRequest, Clause, Rule
from .keys import has_one_value
from .samples import Hints
from .solver import Solver

# Each variable multiplies the cases to try. One question must not use up the steps of the others on them.
_MOST_FAILED_GUESSES = 40


@dataclass(frozen=True)
class Answer:
    # False only if it is proven that there is none.
    possible: bool
    # None if there is none, or if that cannot be decided.
    example: ApiRequest | None = None


class Search:
    """For requests that match none of `avoided`."""

    def __init__(self, avoided: Sequence[Rule], hints: Hints, budget: Budget) -> None:
        self._avoided, self._hints, self.budget = avoided, hints, budget
        self._best_case_solvers: dict[frozenset[Clause], Solver] = {}
        self._bound_searches: dict[Binding, Search] = {}

    def avoiding(self, more: Sequence[Rule]) -> Search:
        """A search that avoids these as well, and spends from the same budget."""
        return Search([*self._avoided, *more], self._hints, self.budget)

    def find(self, *wanted: Rule) -> Answer:
        try:
            self.budget.next_question()
            return self._answer(wanted)
        except Spent:
            return Answer(possible=True)

    def _answer(self, wanted: Sequence[Rule]) -> Answer:
        clauses = [clause for rule in wanted for clause in rule.clauses]
        if self._contradict_each_other(clauses):
            return Answer(possible=False)
        implied = self._implied_by(clauses)
        if any(implied.issuperset(rule.clauses) for rule in self._avoided):
            return Answer(possible=False)
        if self._is_certain and all(rule.is_certain for rule in wanted):
            example = self._worst_case_solver.solve(list(wanted))
            return Answer(possible=example is not None, example=example)

        lists = {name: every_value(name, clauses) for name in self._keys_to_bind(wanted)}
        for name, values in lists.items():
            if values is not None and len(values) == 1:
                # With only one case, nothing is gained by approximating first. The rules already test the key.
                binding = Binding(name, values[0])
                return self._answer_given(binding, [*wanted, *binding.rules_on_the_caller()])
        if example := self._in_the_worst_case(wanted):
            return Answer(possible=True, example=example)
        near_miss = self._best_case_solver(implied).solve([rule.widest for rule in wanted])
        if near_miss is None:
            return Answer(possible=False)
        for name, values in lists.items():
            if values is not None:
                return self._case_by_case(name, values, wanted, can_prove=True)
        if not lists:
            return Answer(possible=True)
        name = next(iter(lists))
        guessed = likely_values(name, clauses, self._avoided_clauses, near_miss, self._hints)
        return self._case_by_case(name, guessed, wanted, can_prove=False)

    def _contradict_each_other(self, clauses: list[Clause]) -> bool:
        elements = [each for each in clauses if each.operator in ELEMENTS]
        if any(one.excludes(other, self.budget) for one, other in itertools.combinations(elements, 2)):
            return True
        # The solver sees opposites by itself, unless they have variables.
        with_variables = [each for each in clauses if each.substitutes]
        return any(one.is_ruled_out_by(other) for one, other in itertools.permutations(with_variables, 2))

    def _implied_by(self, clauses: list[Clause]) -> set[Clause]:
        """The avoided rules' clauses that hold wherever these do."""
        pairs = [(ours, other) for ours in clauses for other in self._avoided_by_kind.get(ours.kind, ())]
        self.budget.spend(len(clauses) + (len(pairs) + len(self._avoided)) // 2)
        return {other for ours, other in pairs if ours.implies(other)}

    def _in_the_worst_case(self, wanted: Sequence[Rule]) -> ApiRequest | None:
        narrowest = [rule.narrowest for rule in wanted if rule.narrowest]
        if len(narrowest) < len(wanted):
            return None
        request = self._worst_case_solver.solve(narrowest)
        return as_real_request(request, self._variable_keys(wanted)) if request else None

    def _case_by_case(
        self, name: str, values: Iterable[str | None], wanted: Sequence[Rule], *, can_prove: bool
    ) -> Answer:
        for value in values:
            binding = Binding(name, value)
            held_to_it = [*wanted, binding.rule_on_the_key(), *binding.rules_on_the_caller()]
            answer = self._answer_given(binding, held_to_it)
            if answer.example:
                return answer
            if answer.possible:
                can_prove = False
            if not can_prove:
                self.budget.failed_guesses += 1
                if self.budget.failed_guesses >= _MOST_FAILED_GUESSES:
                    break
        return Answer(possible=not can_prove)

    def _answer_given(self, binding: Binding, wanted: Sequence[Rule]) -> Answer:
        """`wanted` has to hold the key to the binding's value."""
        self.budget.spend(20)
        bound = binding.applied_to(wanted)
        if binding.name not in self._avoided_keys:
            return self._answer(bound)
        # If the binding leaves the avoided rules as they are, the same solver and its caches serve every value.
        if all(rule.is_certain for rule in bound):
            request = self._worst_case_solver.guess(bound)
            if request and (example := as_real_request(request, self._avoided_keys)):
                return Answer(possible=True, example=example)
        if binding not in self._bound_searches:
            self._bound_searches[binding] = Search(binding.applied_to(self._avoided), self._hints, self.budget)
        return self._bound_searches[binding]._answer(bound)

    def _variable_keys(self, wanted: Sequence[Rule]) -> list[str]:
        """Those of the wanted rules come first, as they are sure to matter."""
        return list(dict.fromkeys([*(name for rule in wanted for name in rule.variable_keys), *self._avoided_keys]))

    def _keys_to_bind(self, wanted: Sequence[Rule]) -> list[str]:
        """A service's key that is tested as a set may have several values, and then it is no variable."""
        names = self._variable_keys(wanted)
        if all(map(has_one_value, names)):
            return names
        clauses = (clause for rule in (*wanted, *self._avoided) for clause in rule.clauses)
        sets = {each.name for each in clauses if each.qualifier}
        return [name for name in names if has_one_value(name) or name not in sets]

    @cached_property
    def _is_certain(self) -> bool:
        return all(rule.is_certain for rule in self._avoided)

    @cached_property
    def _avoided_clauses(self) -> list[Clause]:
        return [clause for rule in self._avoided for clause in rule.clauses]

    @cached_property
    def _avoided_keys(self) -> list[str]:
        return list(dict.fromkeys(name for rule in self._avoided for name in rule.variable_keys))

    @cached_property
    def _avoided_by_kind(self) -> dict[object, list[Clause]]:
        found: dict[object, list[Clause]] = {}
        for clause in self._avoided_clauses:
            found.setdefault(clause.kind, []).append(clause)
        return found

    @cached_property
    def _worst_case_solver(self) -> Solver:
        return self._solver([rule.widest for rule in self._avoided])

    def _best_case_solver(self, implied: set[Clause]) -> Solver:
        """An uncertain clause of an avoided rule fails if it can, but not where a wanted rule says the very same."""
        sure_to_hold = frozenset(each for each in implied if not each.is_certain)
        if sure_to_hold not in self._best_case_solvers:
            rules = [Rule(tuple(each for each in rule.clauses if each not in sure_to_hold)) for rule in self._avoided]
            self._best_case_solvers[sure_to_hold] = self._solver([each.narrowest for each in rules if each.narrowest])
        return self._best_case_solvers[sure_to_hold]

    def _solver(self, avoided: list[Rule]) -> Solver:
        self.budget.spend(sum(5 + len(rule.clauses) for rule in self._avoided))
        return Solver(avoided, self._hints, self.budget)
