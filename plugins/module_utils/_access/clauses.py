"""A statement as a conjunction of clauses, each of which tests one dimension of a request."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Union

from . import principals, scales, variables
from .budget import Budget
from .patterns import ANY, FIELD_ANY, FIELD_ONE, ONE, Patterns

# The dimensions beside the condition keys, which are in lower case.
PRINCIPAL, ACTION, RESOURCE = ELEMENTS = ("Principal", "Action", "Resource")
# An operator that is not modelled. Such a clause may hold or not, whatever the request.
OPAQUE = "Opaque"
# In one dimension: nothing, a text, or the several texts of a key that has several.
Value = Union[str, tuple[str, ...], None]
# By dimension.
ApiRequest = dict[str, Value]

# arn:partition:service:region:account
_FIELDS_BEFORE_THE_RESOURCE = 5
_PLAIN_TOKEN = re.compile("[*?:]")
_TOKEN = re.compile(f"{variables.REFERENCE.pattern}|[*?:]")
_WITH_WILDCARDS = (ACTION, RESOURCE, "StringLike", "ArnLike", "ArnEquals")


@dataclass(frozen=True, eq=False)
class Clause:
    # An element, or a condition key as it is spelled.
    key: str
    # An element, or an operator without Not, IfExists and its qualifier.
    operator: str
    values: tuple[str, ...]
    negated: bool = False
    if_exists: bool = False
    qualifier: str = ""
    # Whether ${...} is a variable, which it is not in Version 2008-10-17.
    substitutes: bool = False
    # Whether a wildcard in a Resource's first five fields can match a colon.
    crosses_colons: bool = False
    # Whether an account's root stands for itself alone.
    exactly: bool = False

    @cached_property
    def name(self) -> str:
        return self.key if self.operator in ELEMENTS else self.key.lower()

    @cached_property
    def dimension(self) -> str:
        return PRINCIPAL if self.name in principals.DERIVED_KEYS else self.name

    @cached_property
    def kind(self) -> tuple[object, ...]:
        """What the clause is apart from its values, so that two versions of one test can be paired."""
        return self.name, self.operator, self.negated, self.if_exists, self.qualifier, self.substitutes, self.exactly

    @cached_property
    def members(self) -> frozenset[str]:
        return frozenset(map(str.lower, self.values) if self.operator == ACTION else self.values)

    @cached_property
    def variable_values(self) -> frozenset[str]:
        """Those of its values that hold a policy variable."""
        if not self.substitutes:
            return frozenset()
        return frozenset(each for each in self.values if "${" in each and variables.has_variable(each))

    @cached_property
    def variable_keys(self) -> dict[str, str]:
        """The keys that its variables stand for, from lower case to how they are spelled."""
        texts = (each for each in self.values if each in self.variable_values) if self.substitutes else ()
        return {variable.name: variable.key for text in texts for variable in variables.variables_in(text)}

    @property
    def is_modelled(self) -> bool:
        return self.operator != OPAQUE

    @property
    def is_certain(self) -> bool:
        """Whether the value in its own dimension is enough to tell if it holds."""
        return self.is_modelled and not self.variable_values

    @cached_property
    def scale(self) -> str:
        return scales.scale_of(self.operator)

    @cached_property
    def bounds(self) -> list[Any]:
        return [bound for each in self.values if (bound := scales.parsed(self.scale, each)) is not None]

    @cached_property
    def patterns(self) -> Patterns:
        """A variable matches all that it could stand for."""
        fold = self.operator in (ACTION, "Bool", "StringEqualsIgnoreCase")
        values = list(self.values)
        if self.substitutes and principals.ACCOUNT in self.variable_keys:
            values += [variables.substituted(each, principals.ACCOUNT, principals.ANONYMOUS) or "" for each in values]
        return Patterns(map(self.pattern_of, values), fold=fold)

    @cached_property
    def patterns_in_dimension(self) -> Patterns:
        is_derived = self.name in principals.DERIVED_KEYS
        return principals.as_principals(self.name, self.patterns) if is_derived else self.patterns

    @cached_property
    def without_variables(self) -> Clause:
        """What is left of it if no value with a variable matches."""
        if not self.variable_values:
            return self
        return self.with_values([each for each in self.values if each not in self.variable_values])

    @property
    def asks_for_one_of_its_values(self) -> bool:
        """Whether a key that is present, with one value, passes only by matching one of `values`."""
        return not self.negated and self.operator != "Null"

    @property
    def needs_its_key(self) -> bool:
        """Whether it asks for one of its values, and fails for a request that lacks the key."""
        return self.asks_for_one_of_its_values and not self.if_exists and self.qualifier != "ForAllValues"

    def with_values(self, values: list[str], **changes: Any) -> Clause:
        return replace(self, values=tuple(values), **changes)

    def asking_for(self, values: list[str]) -> Clause:
        """A test that its key has one of these values.

        It keeps the operator, so that the search sees at once that one covers the other.
        """
        qualifier = "ForAnyValue" if self.qualifier else ""
        return self.with_values(values, negated=False, if_exists=False, qualifier=qualifier)

    def implies(self, other: Clause) -> bool:
        """Whether `other` holds wherever this does, as far as their text shows."""
        if self.kind != other.kind:
            return False
        if self.operator == OPAQUE:
            return self.members == other.members
        return other._values_lie_within(self) if self.negated else self._values_lie_within(other)

    def is_ruled_out_by(self, other: Clause) -> bool:
        """Whether it asks for one of some values, and `other` for none of them. As far as their text shows."""
        are_opposites = (self.name, self.operator) == (other.name, other.operator) and other.negated
        if not are_opposites or self.negated or self.if_exists or self.qualifier or other.qualifier:
            return False
        return self.substitutes == other.substitutes and self._values_lie_within(other)

    def _values_lie_within(self, other: Clause) -> bool:
        if self.members <= other.members:
            return True
        if not other.substitutes or self.operator not in _WITH_WILDCARDS:
            return False
        rest = self.members - other.members
        return all(any(variables.lies_under(each, wider) for wider in other.variable_values) for each in rest)

    def excludes(self, other: Clause, budget: Budget) -> bool:
        """Whether no request can pass both, as far as the beginnings of their values show."""
        comparable = self._is_plain_element and other._is_plain_element and self.name == other.name
        return comparable and self.patterns.start_apart(other.patterns, budget)

    @cached_property
    def _is_plain_element(self) -> bool:
        has_alias = self.operator == PRINCIPAL and any(map(principals.is_temporary, self.values))
        return self.operator in ELEMENTS and not (self.negated or has_alias)

    def holds(self, value: Value, budget: Budget) -> bool:
        budget.spend(2)
        if self.name in principals.DERIVED_KEYS:
            value = principals.derived(self.name, str(value))
        if self.operator == "Null":
            return str(value is None).lower() in map(str.lower, self.values)
        if value is None:
            return self.if_exists or self.needs_every_value
        if isinstance(value, str):
            return self._matches(value, budget) != self.negated
        results = (self._matches(each, budget) != self.negated for each in value)
        return all(results) if self.needs_every_value else any(results)

    @property
    def needs_every_value(self) -> bool:
        return self.qualifier == "ForAllValues" if self.qualifier else self.negated

    def _matches(self, text: str, budget: Budget) -> bool:
        if self.scale:
            budget.spend(8 + len(self.values) // 2)
            return scales.compares(self.operator, text, self.bounds)
        if self.operator == PRINCIPAL:
            return any(self.patterns.match(alias, budget) for alias in principals.aliases(text))
        return self.patterns.match(text, budget)

    def pattern_of(self, value: str) -> str:
        """One of its values, with the wildcards of `patterns` in place of its own and of its variables."""
        if self.operator == PRINCIPAL:
            return value if self.exactly else principals.pattern_of(value)
        if "*" not in value and "?" not in value and "$" not in value:
            return value
        has_wildcards = self.operator in _WITH_WILDCARDS
        has_fields = self.operator.startswith("Arn") or (self.operator == RESOURCE and not self.crosses_colons)
        colons = 0

        def translated(found: re.Match[str]) -> str:
            nonlocal colons, has_fields
            token = found[0]
            if token in variables.ESCAPES:
                return variables.ESCAPES[token]
            if token.startswith("${"):
                # A variable's value may hold colons, so there is no telling in which field the rest is.
                has_fields = False
                return variables.pattern_for(token)
            if token == ":":
                colons += 1
            if token == ":" or not has_wildcards:
                return token
            in_field = has_fields and colons < _FIELDS_BEFORE_THE_RESOURCE
            if token == "?":
                return FIELD_ONE if in_field else ONE
            return FIELD_ANY if in_field and found.end() < len(found.string) else ANY

        return (_TOKEN if self.substitutes else _PLAIN_TOKEN).sub(translated, value)


def lacking(keys: Iterable[str]) -> tuple[Clause, ...]:
    """The tests that a request has none of these keys."""
    return tuple(Clause(key, "Null", ("true",)) for key in keys)


@dataclass(frozen=True, eq=False)
class Rule:
    clauses: tuple[Clause, ...]
    effect: str = "Deny"
    sid: str = ""
    # For a part of a statement, the clause that singles it out.
    cut: Clause | None = None

    @cached_property
    def signature(self) -> tuple[object, ...]:
        return self.effect, frozenset((each.kind, each.members) for each in self.clauses)

    @cached_property
    def is_certain(self) -> bool:
        return all(each.is_certain for each in self.clauses)

    @cached_property
    def variable_keys(self) -> dict[str, str]:
        return {name: key for each in self.clauses if each.substitutes for name, key in each.variable_keys.items()}

    @cached_property
    def delegates(self) -> bool:
        """Whether it applies only where the caller's own IAM policies allow the request."""
        return any(each.key == principals.IAM_ALLOWS for each in self.clauses)

    @cached_property
    def conditions(self) -> list[Clause]:
        """The tests in its statement's Condition that are modelled."""
        tests = (each for each in self.clauses if each.operator not in (*ELEMENTS, OPAQUE))
        return [each for each in tests if each.key != principals.IAM_ALLOWS]

    @cached_property
    def principal_names(self) -> tuple[str, ...]:
        """Those under its Principal. Empty for a NotPrincipal."""
        named = (each for each in self.clauses if each.operator == PRINCIPAL and not each.negated)
        return tuple(name for each in named for name in each.values)

    @cached_property
    def widest(self) -> Rule:
        """The rule at its widest: it matches every request that the statement may match."""
        known = [each for each in self.clauses if each.is_modelled]
        return replace(self, clauses=tuple(each.without_variables if each.negated else each for each in known))

    @cached_property
    def narrowest(self) -> Rule | None:
        """The rule at its narrowest: it matches only requests that the statement is sure to match."""
        if not all(each.is_modelled for each in self.clauses):
            return None
        return replace(self, clauses=tuple(each if each.negated else each.without_variables for each in self.clauses))

    def element(self, name: str) -> Clause | None:
        """Its clause on this element. Of several the last, since a part of a statement adds a narrower one."""
        return next((each for each in reversed(self.clauses) if each.name == name), None)

    def listed(self, name: str) -> Clause | None:
        """Its Principal, Action or Resource. None for a NotPrincipal, NotAction or NotResource."""
        clause = self.element(name)
        return clause if clause and not clause.negated else None

    def replacing(self, old: Clause, *new: Clause) -> Rule:
        return replace(self, clauses=(*(each for each in self.clauses if each is not old), *new))
