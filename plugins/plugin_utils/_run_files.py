"""What a playbook's tasks leave for its later tasks: their previews, their no_log values and their declarations.

Each task runs in a process of its own, so these are files, in the directory that Ansible removes when the run ends.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ansible import constants

from ..module_utils import _previews
from ..module_utils._policy.declared import Declaration, undoing
from ..module_utils._report import masking
from ..module_utils._sealed import KEY_VARIABLE
from ..module_utils._tasks.task import DECLARED
from ._plan_file import APPROVED_VARIABLE
from ._plan_parts import is_collecting

# The controller imports an action before it forks, so every worker has the same.
_KEY = os.urandom(32).hex()


@contextmanager
def sharing_the_runs_files(task: Any, task_vars: Mapping[str, Any]) -> Iterator[None]:
    """Sets the environment variables that name the files, which a local module inherits.

    Previews are shared only under --check, while a plan is made or checked.
    """
    directory = constants.DEFAULT_LOCAL_TMP
    variables = {KEY_VARIABLE: _KEY, masking.DIRECTORY_VARIABLE: os.path.join(directory, "sharedpolicy-no-log")}
    is_for_a_plan = is_collecting() or APPROVED_VARIABLE in os.environ
    if is_for_a_plan and task_vars.get("ansible_check_mode") and task.check_mode and not _never_writes(task):
        variables[_previews.DIRECTORY_VARIABLE] = os.path.join(directory, "sharedpolicy-previews")
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)


def _never_writes(task: Any) -> bool:
    """Whether it, or a block round it, says `check_mode: true`."""
    while task is not None:
        as_written = task.get_ds()
        if isinstance(as_written, Mapping) and as_written.get("check_mode") is True:
            return True
        task = task._parent
    return False


class DeclaredSoFar:
    """For the finding `takeover`. See module_utils/_policy/declared.py."""

    def __init__(self, task: Any) -> None:
        self._task = _identity(task)
        self._is_hidden = bool(task.no_log)
        # A task with `check_mode: true` never writes, so its declarations are kept apart from the run's.
        name = "run" if not _never_writes(task) else f"preview-{task._uuid}"
        self._path = Path(constants.DEFAULT_LOCAL_TMP, f"sharedpolicy-declared-{name}-{bool(task.check_mode)}")
        with self._locked() as file:
            self.earlier = self._read(file)

    def add(self, result: dict[str, Any]) -> None:
        """Takes the declarations out of the result. It fails the task if one that ran meanwhile is in conflict."""
        declared = result.pop(DECLARED, [])
        if not declared:
            return
        with self._locked() as file:
            meanwhile = list(map(Declaration.from_data, self._read(file)[len(self.earlier) :]))
            file.writelines(json.dumps({"task": self._task, "declaration": each}) + "\n" for each in declared)
        for ours in map(Declaration.from_data, declared):
            theirs = [each for each in meanwhile if each.policy == ours.policy]
            for finding in undoing(ours, theirs, may_be_unwritten=True) if not ours.accepts_undoing else ():
                what = "" if self._is_hidden else f" They differ about {finding.sid}."
                result["failed"] = True
                result["msg"] = (
                    f"This task ran for another host at the same time, and one has undone the other's change.{what} "
                    "Give each host a Sid of its own, use merge, or set run_once. [takeover]"
                )

    def _read(self, file: IO[str]) -> list[dict[str, Any]]:
        file.seek(0)
        lines = map(json.loads, file)
        return [{**each["declaration"], "is_of_this_task": each["task"] == self._task} for each in lines]

    @contextmanager
    def _locked(self) -> Iterator[IO[str]]:
        with self._path.open("a+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file


def _identity(task: Any) -> str:
    """A name for the task, which all its loop items and hosts share, also if the loop is around an include."""
    looping, parent = task, task._parent
    while parent is not None:
        if getattr(parent, "loop", None) is not None:
            looping = parent
        parent = parent._parent
    return f"{task.get_path()} in {looping._uuid}"
