"""The accounts of one run, each with its settings, once AWS Organizations has been asked."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from .._aws.organizations import (
    Organization,
    active_accounts,
    all_accounts,
    describe_organization,
    only_active,
    organization_of,
)
from .._errors import TaskError, listing
from .answers import Answers
from .context import Context
from .profiles import AccountSettings
from .sources import ORGANIZATION_TRAIL
from .values import VARIABLE


@dataclass(frozen=True)
class Roster:
    answers: Answers
    # In the order of their ids, and without those that are skipped.
    listed: Mapping[str, AccountSettings]
    # The settings of each account that a profile names, listed or not. None for one that is skipped.
    by_profile: Mapping[str, AccountSettings | None]
    organization_id: str
    # Whether the list is known to hold every active account of the organisation.
    is_whole_organization: bool
    # By account, where they are known.
    names: Mapping[str, str]
    # The accounts that the list or the organisation has, active or not.
    known: frozenset[str]
    # The run's accounts that a profile skips.
    skipped: frozenset[str]
    # Empty unless the run onboards an account with the log source organization_trail.
    management_account: str
    # Whether `listed` has only those of the run's accounts that get one central policy.
    is_limited: bool = False

    def possible_settings(self, account: str) -> list[AccountSettings]:
        """The settings that a leaving account may have been onboarded with: any, if no profile names it now."""
        if settings := self.by_profile.get(account):
            return [settings]
        return self.answers.all_settings

    def limited_to(self, accounts: Collection[str]) -> Roster:
        """For a central policy that the profiles give to only some of the accounts."""
        if len(accounts) == len(self.listed):
            return self
        listed = {account: each for account, each in self.listed.items() if account in accounts}
        return replace(self, listed=listed, is_whole_organization=False, is_limited=True)

    def leavers_among(self, members: set[str]) -> set[str]:
        if not self.answers.present:
            return members & set(self.listed)
        return members - set(self.listed) if self.answers.exclusive else set()


def find_accounts(context: Context) -> Roster:
    answers, organization = context.answers, context.answers.organization_id
    accounts, names = answers.accounts, answers.account_list.names
    known = frozenset([*accounts, *answers.account_list.skipped])
    if answers.units is not None:
        everyone = all_accounts(context.start, answers.units)
        known = frozenset(each["Id"] for each in everyone)
        found, names = only_active(everyone), {each["Id"]: each["Name"] for each in everyone if each.get("Name")}
        if answers.exclusive and not found:
            raise TaskError(f"Those units hold no active account, so {VARIABLE}exclusive would remove every account.")
        accounts, organization = [each["Id"] for each in found], organization_of(found) or organization
        if answers.organization_id not in ("", organization):
            raise TaskError(
                f"The accounts are in {organization}, but {VARIABLE}organization_id is {answers.organization_id}."
            )
    by_profile: dict[str, AccountSettings | None] = {}
    if accounts:
        for profile in answers.profiles:
            in_units = [each["Id"] for each in active_accounts(context.start, profile.units)] if profile.units else []
            for account in (*profile.accounts, *in_units):
                by_profile.setdefault(account, profile.settings)
    listed = {}
    for account in accounts:
        if settings := by_profile.get(account, answers.usual):
            listed[account] = settings
    skipped = frozenset(accounts).difference(listed)
    if skipped and not answers.present:
        if not listed:
            raise TaskError(not_offboarded(skipped))
        context.runtime.warn(not_offboarded(skipped))
    if accounts and not listed and answers.exclusive:
        raise TaskError(f"{VARIABLE}profiles skips every account, so {VARIABLE}exclusive would remove them all.")
    is_whole_organization = answers.units == [] and len(listed) == len(accounts)
    manager = ""
    if answers.present and any(ORGANIZATION_TRAIL in each.sources for each in listed.values()):
        organization, manager = _owner_of_the_trail(context, organization)
    return Roster(answers, listed, by_profile, organization, is_whole_organization, names, known, skipped, manager)


def not_offboarded(skipped: Collection[str]) -> str:
    return (
        f"{listing(skipped, most=5)} is not offboarded, because a profile skips it. Any access that it has stays. To "
        f"offboard it, take it out of {VARIABLE}profiles for this run."
    )


def _owner_of_the_trail(context: Context, expected: str) -> Organization:
    needs = f"The log source {ORGANIZATION_TRAIL} needs the organisation's id and its management account"
    try:
        organization = describe_organization(context.start)
    except TaskError as error:
        raise TaskError(f"{needs}. {error} Every member account may be allowed that action.") from None
    if organization is None:
        raise TaskError(f"{needs}, but the run starts in an account that is in no organisation. Start it in a member.")
    if expected not in ("", organization.id):
        raise TaskError(
            f"{needs}. The run starts in {organization.id}, but {VARIABLE}organization_id is {expected}. Start it in "
            "a member of that organisation."
        )
    return organization


def check_strays(roster: Roster, onboarded: set[str], after: set[str]) -> str | None:
    """Raises, or returns a warning, if a profile names an account that the run's list lacks.

    The sets are the accounts that the central policies name before and after.
    """
    answers, without_a_profile = roster.answers, roster.known.difference(roster.by_profile)
    for stray in sorted(roster.by_profile.keys() - roster.known - onboarded):
        # Account ids are random, so two that are so alike are meant to be the same.
        if meant := without_a_profile.intersection(_one_slip_from(stray)):
            raise TaskError(
                f"{VARIABLE}profiles names {stray}, which is not among the run's accounts. Did you mean "
                f"{min(meant)}? Correct the id, or take it out of the profile."
            )
    if answers.single or answers.units or not answers.present:
        return None  # The run is only for some of the accounts.
    # To skip an account that a list lacks anyway is only a precaution.
    profiles = [each for each in answers.profiles if each.settings or answers.units is not None]
    strays = {account for each in profiles for account in each.accounts} - roster.known - onboarded
    if not strays:
        return None
    source = "accounts" if answers.units is None else "organization"
    message = (
        f"{VARIABLE}profiles names {listing(strays)}, which is neither in {VARIABLE}{source} nor onboarded, and a "
        "profile adds no account. Add it to the list, correct its id, or take it out of the profile."
    )
    # An exclusive run has to be repeatable once it has offboarded such an account. But a newcomer that no profile
    # picks may be the account that was meant.
    newcomers = after.difference(onboarded, roster.by_profile)
    if newcomers or not answers.exclusive:
        raise TaskError(message)
    return message


def _one_slip_from(account: str) -> Iterator[str]:
    """With one digit wrong, or two neighbours swapped."""
    for at in range(len(account)):
        yield from (f"{account[:at]}{digit}{account[at + 1 :]}" for digit in "0123456789")
        yield account[:at] + account[at : at + 2][::-1] + account[at + 2 :]
