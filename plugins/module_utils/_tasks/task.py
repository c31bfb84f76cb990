"""Parameters in, result out. The only code that knows AnsibleModule."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .._errors import TaskError
from .._runtime import Runtime
from .options import Spec

Params = Mapping[str, Any]
Result = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """What a module accepts and does."""

    options: Spec
    perform: Callable[[Params, Runtime], Result]

    def argument_spec(self) -> Spec:
        return copy.deepcopy(self.options)

    def run(self, params: Params, runtime: Runtime) -> Result:
        """The result, of a failure too. Warnings stay in `runtime`."""
        try:
            result = self.perform(params, runtime)
        except TaskError as error:
            result = {"changed": False, **error.fields, "failed": True, "msg": str(error)}
        # ansible-core masks secrets in a result, but not every release does in a warning.
        for secret in (params["secret_key"], params["session_token"], (params["assume_role"] or {}).get("external_id")):
            if secret:
                runtime.warnings[:] = [warning.replace(secret, "********") for warning in runtime.warnings]
        if params["debug_botocore_endpoint_logs"]:
            result["resource_actions"] = sorted(runtime.actions)
        return result

    def run_as_module(self) -> None:
        module = AnsibleModule(argument_spec=self.argument_spec(), supports_check_mode=True)
        runtime = Runtime(check_mode=module.check_mode, diff_mode=module._diff, progress=module.log)
        result = self.run(module.params, runtime)
        for warning in runtime.warnings:
            module.warn(warning)
        if result.pop("failed", False):
            module.fail_json(**result)
        module.exit_json(**result)
