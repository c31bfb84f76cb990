"""Finds a request for rules that are fully modelled, so that each clause looks at one dimension alone.

A dimension is the principal, the action, the resource or one condition key. A request escapes an avoided rule as soon
as one of its values fails one of that rule's clauses. So there are two steps:

1. In each dimension, collect values that pass the wanted clauses, and note which avoided rules each one escapes.
2. Pick one value in each dimension, so that together they escape every avoided rule.

A few guesses are usually enough for step 1. Only if they fail is one value taken from every class that the clauses
tell apart, which is slow, but proves that nothing was missed.
"""

from __future__ import annotations

from .budget import Budget, Spent
from .clauses import ELEMENTS, ApiRequest, Clause, Rule, Value
from .samples import Hints, every_class, guesses

# From a set of avoided rules, as a mask with one bit for each, to a value that escapes just those.
_Options = dict[int, Value]


class Solver:
    def __init__(self, avoided: list[Rule], hints: Hints, budget: Budget) -> None:
        self._hints, self._budget = hints, budget
        self._every_rule = (1 << len(avoided)) - 1
        # By dimension, each clause with the bit of its rule.
        self._clauses: dict[str, list[tuple[int, Clause]]] = {name: [] for name in ELEMENTS}
        for number, rule in enumerate(avoided):
            for clause in rule.clauses:
                self._clauses.setdefault(clause.dimension, []).append((1 << number, clause))
        self._known_options: dict[tuple[object, ...], _Options] = {}

    def solve(self, rules: list[Rule]) -> ApiRequest | None:
        """None if it is proven that no request matches all of `rules` and none of the avoided ones."""
        wanted = self._by_dimension(rules)
        options = {}
        for name, clauses in wanted.items():
            options[name] = self._options(name, clauses, exact=False) or self._options(name, clauses, exact=True)
            if not options[name]:
                return None
        return self._combine(options) or self._solve_exactly(wanted, options)

    def guess(self, rules: list[Rule]) -> ApiRequest | None:
        """Tries only guessed values. That is quick, but None does not prove that there is no request."""
        wanted = self._by_dimension(rules)
        return self._combine({name: self._options(name, clauses, exact=False) for name, clauses in wanted.items()})

    def _by_dimension(self, rules: list[Rule]) -> dict[str, tuple[Clause, ...]]:
        wanted: dict[str, tuple[Clause, ...]] = dict.fromkeys(self._clauses, ())
        for rule in rules:
            for clause in rule.clauses:
                wanted[clause.dimension] = (*wanted.get(clause.dimension, ()), clause)
        return wanted

    def _solve_exactly(self, wanted: dict[str, tuple[Clause, ...]], options: dict[str, _Options]) -> ApiRequest | None:
        """Completes `options` one dimension at a time, and stops at the first request."""
        gave_up = False
        for name, clauses in wanted.items():
            if self._rules_that_test(name) in options[name]:
                continue  # No value can escape more.
            try:
                exact = self._options(name, clauses, exact=True)
            except Spent:
                gave_up = True
                continue
            if new := {escaped: value for escaped, value in exact.items() if escaped not in options[name]}:
                options[name] = {**options[name], **new}
                if request := self._combine(options):
                    return request
        if gave_up:
            raise Spent
        return None

    def _rules_that_test(self, dimension: str) -> int:
        """As a mask. The set drops a rule's repeated bit, so the sum is a bitwise or."""
        return sum({bit for bit, _clause in self._clauses.get(dimension, [])})

    def _options(self, dimension: str, wanted: tuple[Clause, ...], *, exact: bool) -> _Options:
        budget, key = self._budget, (dimension, wanted, exact)
        budget.spend(1)
        if key in self._known_options:
            return self._known_options[key]
        avoided, best = self._clauses.get(dimension, []), self._rules_that_test(dimension)
        others = [clause for _bit, clause in avoided]
        budget.spend(20 + len(others))
        if exact:
            values = every_class(dimension, wanted, others, self._hints, budget)
        else:
            values = guesses(dimension, wanted, others, self._hints)
        options: _Options = {}
        for value in values:
            if all(clause.holds(value, budget) for clause in wanted):
                escaped = sum({bit for bit, clause in avoided if not clause.holds(value, budget)})
                options.setdefault(escaped, value)
                if escaped == best:
                    break
        self._known_options[key] = options
        return options

    def _combine(self, options: dict[str, _Options]) -> ApiRequest | None:
        """Depth first over the dimensions, keeping track of the avoided rules that still match."""
        names = list(options)
        # At each depth, the rules that the dimensions from there on could still escape.
        escapable = [0] * (len(names) + 1)
        for depth in reversed(range(len(names))):
            escapable[depth] = escapable[depth + 1]
            for escaped in options[names[depth]]:
                escapable[depth] |= escaped
        stack: list[tuple[int, tuple[Value, ...]]] = [(self._every_rule, ())]
        seen = set()
        while stack:
            matching, chosen = stack.pop()
            depth = len(chosen)
            if matching & ~escapable[depth] or (depth, matching) in seen:
                continue
            if depth == len(names):
                return dict(zip(names, chosen))
            seen.add((depth, matching))
            choices = options[names[depth]]
            self._budget.spend((2 + depth // 50) * len(choices))
            stack += [(matching & ~escaped, (*chosen, value)) for escaped, value in reversed(choices.items())]
        return None
