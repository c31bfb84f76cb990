"""What the role has to do inside each account: what its settings ask for, and what they no longer do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from .._errors import StoreError
from .._policy.document import Policy
from .._report.outcome import Outcome
from .._run.footprint import Footprint
from .._run.managed_policies import list_all, shared_listing
from .central import Central, plans_in
from .context import Context
from .members import AccountRequest, Common, RoleWork
from .memory import ATTACHED, TRUSTS, UNSURE, Remembered, by_account
from .profiles import AccountSettings, name_in_lower_case
from .roster import Roster
from .stored import granted_to, grants_in, onboarding_statements
from .values import VARIABLE
from .visits import AccountVisit


@dataclass
class Inside:
    """The central policies have been planned, and so tell which roles the accounts had and will have."""

    context: Context
    roster: Roster
    central: list[Central]
    footprint: Footprint
    outcome: Outcome
    # The accounts that the central policies let in before this run.
    onboarded: set[str]

    def __post_init__(self) -> None:
        answers, listed = self.context.answers, self.roster.listed
        self._remembered = by_account(self.footprint)
        with_work = {account for account, each in self._remembered.items() if each.roles}
        self.leavers = self.roster.leavers_among(self.onboarded | with_work) if answers.present else set(listed)
        self._accounts = frozenset({*listed, *self.leavers})
        central_roles = [each for each in self.central if each.part == "central_role"]
        plans = plans_in(self.outcome, central_roles)
        self._before = [self._assumable(each, plan.before) for each, plan in plans]
        self._after = [self._assumable(each, plan.after) for each, plan in plans]
        self._central_roles = [each.policy.arn for each in central_roles]
        # One that has been deleted is still to be taken out of the trust policies.
        known = set(map(name_in_lower_case, self._central_roles))
        self._central_roles += [each for each in answers.usual.central_roles if name_in_lower_case(each) not in known]

    def requests(self, visits: Mapping[str, AccountVisit]) -> Iterator[AccountRequest]:
        common = self._common()
        for account in sorted(self._accounts):
            if account in self.leavers:
                request = self._leaving(account, common)
            else:
                request = self._staying(account, visits.get(account), common)
            if request and request.roles:
                yield request

    def who_attached(self, account: str) -> str | None:
        """The kind of mark for a declared policy that is attached, and has none. None if someone else attached it."""
        if not self.footprint.is_kept:
            return ATTACHED  # The variables are all that there is to go by.
        if self._remembered[account].is_known:
            return None
        if account in self.onboarded:
            # Release 1.2.0 has onboarded it, unless the store has been emptied.
            return ATTACHED if self._store_is_whole else UNSURE
        is_joining = self.central and self.context.answers.present and account in self.roster.listed
        return None if is_joining else UNSURE

    def _staying(self, account: str, visit: AccountVisit | None, common: Common) -> AccountRequest | None:
        settings, assumable = self.roster.listed[account], [each[account] for each in self._after]
        if not settings.enter:
            return None
        # Only an exclusive run declares all that the account is to have.
        earlier = self._remembered[account] if self.context.answers.exclusive else Remembered()
        role = settings.role
        current = RoleWork(
            role,
            stays=bool(visit),
            trust=self._central_roles,
            distrust=[each for each in earlier.of(TRUSTS, role) if each not in self._central_roles],
            attach=settings.attach,
            detach=settings.detach,
            take_back=earlier.of(ATTACHED, role),
            unsure=earlier.of(UNSURE, role),
            is_counted=self.context.answers.exclusive,
        )
        kept = {name_in_lower_case(each) for each in {role}.union(*assumable)}
        old = {each for each in self._had(account) if name_in_lower_case(each) not in kept}
        old |= earlier.roles - {name_in_lower_case(role)}
        roles = [each for each in (current, *self._taking_back(account, old, [settings])) if not each.is_empty]
        visit = visit or AccountVisit(self.context, account, [settings.access_role])
        return AccountRequest(visit, common, stays=True, roles=roles, assumable=assumable)

    def _leaving(self, account: str, common: Common) -> AccountRequest | None:
        candidates, earlier = self.roster.possible_settings(account), self._remembered[account]
        may_enter = any(each.enter for each in candidates)
        if not may_enter and not earlier.roles:
            return None
        if earlier.is_known and not earlier.roles and not all(each.enter for each in candidates):
            return None  # No run has worked inside it, as its profile kept them out.
        had, named = self._had(account) | earlier.roles, {each.role for each in candidates if each.role}
        # One that is dropped from the list may have come with another role than this run's.
        roles = (had or named) if self.context.answers.present else had | named
        if not roles and self._central_roles:
            self.context.runtime.warn(
                f"No role is known, so a trust statement may remain in the accounts. Set {VARIABLE}account_role."
            )
        is_counted = self.context.answers.present and account not in self.onboarded
        works = [replace(each, is_counted=is_counted) for each in self._taking_back(account, roles, candidates)]
        named_access_roles = [each.access_role for each in candidates]
        access_roles = [*named_access_roles, *earlier.access_roles]
        if len(candidates) > 1:
            access_roles = [*earlier.access_roles, *named_access_roles]
        visit = AccountVisit(self.context, account, list(dict.fromkeys(access_roles)))
        if not may_enter:
            visit.keep_out(f"An earlier run has worked inside it, and this one has {VARIABLE}enter_account: false.")
        return AccountRequest(visit, common, stays=False, roles=[each for each in works if not each.is_empty])

    def _taking_back(self, account: str, roles: set[str], its_settings: list[AccountSettings]) -> Iterator[RoleWork]:
        earlier = self._remembered[account]
        for role in {name_in_lower_case(each): each for each in sorted(roles)}.values():
            settings = _settings_of(role, its_settings, self.context.answers.all_settings)
            named = list(dict.fromkeys(policy for each in settings for policy in each.attach))
            remembered = {kind: earlier.of(kind, role) for kind in (TRUSTS, ATTACHED, UNSURE)}
            if self._takes_back_only_what_is_named:
                names = set(map(name_in_lower_case, named))
                remembered = {
                    kind: [each for each in values if kind != TRUSTS and name_in_lower_case(each) in names]
                    for kind, values in remembered.items()
                }
            if kind := self.who_attached(account):
                remembered[kind] += named
            yield RoleWork(
                role,
                stays=False,
                distrust=list(dict.fromkeys([*self._central_roles, *remembered[TRUSTS]])),
                # If its profile is not known, another profile's `detach_policies` says nothing about it.
                detach=its_settings[0].detach if len(its_settings) == 1 else self.context.answers.usual.detach,
                take_back=remembered[ATTACHED],
                unsure=remembered[UNSURE],
            )

    @cached_property
    def _takes_back_only_what_is_named(self) -> bool:
        """An offboarding from some of the resources leaves the account what it has for the others."""
        return not self.context.answers.present and not self.footprint.is_all_declared

    @cached_property
    def _store_is_whole(self) -> bool:
        """Whether the stores still know of the writes that gave the policies the role's statements.

        Each policy has to show one: after a store was emptied, another team's task can have written to some.
        """
        written = [each for each, plan in plans_in(self.outcome, self.central) if onboarding_statements(plan.before)]
        try:
            return bool(written) and all(each.request.job.lock.look().record.writes for each in written)
        except StoreError:
            return False

    def _had(self, account: str) -> set[str]:
        return {role for each in self._before for role in each[account]}

    def _assumable(self, central_role: Central, policy: Policy) -> dict[str, set[str]]:
        """By account, the roles that this policy lets the central role assume."""
        granted = granted_to(self._accounts, grants_in(central_role.policy, onboarding_statements(policy), ""))
        return {account: {role for role, _prefix in each} for account, each in granted.items()}

    def _common(self) -> Common:
        context, guards = self.context, self.context.inside.guards
        if guards.trusted is not None:
            central_accounts = {each.split(":")[4] for each in self._central_roles if each.startswith("arn:")}
            guards = replace(guards, trusted=guards.trusted | central_accounts)
        store = None
        if context.answers.lock_centrally:
            store = context.connect(context.central().connection, context.runtime)
        list_policies = shared_listing() if len(self._accounts) > 1 else list_all
        return Common(replace(context.inside, guards=guards), list_policies, store, self._accounts)


def _settings_of(role: str, its_settings: list[AccountSettings], known: list[AccountSettings]) -> list[AccountSettings]:
    """The account's own settings if they name the role, or else any that do. If none does, it has been renamed."""
    name = name_in_lower_case(role)
    own = [each for each in its_settings if name_in_lower_case(each.role) == name]
    return own or [each for each in known if name_in_lower_case(each.role) == name] or its_settings
