"""What a run wants the role's own statements in one central policy to say.

The layout and the other members depend on what is stored, so the claims are worked out anew for each read.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from .._errors import TaskError, listing
from .._policy.canonical import Canon
from .._policy.claims import AddValues, Claim, Put, Remove, RemoveValues
from .._policy.document import Statement, sid_of
from .._policy.lists import values_at, with_values
from .._policy.shared import SharedStatement
from .answers import Answers
from .layouts import LAYOUTS, CentralPolicy, Grant, layout_of, statements_for
from .profiles import AccountSettings, name_in_lower_case
from .roster import Roster
from .sources import ALB, ORGANIZATION_TRAIL
from .stored import (
    BySid,
    accounts_in,
    edited_by_hand,
    grants_in,
    has_own_prefix,
    member_in,
    member_lists,
    member_values,
    members_of,
    merged_lists,
    with_own_prefix,
    without_the_trail,
    working_grants,
)
from .trail import claims_for_the_trail
from .values import VARIABLE


@dataclass(frozen=True)
class DesiredGrants:
    """In its methods, `current` is the role's statements in the policy as it was read."""

    roster: Roster
    central: CentralPolicy
    canon: Canon
    # Whether the central role must keep its access to a leaving account, because the work inside it is not done.
    is_held_back: Callable[[str], bool] = lambda _account: False

    @property
    def answers(self) -> Answers:
        return self.roster.answers

    def claims(self, current: BySid) -> list[Claim]:
        for_members = self._claims_for_members(without_the_trail(current))
        return [*for_members, *claims_for_the_trail(self.central, self.roster, current, self.canon)]

    def _claims_for_members(self, current: BySid) -> list[Claim]:
        if not self.answers.present:
            return list(self._offboarding(current))
        layout = self.layout(current)
        own_prefix = self._wants_own_prefix(current, layout)
        if layout == "organization":
            self._require_the_same_for_everyone(current)
        if self.answers.exclusive:
            wanted = self.statements(layout, self._exclusive_grants(layout, current), own_prefix=own_prefix)
            return [*map(Put, wanted.values()), *(Remove({"Sid": sid}) for sid in current if sid not in wanted)]
        may_move = bool(self.answers.layout or self.answers.own_prefix)
        moving = {sid: each for sid, each in current.items() if may_move and layout_of(sid) != layout}
        staying = {sid: with_own_prefix(each, own=own_prefix) for sid, each in current.items() if sid not in moving}
        with_new_path = [each for sid, each in staying.items() if each is not current[sid]]
        grants = self._listed_grants(layout, current) | self._moved_grants(moving, layout)
        return [
            *map(Put, with_new_path),
            *self._adding(staying, layout, grants, own_prefix=own_prefix),
            *(Remove({"Sid": sid}) for sid in moving),
        ]

    def layout(self, sids: Collection[str]) -> str:
        """The layout that the run asks for, or else the one that these Sids are in, or else the default."""
        if self.answers.layout:
            return self.answers.layout
        # A stored policy can mix layouts. Take the one that has room for the most accounts.
        in_use = {layout_of(sid) for sid in sids}
        for layout in reversed(LAYOUTS):
            if layout in in_use:
                return layout
        return "compact" if self.answers.own_prefix else "detailed"

    def grants_of(self, member: str, settings: AccountSettings) -> set[Grant]:
        if self.central.part == "central_role":
            return {Grant(member, settings.role)}
        if self.central.part == "event_bus":
            return {Grant(member, "")}
        prefix = settings.prefix if self.central.part == "log_bucket" else ""
        return {Grant(member, source, prefix) for source in settings.sources if source != ORGANIZATION_TRAIL}

    def statements(self, layout: str, grants: set[Grant], *, own_prefix: bool) -> BySid:
        statements = statements_for(self.central, layout, grants)
        return {sid: with_own_prefix(each, own=own_prefix) for sid, each in statements.items()}

    def _wants_own_prefix(self, current: BySid, layout: str) -> bool:
        if self.central.part != "log_bucket":
            return False
        wanted = self.answers.own_prefix
        if wanted is None:
            wanted = has_own_prefix(current.values())
        if wanted and layout == "detailed":
            raise TaskError(
                f"{VARIABLE}own_prefix needs the layout compact or organization, and this is detailed. Set "
                f"{VARIABLE}layout: compact, or {VARIABLE}own_prefix: false."
            )
        return wanted

    def _exclusive_grants(self, layout: str, current: BySid) -> set[Grant]:
        """All that the policy is to grant: to the listed accounts, and to leavers that are held back."""
        leavers = self.roster.leavers_among(accounts_in(current))
        if leavers and layout == "organization" and not self.roster.is_whole_organization:
            raise TaskError(
                f"The layout organization cannot leave {listing(leavers, most=5)} out. List every member, or "
                f"use {VARIABLE}organization: true."
            )
        grants = self._listed_grants(layout, current)
        members_are_accounts = layout != "organization"
        for grant in self._stored_role_grants(current):
            if grant.member.isdigit() == members_are_accounts and self.is_held_back(grant.member):
                grants.add(grant)
        return grants

    def _listed_grants(self, layout: str, current: BySid) -> set[Grant]:
        members = dict(self.roster.listed) if layout != "organization" else self._organization_as_member(current)
        stored_roles: dict[tuple[str, str], set[Grant]] = {}
        for grant in self._stored_role_grants(current):
            stored_roles.setdefault((grant.member, name_in_lower_case(grant.what)), set()).add(grant)
        grants = set()
        for member, settings in members.items():
            # A run for many accounts assumes the path that most of them have. A path that is already stored for this
            # account is more likely right, so it is kept.
            path_is_known = settings.role_has_path or self.answers.single or not settings.enter
            stored = None if path_is_known else stored_roles.get((member, name_in_lower_case(settings.role)))
            grants |= stored or self.grants_of(member, settings)
        return grants

    def _require_the_same_for_everyone(self, current: BySid) -> None:
        """Raises for what the layout `organization` cannot say."""
        if self.roster.is_limited:
            raise TaskError(
                f"The layout organization lets every account in, but {VARIABLE}profiles gives this resource to only "
                f"some. Set {VARIABLE}layout: compact."
            )
        if skipped := [account for account, settings in self.roster.by_profile.items() if settings is None]:
            raise TaskError(
                f"{VARIABLE}profiles skips {listing(skipped, most=5)}, but in the layout organization every account "
                f"of the organisation has access. Set {VARIABLE}layout: compact. To skip only the work inside an "
                "account, give its profile enter_account: false in place of skip."
            )
        sources = {name for each in self.roster.listed.values() for name in each.sources}
        if not self.answers.exclusive:
            sources.update(each.what for each in self._stored_grants(current))
        if ALB in sources and self.central.part == "log_bucket":
            raise TaskError(
                f"The log source {ALB} needs each account's id in the path, and the layout organization lists no "
                f"accounts. Set {VARIABLE}layout: compact."
            )

    def _organization_as_member(self, current: BySid) -> dict[str, AccountSettings]:
        """The one member of the layout `organization`, with the settings that all accounts must share."""
        settings, *others = self.roster.listed.values()
        if any(self.grants_of("", each) != self.grants_of("", settings) for each in set(others)):
            raise TaskError(
                f"The layout organization gives every account the same, but {VARIABLE}profiles gives some other log "
                f"sources, prefixes or roles. Set {VARIABLE}layout: compact."
            )
        stored = sorted(member for member in members_of(current.values()) if not member.isdigit())
        if given := self.roster.organization_id:
            if stored and given not in stored:
                raise TaskError(
                    f"It is for the organisation {listing(stored)}, not {given}. Check {VARIABLE}organization_id."
                )
            return {given: settings}
        if len(stored) != 1:
            raise TaskError(f"It is in the layout organization, and does not name one. Set {VARIABLE}organization_id.")
        return {stored[0]: settings}

    def _stored_grants(self, current: BySid) -> set[Grant]:
        return grants_in(self.central, current, self.answers.usual.prefix)

    def _stored_role_grants(self, current: BySid) -> set[Grant]:
        """Empty unless this is the central role's policy."""
        return self._stored_grants(current) if self.central.part == "central_role" else set()

    def _adding(self, current: BySid, layout: str, grants: set[Grant], *, own_prefix: bool) -> Iterator[Claim]:
        """Claims that add the grants, and leave each member what it has already."""
        members = {each.member for each in grants}
        naming_them = {
            sid: stored
            for sid, stored in current.items()
            if layout != "detailed" and layout_of(sid) == layout and members & members_of([stored])
        }
        grants = grants | {each for each in self._checked_grants(naming_them) if each.member in members}
        wanted = self.statements(layout, grants, own_prefix=own_prefix)
        for sid, ours in wanted.items():
            if sid in current and not self._same_but_for_members(current[sid], ours):
                raise edited_by_hand(current[sid], ours, self.canon)
            yield AddValues(ours, merged_lists(ours))
        # A member with one more source now belongs in another statement, so it leaves its old one.
        for sid, stored in naming_them.items():
            staying = members_of([wanted[sid]]) if sid in wanted else set()
            regrouped = (members & members_of([stored])) - staying
            if regrouped and sid in wanted:
                yield RemoveValues(_with_only(stored, regrouped), merged_lists(stored), update=True)
            elif regrouped:
                yield _removal(stored, regrouped)

    def _moved_grants(self, moving: BySid, layout: str) -> set[Grant]:
        """What the statements of other layouts grant, restated for the members of `layout`."""
        roster, grants = self.roster, self._checked_grants(moving)
        accounts = {each for each in grants if each.member.isdigit()}
        if layout == "organization":
            if unknown := {each.member for each in accounts} - set(roster.listed):
                raise TaskError(
                    f"In the layout organization, members outside it lose access, and this run does not list "
                    f"{listing(unknown, most=5)}. List every member, or use {VARIABLE}organization: true."
                )
            return {each._replace(member=roster.organization_id) for each in grants}
        organizations = {each.member for each in grants - accounts}
        if organizations and (not roster.is_whole_organization or organizations != {roster.organization_id}):
            raise TaskError(
                "It is in the layout organization, which does not say who its members are. To move them, use "
                f"{VARIABLE}organization: true, or list them all with {VARIABLE}exclusive."
            )
        return accounts | {each._replace(member=member) for each in grants - accounts for member in roster.listed}

    def _checked_grants(self, current: BySid) -> set[Grant]:
        """The working grants in these statements. Raises if one says something that the role would not write."""
        grants = self._stored_grants(current)
        layouts = {sid: str(layout_of(sid)) for sid in current}
        rebuilt = {layout: statements_for(self.central, layout, grants) for layout in set(layouts.values())}
        for sid, layout in layouts.items():
            stored = with_own_prefix(current[sid], own=False)
            ours = rebuilt[layout].get(sid)
            if not (ours and self._same_but_for_members(stored, ours)):
                # In `compact`, a Sid names its members' sources. If they have more sources in other statements, only
                # this statement's own grants rebuild its Sid.
                ours = statements_for(self.central, layout, self._stored_grants({sid: stored})).get(sid)
            if not (ours and self._same_but_for_members(stored, ours) and member_values(stored) <= member_values(ours)):
                raise edited_by_hand(current[sid], ours, self.canon)
        return working_grants(self.central, current)

    def _same_but_for_members(self, stored: Statement, ours: Statement) -> bool:
        return SharedStatement(ours, merged_lists(ours), self.canon).has_rest_of(stored)

    def _offboarding(self, current: BySid) -> Iterator[Claim]:
        if any(layout_of(sid) == "organization" for sid in current):
            raise TaskError(
                "It is in the layout organization, where every account of the organisation has access. Take the "
                "account out of the organisation, or move to the layout compact first."
            )
        accounts = {each for each in self.roster.listed if not self.is_held_back(each)}
        for stored in current.values():
            if accounts.isdisjoint(members_of([stored])):
                continue
            if stored.get("Effect") != "Allow":
                raise edited_by_hand(stored, None, self.canon)
            yield _removal(stored, accounts)


def _removal(stored: Statement, members: Collection[str]) -> Claim:
    """Takes the members out of a statement. If that empties a list, it would match nothing, so all of it goes."""
    theirs = _with_only(stored, members)
    if any(values_at(theirs, path) == values_at(stored, path) for path in member_lists(stored)):
        return Remove({"Sid": sid_of(stored)})
    return RemoveValues(theirs, merged_lists(stored), update=True)


def _with_only(statement: Statement, members: Collection[str]) -> Statement:
    for path in member_lists(statement):
        theirs = [value for value in values_at(statement, path) if member_in(value) in members]
        statement = with_values(statement, path, theirs)
    return statement
