"""What a run wants of the role's own statements in one central policy. Layout and members follow from each read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from .._errors import TaskError, listing
from .._frozen import frozen
from .._policy.canonical import Canon
from .._policy.claims import AddValues, Claim, Put, Remove, RemoveValues
from .._policy.diff import both_versions
from .._policy.document import Statement, name_of, sid_of
from .._policy.lists import values_at, with_values
from .._policy.shared import Shared
from .._policy.text import minify
from .answers import Answers
from .layouts import LAYOUTS, Grant, Site, layout_of, statements_for
from .own_prefix import has_own_prefix, with_own_prefix
from .profiles import Settings, name_in_lower_case
from .roster import Roster
from .stored import BySid, grants_in, member_in, member_lists, member_values, members_of, merged_lists, working_grants
from .values import VARIABLE


@frozen
class Wish:
    roster: Roster
    site: Site
    canon: Canon
    # Whether an account has to keep what the central role's policy says of it, as its own part is not taken back.
    is_held_back: Callable[[str], bool] = lambda _account: False

    @property
    def answers(self) -> Answers:
        return self.roster.answers

    def claims(self, held: BySid) -> list[Claim]:
        """`held` are the role's statements in the policy."""
        if not self.answers.present:
            return list(self._offboarding(held))
        layout = self.layout(held)
        own = self._wants_own_prefix(held, layout)
        if self.answers.exclusive:
            wanted = self._statements(layout, self._all_grants(layout, held), own=own)
            return [*map(Put, wanted.values()), *(Remove({"Sid": sid}) for sid in held if sid not in wanted)]
        moves = bool(self.answers.layout or self.answers.own_prefix)
        moving = {sid: each for sid, each in held.items() if moves and layout_of(sid) != layout}
        staying = {sid: with_own_prefix(each, own=own) for sid, each in held.items() if sid not in moving}
        grants = self._grants(layout, held) | self._moved(moving, layout)
        return [
            *(Put(each) for sid, each in staying.items() if each is not held[sid]),
            *self._adding(staying, layout, grants, own=own),
            *(Remove({"Sid": sid}) for sid in moving),
        ]

    def layout(self, held: Collection[str]) -> str:
        """Release 1.0.0 adds `detailed` beside any other, so of several the roomiest counts."""
        found = [layout for layout in LAYOUTS if layout in map(layout_of, held)]
        first = "detailed" if self.answers.single and not self.answers.own_prefix else "compact"
        return self.answers.layout or (found[-1] if found else first)

    def leavers(self, held: BySid) -> set[str]:
        return self.roster.leavers_among({member for member in members_of(held.values()) if member.isdigit()})

    def grants_of(self, member: str, settings: Settings) -> set[Grant]:
        if self.site.part == "central_role":
            return {Grant(member, settings.role)}
        if self.site.part == "event_bus":
            return {Grant(member, "")}
        prefix = settings.prefix if self.site.part == "log_bucket" else ""
        return {Grant(member, source, prefix) for source in settings.sources}

    def ways_to_fit(self, held: BySid, room: int) -> str:
        layout = self.layout(held)
        room += sum(len(minify(each)) + 1 for each in held.values())
        count = sum(member.isdigit() for member in members_of(held.values()))
        if layout == "organization":
            return "Make room by removing other statements."
        compact = f"compact holds {self._capacity('compact', held, room)}, and " if layout == "detailed" else ""
        return (
            f"With this run it has {count} accounts in the layout {layout}, where "
            f"{self._capacity(layout, held, room)} fit. The layout {compact}organization holds any number: set "
            f"{VARIABLE}layout."
        )

    def _capacity(self, layout: str, held: BySid, room: int) -> int:
        """For accounts with the first one's sources, prefix and role."""
        settings, own = next(iter(self.roster.listed.values())), has_own_prefix(held.values())

        def size(count: int) -> int:
            grants = {grant for number in range(count) for grant in self.grants_of(f"{number:012}", settings)}
            return sum(len(minify(each)) + 1 for each in self._statements(layout, grants, own=own).values())

        return max(0, 2 + (room - size(2)) // max(1, size(3) - size(2)))

    def _statements(self, layout: str, grants: set[Grant], *, own: bool) -> BySid:
        return {sid: with_own_prefix(each, own=own) for sid, each in statements_for(self.site, layout, grants).items()}

    def _wants_own_prefix(self, held: BySid, layout: str) -> bool:
        given = self.answers.own_prefix
        own = self.site.part == "log_bucket" and (has_own_prefix(held.values()) if given is None else given)
        if own and layout == "detailed":
            raise TaskError(
                f"{VARIABLE}own_prefix needs the layout compact or organization, and this is detailed. Set "
                f"{VARIABLE}layout: compact, or {VARIABLE}own_prefix: false."
            )
        return own

    def _all_grants(self, layout: str, held: BySid) -> set[Grant]:
        """For an exclusive run."""
        leavers = self.leavers(held)
        if leavers and layout == "organization" and not self.roster.is_whole_organization:
            raise TaskError(
                f"The layout organization cannot leave {listing(leavers, most=5)} out. List every member, or "
                f"use {VARIABLE}organization: true."
            )
        stored = self._stored_grants(held) if self.site.part == "central_role" else set()
        of_this_layout = (each for each in stored if each.member.isdigit() == (layout != "organization"))
        return self._grants(layout, held) | {each for each in of_this_layout if self.is_held_back(each.member)}

    def _grants(self, layout: str, held: BySid) -> set[Grant]:
        members = dict(self.roster.listed) if layout != "organization" else self._organization_as_member(held)
        stored_roles: dict[tuple[str, str], set[Grant]] = {}
        for grant in self._stored_grants(held) if self.site.part == "central_role" else ():
            stored_roles.setdefault((grant.member, name_in_lower_case(grant.what)), set()).add(grant)
        grants = set()
        for member, settings in members.items():
            # A list's role has the usual path, so another path that is stored for an account stands.
            is_exact = settings.role_has_path or self.answers.single or not settings.enter
            stored = None if is_exact else stored_roles.get((member, name_in_lower_case(settings.role)))
            grants |= stored or self.grants_of(member, settings)
        return grants

    def _organization_as_member(self, held: BySid) -> dict[str, Settings]:
        settings, *others = self.roster.listed.values()
        if any(self.grants_of("", each) != self.grants_of("", settings) for each in set(others)):
            raise TaskError(
                f"The layout organization gives every account the same, but {VARIABLE}profiles gives some other log "
                f"sources, prefixes or roles. Set {VARIABLE}layout: compact."
            )
        stored = sorted(member for member in members_of(held.values()) if not member.isdigit())
        if given := self.roster.organization_id:
            if stored and given not in stored:
                raise TaskError(
                    f"It is for the organisation {listing(stored)}, not {given}. Check {VARIABLE}organization_id."
                )
            return {given: settings}
        if len(stored) != 1:
            raise TaskError(f"It is in the layout organization, and does not name one. Set {VARIABLE}organization_id.")
        return {stored[0]: settings}

    def _stored_grants(self, held: BySid) -> set[Grant]:
        return grants_in(self.site, held.values(), self.answers.usual.prefix)

    def _adding(self, held: BySid, layout: str, grants: set[Grant], *, own: bool) -> Iterator[Claim]:
        members, theirs = {each.member for each in grants}, {}
        if layout != "detailed":
            theirs = {s: each for s, each in held.items() if layout_of(s) == layout and members & members_of([each])}
            grants = grants | {each for each in self._as_the_role_wrote(theirs) if each.member in members}
        wanted = self._statements(layout, grants, own=own)
        for sid, ours in wanted.items():
            if sid in held and not self._same_rest(held[sid], ours):
                raise self._edited_by_hand(held[sid], ours)
            yield AddValues(ours, merged_lists(ours))
        # A member with one more source now belongs in another statement.
        for sid, stored in theirs.items():
            regrouped = (members & members_of([stored])) - members_of([wanted[sid]] if sid in wanted else [])
            if regrouped and sid in wanted:
                yield RemoveValues(_only(stored, regrouped), merged_lists(stored), update=True)
            elif regrouped:
                yield _removal(stored, regrouped)

    def _moved(self, moving: BySid, layout: str) -> set[Grant]:
        roster, grants = self.roster, self._as_the_role_wrote(moving)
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

    def _as_the_role_wrote(self, held: BySid) -> set[Grant]:
        """The grants that they give in full. Raises if they say something that the role would not."""
        grants = self._stored_grants(held)
        made = {layout: statements_for(self.site, layout, grants) for layout in set(map(layout_of, held)) if layout}
        for sid, given in held.items():
            stored, ours = with_own_prefix(given, own=False), made[str(layout_of(sid))].get(sid)
            if not (ours and self._same_rest(stored, ours)):
                # In `compact`, the sources of only this statement give its Sid.
                ours = statements_for(self.site, str(layout_of(sid)), self._stored_grants({sid: stored})).get(sid)
            if not (ours and self._same_rest(stored, ours) and member_values(stored) <= member_values(ours)):
                raise self._edited_by_hand(given, ours)
        return working_grants(self.site, held.values())

    def _same_rest(self, stored: Statement, ours: Statement) -> bool:
        return Shared(ours, merged_lists(ours), self.canon).has_rest_of(stored)

    def _offboarding(self, held: BySid) -> Iterator[Claim]:
        if any(layout_of(sid) == "organization" for sid in held):
            raise TaskError(
                "It is in the layout organization, where every account of the organisation has access. Take the "
                "account out of the organisation, or move to the layout compact first."
            )
        accounts = {each for each in self.roster.listed if not self.is_held_back(each)}
        for stored in (each for each in held.values() if accounts & members_of([each])):
            if stored.get("Effect") != "Allow":
                raise self._edited_by_hand(stored, None)
            yield _removal(stored, accounts)

    def _edited_by_hand(self, stored: Statement, ours: Statement | None) -> TaskError:
        return edited_by_hand(stored, ours, self.canon)


def edited_by_hand(stored: Statement, ours: Statement | None, canon: Canon) -> TaskError:
    return TaskError(
        f"Statement {name_of(stored)!r} says something that the role would not write. Move that to a statement "
        f"of its own, or let a run with {VARIABLE}exclusive take it out."
        f"{both_versions([stored], [ours] if ours else [], canon)}"
    )


def _removal(stored: Statement, members: Collection[str]) -> Claim:
    """Once any of its lists is empty, the statement matches nothing, and so it goes."""
    theirs = _only(stored, members)
    if any(values_at(theirs, path) == values_at(stored, path) for path in member_lists(stored)):
        return Remove({"Sid": sid_of(stored)})
    return RemoveValues(theirs, merged_lists(stored), update=True)


def _only(statement: Statement, members: Collection[str]) -> Statement:
    for path in member_lists(statement):
        statement = with_values(statement, path, [e for e in values_at(statement, path) if member_in(e) in members])
    return statement
