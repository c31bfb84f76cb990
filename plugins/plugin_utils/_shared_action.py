"""The action of every module. It gives the task the play's defaults, and runs it in the worker or as a module."""

from __future__ import annotations

import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from ansible.plugins.action.normal import ActionModule as NormalAction
from ansible.utils.display import Display

from ..module_utils._errors import TaskError
from ..module_utils._options.arguments import prepared
from ..module_utils._policy.secret_values import hiding_secrets
from ..module_utils._tasks.task import DECLARED
from ._defaults import ModuleDefaults
from ._loading import keeping_bytecode
from ._plan import add_to_the_plan, go_on_if_unfinished, held_to_the_approved_plan
from ._plan_parts import start_the_callback
from ._run_files import DeclaredSoFar, sharing_the_runs_files


class Action(NormalAction):  # type: ignore[misc]
    module: ClassVar[str]
    takes_lock: ClassVar[bool]
    writes: ClassVar[bool]
    # Runs the task in the worker. None if it cannot be loaded.
    shortcut: ClassVar[Any] = None
    # The module's guards, besides refuse and accept.
    limits: ClassVar[tuple[str, ...]] = ("trusted", "approved", "max_removals")

    def __init_subclass__(
        cls, *, module: str, services: tuple[str, ...], takes_lock: bool = True, writes: bool = True
    ) -> None:
        super().__init_subclass__()
        cls.module, cls.takes_lock, cls.writes = module, takes_lock, writes
        try:
            start_the_callback()
        except Exception as error:
            Display().vvv(f"The callback sharedpolicy.aws.plan cannot be started: {error!r}")
        # The controller imports an action before it forks, so every worker inherits what this loads.
        try:
            with keeping_bytecode():
                from ._in_worker import Shortcut

                cls.shortcut = Shortcut(module, services)
        except Exception as error:
            Display().vvv(f"sharedpolicy.aws.{module} will run as a module: {error!r}")

    def run(self, tmp: object = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        given_arguments = self._task.args
        declared = DeclaredSoFar(self._task)
        self.declared_earlier = declared.earlier if self.writes else []
        with sharing_the_runs_files(self._task, task_vars or {}):
            result = self._result(tmp, task_vars or {})
        if self.writes:
            go_on_if_unfinished(result, self._task, task_vars or {})
            declared.add(result)
            add_to_the_plan(result, self._task, given_arguments)
        if result.get("failed") and not self._task.no_log:
            _keep_secrets_off_the_console(result, (task_vars or {}).get("inventory_hostname"))
        return result

    def _result(self, tmp: object, task_vars: dict[str, Any]) -> dict[str, Any]:
        try:
            defaults = ModuleDefaults(self._task.module_defaults or [], self._templar.template, task_vars.get("omit"))
            self._task.args = self.with_the_plays_defaults(self._task.args, defaults)
        except TaskError as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        except Exception as error:
            advice = "They may set this task's account, guards or lock store, so fix them."
            return {"changed": False, "failed": True, "msg": f"Cannot read module_defaults: {error} {advice}"}
        try:
            self._task.args = prepared(self.module, self._task.args)
            if self.writes:
                self._task.args = held_to_the_approved_plan(self._task.args, self._task)
        except TaskError as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        result: dict[str, Any] | None = None
        if self.shortcut:
            result = self.shortcut.run(self, task_vars, _playbook_is_gone)
        if result is None:
            if self.declared_earlier:
                self._task.args = {**self._task.args, DECLARED: self.declared_earlier}
            with _ending_with_the_playbook():
                result = super().run(tmp, task_vars)
            self._task.args.pop(DECLARED, None)
        return result

    def with_the_plays_defaults(self, options: dict[str, Any], defaults: ModuleDefaults) -> dict[str, Any]:
        options = defaults.connection(self.module, options, takes_lock=self.takes_lock)
        if self.writes and not self.takes_lock:
            defaults.check_attachments_have_an_account(options)
        if self.writes:
            options = defaults.guards(self.module, options, self.limits)
        return defaults.lock(self.module, options) if self.takes_lock else options


def _keep_secrets_off_the_console(result: dict[str, Any], host: object) -> None:
    """Ansible prints all of a failed task's result, and its whole statements can hold anyone's external id."""
    statements = [result.get(name) for name in ("policy", "previous", "undo")]
    if hiding_secrets(statements) == statements:
        return
    result["_ansible_no_log"] = True
    # Before ansible-core 2.19, that hides the warnings and the message too. Later ones show a warning only once.
    for warning in result.get("warnings", []):
        if isinstance(warning, str):
            Display().warning(warning)
    Display().display(
        f"[{host}] {result.get('msg', '')}\nThe result holds a secret, such as an external id, so Ansible shows it as "
        "if no_log were set. A registered result has all of it."
    )


def _playbook_is_gone() -> bool:
    """A playbook that is killed leaves its workers running. Both checks are needed, as each misses some cases."""
    parent = multiprocessing.parent_process()
    return parent is not None and (os.getppid() != _first_parent(os.getpid()) or not parent.is_alive())


@functools.cache
def _first_parent(_process: int) -> int:
    """The parent when this was first asked. The process id is only the cache's key, as a fork inherits the cache."""
    return os.getppid()


@contextmanager
def _ending_with_the_playbook() -> Iterator[None]:
    """Ends this worker once the playbook is gone. The module is then signalled, or sees that no one listens."""
    finished = threading.Event()

    def watch() -> None:
        while not _playbook_is_gone():
            if finished.wait(0.05):
                return
        os.kill(os.getpid(), signal.SIGTERM)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
