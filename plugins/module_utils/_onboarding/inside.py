"""What the role has to do inside each account: what its settings ask for, and what they no longer do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from .._policy.document import Policy
from .._report.outcome import Outcome
from .._run.footprint import Footprint
from .._run.managed_policies import list_all, shared_listing
from .central import Central
from .context import Context
from .members import AccountRequest, AccountVisit, Common, RoleWork, with_central_accounts_trusted
from .memory import ATTACHED, TRUSTS, UNSURE, Remembered, by_account, has_earlier_writes
from .profiles import AccountSettings, name_in_lower_case
from .roster import Roster
from .stored import grants_in, onboarding_statements
from .values import VARIABLE

# By account, or in the layout `organization` by organisation.
_Roles = dict[str, set[str]]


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
        self.remembered = by_account(self.footprint)
        central_roles = [each for each in self.central if each.part == "central_role"]
        plans = [(each, plan) for each in central_roles if (plan := each.plan_in(self.outcome))]
        self._before = [_roles_in(each, plan.before) for each, plan in plans]
        self._after = [_roles_in(each, plan.after) for each, plan in plans]
        self._central_roles = [each.policy.arn for each in central_roles]
        # One that has been deleted is still to be taken out of the trust policies.
        known = set(map(name_in_lower_case, self._central_roles))
        named = self.context.answers.usual.central_roles
        self._central_roles += [each for each in named if name_in_lower_case(each) not in known]

    def requests(self, visits: Mapping[str, AccountVisit], leavers: set[str]) -> Iterator[AccountRequest]:
        accounts = sorted({*self.roster.listed, *leavers})
        common = self._common(frozenset(accounts))
        for account in accounts:
            if account in leavers:
                request = self._leaving(account, common)
            else:
                request = self._staying(account, visits.get(account), common)
            if request and request.roles:
                yield request

    def who_attached(self, account: str) -> str | None:
        """The kind of mark for a declared policy that is attached, and has none. None if someone else attached it."""
        if not self.footprint.is_kept:
            return ATTACHED  # The variables are all that there is to go by.
        if self._of(account).is_known:
            return None
        if account in self.onboarded:
            # Release 1.2.0 has onboarded it, unless the store has been emptied.
            return ATTACHED if self._store_is_whole else UNSURE
        is_joining = self.central and self.context.answers.present and account in self.roster.listed
        return None if is_joining else UNSURE

    def _staying(self, account: str, visit: AccountVisit | None, common: Common) -> AccountRequest | None:
        settings, assumable = self.roster.listed[account], [_roles_of(account, each) for each in self._after]
        if not settings.enter:
            return None
        # Only an exclusive run declares all that the account is to have.
        earlier = self._of(account) if self.context.answers.exclusive else Remembered()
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
        candidates, earlier = self.roster.possible_settings(account), self._of(account)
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
        earlier = self._of(account)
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
        plans = [(each, plan) for each in self.central if (plan := each.plan_in(self.outcome))]
        return has_earlier_writes([each for each, plan in plans if onboarding_statements(plan.before)])

    def _of(self, account: str) -> Remembered:
        return self.remembered.get(account) or Remembered()

    def _had(self, account: str) -> set[str]:
        return {role for each in self._before for role in _roles_of(account, each)}

    def _common(self, accounts: frozenset[str]) -> Common:
        context = self.context
        guards = with_central_accounts_trusted(context.inside.guards, self._central_roles)
        store = (
            context.connect(context.central().connection, context.runtime) if context.answers.lock_centrally else None
        )
        return Common(
            replace(context.inside, guards=guards), shared_listing() if len(accounts) > 1 else list_all, store, accounts
        )


def _roles_in(central: Central, policy: Policy) -> _Roles:
    roles: _Roles = {}
    for grant in grants_in(central.policy, onboarding_statements(policy), ""):
        roles.setdefault(grant.member if grant.member.isdigit() else "organization", set()).add(grant.what)
    return roles


def _roles_of(account: str, roles: _Roles) -> set[str]:
    return roles.get(account, set()) | roles.get("organization", set())


def _settings_of(role: str, its_settings: list[AccountSettings], known: list[AccountSettings]) -> list[AccountSettings]:
    """The account's own settings if they name the role, or else any that do. If none does, it has been renamed."""
    name = name_in_lower_case(role)
    own = [each for each in its_settings if name_in_lower_case(each.role) == name]
    return own or [each for each in known if name_in_lower_case(each.role) == name] or its_settings
