from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._action import Action

# A play sets these for the whole group of statement modules, and they mean nothing for a read.
_GUARDS = ("refuse", "accept", "trusted", "approved", "max_removals")


class ActionModule(Action, module="policy_statement_info", services=("dynamodb",), writes=False):
    def take_the_plays_defaults(self, task_vars: Mapping[str, Any]) -> None:
        self._task.args = {name: value for name, value in self._task.args.items() if name not in _GUARDS}
        super().take_the_plays_defaults(task_vars)
