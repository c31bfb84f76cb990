"""The one task of the playbook restore. A policy that cannot be repaired does not stop the others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import TaskError, first_lines
from .._history.past import Query
from .._history.timeline import KEPT_SECONDS
from .._kinds.naming import any_address
from .._options.layers import laid_over
from .._options.resolve import settings_in
from .._options.specs import REFERENCE, Params
from .._options.undo import undo_options_for_item
from .._policy.typed_lists import labels_in
from .._report.fields import set_fields
from .._report.outcome import Outcome
from .._report.result import Result, failure_of, result_of
from .._review.changes import PolicyEdit
from .._run.gate import Gate
from .._run.lookup import empty_request
from .._run.policy_request import PolicyRequest
from .._run.run import Stage, run
from .._run.runner import Runner
from .._runtime import Runtime
from .repair import Repair, find_repair

_AT_ONCE = 8


def restore(params: Params, runtime: Runtime) -> Result:
    if not params["policies"]:
        raise TaskError("restore_arns is empty. Give the ARN of each resource whose policy is to be restored.")
    runner, intended = Runner(runtime, _AT_ONCE), frozenset(labels_in(params["intended"], "restore_intended"))
    query = Query(None, None, intended, runtime.clock.time() - KEPT_SECONDS, option="restore_intended")

    def examine(own: Mapping[str, Any]) -> tuple[PolicyRequest, Repair]:
        options = laid_over({**dict.fromkeys(REFERENCE), **params}, own)
        address, undo_options = any_address(options, to_edit=True), undo_options_for_item(own, options)
        request = empty_request(address, settings_in(options), undo_options, runner.own_runtime())
        repair = find_repair(request.job, request.aws, query)
        return request.asking_for(repair.edit_for), repair

    problems: list[str] = []
    # By key, as two items can name the same policy.
    found: dict[str, tuple[PolicyRequest, Repair]] = {}
    for number, each in enumerate(runner.run_all(examine, params["policies"], "Reading the histories"), 1):
        if isinstance(each, TaskError):
            problems.append(f"Item {number} of restore_arns: {each}")
        else:
            found.setdefault(each[0].job.target.place.key, each)
    for request, repair in found.values():
        problems += [f"{request.origin.name}: {each}" for each in repair.doubts]

    # The lock's own warnings would only advise what this task is doing.
    stage = Stage([request for request, _repair in found.values()], independent=True, announces=True, warns=False)
    outcome = run([Stage(), stage], runner, Gate(accept_option="restore_accept"))
    fields = {**set_fields(outcome), "found": _what_was_found(list(found.values()), outcome, runtime)}
    errors = [failure_of(outcome)]
    if problems:
        errors.append(f"More may be missing than could be restored.\n{first_lines(problems)}")
        runtime.plan_notes += problems
        fields["stopped"] = bool(errors[0])
    return result_of(outcome, runtime, fields, failure="\n".join(filter(None, errors)))


def _what_was_found(found: list[tuple[PolicyRequest, Repair]], outcome: Outcome, runtime: Runtime) -> list[str]:
    """For each policy that is changed, what had happened to it. This and its findings are also warnings."""
    sentences = []
    for request, repair in found:
        for edit in (each for each in outcome.by_origin[request.origin].made if isinstance(each, PolicyEdit)):
            what = " ".join(repair.past.losses_in_words())
            if set(edit.plan.sids).difference(each.sid for each in repair.past.losses):
                what += " It names someone whom a revocation has cut off." if repair.revocation.parties else ""
            sentences.append(f"{request.origin.name}: {what.strip()}")
            runtime.warn(sentences[-1])
            for warning in edit.warnings:
                runtime.warn(f"{request.origin.name}: {warning}", is_reported=True)
    return sentences
