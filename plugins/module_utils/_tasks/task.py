"""Parameters in, result out. The only code that knows AnsibleModule."""

from __future__ import annotations

import copy
import select
from collections.abc import Callable
from dataclasses import dataclass

from ansible.module_utils import basic

from .._errors import TaskError
from .._options.resolve import resolved
from .._options.specs import Params, Spec
from .._report.entries import NOTES_FIELD, RESULT_FIELD, masked
from .._report.masking import Secrets, remember_values
from .._report.output import as_one_line, fit_to_show
from .._report.result import Result, has_stopped
from .._runtime import Runtime

# Under this name the action passes in what earlier tasks of the run have declared, and takes out what this one does.
DECLARED = "_sharedpolicy_declared"


@dataclass(frozen=True)
class Task:
    """What a module accepts and does."""

    options: Spec
    perform: Callable[[Params, Runtime], Result]
    # Given the masked result and the plain one, it restores the fields that hold only ids and names. An external id
    # is often an account's id, and masking it would hide that account too.
    unmask: Callable[[Result, Result], None] | None = None
    writes: bool = False
    # The options for which a null means "not given", although it fails other modules.
    may_be_null: tuple[str, ...] = ()

    def argument_spec(self) -> Spec:
        return copy.deepcopy(self.options)

    def run(self, params: Params, runtime: Runtime, given: Params) -> Result:
        """Returns the result, also if the task fails. Warnings stay in `runtime`.

        `given` is the options before validation, which hides a null and turns a number into text.
        """
        # `Secrets` reads the no_log values before this task adds its own, so that its hidden_msg keeps those.
        secrets, report_progress = Secrets(params), runtime.progress
        runtime.progress = lambda message: report_progress(as_one_line(secrets.masked_for_people(message)))
        if runtime.no_log:
            remember_values(params)
        try:
            result = self.perform(resolved(self.options, params, given, runtime.warn, self.may_be_null), runtime)
            if not has_stopped(result):
                runtime.previews.keep()
        except TaskError as error:
            result = {"changed": False, **error.fields, "failed": True, "msg": str(error)}
        if runtime.other_writes:
            result["changed"] = True
        if self.writes and result.get("failed") and (runtime.check_mode or not result["changed"]):
            opening, newline, rest = result["msg"].partition("\n")
            result["msg"] = f"{opening} Nothing was changed.{newline}{rest}"

        # Masking comes first, while no secret has been cut short.
        result = self._masked(result, secrets)
        if "msg" in result:
            result["msg"] = fit_to_show(result["msg"])
        for texts in (runtime.warnings, runtime.plan_notes):
            named = map(runtime.naming_the_subject, texts)
            texts[:] = [as_one_line(secrets.masked_for_people(each)) for each in named]
        if runtime.declared and not has_stopped(result):
            result[DECLARED] = list(runtime.declared.values())
        if runtime.no_log:
            _hide_messages(result, runtime)
        if self.writes:
            result[NOTES_FIELD] = list(runtime.plan_notes)
        if params["debug_botocore_endpoint_logs"]:
            result["resource_actions"] = sorted(runtime.actions)
        return result

    def run_as_module(self) -> None:
        given, spec = basic._load_params(), self.argument_spec()
        # ansible-test imports a module with no parameters, to read its options.
        if DECLARED in (given or {}):
            spec[DECLARED] = {"type": "raw"}
        module = basic.AnsibleModule(argument_spec=spec, supports_check_mode=True)
        runtime = Runtime(module.check_mode, module._diff, module.no_log, abandoned=_no_one_reads_our_output)
        runtime.declared_earlier = module.params.pop(DECLARED, [])
        if not module.no_log:
            runtime.progress = module.log
        result = self.run(module.params, runtime, given)
        for warning in runtime.warnings:
            module.warn(warning)
        if self.unmask:
            # Ansible's own masking would hide what `unmask` has restored, so it is switched off. Ansible adds the
            # options to the result, so those are masked here instead.
            module.params = Secrets(module.params).masked(module.params)
            module.no_log_values.clear()
        if result.pop("failed", False):
            module.fail_json(**result)
        module.exit_json(**result)

    def _masked(self, result: Result, secrets: Secrets) -> Result:
        entries = result.pop(RESULT_FIELD, [])
        safe: Result = secrets.masked(result)
        if self.unmask:
            self.unmask(safe, result)
        if self.writes:
            safe[RESULT_FIELD] = [masked(each, secrets.masked_for_people).as_data() for each in entries]
        return secrets.masked_where_shown(safe)


def _hide_messages(result: Result, runtime: Runtime) -> None:
    """Ansible shows warnings and errors even under no_log, and ours can quote a policy."""
    if runtime.warnings:
        result["hidden_warnings"] = list(runtime.warnings)
        runtime.warnings[:] = ["A task with no_log has warnings. Register it, and look at its hidden_warnings."]
    runtime.plan_notes[:] = runtime.warnings
    if result.get("failed"):
        result["hidden_msg"] = result["msg"]
        result["msg"] = "A task with no_log has failed. Register it, and look at its hidden_msg."


def _no_one_reads_our_output() -> bool:
    """Whether stdout has lost its reader, as it does when Ansible's worker or its connection to this host ends."""
    poller = select.poll()
    poller.register(1, 0)  # Errors and hang-ups are reported without being asked for.
    return any(events & (select.POLLERR | select.POLLHUP) for _descriptor, events in poller.poll(0))
