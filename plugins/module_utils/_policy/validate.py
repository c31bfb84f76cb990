"""Checks one statement from a playbook against the grammar, and undoes what YAML did to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from .._errors import TaskError, escaped, quoted, suggest
from .accounts import account_id_or_other, check_embedded, is_account_key, is_unquoted, unquoted_warning
from .canonical import Canon
from .dialect import Dialect
from .document import ELEMENTS, OPERATORS, PRINCIPAL_ELEMENTS, PRINCIPAL_TYPES, Statement, as_list, name_of, sid_of
from .jinja import unrendered
from .lists import all_paths, operator_of, values_at, with_values
from .text import scalar_text, trimmed, visible

# IAM has stored actions with stray spaces.
_ACTION = re.compile(r"\*|[\w*?-]+ *: *[\w*?-]+")
_SEVERAL_ARNS = re.compile(r"(?s)\s*arn:.*[\s,;]arn:[\w*-]+:")
_SEVERAL_IDS_OR_ADDRESSES = re.compile(r"[0-9a-f.:/]{7,}([\s,;]+[0-9a-f.:/]{7,})+[,;]?")
_KEY_THAT_ENDS_IN_A_SPACE = re.compile(r"arn:[^:]*:s3:[^/]*/.*[^*\s] +")
_ARN_OR_ID = re.compile(r"arn:\S+|(o|vpce?)-[a-z0-9]+(/\S*)?|[0-9]{12}|[a-z0-9.-]+\.amazonaws\.com")


class Trimmed(str):
    """A value without what cannot be seen. It remembers how it was typed, in case a policy holds that."""

    typed: str


@dataclass(frozen=True)
class Content:
    """Selects stored statements by what they say, for those that a Sid cannot single out."""

    given: Statement
    # As `checked` returns it. If that refuses it, the statement as given, and why.
    statement: Statement
    problem: str = ""

    def matches(self, stored: Statement, canon: Canon) -> bool:
        """Whether `stored` says the same as the statement, as given or as cleaned. Sids are not compared."""
        forms = [restore_null_operator(self.given)]
        if not self.problem:
            forms.append(as_stored(self.statement, stored))
        return canon.without_sid(stored) in map(canon.without_sid, forms)


def content_of(given: Statement, dialect: Dialect) -> Content:
    """`given` need not be valid, since the statements that people want to be rid of often are not."""
    try:
        return Content(given, checked(given, dialect))
    except TaskError as error:
        return Content(given, given, str(error))


def _remembering(clean: Any, typed: Any) -> Any:
    if not isinstance(typed, str) or clean == typed or trimmed(clean) != trimmed(typed):
        return clean
    value = Trimmed(clean)
    value.typed = typed
    return value


def restore_null_operator(statement: Statement) -> Statement:
    """YAML reads an unquoted `Null:` as nothing, which reaches us as the key "null"."""
    condition = statement.get("Condition")
    if not isinstance(condition, dict) or "null" not in condition or "Null" in condition:
        return statement
    return {**statement, "Condition": {"Null" if key == "null" else key: tests for key, tests in condition.items()}}


def checked(statement: Statement, dialect: Dialect) -> Statement:
    """The statement as it will be sent, in the user's spelling."""
    try:
        _check_sid(sid_of(statement), dialect)
        _check_elements(statement, dialect)
        cleaned = {
            element: _element(element, value, dialect)
            for element, value in restore_null_operator(statement).items()
            if (element, value) != ("Condition", {})
        }
        dialect.grammar.check(cleaned)
    except TaskError as error:
        # If the value that the error quotes is Jinja, that is the cause.
        message = " ".join(filter(None, [str(error), unrendered(str(error))]))
        raise TaskError(f"Statement {name_of(statement)!r}: {escaped(message)}") from None
    return cleaned


def doubts(statement: Statement, dialect: Dialect) -> Iterator[str]:
    """Warnings about parts of a checked statement that are sent as they are, but may not do what was meant."""
    resources = as_list(statement.get("Resource", statement.get("NotResource", [])))
    if dialect.grammar.has_resource and not resources:
        yield "It has no Resource, so it may grant nothing. Add one."
    for resource in resources:
        if not _is_resource(resource):
            yield f"The Resource {resource!r} is not an ARN, so it may grant nothing. Give the ARN."
    for action in as_list(statement.get("Action", statement.get("NotAction"))):
        if " " in action:
            yield f"The action {action!r} holds a space, so it may match nothing. Remove the space."
    for path in all_paths(statement):
        if operator_of(path).startswith(("String", "Arn")) and any(map(is_unquoted, values_at(statement, path))):
            yield unquoted_warning(".".join(path))


def as_stored(ours: Statement, stored: Statement) -> Statement:
    """Our statement with each trimmed value as it was typed, where that is how the stored one has it."""
    for path in all_paths(ours):
        values = values_at(ours, path)
        if any(isinstance(each, Trimmed) for each in values):
            held = values_at(stored, path)
            typed = [each.typed if isinstance(each, Trimmed) and each.typed in held else each for each in values]
            ours = with_values(ours, path, typed) if typed != values else ours
    return ours


def check_names(names: Iterable[str], known: tuple[str, ...], noun: str) -> None:
    for name in names:
        if name not in known:
            hint = suggest(name, known) or f" Use one of: {', '.join(known)}."
            raise TaskError(f"{name!r} is not {noun}.{hint}")


def check_printable(name: str, what: str) -> None:
    if not name.isprintable():
        raise TaskError(f"{what} holds a line break or another invisible character: {quoted(name)}. Remove it.")


def _check_sid(sid: str, dialect: Dialect) -> None:
    if dialect.grammar.sids and not re.fullmatch(dialect.grammar.sids.pattern, sid):
        allowed = re.sub("[^A-Za-z0-9]", "", sid)[-64:] or "MyStatement"
        raise TaskError(
            f"A Sid in {dialect.noun} holds only {dialect.grammar.sids.words}. Use, for example, {allowed!r}."
        )
    check_printable(sid, "The Sid")


def _check_elements(statement: Statement, dialect: Dialect) -> None:
    check_names(statement, ELEMENTS, "a statement element")
    if "Effect" not in statement:
        raise TaskError("Effect is missing. Add Allow or Deny.")
    for element, needed in (
        ("Principal", dialect.grammar.has_principal),
        ("Action", True),
        ("Resource", dialect.grammar.has_resource),
    ):
        given = [name for name in (element, "Not" + element) if name in statement]
        if given and not needed:
            raise TaskError(f"A statement in {dialect.noun} takes no {given[0]}. Remove it.")
        if needed and not given and not (element == "Resource" and dialect.grammar.stores_without_resource):
            raise TaskError(f"{element} is missing. Every statement in {dialect.noun} needs one.")
        if len(given) > 1:
            raise TaskError(f"{element} and Not{element} exclude each other. Keep one.")


def _element(element: str, value: Any, dialect: Dialect) -> Any:
    if element == "Sid":
        return value
    if element == "Effect":
        effect = trimmed(value)
        check_names([effect], ("Allow", "Deny"), "an Effect")
        return effect
    if element in PRINCIPAL_ELEMENTS:
        return _principal(element, value)
    if element == "Condition":
        return _condition(value)
    if element.endswith("Action"):
        return _cleaned_values(value, element, _action)
    return _cleaned_values(value, element, _any_resource if dialect.grammar.stores_any_resource else _resource)


def _cleaned_values(values: Any, where: str, clean: Callable[[Any, str], Any]) -> Any:
    if values == []:
        raise TaskError(f"{where} is an empty list. Give at least one value, or skip the task with when.")
    for value in as_list(values):
        if value is None:
            raise TaskError(f"{where} has no value. Give one; a literal null needs quotes.")
        if isinstance(value, (list, dict)):
            raise TaskError(f"{where} takes a value or a flat list of values, with no list or mapping inside.")
        if _SEVERAL_ARNS.match(trimmed(value)):
            raise _several_in_one(where, value)
    cleaned = [_remembering(clean(value, where), value) for value in as_list(values)]
    return cleaned if isinstance(values, list) else cleaned[0]


def _several_in_one(where: str, value: str) -> TaskError:
    return TaskError(f"{where} holds several values in one text, {value!r}. Use a list, with one value to an item.")


def _action(value: Any, where: str) -> str:
    action = trimmed(value)
    if not _ACTION.fullmatch(action):
        raise TaskError(f"{where} {action!r} is not of the form service:Action. Give several as a list.")
    return action


def _resource(value: Any, where: str) -> str:
    resource = _any_resource(value, where)
    if not _is_resource(resource):
        raise TaskError(f'{where} {resource!r} is neither an ARN nor "*". Give the full ARN.')
    return resource


def _any_resource(value: Any, where: str) -> str:
    resource = visible(scalar_text(value)).lstrip().rstrip("\r\n")
    if not _KEY_THAT_ENDS_IN_A_SPACE.fullmatch(resource):
        resource = resource.rstrip()
    if not resource:
        raise TaskError(f"{where} holds an empty value. Check the variable that it comes from.")
    if "\n" in resource:
        raise _several_in_one(where, resource)
    check_embedded(resource, where)
    return resource


def _is_resource(text: str) -> bool:
    return text == "*" or text.startswith("arn:")


def _principal(element: str, principal: Any) -> Any:
    if principal == "*":
        return principal
    if not isinstance(principal, dict) or not principal:
        raise TaskError(f'{element} must be "*" or a mapping, such as {{AWS: "111122223333"}}.')
    check_names(principal, PRINCIPAL_TYPES, "a type of principal")
    return {
        kind: _cleaned_values(values, f"{element}.{kind}", _aws_principal if kind == "AWS" else _named_principal)
        for kind, values in principal.items()
    }


def _aws_principal(value: Any, where: str) -> str:
    return _named_principal(_account(value, where), where)


def _account(value: Any, where: str) -> str:
    return account_id_or_other(_single_id_or_address(value, where), where)


def _single_id_or_address(value: Any, where: str) -> Any:
    if _SEVERAL_IDS_OR_ADDRESSES.fullmatch(trimmed(value)):
        raise _several_in_one(where, value)
    return trimmed(value) if isinstance(value, str) else value


def _named_principal(value: Any, where: str) -> str:
    name = trimmed(value)
    if not name:
        raise TaskError(f"{where} holds an empty value. Check the variable that it comes from.")
    if "\n" in name:
        raise _several_in_one(where, name)
    check_printable(name, where)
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
        for key in tests:
            if visible(key) != key:
                raise TaskError(f"The condition key {quoted(key)} holds an invisible character. Type it again.")
        cleaned[operator] = {
            key: _cleaned_values(values, f"Condition.{operator}.{key}", _cleaner(operator, key))
            for key, values in tests.items()
        }
    return cleaned


def _cleaner(operator: str, key: str) -> Callable[[Any, str], Any]:
    if is_account_key(key) and not operator.endswith("Null"):
        return _account
    return _single_id_or_address if "IpAddress" in operator else _condition_value


def _condition_value(value: Any, where: str) -> Any:
    if not isinstance(value, str):
        return value
    # Spaces can be part of other text, such as a tag's value.
    text = trimmed(value) if _ARN_OR_ID.fullmatch(trimmed(value)) else visible(value)
    check_embedded(text, where)
    return text
