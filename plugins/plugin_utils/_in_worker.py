"""The action of every module: run its task in the controller's worker, where that gives the same result.

It saves packing the module, starting Python and importing botocore, which is nearly all of a task's time.
"""

from __future__ import annotations

import gc
import json
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from ansible import constants
from ansible.module_utils.common import json as ansible_json
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.parameters import remove_values
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action.normal import ActionModule as NormalAction
from ansible.release import __version__ as ansible_version
from ansible.utils.display import Display

from ..module_utils._aws.connection import has_usable_botocore
from ..module_utils._aws.models import preload
from ..module_utils._runtime import Runtime
from ..module_utils._tasks.task import Result, Task

SWITCH = "sharedpolicy_in_worker"
_CORE = tuple(int(part) for part in ansible_version.split(".")[:2])
# macOS kills a forked process that touches its proxy settings, as botocore does.
_POSSIBLE = sys.platform != "darwin" and has_usable_botocore()
# Read once, when a process starts, so setting them later would have no effect.
_START_UP_VARIABLES = ("PYTHON", "LD_", "OPENSSL_")


class InWorkerAction(NormalAction):  # type: ignore[misc]
    module: ClassVar[Task]

    def __init_subclass__(cls, *, module: Task, services: tuple[str, ...]) -> None:
        super().__init_subclass__()
        cls.module = module
        if _POSSIBLE:
            # The controller imports an action before it forks, so every worker inherits this.
            with _collector_paused():
                preload(services)

    def run(self, tmp: object = None, task_vars: dict[str, Any] | None = None) -> Result:
        result = self._run_here(task_vars or {}) if self._is_local(task_vars or {}) else None
        return super().run(tmp, task_vars) if result is None else result

    def _is_local(self, task_vars: dict[str, Any]) -> bool:
        """Whether the module would run as this user, on this machine, in this Python."""
        task, connection = self._task, self._connection
        if not _POSSIBLE or connection.transport != "local" or task.async_val or task.become or connection.become:
            return False
        if not boolean(self._templar.template(task_vars.get(SWITCH, True))):
            return False
        if task.delegate_to:
            task_vars = task_vars.get("ansible_delegated_vars", {}).get(task.delegate_to, {})
        setting = constants.config.get_config_value("INTERPRETER_PYTHON", variables=task_vars)
        interpreter = str(self._templar.template(setting)).strip()
        if interpreter.startswith("auto"):
            interpreter = task_vars.get("ansible_facts", {}).get("discovered_interpreter_python", "")
        # The directory counts too: a virtual environment's Python is a link to one with other packages.
        return os.path.dirname(interpreter) == os.path.dirname(sys.executable) and os.path.realpath(
            interpreter
        ) == os.path.realpath(sys.executable)

    def _run_here(self, task_vars: dict[str, Any]) -> Result | None:
        """None leaves the task to the module. Nothing has been sent by then."""
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        arguments = _as_the_module_gets_them(self._task.args)
        if arguments is None or any(name.startswith(_START_UP_VARIABLES) for name in environment):
            return None
        # Keeps the collector from walking, and so copying, all that the worker has inherited.
        gc.freeze()
        # Or botocore's own messages, which at debug level hold credentials, would reach Ansible's log.
        logging.getLogger("botocore").setLevel(logging.WARNING)
        with _surroundings(environment, self._loader.get_basedir()):
            validated = ArgumentSpecValidator(self.module.argument_spec()).validate(arguments)
            # Each ansible-core words these its own way, so the module reports them.
            if validated.error_messages or validated._warnings:
                return None
            runtime = Runtime(check_mode=bool(self._task.check_mode), diff_mode=bool(self._task.diff))
            if not self._task.no_log:
                runtime.progress = lambda message: Display().display(f"[{task_vars['inventory_hostname']}] {message}")
            result = self.module.run(validated.validated_parameters, runtime)
        if runtime.warnings:
            result["warnings"] = runtime.warnings
        if _CORE < (2, 22):  # From then on, ansible-core masks secrets by itself.
            result = remove_values(result, validated._no_log_values)
        if _CORE < (2, 19):  # Until then, text from AWS would be run as a template unless it is marked.
            from ansible.utils.unsafe_proxy import wrap_var

            result = wrap_var(result)
        return result


def _as_the_module_gets_them(arguments: Mapping[str, Any]) -> dict[str, Any] | None:
    """Through the same JSON encoder, which turns dates, vaulted text and the key `Null` into strings."""
    try:
        if _CORE < (2, 19):
            text = json.dumps(arguments, cls=ansible_json.AnsibleJSONEncoder, vault_to_text=True)
        else:
            encoder = ansible_json.get_module_encoder("legacy", ansible_json.Direction.CONTROLLER_TO_MODULE)
            text = json.dumps(arguments, cls=encoder)
        return dict(json.loads(text))
    except (TypeError, ValueError, RecursionError):
        return None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """botocore's models are a great many objects and no garbage, so collecting while they load is wasted."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@contextmanager
def _surroundings(environment: Mapping[str, Any], directory: str) -> Iterator[None]:
    """The variables and working directory that the local connection gives a module."""
    earlier = {name: os.environ.get(name) for name in environment}
    earlier_directory = os.getcwd()
    try:
        os.environ.update({name: str(value) for name, value in environment.items()})
        os.chdir(directory)
        yield
    finally:
        os.chdir(earlier_directory)
        for name, value in earlier.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
