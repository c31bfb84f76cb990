"""What policy_statement_info does."""

from __future__ import annotations

from .._aws.api import Aws
from .._errors import TaskError
from .._groups import grouped
from .._kinds.naming import any_address
from .._lock.backends import open_lock, resolve
from .._lock.lease import Lock, View
from .._lock.record import timestamp
from .._options.specs import Params
from .._policy.canonical import Fingerprint
from .._policy.document import Statement, deleted_principals, name_of, sid_of, statements_of
from .._policy.export import exported
from .._policy.owner import checked_owner, is_managed_by, is_unowned, manager_of, owned_sid, with_owner_case
from .._policy.size import size_of
from .._policy.text import plain_data
from .._report.result import Result
from .._runtime import Runtime


def inspect(params: Params, runtime: Runtime) -> Result:
    address = any_address(params)
    owner = "" if params["owner"] is None else checked_owner(params["owner"])
    aws = Aws(params, runtime, address.arn)
    target = address.open(aws)
    runtime.subject = target.place.label
    backend = resolve(params["lock"])["backend"]
    state: Result = {
        "backend": backend,
        "state": "unknown",
        "record": None,
        "holder": None,
        "until": None,
        "unconfirmed": [],
        "read_is_trusted": None,
    }
    lock = view = None
    if backend != "none":
        try:
            lock = open_lock(params["lock"], aws, target)
            view = lock.look()
        except TaskError as error:
            runtime.warn(f"The lock's state is unknown. {error}")

    policy = target.policy()
    drift = None
    if lock and view:
        seen = target.canon.fingerprint(policy)
        state.update(_describe(lock, view), read_is_trusted=not lock.distrust(view, seen))
        drift = _drift(view, seen, trusted=state["read_is_trusted"])
    statements = statements_of(policy)
    usage = target.usage(size_of(policy, target.dialect))
    return {
        "changed": False,
        "arn": target.place.arn or None,
        "policy": plain_data(policy),
        "statements": plain_data(_selected(statements, (params["sid"] or "").strip(), owner)),
        "owners": _owners(statements),
        "unowned": [name_of(each) for each in statements if is_unowned(sid_of(each))],
        "export": exported(statements, target.canon),
        "drift": drift,
        "size": usage.size,
        "size_limit": usage.limit,
        "deleted_principals": deleted_principals(policy),
        "lock": state,
    }


def _selected(statements: list[Statement], sid: str, owner: str) -> list[Statement]:
    if sid:
        wanted = {with_owner_case(owned_sid(sid, owner), owner)}
        if is_managed_by(sid, owner):
            # The role's own Sids do not end in their owner.
            wanted.add(sid)
        return [each for each in statements if with_owner_case(sid_of(each), owner) in wanted]
    return [each for each in statements if not owner or is_managed_by(sid_of(each), owner)]


def _owners(statements: list[Statement]) -> dict[str, list[str]]:
    """The Sids by owner. Letter case does not matter in an owner, and the first spelling is kept."""
    by_owner = grouped(filter(manager_of, map(sid_of, statements)), lambda sid: manager_of(sid).lower())
    return {manager_of(sids[0]): sids for sids in by_owner.values()}


def _drift(view: View, seen: Fingerprint, *, trusted: bool) -> list[str] | None:
    """The Sids that differ from the last confirmed write. None if that cannot be told."""
    record = view.record
    may_be_stale = not trusted and (view.held or seen.digest in record.replaced)
    return sorted(record.differing_sids(seen)) if record.can_compare(seen) and not may_be_stale else None


def _describe(lock: Lock, view: View) -> Result:
    record = view.record
    if view.held:
        state, until = "held", timestamp(record.held_until)
    elif not lock.distrust(view):
        state, until = "free", None
    else:
        state, until = "settling", timestamp(lock.timing.trusted_after(record, None))
    return {
        "state": state,
        "until": until,
        "record": lock.store.locate(lock.key),
        "holder": record.holder or None,
        "unconfirmed": sorted(record.open_sids(view.time)),
    }
