"""access.csv: one row for each grant."""

from __future__ import annotations

from collections.abc import Sequence

from .._report.formats import as_csv
from .grants import FoundGrant, Risk
from .members import KnownAccounts

_HEADER = (
    "risks", "who", "who_account", "who_account_name", "actions", "resources", "conditions", "account", "account_name",
    "region", "kind", "arn", "policy_name", "sid", "owner",
)  # fmt: skip


def table(grants: Sequence[FoundGrant], members: KnownAccounts) -> str:
    return as_csv([_HEADER, *(_row(each, members) for each in grants)])


def _row(grant: FoundGrant, members: KnownAccounts) -> list[str]:
    where, party = grant.where, grant.who.party
    return [
        " ".join(each.name.lower() for each in Risk if each in grant.risks),
        grant.who.text,
        party,
        members.names.get(party, ""),
        f"anything but {' '.join(grant.not_actions)}" if grant.not_actions else " ".join(grant.actions),
        grant.resources,
        grant.conditions,
        where.account,
        members.names.get(where.account, ""),
        where.region or "",
        where.kind,
        where.arn or "",
        where.name or "",
        grant.sid,
        grant.owner,
    ]
