"""The active accounts of an organisation. A missed account would be offboarded, so any doubt is an error."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._errors import TaskError
from .._policy.accounts import ACCOUNT_STATES, ORGANIZATION_ID
from .._policy.text import NO, YES, trimmed
from .._policy.typed_lists import words_in
from .._retry import Done, Retry, retry
from .api import Api, Aws
from .errors import AwsError, ignoring

_UNIT = re.compile("r-[a-z0-9]{4,32}|ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}")
Account = dict[str, Any]


def units_in(value: object) -> list[str]:
    """From ids or ARNs, as a list or as text."""
    words = words_in(value, "The list of units")
    units = list(dict.fromkeys(word.rpartition("/")[2].lower() for word in words))
    for unit in units:
        if not _UNIT.fullmatch(unit):
            raise TaskError(f"{unit!r} is not an organisational unit. Give its id, as in ou-a1b2-c3d4e5f6.")
    return units


def organization_units(value: object) -> list[str] | None:
    """From an option `organization`. Empty for true, which is the whole organisation, and None for false."""
    word = trimmed(value).lower()
    if word in YES:
        return []
    if word in NO:
        return None
    units = units_in(value)
    if not units and "#" in word:
        raise TaskError("The list of units holds only comments. Name a unit, or leave the list out.")
    return units or None


def management_account(aws: Aws) -> str | None:
    """None if the caller's account is in no organisation."""
    organization = describe_organization(aws)
    return organization.management_account if organization else None


class Organization(NamedTuple):
    id: str
    management_account: str


def describe_organization(aws: Aws) -> Organization | None:
    """None if the caller's account is in no organisation."""
    with ignoring("AWSOrganizationsNotInUseException"):
        organization = aws.api("organizations", "the organisation").call("DescribeOrganization")["Organization"]
        return Organization(organization["Id"], organization["MasterAccountId"])
    return None


def organization_of_caller(aws: Aws) -> str | None:
    """Its id. None if the caller's account is in no organisation, or the caller may not ask."""
    try:
        return str(aws.api("organizations", "the organisation").call("DescribeOrganization")["Organization"]["Id"])
    except TaskError:
        return None


def active_accounts(aws: Aws, units: list[str]) -> list[Account]:
    """Sorted by id. With no units, those of the whole organisation."""
    return only_active(all_accounts(aws, units))


def all_accounts(aws: Aws, units: list[str]) -> list[Account]:
    """Like `active_accounts`, but in any state and unsorted."""
    api = aws.api("organizations", "the organisation")
    try:
        listed = _under(api, units) if units else list(api.pages("ListAccounts", "Accounts", MaxResults=20))
    except AwsError as error:
        who = " Only the management account and delegated administrators can list accounts." if error.denied else ""
        raise TaskError(f"Cannot list the accounts. {error}{who}") from None
    for account in listed:
        if (state := state_of(account)) not in ACCOUNT_STATES:
            raise TaskError(
                f"Cannot tell whether account {account['Id']} is active: its state is {state or 'not shown'}. "
                "AWS's field for it needs botocore 1.40.27. Upgrade that, and if it does not help, this collection."
            )
    return listed


def only_active(accounts: list[Account]) -> list[Account]:
    found = {account["Id"]: account for account in accounts if state_of(account) == "ACTIVE"}
    return [found[each] for each in sorted(found)]


def closed_accounts(aws: Aws) -> set[str]:
    """The ids of those that are closed or suspended."""
    listed = aws.api("organizations", "the organisation").pages("ListAccounts", "Accounts", MaxResults=20)
    return {account["Id"] for account in listed if state_of(account) in ("SUSPENDED", "CLOSED")}


def organization_of(accounts: list[Account]) -> str | None:
    """The organisation's id, which is part of each account's ARN."""
    for account in accounts:
        if found := ORGANIZATION_ID.search(account["Arn"]):
            return found[0]
    return None


def state_of(account: Account) -> str | None:
    """AWS has replaced Status with State, which an older botocore does not know."""
    return account.get("State") or account.get("Status")


def _under(api: Api, units: list[str]) -> list[Account]:
    """The accounts in and below these units.

    A listing misses an account that moves between two units meanwhile, so two listings have to agree.
    """
    earlier = None

    def walk() -> Done[list[Account]] | Retry:
        nonlocal earlier
        accounts = [account for unit in units for account in _walk(api, unit)]
        ids = {account["Id"] for account in accounts}
        if ids == earlier:
            return Done(accounts)
        earlier = ids
        return Retry("Accounts kept moving between the units. Run it again.", tries=4)

    return retry(api.runtime, walk)


def _walk(api: Api, unit: str) -> Iterator[Account]:
    yield from api.pages("ListAccountsForParent", "Accounts", ParentId=unit, MaxResults=20)
    for child in api.pages("ListOrganizationalUnitsForParent", "OrganizationalUnits", ParentId=unit, MaxResults=20):
        yield from _walk(api, child["Id"])
