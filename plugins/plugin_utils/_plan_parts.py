"""Starts the callback that writes a plan, and carries each task's part of the plan to it, through a directory.

A callback cannot take the parts from the results. It gets each item of a loop twice, and nothing of a task with no_log.
"""

from __future__ import annotations

import inspect
import json
import multiprocessing
import os
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.loader import callback_loader

from ..module_utils._report.entries import Entry
from ._plan_file import PLAN_VARIABLE, TaskPart

# Workers inherit it from the controller.
_DIRECTORY_VARIABLE = "_SHAREDPOLICY_PLAN_PARTS"
_CALLBACK = "sharedpolicy.aws.plan"


def start_collecting() -> None:
    # Ansible removes its own temporary directory when the run ends.
    os.environ[_DIRECTORY_VARIABLE] = tempfile.mkdtemp(prefix="sharedpolicy-plan-", dir=constants.DEFAULT_LOCAL_TMP)


def is_collecting() -> bool:
    return _DIRECTORY_VARIABLE in os.environ


def add_part(part: TaskPart) -> None:
    path = Path(os.environ[_DIRECTORY_VARIABLE], f"{time.time_ns()}-{os.getpid()}.json")
    path.write_text(json.dumps(asdict(part)), "utf-8")


def collected_parts() -> list[TaskPart]:
    """In the order in which the tasks ended."""
    parts = []
    for path in sorted(Path(os.environ[_DIRECTORY_VARIABLE]).iterdir()):
        fields = json.loads(path.read_bytes())
        fields["entries"] = [Entry(**entry) for entry in fields["entries"]]
        parts.append(TaskPart(**fields))
    return parts


def start_the_callback() -> None:
    """Ansible itself loads a collection's callback only if the user enables it.

    Call this as the controller imports an action. If it has no effect, the tasks fail and say how to enable it.
    """
    if not os.environ.get(PLAN_VARIABLE, "").strip() or is_collecting() or multiprocessing.parent_process():
        return
    if (manager := _task_queue_manager()) is None:
        return
    manager.load_callbacks()
    if any(getattr(each, "CALLBACK_NAME", "") == _CALLBACK for each in manager._callback_plugins):
        return
    callback = callback_loader.get(_CALLBACK)
    if hasattr(callback, "_init_callback_methods"):  # From ansible-core 2.19 on.
        callback._init_callback_methods()
    callback.set_options()
    manager._callback_plugins.append(callback)
    callback.v2_playbook_on_start(None)


def _task_queue_manager() -> Any:
    """The one of the playbook that is running, from the code that has called us. None in a tool such as ansible-doc."""
    frame = inspect.currentframe()
    while frame and not getattr(frame.f_locals.get("self"), "_tqm", None):
        frame = frame.f_back
    return frame and frame.f_locals["self"]._tqm
