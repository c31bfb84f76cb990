"""The values to try for a policy variable's key, and what rules say once the key is bound to one of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from . import principals, variables
from .clauses import PRINCIPAL, ApiRequest, Clause, Rule, Value, lacking
from .samples import Hints, guesses, typical_value

_GUESSES_FROM_ONE_SOURCE = 8
_ANY_USER = "arn:*:iam::*:user/"
_USER_ID = "aws:userid"
# A made-up aws:userid, and the callers whom it suits.
_USER_IDS = {"AROAEXAMPLEID:example": "arn:*:iam::*:role/*", "AIDAEXAMPLEID": f"{_ANY_USER}*"}


@dataclass(frozen=True)
class Binding:
    """The requests in which the key `name` has this value, or is missing."""

    name: str
    value: str | None

    def applied_to(self, rules: Sequence[Rule]) -> list[Rule]:
        """Rules that mean the same for these requests, and have no variable for the key."""
        return [self._substituted(rule) if self.name in rule.variable_keys else rule for rule in rules]

    def _substituted(self, rule: Rule) -> Rule:
        clauses = []
        for clause in rule.clauses:
            if clause.substitutes and self.name in clause.variable_keys:
                texts = (variables.substituted(each, self.name, self.value) for each in clause.values)
                values = [each for each in texts if each is not None]
                clause = clause.with_values(values, substitutes=any("${" in each for each in values))
            clauses.append(clause)
        return Rule(tuple(clauses), rule.effect, rule.sid)

    def rule_on_the_key(self) -> Rule:
        if self.value is None:
            return Rule(lacking([self.name]))
        return Rule((Clause(self.name, "StringEquals", (self.value,)),))

    def rules_on_the_caller(self) -> list[Rule]:
        """aws:username is the name of the IAM user who calls. No other caller has one."""
        if self.name == principals.USERNAME and self.value is None:
            test = Clause(principals.ARN, "ArnLike", (f"{_ANY_USER}*",), negated=True)
        elif self.name == principals.USERNAME and self.value:
            user = variables.escaped(self.value)
            test = Clause(principals.ARN, "ArnLike", (_ANY_USER + user, f"{_ANY_USER}*/{user}"), substitutes=True)
        elif self.name == _USER_ID and self.value in _USER_IDS:
            test = Clause(principals.ARN, "ArnLike", (_USER_IDS[self.value],))
        else:
            return []
        return [Rule((test,))]


def every_value(name: str, wanted: Sequence[Clause]) -> list[str | None] | None:
    """All the values that the key can have, if `wanted` holds it to a list. None in that list is the missing key."""
    lists = [values for clause in wanted if (values := _listed_by(clause, name)) is not None]
    return min(lists, key=len, default=None)


def _listed_by(clause: Clause, name: str) -> list[str | None] | None:
    if clause.negated or clause.qualifier:
        return None
    if clause.operator == PRINCIPAL:
        return _of_named_callers(clause.values, name)
    if clause.name != name or not clause.is_certain:
        return None
    if clause.operator == "Null":
        return None if "false" in map(str.lower, clause.values) else [None]
    if clause.scale or clause.patterns.globs or clause.patterns.fold or "" in clause.patterns.literals:
        return None
    values: list[str | None] = list(clause.patterns.literals)
    if clause.if_exists:
        values.append(None)
    return values


def _of_named_callers(names: Sequence[str], name: str) -> list[str | None] | None:
    if name == principals.ACCOUNT and "*" not in names:
        return list(dict.fromkeys(principals.derived(name, each) for each in names))
    if name == principals.USERNAME and "*" not in names and not any(map(principals.is_root, names)):
        # A user also stands for the federated users that it makes, and they have no name.
        return [*filter(None, map(principals.username_of, names)), None]
    return None


def likely_values(
    name: str, wanted: Sequence[Clause], avoided: Sequence[Clause], near_miss: ApiRequest, hints: Hints
) -> Iterator[str | None]:
    """Guesses for a key that can have any value. `near_miss` is a request that fits if the variables are ignored."""
    asked_for = (_value_in(name, each) for each in _guesses_in(_dimension_of(name), wanted, avoided, hints))
    candidates = itertools.chain(
        [_value_in(name, near_miss.get(_dimension_of(name)))],
        _fresh_values(name),
        asked_for,
        _values_that_fit(name, wanted, avoided, near_miss, hints),
    )
    seen = set()
    for value in candidates:
        if value is not None and value not in seen and variables.can_have(name, value):
            seen.add(value)
            yield value
    yield None


def _fresh_values(name: str) -> list[str]:
    """Two, so that one differs from what another key has been given."""
    if name.endswith(("account", "owner")):
        return [principals.STRANGER, "888888888888"]
    if name.endswith("orgid"):
        return ["o-example0001", "o-example0002"]
    if name == _USER_ID:
        return list(_USER_IDS)
    typical = typical_value(name)
    return [typical, "other"] if typical == "example" else [typical]


def _values_that_fit(
    name: str, wanted: Sequence[Clause], avoided: Sequence[Clause], near_miss: ApiRequest, hints: Hints
) -> Iterator[str | None]:
    """Those that make a text with the variable match what other clauses ask for in the same place."""
    with_variable = (each for each in (*wanted, *avoided) if name in each.variable_keys)
    for clause in itertools.islice(with_variable, _GUESSES_FROM_ONE_SOURCE):
        templates = [each for each in clause.values if each in clause.variable_values][:_GUESSES_FROM_ONE_SOURCE]
        for sample in (near_miss.get(clause.dimension), *_guesses_in(clause.dimension, wanted, avoided, hints)):
            if text := _value_in(clause.name, sample):
                yield from (variables.value_that_fits(each, name, text) for each in templates)


def _guesses_in(dimension: str, wanted: Sequence[Clause], avoided: Sequence[Clause], hints: Hints) -> Iterator[Value]:
    def plain_tests(clauses: Sequence[Clause]) -> list[Clause]:
        return [each.without_variables for each in clauses if each.dimension == dimension and each.is_modelled]

    return itertools.islice(
        guesses(dimension, plain_tests(wanted), plain_tests(avoided), hints), _GUESSES_FROM_ONE_SOURCE
    )


def _dimension_of(name: str) -> str:
    return PRINCIPAL if name in principals.DERIVED_KEYS else name


def _value_in(name: str, sample: Value) -> str | None:
    """The key's value, given one from its dimension."""
    if not isinstance(sample, str):
        return None
    return principals.derived(name, sample) if name in principals.DERIVED_KEYS else sample


def as_real_request(request: ApiRequest, names: Sequence[str]) -> ApiRequest | None:
    """With the caller's aws:username if a variable needs it. None if a key in `names` has a value that it cannot."""
    if principals.USERNAME in names:
        username = principals.username_of(str(request[PRINCIPAL]))
        request = {principals.USERNAME: username, **request}
        if request[principals.USERNAME] != username:
            return None
    for name in names:
        value = _value_in(name, request.get(_dimension_of(name)))
        if value is not None and not variables.can_have(name, value):
            return None
    return request
