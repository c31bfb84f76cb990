"""What a search or a revocation has covered of its scope, and what it could not read."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .._aws.errors import AwsError
from .._errors import first_lines, listing
from .._groups import by_key
from .._runtime import Runtime
from .scope import ScopeContents

# An item of the result `unreadable`.
Unreadable = dict[str, Any]


@dataclass
class Coverage:
    accounts: list[str] = field(default_factory=list)
    regions: list[str] = field(default_factory=list)
    # By id, the state of each account that is not active.
    inactive: dict[str, str] = field(default_factory=dict)
    unreadable: list[Unreadable] = field(default_factory=list)
    # What to do about the regions that deny their requests. Empty if none does.
    advice: str = ""

    @property
    def fields(self) -> dict[str, Any]:
        """For the task's result."""
        return {
            "unreadable": sorted(self.unreadable, key=by_place),
            "accounts": self.accounts,
            "regions": self.regions,
            "inactive_accounts": sorted(self.inactive),
        }

    @property
    def reasons(self) -> str:
        """The lines that follow the first of a failure."""
        reasons = first_lines(dict.fromkeys(each["reason"] for each in self.unreadable))
        return f"{self.advice}\n{reasons}".strip()


def coverage_of(contents: ScopeContents, runtime: Runtime) -> Coverage:
    listings, denied = contents.listings, _denied_regions(contents)
    rows = [_row(account, None, str(error)) for account, error in contents.account_errors.items()]
    rows += [_row(account, region, f"{region} denies its requests. {why}") for (account, region), why in denied.items()]
    for each, error in contents.failed:
        if (each.account, each.region) not in denied:
            rows.append({**each.fields, "reason": str(error)})
    if contents.inactive:
        names = listing((f"{account} ({state})" for account, state in contents.inactive.items()), most=100)
        runtime.warn(
            f"These accounts are not active, so their policies cannot be read or changed: {names}. A closed account "
            "can be reopened for 90 days, with its policies as they were. If one is, run this again."
        )
    places = {(each.account, each.region) for each in listings if each.region}
    regions = sorted({region for _account, region in places.difference(denied)})
    accounts = list(dict.fromkeys(each.account for each in listings))
    return Coverage(accounts, regions, contents.inactive, rows, _advice(list(denied), regions))


def _denied_regions(contents: ScopeContents) -> dict[tuple[str, str], AwsError]:
    """By account and region, the first error in each region that denies most listings while another does not.

    An SCP that closes a region mostly exempts a few services.
    """
    tried = Counter((each.account, each.region) for each in contents.listings if each.region)
    denials = by_key(
        ((each.account, each.region), error)
        for each, error in contents.failed
        if each.region and isinstance(error, AwsError) and error.denied
    )
    denied = {place: errors[0] for place, errors in denials.items() if 2 * len(errors) > tried[place]}
    with_an_open_region = {account for account, _region in tried.keys() - denied.keys()}
    return {(account, region): error for (account, region), error in denied.items() if account in with_an_open_region}


def _advice(denied: list[tuple[str, str]], readable: list[str]) -> str:
    """A region that some accounts can use is never advised away, as their grants there would be missed."""
    sentences = []
    if everywhere := {region for _account, region in denied}.difference(readable):
        sentences.append(
            f"These regions deny their requests, as under an SCP: {listing(everywhere, most=50)}. If they hold "
            f"nothing, leave them out with regions: [{', '.join(readable)}]"
        )
    for region in sorted({region for _account, region in denied}.intersection(readable)):
        accounts = listing(account for account, its_region in denied if its_region == region)
        sentences.append(f"{region} denies its requests only in {accounts}. Give those a task with their own regions.")
    return "\n".join(sentences)


def _row(account: str, region: str | None, reason: str) -> Unreadable:
    return {"account": account, "kind": None, "region": region, "arn": None, "name": None, "reason": reason}


def by_place(row: Unreadable) -> list[str]:
    return [row[name] or "" for name in ("account", "kind", "region", "arn", "name")]
