"""Enters the listed accounts, and looks up their roles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._aws.api import Aws
from .._errors import RoleDenied, TargetMissing, TaskError, listing
from .._kinds.trust import TrustPolicy
from .._retry import once_visible
from .context import Context
from .grouped import problem_lines
from .profiles import name_in_lower_case
from .roster import Roster
from .values import VARIABLE

_FIRST_TRIES = 10


class AccountVisit:
    """The connection to one account, and its roles. Each is tried once, and a failure is kept for later steps."""

    def __init__(self, context: Context, account: str, access_roles: Sequence[str]) -> None:
        """The first of `access_roles` that admits the caller is used."""
        self.context = context
        self.account = account
        self.access_roles = access_roles
        self.runtime = context.runner.own_runtime()
        self._entered: Aws | TaskError | None = None
        self._roles: dict[str, TrustPolicy | TargetMissing] = {}

    def enter(self) -> Aws:
        if self._entered is None:
            outcomes = map(self._try, self.access_roles)
            first = next(outcomes)
            others = outcomes if isinstance(first, RoleDenied) else ()
            self._entered = next((each for each in others if isinstance(each, Aws)), first)
        if isinstance(self._entered, TaskError):
            raise self._entered
        return self._entered

    def keep_out(self, reason: str) -> None:
        """From now on it is as if the account denied entry."""
        self._entered = RoleDenied(reason)

    def _try(self, access_role: str) -> Aws | TaskError:
        try:
            return self.context.enter(self.account, access_role, self.runtime)
        except TaskError as error:
            return error

    def role(self, role: str) -> TrustPolicy | TargetMissing:
        aws, name = self.enter(), name_in_lower_case(role)
        if name not in self._roles:
            try:
                self._roles[name] = once_visible(self.runtime, lambda: TrustPolicy(aws, role.rpartition("/")[2]))
            except TargetMissing as error:
                self._roles[name] = error
        return self._roles[name]


def visits_to_listed(context: Context, roster: Roster) -> dict[str, AccountVisit]:
    """One for each account to onboard that has work inside. Raises if the access role seems to work nowhere."""
    if not context.answers.present:
        return {}
    visits = {
        account: AccountVisit(context, account, [each.access_role])
        for account, each in roster.listed.items()
        if each.enter and (each.central_roles or each.attach or each.detach)
    }
    if visits:
        _ = context.start  # Connected before any thread needs it.
    if len(visits) > _FIRST_TRIES:
        # Spread over the list, as neighbours in it can have been made, or invited, in the same way.
        others = [each for each in visits.values() if each.account != context.start.caller.account]
        sample = [others[number * len(others) // _FIRST_TRIES] for number in range(_FIRST_TRIES)]
        outcomes = context.runner.run_all(AccountVisit.enter, sample, "Trying the access role")
        if all(isinstance(each, RoleDenied) for each in outcomes):
            problems = {visit.account: str(error) for visit, error in zip(sample, outcomes)}
            raise TaskError(
                f"None of the {len(sample)} accounts that were tried can be entered. Check {VARIABLE}access_role."
                f"\n{problem_lines(problems)}"
            )
    return visits


def with_roles_as_spelled(roster: Roster, visits: Mapping[str, AccountVisit], context: Context) -> Roster:
    """The roster, with each role's path and letter case as IAM has them, which the central role's policy needs.

    The given spelling is kept if any account has it. Otherwise the most common one is used.
    """

    def look_up(visit: AccountVisit) -> str:
        role = visit.role(roster.listed[visit.account].role)
        if isinstance(role, TargetMissing):
            raise role
        return role.place.arn.partition(":role/")[2]

    outcomes = dict(zip(visits, context.runner.run_all(look_up, list(visits.values()), "Entering the accounts")))
    is_missing = any(isinstance(each, TargetMissing) for each in outcomes.values())
    can_go_on = context.answers.exclusive or (is_missing and context.answers.create_account_role)
    # An exclusive run may still have something to take back.
    if outcomes and not can_go_on and not any(isinstance(each, str) for each in outcomes.values()):
        roles = listing(roster.listed[account].role for account in visits)
        problems = {account: str(error) for account, error in outcomes.items()}
        advice = f" If it is to be created, set {VARIABLE}create_account_role." if is_missing else ""
        raise TaskError(f"Cannot look up the role {roles}.{advice}\n{problem_lines(problems)}")
    listed = dict(roster.listed)
    for role in {roster.listed[account].role for account in visits}:
        theirs = {account: each for account, each in outcomes.items() if roster.listed[account].role == role}
        found = [each for each in theirs.values() if isinstance(each, str)]
        spelling = role
        if found and role not in found:
            spelling = max(dict.fromkeys(found), key=found.count)
        for account in theirs:
            if context.answers.single or not listed[account].role_has_path:
                listed[account] = replace(listed[account], role=spelling)
    return replace(roster, listed=listed)
