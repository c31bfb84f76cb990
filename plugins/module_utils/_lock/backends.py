"""From a task's `lock` option to its lock: what the option inherits, its checks, and the store that it names.

All writers of a policy have to reach the same record.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._aws.api import Aws
from .._aws.arn import is_arn, parse_arn
from .._errors import TaskError, listing, suggest
from .._kinds.bucket import bucket_name
from .._kinds.places import Place
from .._kinds.target import Target
from .._policy.text import trimmed
from .dynamodb import DEFAULT_TABLE, DynamoDbStore
from .file import DEFAULT_PATH, FileStore
from .lease import Lock
from .s3 import DEFAULT_PREFIX, S3Store
from .store import MemoryStore, Store
from .timing import Timing

BACKENDS = ("dynamodb", "s3", "file", "none")
_STORE_NAMES = ("table", "bucket", "path")
_FROM_ENVIRONMENT = ("backend", *_STORE_NAMES, "prefix", "region", "endpoint_url")


def inherit(inner: Mapping[str, Any], outer: Mapping[str, Any]) -> dict[str, Any]:
    """A lock adds to the one that is set around it, unless it names another store."""
    inner, outer = _given(inner), _given(outer)
    names_another_store = any(inner[name] != outer.get(name) for name in _STORE_NAMES if name in inner)
    names_another_backend = "backend" in inner and inner["backend"] != _backend_of(outer)
    if names_another_store or names_another_backend:
        return inner
    return {**outer, **inner}


def resolve(lock: Mapping[str, Any]) -> dict[str, Any]:
    """Every option of `lock`, after the environment and the defaults. None where the store or target decides."""
    environment = _given({name: os.environ.get(f"SHAREDPOLICY_LOCK_{name.upper()}") for name in _FROM_ENVIRONMENT})
    if (backend := environment.get("backend", "dynamodb")) not in BACKENDS:
        advice = suggest(backend, BACKENDS) or f" Use one of: {listing(BACKENDS)}."
        raise TaskError(f"SHAREDPOLICY_LOCK_BACKEND is {backend!r}.{advice}")
    # A region or endpoint that is set for no store in particular is set for all.
    for_all = environment if set(environment).isdisjoint(("backend", *_STORE_NAMES)) else {}
    return {**dict.fromkeys(lock), "backend": "dynamodb", **for_all, **inherit(lock, environment)}


def _backend_of(lock: Mapping[str, Any]) -> Any:
    """The backend that the lock names, or else the one that its other options imply."""
    if "backend" in lock:
        return lock["backend"]
    if "path" in lock:
        return "file"
    return "s3" if "bucket" in lock else "dynamodb"


def _given(lock: Mapping[str, Any]) -> dict[str, Any]:
    stripped = {name: trimmed(value) if isinstance(value, str) else value for name, value in lock.items()}
    return {name: value for name, value in stripped.items() if value not in (None, "")}


def check_lock(options: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the `lock` option, as far as that can be done with no request, and returns it resolved."""
    options = resolve(options)
    for name, least in (("timeout", 0), ("lease", 1), ("settle", 0)):
        if options[name] is not None and not least <= options[name] <= 86400:
            raise TaskError(f"lock.{name} is {options[name]:g}. Give seconds, from {least} to 86400.")
    if options["backend"] == "file" and not os.path.isabs(path := _path(options)):
        raise TaskError(f"lock.path is {path!r}. Give an absolute path, so that every playbook finds it.")
    if options["backend"] == "s3" and not options["bucket"]:
        raise TaskError("lock.backend is s3, so lock.bucket has to name the bucket for the lock records.")
    for option, backend in (("bucket", "s3"), ("path", "file")):
        if options["backend"] == "dynamodb" and options[option] and not options["table"]:
            raise TaskError(f"lock.{option} is set, but the backend is dynamodb. Add lock.backend: {backend}.")
    return options


def open_lock(options: Mapping[str, Any], aws: Aws, target: Target, *, foreign: bool = False) -> Lock:
    """With `foreign`, the caller's own store is used on purpose, although the policy is another account's."""
    options = check_lock(options)
    defaults = {"timeout": max(Timing.timeout, 2 * target.longest_lag), "settle": target.settle}
    given = {name: options[name] for name in ("timeout", "lease", "settle") if options[name] is not None}
    timing = Timing(**{**defaults, **given}, longest_lag=target.longest_lag)
    place = replace(target.place, owner=None) if foreign else target.place
    lock_tables = (DEFAULT_TABLE, (options["table"] or DEFAULT_TABLE).rpartition("/")[2])
    is_for_a_lock_table = place.arn.partition(":table/")[2] in lock_tables
    return Lock(_store(options, aws, place), place.key, timing, aws.runtime, is_for_a_lock_table)


def open_notes(options: Mapping[str, Any], aws: Aws, place: Place) -> Lock:
    """A lock that is only good for its notes."""
    return Lock(_store(check_lock(options), aws, place), place.key, Timing(), aws.runtime)


def store_of(lock: Lock, aws: Aws) -> str | None:
    """The same for all locks in one store. `aws` is the lock's connection. None if the store keeps nothing."""
    if isinstance(lock.store, MemoryStore):
        return None
    place = lock.store.locate("")
    is_the_callers_own = isinstance(lock.store, DynamoDbStore) and ":table/" not in place
    return f"{place} of {aws.caller.account}" if is_the_callers_own else place


def _store(options: Mapping[str, Any], aws: Aws, place: Place) -> Store:
    if options["backend"] == "none":
        return MemoryStore(aws.runtime.clock)
    if options["backend"] == "file":
        return FileStore(_path(options), aws.runtime, create=options["create"])
    if options["backend"] == "s3":
        bucket = bucket_name(options["bucket"], "lock.bucket")
        prefix = options["prefix"] or DEFAULT_PREFIX
        return S3Store(aws, bucket, prefix, options["region"] or place.region, options["endpoint_url"])
    return _dynamodb(options, aws, place)


def _path(options: Mapping[str, Any]) -> str:
    return os.path.expanduser(str(options["path"] or DEFAULT_PATH))


def _dynamodb(options: Mapping[str, Any], aws: Aws, place: Place) -> Store:
    table = options["table"] or DEFAULT_TABLE
    if not is_arn(table) and place.owner and place.owner != aws.caller.account:
        raise TaskError(
            f"The caller is in account {aws.caller.account}, but {place.label} belongs to {place.owner}, whose "
            "writers lock in their own table. Use assume_role to act in that account, or name a lock that all "
            "writers share: a table's ARN in lock.table, or lock.backend: s3."
        )
    region = options["region"] or place.region
    if is_arn(table):
        region = parse_arn(table, "lock.table").region
    if not region:
        raise TaskError(
            f"Cannot tell which region holds the lock table for {place.label}. Check the credentials. On a server "
            "other than AWS, set lock.region, or lock.backend to s3 or file."
        )
    return DynamoDbStore(aws, table, region, options["endpoint_url"], create=options["create"])
