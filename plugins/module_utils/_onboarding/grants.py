"""`grants`: the company's own statements, whose lists get one value for each account."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._errors import TaskError, errors_start_with, listing
from .._kinds.address import Address
from .._kinds.naming import any_address
from .._policy.claims import AddValues, Claim, RemoveValues
from .._policy.document import PRINCIPAL_ELEMENTS, Statement, sid_of
from .._policy.edit import parse_edit
from .._policy.given import one_statement
from .._policy.lists import Path, all_paths, values_at, with_values
from .._policy.owner import ROLES_OWNER, owned_sid, with_owner_case
from .._policy.text import scalar_text
from . import values

GRANTS, OWNER = "grants", ROLES_OWNER
PLACEHOLDER = "{account_id}"
ACCOUNT_ID = re.compile("(?<![0-9])[0-9]{12}(?![0-9])")
_ANY_ACCOUNT = ["111122223333"]


@dataclass(frozen=True, eq=False)
class Template:
    """One item of `grants`: a statement with the placeholder in it, and the policy that it goes into."""

    address: Address
    assume_role: str
    statement: Statement
    # The lists that hold the placeholder.
    paths: list[Path]

    part = GRANTS

    @property
    def sid(self) -> str:
        return with_owner_case(owned_sid(sid_of(self.statement), OWNER), OWNER)

    def adding(self, accounts: Collection[str]) -> AddValues:
        """Raises if the statement is not valid, or breaks a rule of merge."""
        statement = self.statement
        for path in self.paths:
            filled = [each for value in values_at(statement, path) for each in _filled(value, accounts)]
            statement = with_values(statement, path, filled)
        merge = [path[0] if path[0] in PRINCIPAL_ELEMENTS else path[-1] for path in self.paths]
        (claim,) = parse_edit(self.address.dialect, statement=statement, merge=merge, owner=OWNER).claims
        if not isinstance(claim, AddValues):
            raise TypeError(claim)
        return claim

    def removing(self, accounts: Collection[str], stored: Statement) -> Iterator[Claim]:
        """Removes every value that names one of the accounts, even if an earlier version of the template wrote it."""
        named_by_the_grant = ACCOUNT_ID.findall(str(self.statement))
        elsewhere = set(ACCOUNT_ID.findall(str(stored))) - self.members_in(stored) - set(named_by_the_grant)
        if stuck := elsewhere.intersection(accounts):
            raise TaskError(
                f"Statement {self.sid!r} names {listing(stuck)} outside the lists in which its grant has "
                f"{PLACEHOLDER}. Offboard with the grant as it was, or drop the account from an exclusive list."
            )
        if self.members_in(stored).isdisjoint(accounts):
            return
        in_use = {path[:1] if path[0] in PRINCIPAL_ELEMENTS else path for path in self.paths if values_at(stored, path)}
        lists = [each for each in self.adding(_ANY_ACCOUNT).lists if each.path in in_use]
        theirs = stored
        for merged in lists:
            for path in merged.paths(stored):
                named = [value for value in values_at(stored, path) if self._members(value).intersection(accounts)]
                theirs = with_values(theirs, path, named)
        yield RemoveValues(theirs, lists, update=True)

    def members_in(self, stored: Statement) -> set[str]:
        members: set[str] = set()
        for path in self.paths:
            for value in values_at(stored, path):
                members |= self._members(value)
        return members

    def _members(self, stored_value: object) -> set[str]:
        text = scalar_text(stored_value)
        given = [scalar_text(value) for path in self.paths for value in values_at(self.statement, path)]
        if text in given:
            return set()
        for template in (each for each in given if PLACEHOLDER in each):
            pattern = "([0-9]{12})".join(re.escape(piece) for piece in template.split(PLACEHOLDER))
            if found := re.fullmatch(pattern, text):
                return set(found.groups())
        # AWS has respelled it, or an earlier template wrote it. The template's own ids are no members.
        return set(ACCOUNT_ID.findall(text)) - set(ACCOUNT_ID.findall(" ".join(given)))


def parse_grants(value: object) -> tuple[Template, ...]:
    templates = []
    for number, item in enumerate(values.items(value), 1):
        with errors_start_with(f"Grant {number}: "):
            given = values.mapping(item, ("arn", "inline_policy", "sid", "statement", "assume_role"))
            templates.append(_template(given))
    return tuple(templates)


def _template(given: Mapping[str, Any]) -> Template:
    if "arn" not in given or "statement" not in given:
        raise TaskError("It needs arn, sid and statement.")
    arn, inline_policy = values.text_of(given["arn"]), given.get("inline_policy")
    if PLACEHOLDER in arn:
        raise TaskError(f"arn names one central policy, so it cannot hold {PLACEHOLDER}.")
    address = any_address({"arn": arn, "inline_policy": inline_policy and str(inline_policy)}, to_edit=True)
    if isinstance(given["statement"], list) and len(given["statement"]) != 1:
        raise TaskError("statement takes one statement. Give each a grant of its own.")
    statement = one_statement(given["statement"], given.get("sid"))
    text = json.dumps(statement)
    if '{"account_id": null}' in text:
        raise TaskError(f"YAML has read {PLACEHOLDER} as a mapping. Put quotes around it.")
    if f"${PLACEHOLDER}" in text:
        raise TaskError(f"Write {PLACEHOLDER} with no dollar sign.")
    paths = [path for path in all_paths(statement) if PLACEHOLDER in json.dumps(values_at(statement, path))]
    for element in PRINCIPAL_ELEMENTS:
        if PLACEHOLDER in str(statement.get(element)) and not any(path[0] == element for path in paths):
            raise TaskError(f'Give the principal its type, as in Principal: {{AWS: "{PLACEHOLDER}"}}.')
    if not paths:
        raise TaskError(
            f"No list in its statement holds the text {PLACEHOLDER}. For a statement that is the same whichever "
            "accounts there are, use policy_set."
        )
    role = values.role_to_assume(given["assume_role"]) if "assume_role" in given else ""
    template = Template(address, role, statement, paths)
    if PLACEHOLDER in json.dumps(template.adding(_ANY_ACCOUNT).statement):
        raise TaskError(f"{PLACEHOLDER} can be used only in the values of a list.")
    return template


def _filled(value: object, accounts: Collection[str]) -> list[object]:
    if isinstance(value, str) and PLACEHOLDER in value:
        return [value.replace(PLACEHOLDER, account) for account in accounts]
    return [value]
