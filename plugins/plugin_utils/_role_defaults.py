"""Fails the role where `module_defaults` for a single module name an account, lock or guard that the role lacks.

The role edits the same policies as these modules, but takes only the defaults for the groups. Going on could write in
another account, under another lock, or without a guard.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ..module_utils._errors import TaskError, listing
from ..module_utils._lock.backends import inherit
from ..module_utils._onboarding.values import VARIABLE
from ..module_utils._policy.typed_lists import phrases_in
from ._defaults import ModuleDefaults, Options, connection_in

# For each module, the role's variables for the lock of the policies that this module can edit.
_LOCK_VARIABLES = {
    "s3_policy_statement": ("lock",),
    "resource_policy_statement": ("lock",),
    "iam_policy_statement": ("lock", "account_lock"),
    "iam_policy_attach": (),
}
_LIMITS = ("trusted", "approved")
# The role's variable that replaces an option.
_VARIABLE_FOR = {"assume_role": "central_assume_role", "expected_account": "central_account"}


def check_the_role_lacks_nothing(options: Options, defaults: ModuleDefaults) -> None:
    """`options` are those of the role's task, with all the defaults that it takes."""
    variables = check_type_dict(options.get("answers") or {})
    for module in _LOCK_VARIABLES:
        theirs = defaults.for_module_only(module, _LIMITS)
        lacking = [*_lacking_connection(theirs, options, variables), *_lacking_guards(theirs, options, variables)]
        if any(_lacks_the_lock(theirs, options, variables.get(name)) for name in _LOCK_VARIABLES[module]):
            lacking.append("lock")
        if lacking:
            key = f"sharedpolicy.aws.{module}"
            raise TaskError(
                f"The module_defaults for {key} set {listing(lacking)}, which the role does not take from there. "
                "Nothing was changed. Move that to the module_defaults for group/sharedpolicy.aws.statements, or use "
                f"the role's variables, such as {VARIABLE}central_assume_role, {VARIABLE}lock and {VARIABLE}refuse. "
                f"If it is not meant for the role, put the role in a block with module_defaults: {{{key}: {{}}}}"
            )


def _lacking_connection(theirs: Options, options: Options, variables: Mapping[str, Any]) -> Iterator[str]:
    ours = connection_in(options)
    for name, value in connection_in(theirs).items():
        is_replaced = name in _VARIABLE_FOR and str(variables.get(_VARIABLE_FOR[name]) or "").strip()
        if value != ours.get(name) and not is_replaced:
            yield name


def _lacking_guards(theirs: Options, options: Options, variables: Mapping[str, Any]) -> Iterator[str]:
    if _refused(theirs) - _refused(options) - _refused(variables):
        yield "refuse"
    for name in _LIMITS:
        if name in theirs and name not in variables and theirs[name] != options.get(name):
            yield name


def _refused(options: Mapping[str, Any]) -> set[str]:
    return set(phrases_in(options.get("refuse") or [], "refuse"))


def _lacks_the_lock(theirs: Options, options: Options, variable: object) -> bool:
    """Whether the module's `lock`, laid between the play's and the role's variable, would make a difference."""
    own, plays = check_type_dict(variable or {}), check_type_dict(options.get("lock") or {})
    return inherit(own, inherit(theirs.get("lock", {}), plays)) != inherit(own, plays)
