"""Lock records as files, for writers that share one machine and one user."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._errors import StoreError
from .._retry import Done, Retry, retry
from .._runtime import Runtime
from .store import Stored, file_name, unusable

DEFAULT_PATH = "~/.ansible/sharedpolicy-locks"
_FLOCK_TIMEOUT_SECONDS = 20


class FileStore:
    def __init__(self, directory: str, runtime: Runtime, *, create: bool) -> None:
        self._directory = Path(directory)
        self._runtime = runtime
        self._may_create = create

    def locate(self, key: str) -> str:
        return str(self._directory / file_name(key))

    def read(self, key: str) -> Stored:
        try:
            text = Path(self.locate(key)).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            if not self._may_create and not self._directory.is_dir():
                raise self._unusable("It does not exist and lock.create is false. Create it.") from None
            return Stored(None, None, time.time())
        except OSError as error:
            raise self._unusable(error) from None
        return Stored(text, text, time.time())

    def swap(self, key: str, version_seen: str | None, text: str) -> Stored | None:
        path = self.locate(key)
        try:
            if self._may_create:
                self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._exclusive(path + ".lock"):
                if self.read(key).version != version_seen:
                    return None
                self._replace(path, text)
        except OSError as error:
            raise self._unusable(error) from None
        return Stored(text, text, time.time())

    @contextmanager
    def _exclusive(self, path: str) -> Iterator[None]:
        """The kernel drops a flock when its process dies, so a crash leaves nothing held."""

        def take() -> Done[None] | Retry:
            try:
                fcntl.flock(guard, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                stuck = self._unusable(f"A stopped process holds {path}. Resume or end it.")
                return Retry(stuck, seconds=_FLOCK_TIMEOUT_SECONDS)
            return Done(None)

        with open(path, "ab", opener=_private) as guard:
            retry(self._runtime, take, longest_pause=0.05)
            yield

    def _replace(self, path: str, text: str) -> None:
        """Readers, and the disk after a crash, hold the old record or the new one, never a part."""
        with open(path + ".new", "w", encoding="utf-8", opener=_private) as draft:
            draft.write(text)
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(path + ".new", path)
        directory = os.open(self._directory, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)

    def _unusable(self, reason: str | OSError) -> StoreError:
        advice = ". Check lock.path and its permissions." if isinstance(reason, OSError) else ""
        return unusable(f"directory {self._directory}", reason, advice, denied=isinstance(reason, PermissionError))


def _private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)
