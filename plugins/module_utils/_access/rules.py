"""From a policy to its rules."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._policy.document import (
    CURRENT_VERSION,
    OPERATORS,
    Policy,
    Statement,
    as_list,
    base_operator,
    name_of,
    statements_of,
)
from .._policy.document import ELEMENTS as KNOWN_ELEMENTS
from .._policy.text import scalar_text
from . import principals, scales
from .clauses import ELEMENTS, OPAQUE, PRINCIPAL, RESOURCE, Clause, Rule
from .patterns import WILDCARD


class KnownRules:
    """What has been read so far. Equal clauses become one object, so what the search learns of one holds for all."""

    def __init__(self) -> None:
        # By the identity of a statement, and whether its policy has variables.
        self.by_statement: dict[tuple[int, bool], list[Rule]] = {}
        self._clauses: dict[tuple[object, ...], Clause] = {}

    def with_shared_clauses(self, rule: Rule) -> Rule:
        clauses = (self._clauses.setdefault((each.key, each.kind, each.values), each) for each in rule.clauses)
        return Rule(tuple(clauses), rule.effect, rule.sid)


class Exemption(enum.Enum):
    """What NotPrincipal has to list to exempt a caller. AWS's guide, simulators and users' reports differ."""

    # Its account, its role or itself.
    ANY_LEVEL = enum.auto()
    # Its role or itself. An account stands for its root user alone.
    BY_NAME = enum.auto()
    # Its account, its role and itself.
    EVERY_LEVEL = enum.auto()


@dataclass(frozen=True)
class Reading:
    partition: str = "aws"
    # The account that owns the resource, where an Allow for the account only delegates. Several if that is not known.
    own_accounts: frozenset[str] = frozenset()
    # AWS's guide says that a * in a Resource can match a colon, which two of its samples contradict.
    star_crosses_colons: bool = False
    exemption: Exemption = Exemption.ANY_LEVEL

    def rules(self, policy: Policy, known: KnownRules) -> list[Rule]:
        """One for each statement, or two if it both delegates and grants."""
        substitutes = (policy or {}).get("Version") == CURRENT_VERSION
        rules = []
        for statement in statements_of(policy):
            key = (id(statement), substitutes)
            if key not in known.by_statement:
                rule = known.with_shared_clauses(self.rule(statement, substitutes=substitutes))
                known.by_statement[key] = list(self._delegating_apart(rule))
            rules += known.by_statement[key]
        return rules

    def rule(self, statement: Statement, *, substitutes: bool = False) -> Rule:
        clauses = []
        for element, value in statement.items():
            if element == "Condition" and _is_condition(value):
                for operator, tests in value.items():
                    clauses += [_condition(operator, key, values, substitutes) for key, values in tests.items()]
            elif element.removeprefix("Not") in ELEMENTS:
                clauses.append(self._element(element, value, substitutes))
            elif element == "Condition" or element not in KNOWN_ELEMENTS:
                clauses.append(_opaque(element, element, value))
        effect = statement.get("Effect")
        if effect not in ("Allow", "Deny"):
            clauses.append(_opaque("Effect", "Effect", effect))
        return Rule(tuple(clauses), "Deny" if effect == "Deny" else "Allow", name_of(statement))

    def _element(self, element: str, value: Any, substitutes: bool) -> Clause:
        name = element.removeprefix("Not")
        texts = tuple(self._principals(value)) if name == PRINCIPAL else _texts(value)
        if _is_unreadable(texts):
            return _opaque(element, element, value)
        if element == "NotPrincipal" and self.exemption is Exemption.EVERY_LEVEL:
            texts = tuple(principals.named_at_every_level(texts))
        return Clause(
            name,
            name,
            texts,
            negated=name != element,
            substitutes=substitutes and name == RESOURCE and _has_variable(texts),
            crosses_colons=self.star_crosses_colons,
            exactly=element == "NotPrincipal" and self.exemption is not Exemption.ANY_LEVEL,
        )

    def _delegating_apart(self, rule: Rule) -> Iterator[Rule]:
        clause = rule.listed(PRINCIPAL)
        if not self.own_accounts or rule.effect != "Allow" or not clause:
            yield rule
            return
        own_roots = {principals.root_of(account, self.partition) for account in self.own_accounts}
        delegating = [name for name in clause.values if name in own_roots]
        granting = [name for name in clause.values if name not in own_roots]
        if granting:
            yield rule.replacing(clause, clause.with_values(granting))
        if delegating:
            iam_allows = Clause(principals.IAM_ALLOWS, "Bool", ("true",))
            yield rule.replacing(clause, clause.with_values(delegating), iam_allows)

    def _principals(self, element: Any) -> Iterator[str]:
        by_kind = element if isinstance(element, dict) else {"AWS": element}
        for kind, names in by_kind.items():
            yield from (principals.principal_text(kind, name, self.partition) for name in _texts(names))


def _condition(operator: str, key: str, values: Any, substitutes: bool) -> Clause:
    texts, name = _texts(values), base_operator(operator).replace("Not", "")
    variables = substitutes and _has_variable(texts)
    on_text = name.startswith(("String", "Arn"))
    unmodelled = scales.scale_of(name) and key.lower() in principals.DERIVED_KEYS
    # AWS's guide does not say which of the two decides for a missing key, and simulators differ.
    unclear = (name == "Null" and ":" in operator) or bool(re.fullmatch("ForAnyValue:.*IfExists", operator))
    if operator not in OPERATORS or _is_unreadable(texts) or (variables and not on_text) or unmodelled or unclear:
        return _opaque(key, operator, values)
    return Clause(
        key,
        name,
        texts,
        negated="Not" in operator,
        if_exists=operator.endswith("IfExists"),
        qualifier=operator.rpartition(":")[0],
        substitutes=variables,
    )


def _opaque(key: str, operator: str, value: Any) -> Clause:
    return Clause(key, OPAQUE, _texts(value), qualifier=operator)


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(scalar_text, as_list(values))))


def _has_variable(texts: tuple[str, ...]) -> bool:
    return any("${" in each for each in texts)


def _is_unreadable(texts: tuple[str, ...]) -> bool:
    """Whether they hold one of the characters that `patterns` keeps for its wildcards."""
    return bool(WILDCARD.search("".join(texts)))


def _is_condition(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(each, dict) for each in value.values())
