"""The role's one task: plan the central policies and the accounts, review them together, and apply them in order."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from .._aws.organizations import closed_accounts
from .._errors import StoreError, TaskError, listing
from .._lock.dynamodb import DynamoDbStore
from .._lock.loop import trusted_read
from .._options.specs import Params
from .._report.outcome import Outcome
from .._report.result import Result
from .._run import left_behind
from .._run.footprint import Mark
from .._run.gate import Gate
from .._run.run import Stage, run
from .._runtime import Runtime
from .answers import clean
from .central import find_central, plans_in
from .context import Context
from .delivery import check_keys, with_findings
from .grants import GRANTS
from .grouped import problem_lines
from .inside import Inside
from .layouts import PARTS
from .marks import marks_before_writing, marks_never_written, marks_taken_back
from .members import AccountRequest
from .memory import by_account, find_dropped, open_footprint
from .reminder import accounts_in_reminder
from .result import onboarding_result
from .roster import Roster, check_strays, find_accounts
from .state import AccountWork, State
from .stored import layouts_in
from .values import VARIABLE
from .visits import AccountVisit, visits_to_listed, with_roles_as_spelled


def onboard(params: Params, runtime: Runtime) -> Result:
    _refuse_null_accounts(params["answers"])
    context = Context(clean(params["answers"], params["region"] or "", params["variable_names"]), params, runtime)
    for warning in context.answers.account_list.warnings:
        runtime.warn(warning)
    state = State(context.answers.accounts)
    try:
        outcome = _onboard(context, state)
    except TaskError as error:
        outcome = Outcome(stopped_by=error)
    return onboarding_result(outcome, state, context)


def _refuse_null_accounts(answers: Params) -> None:
    """To the role, blank text means that a variable is not set. A null is more likely a variable with no value."""
    for name in ("central_account", "central_assume_role"):
        if name in answers and answers[name] is None:
            raise TaskError(
                f"{VARIABLE}{name} is null, so the run could act in the wrong account. Check the variable that it "
                'comes from. For none, write "".'
            )


def _onboard(context: Context, state: State) -> Outcome:
    roster = find_accounts(context)
    state.roster, state.listed = roster, list(roster.listed)
    if not roster.listed:
        why = f"{VARIABLE}profiles skips them all" if roster.by_profile else "The list of accounts is empty"
        context.runtime.warn(f"{why}, so there is nothing to do.")
        return Outcome()
    visits = visits_to_listed(context, roster)
    onboarding = _Onboarding(context, state, with_roles_as_spelled(roster, visits, context), visits)
    outcome = run(onboarding.stages(), context.runner, Gate(accept_option=f"{VARIABLE}accept"))
    if outcome.passed_review and not context.runtime.check_mode:
        onboarding.forget_what_is_done(outcome)
    return outcome


class _Onboarding:
    # Set once the central policies are planned.
    _inside: Inside

    def __init__(self, context: Context, state: State, roster: Roster, visits: Mapping[str, AccountVisit]) -> None:
        self.context, self.state, self.roster, self.visits = context, state, roster, visits
        # The accounts in which the work has failed. One that is out of reach does not count: it leaves the central
        # role's policy, and stays in the footprint.
        self._unfinished: set[str] = set()
        self._has_worked_inside = False
        named = find_central(context, roster, self._is_held_back)
        self.footprint = open_footprint(context, roster, named)
        if self.footprint.read_error and context.answers.exclusive:
            state.unread = f"What earlier runs declared is unknown. {self.footprint.read_error}"
        dropped = state.dropped = find_dropped(context, roster, self.footprint, named)
        state.named = with_findings([each.giving_up(dropped.marks.get(each.anchor.key, [])) for each in named])

    def stages(self) -> list[Stage]:
        """A new resource is written before the one that it replaces, and the central resources before the accounts.

        The central role goes last, so that even without the footprint a rerun finds who was leaving.
        """
        state = self.state

        def stage_of(part: str) -> Stage:
            return Stage([each.request for each in state.named if each.part == part], announces=True)

        return [
            Stage(what="the central policies", after_planning=self._check_central, before_applying=self._prepare),
            *(stage_of(part) for part in (*PARTS, GRANTS) if part != "central_role"),
            Stage([each.request for each in state.dropped.central], independent=True, announces=True),
            Stage(
                make_requests=self._account_requests,
                independent=True,
                warns=False,
                what="inside the accounts",
                after_planning=self._check_accounts,
            ),
            replace(stage_of("central_role"), what="the central policies", before_applying=self._end_work_inside),
            Stage(before_applying=self._require_still_listed),
        ]

    def _check_central(self, outcome: Outcome) -> None:
        central = self.state.named
        after = {account for each, plan in plans_in(outcome, central) for account in each.ours.members(plan.after)}
        if warning := check_strays(self.roster, self._named_before(outcome), after):
            self.context.runtime.warn(warning)
        if self.context.answers.present:
            check_keys(central)

    def _account_requests(self, outcome: Outcome) -> list[AccountRequest]:
        state, onboarded = self.state, self._named_before(outcome)
        layouts = {layout for _central, plan in plans_in(outcome, state.named) for layout in layouts_in(plan.before)}
        if self.footprint.is_new and "organization" in layouts:
            onboarded |= set(self.roster.listed)
        self._inside = Inside(self.context, self.roster, state.named, self.footprint, outcome, onboarded)
        if self.context.answers.present:
            state.leavers = self._inside.leavers
        state.inside = list(self._inside.requests(self.visits))
        return state.inside

    def _check_accounts(self, outcome: Outcome) -> None:
        state, accounts = self.state, self.state.accounts(outcome)
        staying = [each for each in accounts if each.request.stays]
        have_all_failed = len(staying) == len(self.roster.listed) and all(each.progress.error for each in staying)
        if have_all_failed and not state.leavers:
            raise TaskError(f"None of the accounts can be onboarded.\n{problem_lines(state.problems(outcome))}")
        if out_of_reach := {each.account for each in accounts if each.is_out_of_reach} - state.closed:
            state.closed |= out_of_reach & self._closed_accounts
        self._unfinished = set(self.state.problems(outcome))

    @cached_property
    def _closed_accounts(self) -> set[str]:
        """Those that the list or AWS Organizations shows as closed. A caller who may not ask gets only the first."""
        closed = set(self.context.answers.account_list.skipped)
        with suppress(TaskError):
            closed |= closed_accounts(self.context.start)
        return closed

    def _prepare(self, outcome: Outcome) -> None:
        """What has to be in place before the first policy is written."""
        self._create_lock_tables(outcome)
        self._check_accounts(outcome)
        answers, footprint = self.context.answers, self.footprint
        marks = set(marks_before_writing(self._inside, self.state.accounts(outcome)))
        try:
            footprint.read_stores_of(each.anchor for each, _plan in plans_in(outcome, self.state.dropped.central))
            if footprint.read_error:
                raise footprint.read_error
            if answers.present:
                marks.update(mark for each in self.state.named for mark in each.marks)
                footprint.declare(marks, is_complete=answers.exclusive)
            elif marks:
                footprint.declare(marks, is_complete=False)
        except StoreError as error:
            if not error.denied or any(change.is_needed for each in outcome.progress for change in each.planned):
                raise
            if footprint.read_error and answers.exclusive:
                raise TaskError(f"An exclusive run has to read what earlier runs declared. {error}") from None
            self.context.runtime.warn(f"The footprint is not recorded, so a later run cannot take this back. {error}")

    def _create_lock_tables(self, outcome: Outcome) -> None:
        """An account that may not create its table would otherwise fail only after the central policies are written."""

        def create(account: AccountWork) -> None:
            for store, _aws in account.request.stores_to_write:
                if isinstance(store, DynamoDbStore):
                    store.create_if_missing()

        accounts = [each for each in self.state.accounts(outcome) if not each.progress.error]
        for account, error in zip(accounts, self.context.runner.run_all(create, accounts, "Creating lock tables")):
            account.progress.error = error

    def _end_work_inside(self, outcome: Outcome) -> None:
        self.context.runner.stop_if_told_to()
        self._has_worked_inside = True
        self._unfinished = set(self.state.problems(outcome))

    def forget_what_is_done(self, outcome: Outcome) -> None:
        state, remembered = self.state, by_account(self.footprint)
        is_accepted = left_behind.is_accepted(self.context.inside.guards) and not outcome.stopped_by
        unfinished = {each.anchor.key for each in state.central if not each.progress_in(outcome).is_finished}
        unfinished |= state.dropped.unreachable.keys()
        if is_accepted:
            unfinished -= state.unreachable_policies(outcome).keys()
        done = {mark for key, marks in state.dropped.marks.items() if key not in unfinished for mark in marks}
        written: set[Mark] = set()
        for account in state.accounts(outcome):
            marks = remembered[account.account].marks
            if account.progress.made:
                written |= marks
            is_given_up = account.is_out_of_reach and (is_accepted or account.account in state.closed)
            if account.progress.is_finished or is_given_up:
                done |= marks_taken_back(account.request, marks, forgets_what_is_left=is_accepted)
            else:
                done.update(marks_never_written(account))
        try:
            self.footprint.forget(done, confirming=written)
        except StoreError as error:
            self.context.runtime.warn(f"The footprint is not up to date, so the next run will look again. {error}")

    def _named_before(self, outcome: Outcome) -> set[str]:
        """The accounts that the central policies name before this run."""
        named: set[str] = set()
        for central, plan in plans_in(outcome, self.state.central):
            named |= central.ours.members(plan.before) | accounts_in_reminder(plan.before)
        return named

    def _is_held_back(self, member: str) -> bool:
        """Whether the central role must keep its access to a leaving account or organisation."""
        if not member.isdigit():
            return bool(self._unfinished)
        # If another run has added the account since the plan, this run has not done the work inside it.
        is_new = member not in self.state.leavers and member not in self.state.listed
        return member in self._unfinished or (is_new and self._has_worked_inside and bool(self.state.inside))

    def _require_still_listed(self, outcome: Outcome) -> None:
        """Fails if another run has dropped an account while this one was working inside it.

        That run found nothing inside to remove, so what this one has added would stay unnoticed.
        """
        state = self.state
        staying = [each for each in state.accounts(outcome) if each.request.stays]
        if not any(change.is_needed for each in staying for change in each.progress.done):
            return
        for central, plan in plans_in(outcome, (each for each in state.named if each.part != "central_role")):
            job = central.request.job
            written = central.ours.members(plan.after).intersection(state.listed)
            if missing := written - central.ours.members(trusted_read(job)):
                raise TaskError(
                    f"While this run worked, another took {listing(missing, most=5)} out of {job.label}. If an "
                    f"exclusive list lacks the account, add it there, or run this again with {VARIABLE}state: absent."
                )
