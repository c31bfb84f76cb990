"""From the records of one run of the role to its warnings and what it publishes."""

from __future__ import annotations

import datetime
from collections.abc import Iterable

from .._aws.api import Aws
from .._lock.dynamodb import CREATED, DynamoDbStore
from .._lock.store import Store
from .._report.entries import Entry, masked
from .._report.fields import undo_of
from .._report.masking import Secrets
from .._report.outcome import Outcome
from .._report.plan_page import PlanPage
from .._report.result import Result, result_of
from .._review.approval import approval_of
from .._run.left_behind import failure_for
from .._runtime import Runtime
from . import shown
from .context import Context
from .grouped import group_by_text, lines_by_text, name_accounts, problem_lines
from .report import Report
from .state import State
from .values import VARIABLE

_ONE_TABLE = f"For one central table in place of one in each account, set {VARIABLE}lock_centrally."


def onboarding_result(outcome: Outcome, state: State, context: Context) -> Result:
    runtime, report = context.runtime, Report(state, outcome, context)
    for text in report.cut_off:
        runtime.warn(f"{text} The role's statements cannot overrule it. Ask its owner to exempt that service.")
    if outcome.passed_review:
        _warn_of_accounts(state, outcome, context)
        _warn_of_lock_tables(state, outcome, context)
    left = list(state.left_behind(outcome)) if outcome.passed_review and not outcome.stopped_by else []
    left_behind = failure_for(left, context.inside.guards, runtime, f"{VARIABLE}accept")
    entries = shown.all_entries(state, outcome)
    fields = report.published(leaves_something=bool(left_behind))
    # For the approver: every account that has failed, and why.
    runtime.plan_notes[:0] = [
        f"The work inside {name_accounts(accounts, len(accounts))} cannot be done, and may be missing here. {text}"
        for text, accounts in group_by_text(sorted(state.problems(outcome).items())).items()
    ]
    # Only a preview approves anything, and so do those that came before it in the playbook.
    approved = fields["so_far"]["change_ids"] if runtime.check_mode else []
    fields["approval"] = approval_of(approved, datetime.datetime.now(datetime.timezone.utc))
    page = _page(entries, outcome, context)
    fields["plan"] = page.that_fits("The job's output has all of its changes.")
    fields["headlines"] = page.headlines
    failure = _failure(outcome, state, runtime, changed=fields["changed"])
    failure = "\n".join(filter(None, [failure, left_behind]))
    if state.unread:
        fields["unread"] = state.unread
    # policy_set could not take the central lock for a policy in another account.
    fields["undo"] = None if context.answers.lock_centrally else undo_of(outcome)
    diffs = shown.diffs(state, outcome) if runtime.diff_mode else []
    return result_of(outcome, runtime, fields, failure=failure, entries=entries, diffs=diffs)


def _page(entries: list[Entry], outcome: Outcome, context: Context) -> PlanPage:
    notes = list(context.runtime.plan_notes)
    if outcome.stopped_by:
        notes.insert(0, f"The run has failed, so this may not be all. {str(outcome.stopped_by).splitlines()[0]}")
    # Markdown respells some characters, so secrets are taken out before.
    mask = Secrets(context.params).masked_for_people
    entries, notes = [masked(each, mask) for each in entries], mask(notes)
    return PlanPage(entries, notes, is_complete=not outcome.stopped_by)


def _failure(outcome: Outcome, state: State, runtime: Runtime, *, changed: bool) -> str:
    problems = state.problems(outcome)
    if outcome.stopped_by:
        opening, newline, rest = str(outcome.stopped_by).partition("\n")
        if changed and not runtime.check_mode:
            opening += " Some changes were made. Fix the cause and run it again."
        also = f"\n{problem_lines(problems)}" if problems and outcome.passed_review else ""
        return f"{opening}{newline}{rest}{also}"
    if not problems:
        return ""
    return (
        f"{len(problems)} of {len({*state.listed, *state.leavers})} accounts are not done. They do not stop the "
        f"others, so fix the cause and run it again.\n"
        f"{problem_lines(problems)}"
    )


def _warn_of_accounts(state: State, outcome: Outcome, context: Context) -> None:
    """Accounts with the same warning share one."""
    findings, others = [], []
    for each in state.accounts(outcome):
        its_runtime = each.request.runtime
        findings += [(each.account, text) for text in its_runtime.warnings if text not in its_runtime.plan_notes]
        others += [(each.account, text) for text in its_runtime.plan_notes]
        if each.account in state.closed:
            others.append((each.account, "It is closed, so its trust statement and managed policies stay as they are."))
    for line in lines_by_text(findings, most=5):
        context.runtime.warn(line, is_reported=True)
    for text, ids in group_by_text(others).items():
        if not text.startswith(CREATED):
            context.runtime.warn(f"In {name_accounts(ids)}: {text}")
        elif context.answers.lock_centrally:
            context.runtime.warn(text)
        else:
            context.runtime.warn(f"In {name_accounts(ids)}: {text} {_ONE_TABLE}")


def _warn_of_lock_tables(state: State, outcome: Outcome, context: Context) -> None:
    if not context.runtime.check_mode:
        return
    changing = (each.request for each in state.central if each.progress_in(outcome).made)
    central = _tables_to_create((each.job.lock.store, each.aws) for each in changing)
    previewed = (each.request for each in state.accounts(outcome) if not each.progress.error)
    inside = _tables_to_create(store for each in previewed for store in each.stores_to_write)
    if tables := central | inside:
        count = f"{len(tables)} lock tables" if len(tables) > 1 else "1 lock table"
        places = "; ".join(
            f"{table} for {name_accounts(accounts)}" for table, accounts in group_by_text(sorted(tables)).items()
        )
        offer = f" {_ONE_TABLE}" if len(inside - central) > 1 else ""
        context.runtime.warn(f"The real run will create {count}, on demand: {places}.{offer}")


def _tables_to_create(stores: Iterable[tuple[Store, Aws]]) -> set[tuple[str, str]]:
    """Accounts and their tables, from each lock store and its connection."""
    return {
        (aws.caller.account, store.table_to_create)
        for store, aws in stores
        if isinstance(store, DynamoDbStore) and store.table_to_create
    }
