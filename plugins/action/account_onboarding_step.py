"""A play's module_defaults for the public modules also reach the policies that the role edits in their place."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ..module_utils._locking.settings import inherit
from ..plugin_utils._action import Action

# The role does the work of these modules, so a play's module_defaults for them apply to it.
_STANDS_IN_FOR = ("s3_policy_statement", "resource_policy_statement", "iam_policy_statement", "iam_policy_attach")
# A play can set these for all statement modules, but the role's statements are its own.
_NOT_FOR_THE_ROLE = {
    "sid", "statement", "statements", "edits", "state", "on_conflict", "merge", "owner", "exclusive", "replaces",
    "assume_created", "bucket", "name", "arn", "role", "roles", "user", "users", "group", "groups", "trust",
    "inline_policy", "managed_policy", "policy", "policies", "adopt", "expires", "max_removals",
}  # fmt: skip


class ActionModule(Action, module="account_onboarding_step", services=("sts", "s3", "kms", "sns", "iam", "dynamodb")):
    def take_the_plays_defaults(self, task_vars: Mapping[str, Any]) -> None:
        options = {name: value for name, value in self._task.args.items() if name not in _NOT_FOR_THE_ROLE}
        by_module = {}
        for module in _STANDS_IN_FOR:
            if defaults := self._defaults(module, task_vars):
                by_module[module] = defaults
        if by_module:
            options["by_module"] = by_module
        self._task.args = options
        super().take_the_plays_defaults(task_vars)

    def _defaults(self, module: str, task_vars: Mapping[str, Any]) -> dict[str, Any]:
        """The play's `module_defaults` for one module, with inner layers laid over outer ones."""

        def without_omitted(options: Mapping[str, Any]) -> dict[str, Any]:
            omitted = task_vars.get("omit")
            kept = {name: each for name, each in options.items() if each is None or each != omitted}
            return {name: without_omitted(each) if isinstance(each, Mapping) else each for name, each in kept.items()}

        options: dict[str, Any] = {}
        for defaults in reversed(list(self.defaults_innermost_first((module,)))):
            inner = without_omitted(self._templar.template(defaults))
            lock = inherit(check_type_dict(inner.get("lock") or {}), options.get("lock", {}))
            options.update({**inner, "lock": lock})
        return options
