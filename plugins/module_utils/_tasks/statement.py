"""What the three statement modules do."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

from .._aws.api import Aws
from .._errors import TargetMissing, TaskError
from .._locking.backends import open_lock
from .._policy.edit import Edit, parse_edit
from .._policy.plan import Plan, describe
from .._policy.text import plain_data
from .._reconcile.job import Job
from .._reconcile.loop import reconcile
from .._runtime import Runtime
from .._targets.address import Address
from .options import CONNECTION, LOCK, STATE, STATEMENT, Spec
from .task import Params, Result, Task

# A role or bucket that the previous task made can be missing from a read for a moment.
_ATTEMPTS_AT_A_NEW_TARGET = 6


def statement_task(target_options: Spec, address: Callable[[Params], Address]) -> Task:
    options = {**target_options, **STATEMENT, **STATE, **LOCK, **CONNECTION}
    return Task(options, functools.partial(_perform, address))


def _perform(address_of: Callable[[Params], Address], params: Params, runtime: Runtime) -> Result:
    address = address_of(params)
    edit = parse_edit(address.dialect, **{name: params[name] for name in (*STATEMENT, "state")})
    aws = Aws(params, runtime, address.arn)
    attempts = itertools.count(1)
    while True:
        try:
            return _edit(address, edit, aws, params)
        except TargetMissing as error:
            if not edit.present:
                runtime.warn(f"{error} There is nothing to remove.")
                return {**_changes(Plan(None, None, [], [])), "arn": None, "size": 0, "size_limit": None}
            attempt = next(attempts)
            if runtime.check_mode or attempt >= _ATTEMPTS_AT_A_NEW_TARGET:
                raise TaskError(f"{error} Check the name and the account, or create it first.") from None
        runtime.back_off(attempt)


def _edit(address: Address, edit: Edit, aws: Aws, params: Params) -> Result:
    target = address.open(aws)
    job = Job(edit, target, open_lock(params["lock"], aws, target), aws.runtime)
    plan = reconcile(job, params["wait_timeout"] if params["wait"] else None)
    usage = job.usage(plan.after)
    result = {**_changes(plan), "arn": target.place.arn, "size": usage.size, "size_limit": usage.limit}
    if plan.changes and aws.runtime.diff_mode:
        sides = describe(plan, edit, job.canon)
        # A small change in a long statement is shown without its Sid line.
        header = job.label.removeprefix("the ") + (f", Sid {plan.sids[0]}" if len(plan.sids) == 1 else "")
        result["diff"] = {"before_header": header, "after_header": header, "before": sides.before, "after": sides.after}
    return result


def _changes(plan: Plan) -> Result:
    return {
        "changed": bool(plan.changes),
        "policy": plain_data(plan.after),
        "added": [change.sid for change in plan.changes if not change.before],
        "updated": [change.sid for change in plan.changes if change.before and change.after],
        "removed": [change.sid for change in plan.changes if not change.after],
        "previous": plain_data([statement for change in plan.changes for statement in change.before]),
    }
