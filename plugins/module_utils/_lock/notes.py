"""What the store remembers about a policy beside its lock record: for each subject, a set of names.

Each subject has a record of its own, so a release that does not know it neither drops it nor trips on it. A note can
cause a refusal or say where to look. It never holds a policy's text, and losing it never removes anything.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass

from .._errors import StoreError
from .._groups import by_key
from .._retry import Done, Retry, retry
from .lease import Lock

FORMAT = 1
_MOST_TRIES = 20


@dataclass(frozen=True)
class Note:
    lock: Lock
    subject: str

    def read(self) -> frozenset[str]:
        return self._names_in(self.lock.store.read(self._key).text)

    def update(self, *, add: Collection[str] = (), drop: Collection[str] = ()) -> None:
        """Writes only if that changes the note. Names that others add or drop meanwhile are kept."""
        store = self.lock.store

        def swap() -> Done[None] | Retry:
            stored = store.read(self._key)
            before = self._names_in(stored.text)
            after = before.difference(drop).union(add)
            text = json.dumps({"format": FORMAT, **_grouped(after)})
            if after == before or store.swap(self._key, stored.version, text):
                return Done(None)
            return Retry(StoreError(f"Other runs keep changing {self._location}.", transient=True), tries=_MOST_TRIES)

        retry(self.lock.runtime, swap)

    @property
    def _key(self) -> str:
        return f"{self.lock.key}#note/{self.subject}"

    @property
    def _location(self) -> str:
        return f"the note at {self.lock.store.locate(self._key)}"

    def _names_in(self, text: str | None) -> frozenset[str]:
        if text is None:
            return frozenset()
        try:
            data = json.loads(text)
            if data["format"] > FORMAT:
                raise StoreError(f"A later release has written {self._location}. Upgrade the collection.")
            if not isinstance(data["names"], list):
                raise TypeError(data["names"])
            grouped = (f"{start}\t{end}" for start, ends in data.get("groups", {}).items() for end in ends)
            return frozenset([*map(str, data["names"]), *grouped])
        except (ValueError, KeyError, AttributeError, TypeError, RecursionError):
            raise StoreError(f"Cannot read {self._location}. Delete it: the policy needs nothing in it.") from None


def _grouped(names: Collection[str]) -> dict[str, object]:
    """Names that differ only after their last tab share what comes before it, so that thousands fit in one record."""
    parts = (name.rpartition("\t") for name in sorted(names))
    groups = by_key((start, end) for start, tab, end in parts if tab)
    plain = sorted(name for name in names if "\t" not in name)
    return {"names": plain, "groups": groups} if groups else {"names": plain}
