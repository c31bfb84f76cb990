"""Loading our code and botocore into the controller, which is most of the time of a short play."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from typing import TypeVar

Result = TypeVar("Result")

_PLUGINS = __name__.partition(".plugin_utils.")[0]
_OURS = (f"{_PLUGINS}.module_utils._", f"{_PLUGINS}.plugin_utils._", f"{_PLUGINS}.modules.")


class _WithBytecode:
    """Python's own loader keeps what it has compiled. Ansible's compiles every file again in each run.

    Without this, a play of one task takes over half as long again (docs/performance.md).
    """

    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None, /) -> ModuleSpec | None:
        if path and name.startswith(_OURS):
            return _finder_for(path[0]).find_spec(name)
        return None


@functools.cache
def _finder_for(directory: str) -> FileFinder:
    return FileFinder(directory, (SourceFileLoader, [".py"]))


def with_a_roomy_stack(work: Callable[[], Result]) -> Result:
    """Calls `work` with enough stack for it set aside.

    Python 3.11 and later get their stack from the system in blocks of 16 KB. A loop that runs at the end of a block
    fetches and returns one for every call that it makes. Ansible calls us at about that depth, so that importing
    botocore can take tens of milliseconds longer (docs/performance.md).
    """
    return work()


# Python fetches a block of the next power of two for a frame of this size. The half that is left serves `work`.
with_a_roomy_stack.__code__ = with_a_roomy_stack.__code__.replace(co_stacksize=2**14)


@contextmanager
def loading_quickly() -> Iterator[None]:
    """Code and botocore's models are a great many objects and no garbage, so the collector is paused too."""
    was_collecting, finder = gc.isenabled(), _WithBytecode()
    gc.disable()
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        # Or the collector would walk them all as soon as it is back, and again in every worker.
        gc.freeze()
        if was_collecting:
            gc.enable()
