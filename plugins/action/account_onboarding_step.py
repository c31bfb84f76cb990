"""In release 1.0.0 the role used the public modules, so a play's module_defaults for those still have to reach it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._onboarding.layouts import PARTS
from ..plugin_utils._action import Action

_STANDS_IN_FOR = {
    "log_bucket": ("s3_policy_statement",),
    "event_bus": ("resource_policy_statement",),
    "kms_key": ("resource_policy_statement",),
    "topic": ("resource_policy_statement",),
    "central_role": ("iam_policy_statement",),
    "accounts": ("iam_policy_statement", "iam_policy_attach"),
}
# A play can set these for all statement modules, but the role's statements are its own.
_NOT_FOR_THE_ROLE = {
    "sid", "statement", "statements", "edits", "state", "on_conflict", "merge", "owner", "exclusive", "replaces",
    "assume_created", "bucket", "name", "arn", "role", "roles", "user", "users", "group", "groups", "trust",
    "inline_policy", "managed_policy", "policy", "policies", "adopt", "expires", "max_removals",
}  # fmt: skip


class ActionModule(Action, module="account_onboarding_step", services=("sts", "s3", "kms", "sns", "iam", "dynamodb")):
    def names(self) -> tuple[str, ...]:
        return (self.module, *_STANDS_IN_FOR.get(self._task.args.get("step"), ()))

    def take_the_plays_defaults(self, task_vars: Mapping[str, Any]) -> None:
        own = self._defaults(self.names(), task_vars)
        if self._task.args.get("step") == "plan":
            # One task cannot connect in several ways, so it goes by what most of the central policies have.
            by_part = {part: self._defaults(_STANDS_IN_FOR[part], task_vars) for part in PARTS}
            in_use = [by_part[part] for part in PARTS if self._task.args["answers"].get(part)] or [{}]
            usual = max(in_use, key=in_use.count)
            own = {**usual, **own, "unplanned": [part for part in PARTS if by_part[part] != usual]}
        options = {**self._task.args, **own}
        self._task.args = {name: value for name, value in options.items() if name not in _NOT_FOR_THE_ROLE}
        super().take_the_plays_defaults(task_vars)

    def _defaults(self, modules: tuple[str, ...], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        options = {}
        for defaults in reversed(list(self.defaults_innermost_first(modules))):
            options.update(self._templar.template(defaults))
        omitted = task_vars.get("omit")
        return {
            name: each for name, each in options.items() if name not in {"lock", *_NOT_FOR_THE_ROLE} and each != omitted
        }
