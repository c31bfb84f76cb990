"""What happens to a task's arguments before Ansible validates them. The action of every module calls it.

An argument spec cannot take a short form and a mapping and still mask part of that mapping. Ansible's validation is
also slow on large input, crashes on deep input, and does not say which item of a list is wrong.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common import arg_spec
from ansible.module_utils.parsing.convert_bool import boolean

from .._errors import TaskError, errors_start_with, suggest
from .._policy.bounds import check_options
from .._policy.document import as_list
from .._policy.text import parse_json, trimmed
from .._policy.typed_lists import principals_in
from .._policy.undo import is_undo_item
from .layers import CONNECTION_NAMES
from .specs import ITEM, POLICY_TO_VISIT, Spec, item_name

# Options of the single modules that people carry over to an item.
_NAMED_BY_ARN = ("bucket", "name", "role", "user", "group", "trust", "managed_policy")
_NAME_THE_ACCOUNT = ("assume_role", "expected_account")
_CREDENTIALS = ("profile", "access_key", "secret_key")


def prepared(module: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    check_options(arguments)
    _check_account_options(arguments)
    result = _with_role_as_mapping(arguments)
    if module == "policy_set":
        if "policies" in result:
            result["policies"] = _items(result["policies"], ITEM)
        if "prune" in result and not isinstance(result["prune"], Mapping):
            # `prune: true` is short for the default scope.
            is_on = _is_on(result.pop("prune"))
            if is_on:
                result["prune"] = {}
    if module in ("policy_revoke", "restore_step") and "policies" in result:
        result["policies"] = _items(result["policies"], POLICY_TO_VISIT)
    return result


def validate(spec: Spec, options: Mapping[str, Any], what: str) -> dict[str, Any]:
    """For options that Ansible does not validate itself."""
    result = arg_spec.ArgumentSpecValidator(spec).validate(dict(options))
    if result.error_messages:
        raise TaskError(f"{what}: {result.error_messages[0].rstrip('.')}.")
    return dict(result.validated_parameters)


def _with_role_as_mapping(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """`assume_role: ARN` is short for `assume_role: {arn: ARN}`."""
    role = arguments.get("assume_role")
    if not isinstance(role, str):
        return dict(arguments)
    # Ansible reads JSON and key=value pairs as a mapping. A role's name can hold an equals sign too.
    is_mapping = role.lstrip().startswith("{") or ("=" in role and not role.lstrip().startswith("arn:"))
    return dict(arguments) if is_mapping else {**arguments, "assume_role": {"arn": role}}


def _is_on(prune: object) -> bool:
    try:
        return bool(boolean(prune))
    except TypeError:
        raise TaskError(
            "prune is neither true, false nor a scope such as {regions: [eu-west-1]}. Check its variable."
        ) from None


def _items(policies: object, spec: Spec) -> list[dict[str, Any]]:
    if policies is None or (isinstance(policies, str) and not policies.strip()):
        raise TaskError("policies has no value. Check the variable that it comes from. For none, write policies: [].")
    if isinstance(policies, str):
        is_names = re.match(r"[\[' ]*\w", trimmed(policies)) and "{" not in policies
        policies = principals_in(policies, "policies") if is_names else parse_json(policies, "policies")
    validator = arg_spec.ArgumentSpecValidator(spec)
    items = []
    for number, given in enumerate(as_list(policies), 1):
        with errors_start_with(f"{item_name(number)}: "):
            items.append(_item(given, spec, validator))
    return items


def _item(given: object, spec: Spec, validator: arg_spec.ArgumentSpecValidator) -> dict[str, Any]:
    if isinstance(given, str) and trimmed(given).startswith("arn:"):
        return {"arn": given}
    if not isinstance(given, Mapping):
        if spec is ITEM:
            raise TaskError("It must be a mapping, with arn and either statements, attach or detach.")
        raise TaskError("It must be an ARN, such as arn:aws:s3:::example-logs, or a mapping with arn.")
    if not _may_come_from_undo(given):
        _check_account_options(given)
    given = {CONNECTION_NAMES.get(name) or str(name): value for name, value in given.items()}
    for name in given:
        if name in spec:
            continue
        if name in _NAMED_BY_ARN:
            hint = " Name the policy by its ARN, in arn."
        else:
            hint = suggest(name, spec) or " ansible-doc lists the options."
        raise TaskError(f"{name!r} is not an option of an item.{hint}")
    item = _with_role_as_mapping(given)
    if errors := validator.validate(item).error_messages:
        raise TaskError(f"{errors[0].rstrip('.')}.")
    return item


def _may_come_from_undo(item: Mapping[str, Any]) -> bool:
    """In an item of a stored `undo`, a null means "not the task's".

    An item that only attaches or detaches looks the same from a playbook. It acts only in the account of its ARN.
    """
    if "edits" in item:
        return all(isinstance(each, dict) and is_undo_item(each) for each in as_list(item["edits"]))
    return ("attach" in item or "detach" in item) and "statement" not in item and "statements" not in item


def _check_account_options(given: Mapping[str, Any]) -> None:
    """Refuses the options of a task or an item if they leave in doubt which account it is for.

    A variable with no value would otherwise leave the task to whatever credentials the environment has.
    """
    spellings = _spellings(given)
    blank = [name for name, spelling in spellings.items() if _is_blank(given[spelling])]
    has_other_account_option = any(name in spellings and name not in blank for name in _NAME_THE_ACCOUNT + _CREDENTIALS)
    for name in blank:
        if name in _NAME_THE_ACCOUNT or (name in _CREDENTIALS and not has_other_account_option):
            raise TaskError(
                f"{spellings[name]} has no value, so the task could act in the wrong account. Check the variable that "
                "it comes from. If that may be empty, add | default(omit, true) to it."
            )


def _spellings(given: Mapping[str, Any]) -> dict[str, str]:
    """The name under which each connection option is given.

    To Ansible an alias counts for more than the option, even if the alias is the play's and the option is the task's.
    """
    spellings: dict[str, str] = {}
    for spelling, name in CONNECTION_NAMES.items():
        if spelling in given:
            first = spellings.setdefault(name, spelling)
            if given[first] != given[spelling]:
                raise TaskError(
                    f"{first} and {spelling} are one option, and have different values. Write it the same way in the "
                    "task and in module_defaults."
                )
    return spellings


def _is_blank(value: object) -> bool:
    return not (trimmed(value) if isinstance(value, str) else value)
