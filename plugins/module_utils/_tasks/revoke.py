"""What policy_revoke does. Unlike policy_set, it goes on where it cannot read or write, and fails at the end."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._access.parties import Party
from .._changes.records import PolicyEdit
from .._errors import TargetMissing, TaskError, first_lines, listing
from .._findings.guards import parse_guards
from .._frozen import frozen
from .._locking.backends import check_lock
from .._pipeline.gate import Gate
from .._pipeline.pipeline import Progress, apply_each, pass_on_warnings, plan_all, review_all
from .._pipeline.revoke import Revoking, Visit
from .._pipeline.runner import Runner
from .._pipeline.scope import failed_listings, list_scope
from .._policy.document import sid_of
from .._policy.owner import manager_of
from .._policy.text import plain_data
from .._runtime import Runtime
from .._targets.address import Address
from .._targets.naming import any_address
from .options import SCOPE, item_name, parallel, wait_timeout
from .scope import parse_scope, unreadable_account, unreadable_policy
from .set_result import Part, set_result, way_back, way_from_a_scope
from .task import Params, Result
from .typed_lists import names_typed


@frozen
class _Stop:
    """A policy to visit."""

    address: Address
    options: Mapping[str, Any]
    # The options with which `undo` finds it.
    way: Mapping[str, Any]
    # Its item in `unreadable`, but for the reason.
    place: Mapping[str, Any]
    # If not, it comes from a listing, and may have been deleted since.
    must_exist: bool


def revoke(params: Params, runtime: Runtime) -> Result:
    guards = parse_guards(params, params["nulls"])
    revoking = Revoking(_parties(params["principals"]), guards, wait_timeout(params))
    check_lock(params["lock"])
    runner = Runner(runtime, parallel(params))
    has_policies = params["policies"] is not None
    stops, unreadable = (_listed_stops(params), []) if has_policies else _stops_in_scope(params, runner)

    visits: dict[str, tuple[_Stop, Visit]] = {}
    outcomes = runner.run_all(
        lambda each: revoking.visit(each.address, each.options, runner.own_runtime()), stops, "Reading policies"
    )
    for stop, outcome in zip(stops, outcomes):
        if isinstance(outcome, Visit):
            # Two items or accounts can lead to the same policy.
            visits.setdefault(outcome.target.place.key, (stop, outcome))
            if not outcome.work:
                runtime.take_warnings_of(outcome.runtime)
        elif stop.must_exist or not isinstance(outcome, TargetMissing):
            unreadable.append({**stop.place, "reason": str(outcome)})

    progress = {key: Progress(visit.work) for key, (_stop, visit) in visits.items() if visit.work}
    _carry_out(list(progress.values()), runner, Gate(guards.max_removals))
    parts = [
        (Part(each.work, f"In {visits[key][1].target.place.label}", visits[key][0].way), each)
        for key, each in progress.items()
    ]
    errors = []
    try:
        result = set_result(parts, runtime)
    except TaskError as error:
        result, errors = dict(error.fields), [str(error)]
    remaining = runner.run_all(
        lambda key: _remaining(visits[key][1], progress.get(key)), list(visits), "Checking what remains"
    )
    result["remaining"] = [row for rows in remaining if isinstance(rows, list) for row in rows]
    result.update(owners=_owners(list(progress.values()), runtime), unreadable=unreadable, searched=len(visits))
    unnamed = [each.name for each in revoking.parties if not any(visit.names(each) for _stop, visit in visits.values())]
    if unnamed:
        runtime.warn(
            f"No policy that was read names {listing(unnamed)}. If it should, check the spelling and the scope."
        )
    _warn_of_remaining(result["remaining"], runtime)
    if unreadable:
        reasons = first_lines(each["reason"] for each in unreadable)
        errors.append(
            f"The revocation is not complete: {len(unreadable)} policies, lists or accounts could not be read, and "
            f"may still let them in. Fix that, and run the task again.\n{reasons}"
        )
    if errors:
        raise TaskError("\n".join(errors), **result)
    return result


def _parties(given: object) -> tuple[Party, ...]:
    parties = []
    for name in names_typed(given, "principals", "account id or ARN"):
        if (party := Party.named(name)) is None:
            raise TaskError(
                f"principals has {name!r}. Give account ids, or the ARNs of roles, users, sessions or identity "
                "providers, without wildcards."
            )
        parties.append(party)
    return tuple(parties)


def _listed_stops(params: Params) -> list[_Stop]:
    if in_both := [name for name in SCOPE if params[name] is not None]:
        raise TaskError(f"policies and {in_both[0]} exclude each other. Give either a list of policies or a scope.")
    if not params["policies"]:
        raise TaskError("policies is empty, so nothing would be revoked. Check its variable, or give a scope.")
    stops = []
    for number, (item, given) in enumerate(zip(params["policies"], params["given"]["policies"]), 1):
        options = {**params, **{name: value for name, value in item.items() if name in given or name not in params}}
        try:
            address = any_address(options, to_edit=True)
        except TaskError as error:
            raise TaskError(f"{item_name(number)}: {error}") from None
        place = {"account": None, "kind": None, "region": options["region"], "arn": item["arn"]}
        place["name"] = item["inline_policy"] or item["logs_policy"]
        stops.append(_Stop(address, options, way_back(given, options), place, must_exist=True))
    return stops


def _stops_in_scope(params: Params, runner: Runner) -> tuple[list[_Stop], list[Result]]:
    """And what could not be listed."""
    scope = parse_scope(params, params["nulls"], runner.runtime)
    contents = list_scope(scope, params, runner)
    unreadable = [unreadable_account(account, error) for account, error in contents.closed.items()]
    unreadable += [
        unreadable_policy(each.listing, None, each.error) for each in failed_listings(contents, scope, runner)
    ]
    stops = []
    for where, policy in ((each.listing, policy) for each in contents.results for policy in each.policies):
        reference = where.reference_to(policy)
        options, place = where.options_for(reference), unreadable_policy(where, policy, None)
        try:
            address = any_address(vars(reference))
        except TaskError as error:
            unreadable.append({**place, "reason": str(error)})
        else:
            stops.append(_Stop(address, options, way_from_a_scope(options, params), place, must_exist=False))
    return stops, unreadable


def _carry_out(everything: list[Progress], runner: Runner, gate: Gate) -> None:
    """A guard that refuses one change stops them all. A policy that fails stops only itself."""
    plan_all(everything, runner)
    is_refused = bool(review_all(everything, gate))
    if not is_refused and not runner.runtime.check_mode:
        apply_each([each for each in everything if not each.error], runner, gate, announce=True, independent=True)
    for each in everything:
        pass_on_warnings(each, runner.runtime)


def _edits_in_effect(progress: Progress | None) -> Iterator[PolicyEdit]:
    return (each for each in (progress.in_effect if progress else ()) if isinstance(each, PolicyEdit))


def _remaining(visit: Visit, progress: Progress | None) -> list[Result]:
    edit = next(_edits_in_effect(progress), None)
    reference = visit.target.reference
    return [
        {
            "arn": reference.arn,
            "policy": reference.as_options(),
            "sid": sid_of(statement) or None,
            "statement": plain_data(statement),
            "reason": reason,
        }
        for statement, reason in visit.remaining_in(edit.plan.after if edit else visit.policy)
    ]


def _owners(everything: list[Progress], runtime: Runtime) -> list[str]:
    sids = [sid for progress in everything for edit in _edits_in_effect(progress) for sid in edit.plan.sids]
    if owners := sorted(set(filter(None, map(manager_of, sids)))):
        runtime.warn(
            f"The next run of these owners will put them back: {listing(owners)}. Have each take them out of its "
            "playbook or list of accounts."
        )
    if unowned := [sid for sid in sids if not manager_of(sid)]:
        runtime.warn(
            f"These statements have no owner in their Sid: {listing(unowned)}. If a playbook or another tool manages "
            "one, its next run will put them back. policy_history_info shows who wrote it."
        )
    return owners


def _warn_of_remaining(remaining: list[Result], runtime: Runtime) -> None:
    if remaining:
        first = remaining[0]
        runtime.warn(
            f"{len(remaining)} statements may still let them in, so look at remaining. The first is "
            f"{first['sid'] or 'one without a Sid'} in {first['arn'] or first['policy']}: {first['reason']}"
        )
