"""Checks one statement from a playbook against the grammar, and undoes what YAML did to it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from .._errors import TaskError, suggest
from .accounts import account_id_or_other, check_embedded, is_account_key
from .document import PRINCIPAL_ELEMENTS, Statement, as_list
from .grammar import ELEMENTS, OPERATORS, PRINCIPAL_TYPES, Dialect
from .text import minify, scalar_text

_ACTION = re.compile(r"\*|[\w*?-]+:[\w*?-]+")


def restore_null_operator(statement: Statement) -> Statement:
    """YAML reads an unquoted `Null:` as nothing, which reaches us as the key "null"."""
    condition = statement.get("Condition")
    if not isinstance(condition, dict) or "null" not in condition or "Null" in condition:
        return statement
    return {**statement, "Condition": {"Null" if key == "null" else key: tests for key, tests in condition.items()}}


def checked(statement: Statement, dialect: Dialect) -> Statement:
    """The statement as it will be sent, in the user's spelling."""
    try:
        _check_sid(statement["Sid"], dialect)
        _check_elements(statement, dialect)
        return {
            element: _element(element, value, dialect)
            for element, value in restore_null_operator(statement).items()
            if (element, value) != ("Condition", {})
        }
    except TaskError as error:
        raise TaskError(f"Statement {statement['Sid']!r}: {error}") from None


def check_names(mapping: dict[str, Any], known: tuple[str, ...], noun: str) -> None:
    for name in mapping:
        if name not in known:
            hint = suggest(name, known) or f" Use one of: {', '.join(known)}."
            raise TaskError(f"{name!r} is not {noun}.{hint}")


def _check_sid(sid: str, dialect: Dialect) -> None:
    if dialect.is_iam and not re.fullmatch("[A-Za-z0-9]+", sid):
        allowed = re.sub("[^A-Za-z0-9]", "", sid) or "MyStatement"
        raise TaskError(f"IAM accepts only the letters A-Z, a-z and digits in a Sid. Use, for example, {allowed!r}.")
    if not sid.isprintable():
        raise TaskError("The Sid holds a line break or another invisible character. Remove it.")


def _check_elements(statement: Statement, dialect: Dialect) -> None:
    check_names(statement, ELEMENTS, "a statement element")
    if "Effect" not in statement:
        raise TaskError("Effect is missing. Add Allow or Deny.")
    for element, needed in (("Principal", dialect.has_principal), ("Action", True), ("Resource", dialect.has_resource)):
        given = [name for name in (element, "Not" + element) if name in statement]
        if given and not needed:
            raise TaskError(f"A statement in {dialect.noun} takes no {given[0]}. Remove it.")
        if needed and not given:
            raise TaskError(f"{element} is missing. Every statement in {dialect.noun} needs one.")
        if len(given) > 1:
            raise TaskError(f"{element} and Not{element} exclude each other. Keep one.")


def _element(element: str, value: Any, dialect: Dialect) -> Any:
    if element == "Sid":
        return value
    if element == "Effect":
        effect = scalar_text(value).strip()
        check_names({effect: None}, ("Allow", "Deny"), "an Effect")
        return effect
    if element in PRINCIPAL_ELEMENTS:
        return _principal(element, value, dialect)
    if element == "Condition":
        return _condition(value)
    return _each(value, element, _action if element.endswith("Action") else _resource)


def _each(values: Any, where: str, clean: Callable[[Any, str], Any]) -> Any:
    if values == []:
        raise TaskError(f"{where} is an empty list. Give at least one value, or use state: absent.")
    for value in as_list(values):
        if value is None:
            raise TaskError(f"{where} has no value. Give one; a literal null needs quotes.")
        if isinstance(value, (list, dict)):
            raise TaskError(f"{where} takes a value or a flat list of values, not {minify(value)[:80]}.")
    return [clean(value, where) for value in values] if isinstance(values, list) else clean(values, where)


def _action(value: Any, where: str) -> str:
    action = scalar_text(value).strip()
    if not _ACTION.fullmatch(action):
        raise TaskError(f"{where} {action!r} is not of the form service:Action. Give several as a list.")
    return action


def _resource(value: Any, where: str) -> str:
    resource = scalar_text(value)
    # An object key can end in a space, but a line break comes from a YAML block.
    resource = resource.lstrip().rstrip("\r\n")
    if resource != "*" and not resource.startswith("arn:"):
        raise TaskError(f'{where} {resource!r} is neither an ARN nor "*". Give the full ARN.')
    check_embedded(resource, where)
    return resource


def _principal(element: str, principal: Any, dialect: Dialect) -> Any:
    if dialect.is_iam and element == "NotPrincipal":
        raise TaskError("A trust policy takes no NotPrincipal. Use Principal with a Condition.")
    if principal == "*":
        if dialect.is_iam:
            raise TaskError('A trust policy refuses Principal: "*". Name the principals under AWS or Service.')
        return principal
    if not isinstance(principal, dict) or not principal:
        raise TaskError(f'{element} must be "*" or a mapping, such as {{AWS: "111122223333"}}.')
    check_names(principal, PRINCIPAL_TYPES, "a type of principal")
    return {
        kind: _each(values, f"{element}.{kind}", _aws_principal if kind == "AWS" else _named_principal)
        for kind, values in principal.items()
    }


def _aws_principal(value: Any, where: str) -> str:
    return _named_principal(account_id_or_other(value, where), where)


def _named_principal(value: Any, where: str) -> str:
    name = scalar_text(value).strip()
    if not name:
        raise TaskError(f"{where} holds an empty value. Check the variable that it comes from.")
    check_embedded(name, where)
    return name


def _condition(condition: Any) -> dict[str, Any]:
    if not isinstance(condition, dict):
        raise TaskError("Condition must be a mapping, such as {StringEquals: {key: value}}.")
    cleaned = {}
    for operator, tests in condition.items():
        if operator not in OPERATORS:
            raise TaskError(f"{operator!r} is not a condition operator.{suggest(operator, sorted(OPERATORS))}")
        if not isinstance(tests, dict) or not tests:
            raise TaskError(f"Condition.{operator} must map at least one condition key to its values.")
        if len({key.lower() for key in tests}) < len(tests):
            raise TaskError(f"Condition.{operator} has one key twice, in different letter case. Keep one.")
        cleaned[operator] = {
            key: _each(
                values,
                f"Condition.{operator}.{key}",
                account_id_or_other if is_account_key(key) and not operator.endswith("Null") else _condition_value,
            )
            for key, values in tests.items()
        }
    return cleaned


def _condition_value(value: Any, where: str) -> Any:
    check_embedded(scalar_text(value), where)
    return value
