"""All that one run does to one central policy: the role's own statements, and the company's grants."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from .._policy.canonical import Canon
from .._policy.claims import Claim, Edit, Put, Remove
from .._policy.declared import Part
from .._policy.document import Policy, Statement, as_list, sid_of, statements_of
from .._policy.lists import Path
from .._policy.owner import belongs_to, with_owner_case
from .._policy.plan import Plan, StatementChange
from .._policy.removal import Removal
from .._policy.shared import Values, refuse_shared_callers
from . import reminder
from .desired import DesiredGrants
from .full import once_full
from .grants import ACCOUNT_ID, OWNER, Template
from .layouts import ANY_LAYOUT, layout_of
from .roster import Roster
from .sources import LOG_PARTS
from .stored import (
    granted_to,
    layouts_in,
    member_lists,
    members_of,
    members_that_differ,
    onboarding_statements,
    working_grants,
)

# The owner of the accounts that a run declares. No task's owner can have this name.
_ACCOUNTS = "the role's accounts"
_UNLISTED = (
    "It leaves the layout organization, so every account of the organisation that is not listed would lose access. "
    "Check that the list is complete."
)
_ORGANIZATION_GOES = "No variable names this resource any more, so every account of the organisation would lose access."


@dataclass(frozen=True)
class OurStatements:
    """The statements of one central policy that the role looks after."""

    # With only the accounts that get the role's own statements here, or else those that get a grant.
    roster: Roster
    # None in a policy that has only grants, or that no account is to use any more.
    desired: DesiredGrants | None = None
    # Each grant, with the accounts that get it.
    templates: Mapping[Template, Collection[str]] = field(default_factory=dict)
    # Whether the run looks after the role's own statements here. If none is `desired`, they go.
    has_own: bool = False
    # Whether the grants that are not among `templates` go.
    drops_other_grants: bool = False

    @property
    def accounts(self) -> set[str]:
        """Those that this run puts into the policy, or for an offboarding takes out."""
        return set(self.roster.listed).union(*self.templates.values())

    def edit_for(self, stored: list[Statement]) -> Edit:
        answers = self.roster.answers
        current = onboarding_statements({"Statement": stored}) if self.has_own else {}
        own = self.desired.claims(current) if self.desired else [Remove({"Sid": sid}) for sid in current]
        claims = [*own, *self._claims_of_grants(stored)]
        adopting = [(answers.adopt, claim) for claim in claims if answers.adopt and claim.adds]
        claims += reminder.clearing(stored, lambda account: answers.exclusive or account in self.roster.listed)
        return Edit(derived=claims, owners=(OWNER,), adopting=adopting)

    def compact_edit_for(self, stored: list[Statement]) -> Edit | None:
        """None unless the policy is to move to `compact` when it has no more room."""
        compact = self.desired and once_full(self.desired, onboarding_statements({"Statement": stored}))
        return replace(self, desired=compact).edit_for(stored) if compact else None

    def member_lists(self, statement: Statement) -> list[Path]:
        if layout_of(sid_of(statement)):
            return member_lists(statement)
        template = self._template_of(statement)
        return template.paths if template else []

    def removal(self, plan: Plan, resource_arn: str, *, loses_access: bool) -> Removal:  # noqa: ARG002
        """Counts the accounts that are removed, and those that lose a log source, a prefix or a grant."""
        before, after = plan.before, plan.after
        had_members = self.members(before)
        leaving = had_members - self.members(after)
        leaving |= self.losing_some_delivery(before, after) | self._losing_a_grant(before, after)
        # An offboarding names who goes.
        unnamed = leaving if self.roster.answers.present else set()
        ending = layouts_in(before) - layouts_in(after)
        shuts_out = ""
        if not self.desired and ending & {"organization", ANY_LAYOUT}:
            shuts_out = _ORGANIZATION_GOES
        elif "organization" in ending and not self.roster.is_whole_organization:
            shuts_out = _UNLISTED
        return Removal(frozenset(leaving), frozenset(unnamed), frozenset(had_members), beyond_counting=shuts_out)

    def declared(self, plan: Plan, _canon: Canon) -> tuple[dict[str, Part], list[str]]:
        """A run of the role declares accounts. Which statements hold them is its own business."""
        answers, moved = self.roster.answers, self.members(plan.before) ^ self.members(plan.after)
        staying = self.accounts if answers.present else set()
        parts = {
            account: Part(_ACCOUNTS, is_changed=account in moved, whole="listed" if account in staying else "")
            for account in {*self.accounts, *self.leavers(plan.before)}
        }
        return parts, [_ACCOUNTS] if answers.exclusive else []

    def _losing_a_grant(self, before: Policy, after: Policy) -> set[str]:
        """The accounts in the grants that an exclusive run drops, unless a grant under a new Sid takes them in."""
        # Without its template, there is no telling which ids in a dropped grant are members.
        dropped = (each for each in statements_of(before) if self._is_dropped_grant(each))
        named = {account for each in dropped for account in ACCOUNT_ID.findall(_text_without_resource_accounts(each))}
        old_sids = set(map(_key, statements_of(before)))
        new = (each for each in statements_of(after) if self._template_of(each) and _key(each) not in old_sids)
        return named.difference(*map(self.members_in, new))

    def losing_some_delivery(self, before: Policy, after: Policy) -> set[str]:
        """The listed accounts that lose a log source or a prefix, and keep another."""
        if not self.desired or self.desired.central.part not in LOG_PARTS or not self.roster.answers.exclusive:
            return set()
        had, has = (
            granted_to(self.roster.listed, working_grants(self.desired.central, onboarding_statements(each)))
            for each in (before, after)
        )
        return {account for account in self.roster.listed if has[account] and had[account] - has[account]}

    def leavers(self, policy: Policy) -> set[str]:
        """Those that leave this policy. They may stay in others."""
        leavers = self.roster.leavers_among(self.members(policy))
        return leavers - self.accounts if self.roster.answers.present else leavers

    def members(self, policy: Policy) -> set[str]:
        """The accounts in the statements that this run looks after."""
        return {each for statement in statements_of(policy) for each in self.members_in(statement) if each.isdigit()}

    def members_in(self, statement: Statement) -> set[str]:
        if layout_of(sid_of(statement)):
            return members_of([statement]) if self.has_own else set()
        template = self._template_of(statement)
        return template.members_in(statement) if template else set()

    def accounts_that_differ(self, change: StatementChange) -> set[str]:
        """Those whose values come or go in one statement."""
        if layout_of(change.sid):
            return {member for member in members_that_differ(change) if member and member.isdigit()}
        if belongs_to(change.sid, OWNER):
            return self.members_in(change.before or {}) ^ self.members_in(change.after or {})
        return set(ACCOUNT_ID.findall(str(change.after or change.before))).intersection(self.roster.listed)

    def _claims_of_grants(self, stored: list[Statement]) -> Iterator[Claim]:
        answers = self.roster.answers
        by_sid = {_key(each): each for each in stored}
        for template, accounts in self.templates.items():
            current = by_sid.get(template.sid)
            if not answers.present:
                if current:
                    yield from template.removing(accounts, current)
            elif answers.exclusive and current:
                adding = template.adding(accounts)
                if not template.members_in(current).issuperset(accounts):
                    refuse_shared_callers(Values(adding.statement, adding.lists))
                yield Put(adding.statement)
            else:
                yield template.adding(accounts)
        yield from (Remove({"Sid": sid_of(each)}) for each in stored if self._is_dropped_grant(each))

    def _template_of(self, statement: Statement) -> Template | None:
        return next((each for each in self.templates if each.sid == _key(statement)), None)

    def _is_dropped_grant(self, statement: Statement) -> bool:
        """Whether it came from a grant that an exclusive run no longer lists."""
        return self.drops_other_grants and belongs_to(sid_of(statement), OWNER) and not self._template_of(statement)


def _key(statement: Statement) -> str:
    return with_owner_case(sid_of(statement), OWNER)


def _text_without_resource_accounts(statement: Statement) -> str:
    """The statement as text, less the account in each Resource's ARN, which is mostly the resource's owner."""
    paths = [str(each).split(":", 5)[-1] for each in as_list(statement.get("Resource", []))]
    return str({**statement, "Resource": paths})
