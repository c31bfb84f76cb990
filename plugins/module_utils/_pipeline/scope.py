"""A scope: the kinds, regions and accounts in which a task looks for policies, and how they are listed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._aws.api import Aws
from .._aws.connection import require_botocore
from .._aws.organizations import active_accounts
from .._errors import TaskError
from .._runtime import Runtime
from .._targets.kinds import KINDS
from .._targets.target import Listed, Target
from .runner import Runner

ALL_REGIONS = ["all"]


@dataclass(frozen=True)
class Scope:
    """What is None defaults to every kind, the task's region, and the caller's account."""

    kinds: list[type[Target]] | None = None
    regions: list[str] | None = None
    accounts: list[str] | None = None
    # Of AWS Organizations. Empty for the whole organisation.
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

    def read(self, runtime: Runtime) -> ListingResult:
        listed: list[Listed] = []
        try:
            aws = Aws(self.options, runtime)
            require_botocore(self.kind.oldest_botocore, f"The kind {self.kind.kind}")
            listed.extend(self.kind.listed(aws, self.region or aws.region))
        except TaskError as error:
            return ListingResult(self, listed, error)
        return ListingResult(self, listed, None)


@dataclass(frozen=True)
class ListingResult:
    listing: Listing
    # After an error, only those that came before it.
    policies: list[Listed]
    error: TaskError | None


def list_scope(scope: Scope, options: Mapping[str, Any], runner: Runner) -> list[ListingResult]:
    """Raises if the accounts or their regions cannot be told."""
    aws = Aws(options, runner.runtime)
    kinds = scope.kinds or list(KINDS.values())
    ways_in = {account: _way_into(account, scope, options, aws) for account in _accounts(scope, aws)}

    def listings_in(account: str) -> list[Listing]:
        inside = Aws(ways_in[account], runner.runtime)
        regions = _regions(scope, inside) if any(kind.is_regional for kind in kinds) else []
        places = [(kind, region) for kind in kinds for region in (regions if kind.is_regional else [None])]
        return [Listing(account, kind, region, ways_in[account]) for kind, region in places]

    listings = []
    for account, found in zip(ways_in, runner.run_all(listings_in, list(ways_in), "Entering accounts")):
        if isinstance(found, TaskError):
            raise TaskError(f"Cannot look into account {account}. {found}")
        listings += found
    results = runner.run_all(lambda each: each.read(runner.runtime), listings, "Listing policies")
    return [each for each in results if isinstance(each, ListingResult)]


def _accounts(scope: Scope, aws: Aws) -> list[str]:
    if scope.units is None:
        return scope.accounts or [aws.caller.account]
    if not (found := active_accounts(aws, scope.units)):
        raise TaskError("Those units hold no active account, so there is nowhere to look. Check organization.")
    return [each["Id"] for each in found]


def _way_into(account: str, scope: Scope, options: Mapping[str, Any], aws: Aws) -> Mapping[str, Any]:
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
