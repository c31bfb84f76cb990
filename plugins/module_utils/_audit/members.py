"""Who belongs to the organisation, and who does not or no longer does."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from .._access.log_writers import LOG_WRITERS
from .._access.wording import account_in_words, quoted_if_unclear
from .._aws.api import Aws
from .._aws.organizations import all_accounts, organization_of, organization_of_caller, state_of
from .._errors import TaskError


@dataclass(frozen=True)
class KnownAccounts:
    # The accounts that were searched, the organisation's others, and the organisation itself.
    inside: frozenset[str]
    trusted: frozenset[str]
    # By account, as far as AWS Organizations has told.
    names: dict[str, str] = field(default_factory=dict)
    # By account, the state of each that is closed or about to be.
    closed: dict[str, str] = field(default_factory=dict)
    # Why the organisation's accounts are unknown. Empty if they are known.
    unlisted: str = ""

    @cached_property
    def known(self) -> frozenset[str]:
        """All that are no cause for concern."""
        return self.inside.union(self.trusted, LOG_WRITERS)

    def named(self, party: str) -> str:
        name = self.names.get(party)
        return f"{party} ({quoted_if_unclear(name)})" if name else account_in_words(quoted_if_unclear(party))


def members_of(aws: Aws, searched: Collection[str], trusted: frozenset[str]) -> KnownAccounts:
    try:
        accounts = all_accounts(aws, [])
    except TaskError as error:
        return KnownAccounts(
            frozenset(filter(None, [*searched, organization_of_caller(aws)])), trusted, unlisted=str(error)
        )
    states = {each["Id"]: str(state_of(each)) for each in accounts}
    closed = {account: state for account, state in states.items() if state not in ("ACTIVE", "PENDING_ACTIVATION")}
    inside = frozenset(filter(None, [*searched, *states, organization_of(accounts)])).difference(closed)
    return KnownAccounts(inside, trusted, {each["Id"]: each.get("Name", "") for each in accounts}, closed)
