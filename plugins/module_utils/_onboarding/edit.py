"""All that one run does to one central policy: the role's own statements, and the company's grants."""

from __future__ import annotations

from collections.abc import Iterator

from .._frozen import frozen
from .._policy.claims import Claim, Edit, Put, Remove
from .._policy.document import Policy, Statement, as_list, sid_of, statements_of
from .._policy.lists import Path
from .._policy.owner import belongs_to
from .grants import ACCOUNT_ID, OWNER, Template
from .layouts import Grant, layout_of
from .roster import Roster
from .stored import member_in, member_lists, member_values, members_of, the_roles, working_grants
from .wish import Wish


@frozen
class _Wanted:
    roster: Roster
    # None in a policy that has only grants.
    wish: Wish | None
    templates: list[Template]


@frozen
class OnboardingEdit(Edit, _Wanted):
    def claims_on(self, stored: list[Statement]) -> list[Claim]:
        own = self.wish.claims(the_roles(stored)) if self.wish else []
        return [*own, *self._claims_of_grants(stored)]

    def adopting_among(self, claims: list[Claim]) -> list[tuple[str, Claim]]:
        mode = self.roster.answers.adopt
        return [(mode, claim) for claim in claims if mode and claim.adds]

    def member_lists(self, statement: Statement) -> list[Path]:
        if layout_of(sid_of(statement)):
            return member_lists(statement)
        return next((each.paths for each in self.templates if each.sid == self.key(statement)), [])

    def ways_to_fit(self, policy: Policy, room: int) -> str:
        if self.wish:
            return self.wish.ways_to_fit(the_roles(statements_of(policy)), room)
        return super().ways_to_fit(policy, room)

    def who_leaves(self, before: Policy, after: Policy) -> frozenset[str]:
        """An account that can deliver none of what it could counts too."""
        had, has = self._deliveries(before), self._deliveries(after)
        cut_off = {account for account in had if account in has and had[account].isdisjoint(has[account])}
        # Without its template, there is no telling which ids in a dropped grant are members.
        dropped = (each for each in statements_of(before) if self._is_dropped_grant(each))
        named = {account for each in dropped for account in ACCOUNT_ID.findall(_without_own_arn(each))}
        return frozenset(self.roster.leavers_among(self.members(before) | named) - self.members(after)) | cut_off

    def losing_some_delivery(self, before: Policy, after: Policy) -> set[str]:
        had, has = self._deliveries(before), self._deliveries(after)
        return {account for account in had if account in has and had[account] - has[account]}

    def leavers(self, policy: Policy) -> set[str]:
        return self.roster.leavers_among(self.members(policy))

    def members(self, policy: Policy) -> set[str]:
        """The accounts in the statements that this run looks after."""
        return {each for statement in statements_of(policy) for each in self.members_in(statement) if each.isdigit()}

    def members_in(self, statement: Statement) -> set[str]:
        if layout_of(sid_of(statement)):
            return members_of([statement]) if self.wish else set()
        template = next((each for each in self.templates if each.sid == self.key(statement)), None)
        return template.members_in(statement) if template else set()

    def accounts_that_differ(self, before: Statement | None, after: Statement | None) -> set[str]:
        """Those whose values come or go in one statement."""
        statement = after or before or {}
        if layout_of(sid_of(statement)):
            old, new = (member_values(side) if side else set() for side in (before, after))
            return {member for _path, value in old ^ new if (member := member_in(value)) and member.isdigit()}
        if belongs_to(sid_of(statement), OWNER):
            return self.members_in(before or {}) ^ self.members_in(after or {})
        return set(ACCOUNT_ID.findall(str(statement))).intersection(self.roster.listed)

    def _claims_of_grants(self, stored: list[Statement]) -> Iterator[Claim]:
        answers, accounts = self.roster.answers, list(self.roster.listed)
        by_sid = {self.key(each): each for each in stored}
        for template in self.templates:
            held = by_sid.get(template.sid)
            if not answers.present:
                yield from template.removing(accounts, held) if held else ()
            else:
                yield (
                    Put(template.adding(accounts).statement)
                    if answers.exclusive and held
                    else template.adding(accounts)
                )
        yield from (Remove({"Sid": sid_of(each)}) for each in stored if self._is_dropped_grant(each))

    def _is_dropped_grant(self, statement: Statement) -> bool:
        """A run with no grants at all leaves this owner alone, as a playbook may use the name for itself."""
        answers = self.roster.answers
        is_listed = any(each.sid == self.key(statement) for each in self.templates)
        return answers.exclusive and bool(answers.grants) and belongs_to(sid_of(statement), OWNER) and not is_listed

    def _deliveries(self, policy: Policy) -> dict[str, set[tuple[str, str]]]:
        """For each listed account that has any, its log sources with their prefixes."""
        if not self.wish or self.wish.site.part != "log_bucket" or not self.roster.answers.exclusive:
            return {}
        grants: set[Grant] = working_grants(self.wish.site, the_roles(statements_of(policy)).values())
        found: dict[str, set[tuple[str, str]]] = {}
        for member, source, prefix in grants:
            for account in {member} & self.roster.listed.keys() if member.isdigit() else self.roster.listed:
                found.setdefault(account, set()).add((source, prefix))
        return found


def _without_own_arn(statement: Statement) -> str:
    """The account field of a Resource is mostly that of the policy's own holder."""
    paths = [str(each).split(":", 5)[-1] for each in as_list(statement.get("Resource", []))]
    return str({**statement, "Resource": paths})
