"""What policy_revoke does. Unlike policy_set, it goes on where it cannot read or write, and fails at the end."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._access.parties import Party
from .._errors import StoreError, TargetMissing, TaskError, errors_start_with, first_lines, listing, quoted
from .._kinds.address import Address
from .._kinds.naming import any_address
from .._lock.backends import check_lock
from .._lock.store import MemoryStore
from .._options.layers import laid_over
from .._options.resolve import parallel_in, settings_in
from .._options.scope import parse_scope
from .._options.specs import REFERENCE, SCOPE, Params, item_name
from .._options.undo import undo_options_for_item, undo_options_for_scope
from .._policy.typed_lists import principals_in
from .._report.fields import set_fields
from .._report.result import Result, failure_of, result_of
from .._run.coverage import Coverage, coverage_of
from .._run.gate import Gate
from .._run.lookup import empty_request
from .._run.request import Settings
from .._run.run import Stage, run
from .._run.runner import Runner
from .._run.scope import ALL_REGIONS, list_scope
from .._runtime import Runtime
from .afterwards import left_behind_in, owners_of, remaining_rows, warn_of_remaining
from .visit import Visit, visit


@dataclass(frozen=True)
class _Candidate:
    """A policy that may name the principals."""

    address: Address
    settings: Settings
    undo_options: Mapping[str, Any]
    # Its row in the result `unreadable`, should it not be readable. The reason is filled in then.
    unreadable_row: Mapping[str, Any]
    # If not, it comes from a listing, and may have been deleted since.
    must_exist: bool


def revoke(params: Params, runtime: Runtime) -> Result:
    settings = settings_in(params)
    parties = _parties(params["principals"])
    check_lock(params["lock"])
    runner = Runner(runtime, parallel_in(params))
    if params["policies"] is None:
        candidates, coverage = _candidates_in_scope(params, settings, runner)
    else:
        candidates, coverage = _listed_candidates(params), Coverage()
    policies, failed_reads = _read(candidates, parties, runner)
    coverage.unreadable += failed_reads

    not_remembered: list[str] = []
    stages = [
        Stage(before_applying=lambda _outcome: not_remembered.extend(_remember(policies, runner))),
        Stage([each.request for each in policies if each.request], independent=True, announces=True),
    ]
    outcome = run(stages, runner, Gate())

    # Nothing from here on may raise, or the result would lack what was written.
    checked = runner.run(lambda each: remaining_rows(each, outcome), policies, "Checking what remains")
    remaining = [row for rows in checked if isinstance(rows, list) for row in rows]
    remaining.sort(key=lambda row: not row["left_behind"])
    errors = [failure_of(outcome)]
    if not outcome.stopped_by:
        warn_of_remaining(remaining, runtime)
        errors.append(left_behind_in(remaining, settings.guards))
    if unnamed := [party.name for party in parties if not any(each.names(party) for each in policies)]:
        runtime.warn(
            f"No policy that was read names {listing(unnamed)}. Unless that is because of an earlier revocation, "
            "check the spelling and the scope."
        )
    if unchecked := sum(not isinstance(rows, list) for rows in checked):
        errors.append(f"The task stopped before it had checked what remains in {unchecked} policies. Run it again.")
    if not_remembered:
        errors.append(f"The revocation may not last, as it could not be recorded.\n{first_lines(not_remembered)}")
    if coverage.unreadable:
        errors.append(
            f"The revocation is not complete: {len(coverage.unreadable)} policies, lists, regions or accounts could "
            f"not be read, and may still let them in. Fix that, and run the task again.\n{coverage.reasons}"
        )
        runtime.plan_notes += [f"Not read, and may still let them in: {each['reason']}" for each in coverage.unreadable]
    fields = {"remaining": remaining, **set_fields(outcome), **coverage.fields, "searched": len(policies)}
    is_remembered = not any(isinstance(each.job.lock.store, MemoryStore) for each in policies)
    fields["owners"] = owners_of(outcome, runtime, is_remembered=is_remembered)
    if failure := "\n".join(filter(None, errors)):
        # A plan goes on past a task that has done all it could, so that those changes can be approved.
        fields["stopped"] = bool(failure_of(outcome) or unchecked)
    return result_of(outcome, runtime, fields, failure=failure)


def _remember(policies: list[Visit], runner: Runner) -> list[str]:
    """Returns the errors. A store that is denied is none for a policy that needs no change."""
    errors = zip(policies, runner.run_all(Visit.remember, policies, "Recording the revocation"))
    return [
        f"In {each.job.label}: {error}"
        for each, error in errors
        if error and (each.request or not (isinstance(error, StoreError) and error.denied))
    ]


def _read(candidates: list[_Candidate], parties: tuple[Party, ...], runner: Runner) -> tuple[list[Visit], list[Result]]:
    """The policies that could be read, and a row of `unreadable` for each that could not."""

    def read(each: _Candidate) -> Visit:
        return visit(empty_request(each.address, each.settings, each.undo_options, runner.own_runtime()), parties)

    # By key, as two items or accounts can lead to the same policy.
    policies: dict[str, Visit] = {}
    unreadable = []
    for candidate, found in zip(candidates, runner.run_all(read, candidates, "Reading policies")):
        if isinstance(found, Visit):
            policies.setdefault(found.target.place.key, found)
            if not found.request:
                runner.runtime.take_warnings_of(found.job.runtime)
        elif candidate.must_exist or not isinstance(found, TargetMissing):
            unreadable.append({**candidate.unreadable_row, "reason": str(found)})
    return list(policies.values()), unreadable


def _parties(given: object) -> tuple[Party, ...]:
    parties = []
    for name in principals_in(given, "principals"):
        if (party := Party.named(name)) is None or not name.isascii():
            raise TaskError(
                f"principals has {quoted(name)}. Give account ids, the ARNs of roles, users, sessions or identity "
                "providers without wildcards, or the id that a deleted role or user has left in a policy."
            )
        parties.append(party)
    if not parties:
        raise TaskError("principals needs at least one account id or ARN. Check the variable that it comes from.")
    return tuple(parties)


def _listed_candidates(params: Params) -> list[_Candidate]:
    if in_both := [name for name in SCOPE if params[name] is not None]:
        raise TaskError(f"policies and {in_both[0]} exclude each other. Give either a list of policies or a scope.")
    if not params["policies"]:
        raise TaskError("policies is empty, so nothing would be revoked. Check its variable, or give a scope.")
    candidates = []
    for number, own in enumerate(params["policies"], 1):
        options = laid_over({**dict.fromkeys(REFERENCE), **params}, own)
        with errors_start_with(f"{item_name(number)}: "):
            address = any_address(options, to_edit=True)
        name = options["inline_policy"] or options["logs_policy"]
        row = {"account": None, "kind": None, "region": options["region"], "arn": options["arn"], "name": name}
        undo_options = undo_options_for_item(own, options)
        candidates.append(_Candidate(address, settings_in(options), undo_options, row, must_exist=True))
    return candidates


def _candidates_in_scope(params: Params, settings: Settings, runner: Runner) -> tuple[list[_Candidate], Coverage]:
    contents = list_scope(parse_scope(params, runner.runtime, ALL_REGIONS), settings.connection, runner)
    candidates, coverage = [], coverage_of(contents, runner.runtime)
    for policy in contents.policies:
        try:
            address = any_address(vars(policy.reference))
        except TaskError as error:
            coverage.unreadable.append({**policy.fields, "reason": str(error)})
        else:
            its_settings = replace(settings, connection=policy.connection)
            undo_options = undo_options_for_scope(policy.connection, params)
            candidates.append(_Candidate(address, its_settings, undo_options, policy.fields, must_exist=False))
    return candidates, coverage
