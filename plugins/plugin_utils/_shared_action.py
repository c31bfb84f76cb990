"""The action of every module. It gives the task the play's lock, and runs it in the worker or as a module."""

from __future__ import annotations

import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from ansible.errors import AnsibleError
from ansible.module_utils.common.validation import check_type_dict
from ansible.plugins.action.normal import ActionModule as NormalAction
from ansible.utils.display import Display

from ..module_utils._errors import TaskError
from ..module_utils._findings.guards import dropped_refusals
from ..module_utils._locking.settings import inherit
from ..module_utils._tasks.arguments import prepared
from ._loading import loading_quickly, with_a_roomy_stack
from ._loop import warn_of_exclusive_items
from ._plan import add_to_the_plan, building_on_earlier_previews, held_to_the_approved_plan

_AWS_GROUP = "group/sharedpolicy.aws.aws"
_GROUPS = (_AWS_GROUP, "group/sharedpolicy.aws.statements")


class Action(NormalAction):  # type: ignore[misc]
    module: ClassVar[str]
    takes_lock: ClassVar[bool]
    writes: ClassVar[bool]
    shortcut: ClassVar[Any] = None

    def __init_subclass__(
        cls, *, module: str, services: tuple[str, ...], takes_lock: bool = True, writes: bool = True
    ) -> None:
        super().__init_subclass__()
        cls.module, cls.takes_lock, cls.writes = module, takes_lock, writes
        # The controller imports an action before it forks, so every worker inherits what this loads.
        try:
            with loading_quickly():
                from ._in_worker import Shortcut

                cls.shortcut = with_a_roomy_stack(lambda: Shortcut(module, services))
        except Exception as error:
            Display().vvv(f"sharedpolicy.aws.{module} will run as a module: {error!r}")

    def run(self, tmp: object = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        given_arguments = self._task.args
        with building_on_earlier_previews(self._task, task_vars or {}):
            result = self._result(tmp, task_vars or {})
        warn_of_exclusive_items(self._task.args, result, no_log=bool(self._task.no_log))
        if self.writes:
            add_to_the_plan(result, self._task, given_arguments)
        return result

    def _result(self, tmp: object, task_vars: dict[str, Any]) -> dict[str, Any]:
        try:
            self.take_the_plays_defaults(task_vars)
        except Exception as error:
            advice = "Fix module_defaults, or leave them out and give each task its lock."
            return {"failed": True, "msg": f"Cannot tell which lock store the play sets: {error} {advice}"}
        try:
            self._task.args = prepared(self.module, self._task.args)
            if self.writes:
                self._warn_of_dropped_refusals()
                self._task.args = held_to_the_approved_plan(self._task.args, self._task)
        except TaskError as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        result: dict[str, Any] | None = None
        if self.shortcut:
            result = with_a_roomy_stack(lambda: self.shortcut.run(self, task_vars, _playbook_is_gone))
        if result is None:
            with _ending_with_the_playbook():
                result = super().run(tmp, task_vars)
        return result

    def _warn_of_dropped_refusals(self) -> None:
        groups = _GROUPS if self.takes_lock else (_AWS_GROUP,)
        for defaults in self.defaults_innermost_first((self.module, *groups)):
            if isinstance(defaults, Mapping):
                defaults = {"refuse": defaults.get("refuse")}
            # A default that the task replaces may use a variable that is not defined.
            with suppress(AnsibleError):
                outer = self._templar.template(defaults).get("refuse")
                if warning := dropped_refusals(outer, self._task.args, "the play's"):
                    Display().warning(f"{os.path.basename(self._task.get_path())}: {warning}")

    def take_the_plays_defaults(self, task_vars: Mapping[str, Any]) -> None:
        """Merges the task's `lock` with those in module_defaults.

        Ansible replaces a default's whole mapping, so `lock: {timeout: 600}` would move the task to another store.
        """
        if not self.takes_lock or not self._task.module_defaults:
            return
        try:
            lock = check_type_dict(self._task.args.get("lock") or {})
        except TypeError:
            return  # The module's own validation reports it.
        for defaults in (*self.defaults_innermost_first((self.module,)), *self.defaults_innermost_first(_GROUPS)):
            if isinstance(defaults, Mapping):
                defaults = {"lock": defaults.get("lock")}
            outer = self._templar.template(defaults).get("lock")
            # Before ansible-core 2.19, an omitted value is still there as a marker.
            omitted = task_vars.get("omit")
            if outer and outer != omitted:
                lock = inherit(lock, {name: each for name, each in check_type_dict(outer).items() if each != omitted})
        if lock:
            self._task.args = {**self._task.args, "lock": lock}

    def defaults_innermost_first(self, names: tuple[str, ...]) -> Iterator[Any]:
        keys = {name if "/" in name else f"sharedpolicy.aws.{name}" for name in names}
        for layer in reversed(self._task.module_defaults or []):
            for key in reversed(list(layer)):
                if key not in keys:
                    continue
                if layer[key]:
                    yield layer[key]
                else:
                    # An empty mapping is Ansible's way to drop the defaults from further out.
                    keys.remove(key)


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
