"""An owner's footprint: the policies that it last declared together, how each was reached, and what it attached.

A later run takes back what is in the footprint and is no longer declared. The footprint only says where to look: the
Sids in a policy still decide what is the owner's. It is kept in the lock stores of the declared policies, and is found
through them, so nobody has to name it.
"""

from __future__ import annotations

import hashlib
import itertools
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .._aws.api import Aws
from .._errors import StoreError, TaskError
from .._kinds.places import Place
from .._lock.backends import open_notes, store_of
from .._lock.lease import Lock
from .._lock.notes import Note
from .._retry import Done, Retry, retry
from .runner import Runner

# The kinds of mark that are read here. A caller can add its own.
DECLARED, POLICY = "declared", "policy"
# The `what` of a declared policy, if no run has said that those policies are all that the owner is to have.
IN_PART = ("in part",)
# Each store has the marks of its own policies, and so many stores have all the others too.
_FULL_COPIES = 8


class Mark(NamedTuple):
    """One fact in a footprint. It holds no secret, and no text of a policy."""

    kind: str
    what: tuple[str, ...]
    # A policy's key, or an account.
    where: str


def policy_mark(key: str, way_there: Mapping[str, Any], purpose: str = "") -> Mark:
    """`way_there` holds the options that name the policy and reach it."""
    return Mark(POLICY, (json.dumps(way_there, sort_keys=True), purpose), key)


def way_to(mark: Mark) -> dict[str, Any]:
    return dict(json.loads(mark.what[0]))


class Anchor(NamedTuple):
    """Something that a run declares, and the lock store that it has."""

    key: str
    lock: Lock
    # The lock's connection.
    aws: Aws

    @classmethod
    def at(cls, place: Place, lock_options: Mapping[str, Any], aws: Aws) -> Anchor:
        """It needs no look-up, so the resource may be gone."""
        return cls(place.key, open_notes(lock_options, aws, place), aws)


@dataclass
class _Copy:
    """What one store has of the owner's footprints."""

    note: Note
    # Of the anchors whose store this is.
    keys: set[str] = field(default_factory=set)
    # By the id of a footprint.
    marks: dict[str, set[Mark]] = field(default_factory=dict)


class Footprint:
    def __init__(self, owner: str, anchors: Collection[Anchor], runner: Runner, *, joins: bool = True) -> None:
        """Reads the stores. Call `choose` next. `joins` says whether the footprints that it chooses become one."""
        self._owner, self._runner, self._joins = owner.lower(), runner, joins
        self._declared = {each.key for each in anchors}
        self._copies: dict[str, _Copy] = {}
        # The first is the one that is written. The others are earlier footprints that it takes in.
        self._ids: list[str] = []
        self.marks: set[Mark] = set()
        self.is_new = True
        # False if a store keeps nothing, or cannot be read. Then there are no marks, and none is written.
        self.is_kept = all(store_of(each.lock, each.aws) for each in anchors)
        self.read_error: TaskError | None = None
        self.read_stores_of(anchors)
        self._all = self._stored()

    def read_stores_of(self, anchors: Iterable[Anchor]) -> None:
        """Call it for a policy that is to be taken back too, so that its store is kept up to date."""
        new = []
        for anchor in anchors if self.is_kept else ():
            store = str(store_of(anchor.lock, anchor.aws))
            if store not in self._copies:
                self._copies[store] = _Copy(Note(replace(anchor.lock, key=f"owner/{self._owner}"), "footprints"))
                new.append(self._copies[store])
            self._copies[store].keys.add(anchor.key)
        for copy, names in zip(new, self._runner.run_all(self._read, new, "Reading the footprint")):
            if isinstance(names, TaskError):
                self._do_without(names)
            else:
                copy.marks = _marks_in(names)

    def choose(self, holds_the_owners_statements: Callable[[str], bool]) -> None:
        """Decides which of the stored footprints are this run's. The callback is given an anchor's key."""
        declared, keys = self._declared, {identity: _keys_in(marks) for identity, marks in self._all.items()}
        same = [each for each in keys if _keys_in(self._all[each], DECLARED) == declared]
        within = [each for each in keys if keys[each] and keys[each] <= declared]
        overlapping = [each for each in keys if keys[each] & declared and each not in within]
        if same or len(overlapping) != 1:
            overlapping = []
        elif any(map(holds_the_owners_statements, sorted(declared - keys[overlapping[0]]))):
            # A resource that replaces another starts without them. This is a second playbook that shares a policy.
            overlapping = []
        self._ids = list(dict.fromkeys([*sorted(same), *overlapping, *sorted(within)]))
        self.marks = {mark for each in self._ids for mark in self._all[each]}
        self.is_new = not self._ids
        if self.is_new:
            digests = (_digest([sorted(declared), number]) for number in itertools.count())
            self._ids = [next(each for each in digests if each not in self._all)]

    def take_in_if(self, is_meant: Callable[[set[Mark]], bool]) -> None:
        """The callback is given the marks of each other footprint, from all the stores that have been read."""
        for identity, marks in self._stored().items():
            if identity not in self._ids and is_meant(marks):
                self._ids.append(identity)
                self.marks |= marks

    @property
    def marks_of_others(self) -> set[Mark]:
        """Those of the owner's other footprints that are in the same stores."""
        found = (marks for copy in self._copies.values() for each, marks in copy.marks.items() if each not in self._ids)
        return set().union(*found)

    @property
    def is_all_declared(self) -> bool:
        """Whether the run declares every policy that the footprint has."""
        return _keys_in(self.marks, POLICY) <= self._declared

    def of_kind(self, kind: str) -> list[Mark]:
        return sorted(each for each in self.marks if each.kind == kind)

    def declare(self, marks: Collection[Mark], *, is_complete: bool) -> None:
        """Call it before the first write, so that a run that is killed leaves nothing that a later one cannot find.

        `is_complete` says that the run declares all that the owner is to have.
        """
        renewed = {(each.where, each.what[1]) for each in marks if each.kind == POLICY}
        outdated = {each for each in self.of_kind(POLICY) if (each.where, each.what[1]) in renewed}
        declared: set[Mark] = set()
        if is_complete or self.is_new:
            outdated.update(self.of_kind(DECLARED))
            declared = {Mark(DECLARED, () if is_complete else IN_PART, key) for key in self._declared}
        self.save((self.marks - outdated) | declared | set(marks))

    def forget(self, marks: Collection[Mark], *, confirming: Collection[Mark] = ()) -> None:
        """`confirming` are the marks of what the run has just written, which another run may have dropped meanwhile."""
        self.save(self.marks.difference(marks), confirming)

    def save(self, marks: set[Mark], confirming: Collection[Mark] = ()) -> None:
        """Marks that other runs add or drop meanwhile are kept. A store that is up to date gets no request."""
        if not self.is_kept:
            return
        self.marks, keys = marks, _keys_in(marks)
        homes = self._homes_of(marks)
        in_use = sorted((store for store, copy in self._copies.items() if copy.keys & keys), key=_digest)
        # Those that keep a copy go first, so that there is always one.
        for store in dict.fromkeys([*in_use, *self._copies]):
            copy = self._copies[store]
            wanted = marks if store in in_use[:_FULL_COPIES] else {each for each in marks if each.where in copy.keys}
            before = {_name(each, mark) for each in self._ids for mark in copy.marks.get(each, ())}
            after = {_name(each, mark) for mark in wanted for each in homes[mark]}
            confirmed = {_name(each, mark) for mark in wanted.intersection(confirming) for each in homes[mark]}
            add = (after - before) | confirmed
            if add or before - after:
                copy.note.update(add=add, drop=before - after)
                copy.marks.update({each: {mark for mark in wanted if each in homes[mark]} for each in self._ids})

    def _stored(self) -> dict[str, set[Mark]]:
        """By the id of each footprint, its marks in all the stores that have been read."""
        stored: dict[str, set[Mark]] = {}
        for copy in self._copies.values() if self.is_kept else ():
            for identity, marks in copy.marks.items():
                stored.setdefault(identity, set()).update(marks)
        return stored

    def _read(self, copy: _Copy) -> frozenset[str]:
        """Like a write, a real run waits for a store that is down until the lock's timeout."""
        runtime = self._runner.runtime

        def step() -> Done[frozenset[str]] | Retry:
            runtime.stop_if_abandoned()
            try:
                return Done(copy.note.read())
            except StoreError as error:
                if runtime.check_mode or not error.transient:
                    raise
                return Retry(error, seconds=copy.note.lock.timing.timeout)

        return retry(runtime, step, waiting_for="the lock store")

    def _homes_of(self, marks: set[Mark]) -> dict[Mark, list[str]]:
        """The footprints that get each mark. If they stay apart, those that have it, its like or its place."""
        having: dict[object, dict[str, None]] = {}
        for identity in () if self._joins else self._ids:
            for mark in self._all.get(identity, ()):
                for trait in _traits(mark):
                    having.setdefault(trait, {})[identity] = None
        return {mark: list(next(filter(None, map(having.get, _traits(mark))), self._ids[:1])) for mark in marks}

    def _do_without(self, error: TaskError) -> None:
        """A preview goes on without the store. So does a run that is denied it, as that fails at its first write."""
        runtime = self._runner.runtime
        if not (runtime.check_mode or (isinstance(error, StoreError) and error.denied)):
            raise error
        self.is_kept, self.read_error = False, error
        runtime.warn(f"What earlier runs declared is unknown, so nothing of that is taken back. {error}")


def _keys_in(marks: Iterable[Mark], *kinds: str) -> set[str]:
    return {each.where for each in marks if each.kind in (kinds or (DECLARED, POLICY))}


def _traits(mark: Mark) -> tuple[object, ...]:
    """By which a mark belongs with others, the closest first."""
    return mark, (mark.kind, mark.what[:1]), mark.where


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:12]


def _name(footprint: str, mark: Mark) -> str:
    return f"{json.dumps([footprint, mark.kind, *mark.what])}\t{mark.where}"


def _marks_in(names: Iterable[str]) -> dict[str, set[Mark]]:
    found: dict[str, set[Mark]] = {}
    for name in names:
        start, _tab, where = name.rpartition("\t")
        footprint, kind, *what = json.loads(start)
        found.setdefault(footprint, set()).add(Mark(kind, tuple(what), where))
    return found
