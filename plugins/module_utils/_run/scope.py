"""A scope: the kinds, regions and accounts in which a task looks for policies, and how they are listed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._aws.api import Aws
from .._aws.connection import require_botocore
from .._aws.errors import AwsError
from .._aws.organizations import all_accounts, management_account, only_active, state_of
from .._errors import TaskError
from .._kinds.all_kinds import KINDS
from .._kinds.places import Reference
from .._kinds.target import Listed, Target
from .runner import Runner

ALL_REGIONS = ["all"]


@dataclass(frozen=True)
class Scope:
    """By default, a scope is every kind, the task's region, and the caller's account."""

    kinds: list[type[Target]] | None = None
    regions: list[str] | None = None
    accounts: list[str] | None = None
    # Organisational units, in place of accounts. Empty for the whole organisation.
    units: list[str] | None = None
    # The path and name of the role to assume in the other accounts.
    access_role: str = ""
    external_id: str | None = None


@dataclass(frozen=True)
class Listing:
    """The policies of one kind, in one account and region."""

    account: str
    kind: type[Target]
    # None for a kind that is listed for the whole account.
    region: str | None
    # The connection options that lead into the account.
    options: Mapping[str, Any]

    def __str__(self) -> str:
        return f"the kind {self.kind.kind} in {self.account}" + (f", {self.region}" if self.region else "")

    @property
    def fields(self) -> dict[str, Any]:
        """For a result."""
        return {"account": self.account, "kind": self.kind.kind, "region": self.region, "arn": None, "name": None}


@dataclass(frozen=True)
class PolicyInScope:
    listing: Listing
    listed: Listed

    @property
    def reference(self) -> Reference:
        return self.listing.kind.reference_to(self.listed.arn, self.listed.name, self.listing.region)

    @property
    def connection(self) -> Mapping[str, Any]:
        return {**self.listing.options, "region": self.reference.region or self.listing.options["region"]}

    @property
    def fields(self) -> dict[str, Any]:
        return {**self.listing.fields, "arn": self.listed.arn, "name": self.listed.name}


@dataclass(frozen=True)
class ScopeContents:
    listings: list[Listing]
    # Of a listing that has failed, those that came before its error.
    policies: list[PolicyInScope]
    # Without the denials that are expected.
    failed: list[tuple[Listing, TaskError]]
    # For each account that could not be entered, or whose regions could not be listed, the reason.
    account_errors: dict[str, TaskError]
    # By id, the state of each account of the organisation or its units that is not active, and so cannot be entered.
    inactive: dict[str, str]

    def require_every_account(self) -> None:
        """Raises the error of the first account that could not be searched."""
        if self.account_errors:
            raise next(iter(self.account_errors.values()))


def list_scope(scope: Scope, options: Mapping[str, Any], runner: Runner) -> ScopeContents:
    """Raises if the accounts cannot be listed. Other errors are part of the result."""
    aws = Aws(options, runner.runtime)
    kinds = scope.kinds or list(KINDS.values())
    accounts, inactive = _accounts(scope, aws)
    connections = {account: _options_for_account(account, scope, options, aws) for account in accounts}
    account_errors: dict[str, TaskError] = {}

    def listings_in(account: str) -> list[Listing]:
        inside = Aws(connections[account], runner.runtime)
        try:
            regions = _regions(scope, inside) if any(kind.is_regional for kind in kinds) else []
        except AwsError as error:
            regions = [inside.region]
            account_errors[account] = TaskError(
                f"Cannot list the regions of account {account}, so only {inside.region} was read. {error} Or name "
                f"your regions, as in regions: [{inside.region}]"
            )
        in_account = []
        for kind in kinds:
            its_regions = regions if kind.is_regional else [None]
            in_account += [Listing(account, kind, region, connections[account]) for region in its_regions]
        return in_account

    listings = []
    for account, found in zip(connections, runner.run_all(listings_in, list(connections), "Entering accounts")):
        if isinstance(found, TaskError):
            message = f"Cannot look into account {account}. {found}"
            if options["assume_role"]:
                message += " It is entered with the task's own credentials, not through assume_role."
            account_errors[account] = TaskError(message)
        else:
            listings += found
    return ScopeContents(listings, *_list_all(listings, scope, runner), account_errors, inactive)


def _list_all(
    listings: list[Listing], scope: Scope, runner: Runner
) -> tuple[list[PolicyInScope], list[tuple[Listing, TaskError]]]:
    accounts = {each.account for each in listings}
    found: list[list[Listed]] = [[] for _each in listings]

    def read(number: int) -> None:
        listing = listings[number]
        aws = Aws(listing.options, runner.runtime)
        require_botocore(listing.kind.oldest_botocore, f"The kind {listing.kind.kind}")
        try:
            found[number].extend(listing.kind.listed(aws, listing.region or aws.region))
        except AwsError as error:
            if not (error.denied and _is_denial_expected(listing, aws, scope, accounts)):
                raise

    errors = runner.run_all(read, range(len(listings)), "Listing policies")
    policies = [PolicyInScope(listing, each) for listing, listed in zip(listings, found) for each in listed]
    return policies, [(listing, error) for listing, error in zip(listings, errors) if error]


def _is_denial_expected(listing: Listing, aws: Aws, scope: Scope, accounts: set[str]) -> bool:
    """Member accounts are denied the organisation's policies.

    That is a failure only if the task names such a kind, and the management account is not among `accounts`.
    """
    try:
        management = management_account(aws) if listing.kind.belongs_to_the_organization else None
    except TaskError:
        return False
    return management not in (None, listing.account) and (scope.kinds is None or management in accounts)


def _accounts(scope: Scope, aws: Aws) -> tuple[list[str], dict[str, str]]:
    """Those to look into, and the states of those that are not active."""
    if scope.units is None:
        return scope.accounts or [aws.caller.account], {}
    listed = all_accounts(aws, scope.units)
    if not (active := [each["Id"] for each in only_active(listed)]):
        raise TaskError("Those units hold no active account, so there is nowhere to look. Check organization.")
    return active, {each["Id"]: state for each in listed if (state := str(state_of(each))) != "ACTIVE"}


def _options_for_account(account: str, scope: Scope, options: Mapping[str, Any], aws: Aws) -> Mapping[str, Any]:
    """The connection options for working in that account."""
    if account == aws.caller.account:
        return options
    arn = f"arn:{aws.caller.partition}:iam::{account}:role/{scope.access_role}"
    role = {"arn": arn, "external_id": scope.external_id, "session_name": "sharedpolicy"}
    return {**options, "assume_role": role, "expected_account": account}


def _regions(scope: Scope, aws: Aws) -> list[str]:
    if scope.regions == ALL_REGIONS:
        return sorted(each["RegionName"] for each in aws.api("ec2", "the regions").call("DescribeRegions")["Regions"])
    if not (scope.regions or aws.connection.region):
        aws.runtime.warn(
            f"No region is set, so of the regions only {aws.region} was searched. Set regions, or regions: all."
        )
    return scope.regions or [aws.region]
