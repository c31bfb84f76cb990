"""What policy_set does: its items become requests, which are run together."""

from __future__ import annotations

from .._options.resolve import parallel_in, settings_in
from .._options.specs import Params
from .._report.fields import set_fields
from .._report.result import Result, failure_of, result_of
from .._run.gate import Gate
from .._run.run import Stage, run
from .._run.runner import Runner
from .._runtime import Runtime
from .items import parse_items, parse_prune
from .pruning import Pruning
from .requests import attach_requests, look_up_items, policy_requests


def apply_set(params: Params, runtime: Runtime) -> Result:
    runner = Runner(runtime, parallel_in(params))
    settings_in(params)  # Raises if they are wrong, even if no item uses them.
    prune = parse_prune(params, runtime)
    items = parse_items(params, runtime)

    # An item's `accept` replaces the task's, so adding to the task's would not help it.
    has_own = any("accept" in each.own for each in items)
    gate = Gate(where_to_accept=" to the item if it has its own accept, or else to the task," if has_own else "")

    policies, identities = look_up_items(items, runner)
    if prune:
        pruning = Pruning(prune, params, policies, identities, runner)
        outcome = run(pruning.stages(), runner, gate)
        failure = pruning.conclude(outcome)
    else:
        requests = [*policy_requests(policies).values(), *attach_requests(identities).values()]
        outcome = run([Stage(requests, announces=len(requests) > 1)], runner, gate)
        failure = failure_of(outcome)
    return result_of(outcome, runtime, set_fields(outcome), failure=failure)
