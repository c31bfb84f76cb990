"""The statements by which an account's role trusts the central roles."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._errors import listing
from .._policy.canonical import Canon
from .._policy.claims import Edit, Put, Remove
from .._policy.document import Statement, deleted_principals, principals, sid_of, statements_of
from .._policy.finding import Finding
from .._policy.plan import Plan
from .layouts import sid_suffix
from .profiles import name_in_lower_case
from .stored import edited_by_hand
from .values import VARIABLE

SID_START = "OnboardingTrust"


@dataclass(frozen=True)
class Trust:
    """Which central roles a role is to trust, or no longer."""

    # Each is an ARN, or only the name of a central role that does not exist any more.
    trusted: list[str]
    distrusted: list[str]
    overwrites: bool
    canon: Canon

    def edit_for(self, stored: list[Statement]) -> Edit:
        by_sid, everyone = {sid_of(each): each for each in stored}, [*self.trusted, *self.distrusted]
        wanted: dict[str, Statement] = {}
        for role in self.trusted:
            sid = _sid_for(role, by_sid, everyone)
            ours = {"Sid": sid, "Effect": "Allow", "Principal": {"AWS": role}, "Action": "sts:AssumeRole"}
            if sid in by_sid and not self.overwrites and not self._is_as_written(by_sid[sid], ours, role):
                raise edited_by_hand(by_sid[sid], ours, self.canon)
            by_sid[sid] = wanted[sid] = ours
        going = {_sid_for(role, by_sid, everyone) for role in self.distrusted}
        # IAM refuses every write of a policy that names a deleted role.
        going |= {sid for sid, each in by_sid.items() if sid.startswith(SID_START) and _names_a_deleted_role(each)}
        if self.trusted:
            going.add(SID_START)
        going = (going & by_sid.keys()) - wanted.keys()
        if stored and not by_sid.keys() - going:
            wanted[SID_START] = trusting_nobody(everyone[0])
        return Edit(derived=[*map(Put, wanted.values()), *(Remove({"Sid": sid}) for sid in sorted(going))])

    def _is_as_written(self, stored: Statement, ours: Statement, role: str) -> bool:
        """Whether the role wrote it. The central role may since have moved, or been deleted and become an id."""
        is_ours = _same_name(_the_one_principal(stored), role) or _names_a_deleted_role(stored)
        return is_ours and self.canon.same({**stored, "Principal": ours["Principal"]}, ours)


def trusting_nobody(central_role: str) -> Statement:
    """A trust policy cannot be empty, so this takes the place of its last statement. It stops no one else."""
    arn = central_role if central_role.startswith("arn:") else f"arn:*:iam::*:role/{central_role}"
    statement = {"Sid": SID_START, "Effect": "Deny", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}
    return {**statement, "Condition": {"ArnLike": {"aws:PrincipalArn": arn}}}


def _names_a_deleted_role(statement: Statement) -> bool:
    return bool(_the_one_principal(statement) and deleted_principals({"Statement": [statement]}))


def trust_that_stays(plan: Plan) -> Iterator[Finding]:
    """For an account that leaves."""
    if others := [
        sid for sid in map(sid_of, statements_of(plan.after)) if sid.startswith(SID_START) and sid != SID_START
    ]:
        message = (
            f"Its role still trusts another central role, through {listing(others)}. To take that back too, "
            f"offboard it with that {VARIABLE}central_role."
        )
        yield Finding("still_granted", "still_granted", others[0], message)


def _sid_for(role: str, by_sid: dict[str, Statement], central_roles: list[str]) -> str:
    """Names such as a-b and a_b give the same Sid. The first role keeps it, and a later one gets a longer one.

    A trusted role with the same name but another ARN is taken to be this role before it moved, unless the run names
    both.
    """
    usual = _usual_sid(role)
    longer = usual + sid_suffix(f"{_account(role)}/{name_in_lower_case(role)}")
    trusted = _the_one_principal(by_sid.get(usual, {}))
    is_another_role = not _same_name(trusted, role) or (trusted != role and trusted in central_roles)
    is_taken = ":role/" in trusted and _usual_sid(trusted) == usual and is_another_role
    return longer if longer in by_sid or is_taken else usual


def _usual_sid(role: str) -> str:
    return SID_START + re.sub("[^a-z0-9]", "", name_in_lower_case(role)).capitalize()


def _the_one_principal(statement: Statement) -> str:
    names = principals(statement, "AWS")
    return names[0] if len(names) == 1 and len(statement["Principal"]) == 1 else ""


def _same_name(stored: str, role: str) -> bool:
    return ":role/" in stored and name_in_lower_case(stored) == name_in_lower_case(role)


def _account(role: str) -> str:
    return role.split(":")[4] if role.startswith("arn:") and role.count(":") > 4 else ""
