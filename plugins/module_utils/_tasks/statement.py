"""What the three statement modules do."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

from .._aws.api import Aws
from .._errors import TargetMissing, TaskError, listing
from .._findings.assess import unreviewed
from .._findings.guards import parse_guards
from .._locking.backends import open_lock
from .._locking.lease import Lock
from .._locking.memory import MemoryStore
from .._locking.timing import Timing
from .._policy.canonical import Canon
from .._policy.describe import describe
from .._policy.edit import parse_edit
from .._policy.plan import Change, Plan
from .._policy.text import plain_data
from .._policy.undo import undo_items
from .._reconcile.job import Job, Reviewer
from .._reconcile.loop import reconcile
from .._reconcile.provisioning import forget_the_note, reviewed_catch_up
from .._retry import once_visible
from .._runtime import Runtime
from .._targets.address import Address
from .options import CONNECTION, GUARDS, LOCK, STATE, STATEMENT, Spec
from .output import exclusive_scope, if_created, shown_diff
from .task import Params, Result, Task


def statement_task(target_options: Spec, address: Callable[[Params], Address]) -> Task:
    options = {**target_options, **STATEMENT, **STATE, **GUARDS, **LOCK, **CONNECTION}
    return Task(options, functools.partial(_perform, address))


def _perform(address_of: Callable[[Params], Address], params: Params, runtime: Runtime) -> Result:
    address = address_of(params)
    edit = parse_edit(address.dialect, **{name: params[name] for name in (*STATEMENT, "state", "nulls")})
    guards = parse_guards(params, params["nulls"])
    aws = Aws(params, runtime, address.arn)
    reviewer = Reviewer(guards, aws)

    def edit_the_policy() -> Result:
        target = address.open(aws)
        return _carry_out(Job(edit, target, open_lock(params["lock"], aws, target), runtime, reviewer), params)

    try:
        return once_visible(runtime, edit_the_policy)
    except TargetMissing as error:
        if not edit.adds:
            runtime.warn(f"{error} There is nothing to remove.")
            return {**_changes(Plan(None, None, [], [], edit), Canon()), "arn": None, "size": 0, "size_limit": None}
        if not (runtime.check_mode and params["assume_created"]):
            raise TaskError(
                f"{error} Check the name and the account, or create it first.{if_created(runtime)}"
            ) from None
        runtime.warn(f"{error} This preview assumes that an earlier task creates it, and shows only this task's part.")
        unborn = address.unborn(aws)
        if not unborn.place.key:
            runtime.warn(
                f"AWS chooses the full ARN of {address.name}, so the real run will have another change_id. "
                "For approved, preview again once it exists."
            )
        no_lock = Lock(MemoryStore(runtime.clock), "", Timing(), runtime)
        return _carry_out(Job(edit, unborn, no_lock, runtime, reviewer), params)


def _carry_out(job: Job, params: Params) -> Result:
    job.runtime.subject = job.label
    timeout = params["wait_timeout"] if params["wait"] else None
    plan = reconcile(job, timeout)
    catching_up = {} if plan.changes else reviewed_catch_up(job, plan)
    if (plan.changes or catching_up) and not job.runtime.check_mode:
        job.target.put_into_effect(timeout)
        forget_the_note(job, plan)
    usage = job.usage(plan.after)
    result = {
        **_changes(plan, job.canon),
        **catching_up,
        "arn": job.target.place.arn or None,
        "size": usage.size,
        "size_limit": usage.limit,
    }
    if job.edit.exclusive and job.target.place.key:
        result["exclusive_for"] = exclusive_scope(job.edit.owner, job.target.place)
    if plan.changes and job.runtime.diff_mode:
        sides = describe(plan, job.canon)
        # A small change in a long statement is shown without its Sid line.
        header = job.label.removeprefix("the ") + (f", Sid {listing(plan.sids)}" if len(plan.sids) == 1 else "")
        result["diff"] = shown_diff(header, sides.before, sides.after, plan.summary)
    return result


def _changes(plan: Plan, canon: Canon) -> Result:
    changes = {
        "changed": bool(plan.changes),
        "policy": plan.after,
        "added": _sids(change for change in plan.changes if change.before is None),
        "updated": _sids(change for change in plan.changes if None not in (change.before, change.after)),
        "removed": _sids(change for change in plan.changes if change.after is None),
        "previous": [change.before for change in plan.changes if change.before is not None],
        "undo": undo_items(plan, canon),
        **(plan.review or unreviewed()),
    }
    return dict(plain_data(changes))


def _sids(changes: Iterable[Change]) -> list[str]:
    return list(dict.fromkeys(change.sid for change in changes))
