"""Carries each task's part of the plan from its worker to the callback, through a temporary directory.

A callback cannot take it from the results. It gets each item of a loop twice, and nothing of a task with no_log.
"""

from __future__ import annotations

import atexit
import json
import os
import shutil
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from ..module_utils._report.entries import Entry
from ._plan_file import TaskPart

# Workers inherit it from the controller.
_DIRECTORY_VARIABLE = "_SHAREDPOLICY_PLAN_PARTS"


def start_collecting() -> None:
    directory, controller = tempfile.mkdtemp(prefix="sharedpolicy-plan-"), os.getpid()
    os.environ[_DIRECTORY_VARIABLE] = directory

    def clean_up() -> None:
        if os.getpid() == controller:
            shutil.rmtree(directory, ignore_errors=True)

    atexit.register(clean_up)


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
