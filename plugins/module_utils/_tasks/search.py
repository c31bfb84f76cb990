"""What policy_search_info does. What cannot be read fails the task, and is never taken for "no match"."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from .._audit.audit import Audit
from .._aws.api import Aws
from .._errors import TargetMissing, TaskError, listing
from .._options.resolve import parallel_in
from .._options.scope import parse_scope
from .._options.specs import Params
from .._policy.document import Document, parse_stored, sid_of, statements_of
from .._policy.owner import checked_owner, manager_of
from .._policy.secret_values import hiding_secrets
from .._policy.text import plain_data
from .._policy.typed_lists import principals_in, words_in
from .._report.result import Result
from .._review import catalogue
from .._review.matching import Filters
from .._review.trusted import trusted_in
from .._run.coverage import Coverage, by_place, coverage_of
from .._run.runner import Runner
from .._run.scope import ALL_REGIONS, PolicyInScope, Scope, ScopeContents, list_scope
from .._runtime import Runtime

Item = TypeVar("Item")
# It is given a policy, its document, and the positions of the statements that match.
Describe = Callable[[PolicyInScope, Document, list[int]], list[Item]]


def search(params: Params, runtime: Runtime) -> Result:
    query = _query(params, runtime)
    scope = parse_scope(params, runtime, ALL_REGIONS)
    trusted = _trusted(params)
    runner = Runner(runtime, parallel_in(params))
    contents = list_scope(scope, params, runner)
    if not contents.listings and scope.accounts is None and scope.units is None:
        # The scope is the caller's own account, so without it there is no result.
        contents.require_every_account()
    coverage = coverage_of(contents, runtime)
    if params["report"]:
        audit = Audit(Aws(params, runtime), contents, coverage, trusted)
        grants, searched = _search(contents, query, audit.grants_in, coverage, runner)
        result: Result = {"report": audit.report(grants, _narrowed_to(query, scope))}
    else:
        matches, searched = _search(contents, query, partial(_matches_in, query), coverage, runner)
        result = {"matches": sorted(matches, key=by_place)}
    result.update(coverage.fields, changed=False, searched=searched)
    if not coverage.unreadable:
        return result
    kinds = listing(each["kind"] or "all" for each in coverage.unreadable)
    opening = (
        f"The search is not complete: {len(coverage.unreadable)} policies, lists, regions or accounts could not be "
        f"read, and may hold matches. Their kinds are {kinds}. "
        "Let the caller read them, or leave them out with kinds or regions."
    )
    if "unreadable" in (params["accept"] or []):
        return {**result, "incomplete": f"{opening}\n{coverage.reasons}"}
    # Ansible prints the result of a task that fails.
    result.pop("report", None)
    message = f"{opening} If a partial result is enough, add accept: unreadable\n{coverage.reasons}"
    raise TaskError(message, **hiding_secrets(result))


def _trusted(params: Params) -> frozenset[str]:
    if params["trusted"] is not None and not params["report"]:
        raise TaskError("trusted is only for the report. Add report: true, or leave trusted out.")
    return frozenset() if params["trusted"] is None else trusted_in(params["trusted"])


def _narrowed_to(query: Filters, scope: Scope) -> str:
    parts = {
        "policies of the kinds": [each.kind for each in scope.kinds or ()],
        "statements that mention": query.mentions,
        "statements of": [query.owner] if query.owner else [],
        "statements that allow": query.actions,
    }
    return "; ".join(f"{words} {listing(values)}" for words, values in parts.items() if values)


def _query(params: Params, runtime: Runtime) -> Filters:
    given = [name for name in ("mentions", "owner", "allows") if params[name] is not None]
    mentions: list[str] = []
    owner, actions = "", []
    if "mentions" in given:
        for name in principals_in(params["mentions"], "mentions"):
            # The name of a role or user can hold a comma.
            mentions += [name] if "/" in name else filter(None, name.split(","))
    if "owner" in given:
        owner = checked_owner(params["owner"])
    if "allows" in given:
        actions = words_in(params["allows"], "allows")
    for name, values in (("mentions", mentions), ("allows", actions)):
        if name in given and not values:
            raise TaskError(f"{name} needs at least one value. Check the variable that it comes from.")
    for action in actions:
        if not re.fullmatch(r"[\w*?-]+:[\w*?]+|\*", action, re.ASCII):
            raise TaskError(f"allows has {action!r}. Give an action with its service, as in s3:GetObject or kms:*.")
        if catalogue.is_installed() and not any(catalogue.matching(action)):
            runtime.warn(
                f"allows has {action}, which the catalogue of AWS's actions does not know. Check its spelling."
            )
    return Filters(mentions, owner, actions)


def _search(
    contents: ScopeContents, query: Filters, describe: Describe[Item], coverage: Coverage, runner: Runner
) -> tuple[list[Item], int]:
    """What `describe` makes of the matches, and how many policies were read. The others are added to `coverage`."""

    def read(policy: PolicyInScope) -> list[Item] | None:
        if (text := policy.listed.read()) is None:
            return None
        document, dialect = parse_stored(text, "the policy"), policy.listing.kind.dialect
        positions = [number for number, each in enumerate(statements_of(document)) if query.matches(each, dialect)]
        return describe(policy, document, positions) if positions else []

    policies, items, searched = contents.policies, [], 0
    for policy, outcome in zip(policies, runner.run_all(read, policies, "Searching policies")):
        # No policy, or the resource was deleted after it was listed.
        if outcome is None or isinstance(outcome, TargetMissing):
            continue
        if isinstance(outcome, TaskError):
            coverage.unreadable.append({**policy.fields, "reason": str(outcome)})
        else:
            searched += 1
            items += outcome
    return items, searched


def _matches_in(query: Filters, policy: PolicyInScope, document: Document, positions: list[int]) -> list[Result]:
    return [
        {
            **policy.fields,
            "policy": policy.reference.as_options(),
            "sid": sid_of(statement) or None,
            "owner": manager_of(sid_of(statement)) or None,
            "statement": plain_data(statement),
            "mentions": query.mentioned_in(statement),
        }
        for statement in map(statements_of(document).__getitem__, positions)
    ]
