"""access.md: the risks first, then the grants by outside account, and then by owner."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from .._access.wording import in_a_sentence, quoted_if_unclear
from .._groups import grouped
from .._lock.record import timestamp
from .._policy.document import NO_SID
from .._report.formats import counted, markdown_of
from .._report.outline import Bullet, Section
from .._run.coverage import Coverage
from .grants import FoundGrant, Risk, Where
from .members import KnownAccounts

_PLACEHOLDERS = "ITS-ARN and ITS-ACCOUNT stand for the resource and the account of each policy on that line."
_NOT_ASKED_FOR = (
    "Other statements were not checked, and may grant to anyone or to a whole organisation. A full audit has those."
)
_NOUNS = {"trust": "role", "inline": "inline policy", "managed": "managed policy"}
_MOST_PLACES, _MOST_NAMES, _MOST_LINES = 5, 3, 30
_LIMITS = (
    "A grant is an Allow as it is written. A Deny, an SCP or the caller's own policies can narrow it. ACLs, KMS "
    "grants, RAM shares, AWS's managed policies and who has which managed policy are not covered."
)


@dataclass(frozen=True)
class Page:
    grants: Sequence[FoundGrant]
    members: KnownAccounts
    coverage: Coverage
    # What the search was narrowed to, in words. Empty if it was not.
    narrowed_to: str
    now: float

    def as_markdown(self) -> str:
        sections = [self._not_read(), *map(self._risk, Risk), self._by_outsider(), self._by_owner()]
        sections = [each for each in (*sections, self._what_was_read()) if each.items]
        return markdown_of("Who has access", self._summary(), sections, _LIMITS)

    def _summary(self) -> list[Bullet]:
        policies = counted(len({each.where for each in self.grants}), "policy", "policies")
        accounts = counted(len(self.coverage.accounts), "account")
        text = f"{counted(len(self.grants), 'grant')} in {policies} of {accounts}. Each is a row of access.csv."
        items = [Bullet(f"As of {timestamp(self.now)}:", text if self.grants else f"no grants in {accounts}.")]
        if self.narrowed_to:
            items.append(Bullet("Only part was asked for:", f"{self.narrowed_to}. {_NOT_ASKED_FOR}"))
        if unreadable := len(self.coverage.unreadable):
            items.append(Bullet("NOT COMPLETE:", f"{counted(unreadable, 'thing')} could not be read."))
        # "None" would be read as an answer for everything.
        no_risk = "none in the part that is covered" if self.narrowed_to or unreadable else "none"
        for risk in Risk:
            title, _meaning = risk.value
            statements = {(each.where, each.position) for each in self.grants if risk in each.risks}
            if self.grants or no_risk == "none":
                items.append(Bullet(f"{title}:", counted(len(statements), "statement") if statements else no_risk))
        if self.grants:
            items.append(Bullet("Where a line is about several policies:", _PLACEHOLDERS))
        return items

    def _not_read(self) -> Section:
        by_reason = grouped(
            self.coverage.unreadable, lambda row: row["reason"].replace(row["account"] or "?", "ACCOUNT")
        )
        items = [
            Bullet(f"In {self._accounts(row['account'] for row in rows)}:", why) for why, rows in by_reason.items()
        ]
        return Section("Not read", _first(items), self.coverage.advice.replace("\n", " "))

    def _risk(self, risk: Risk) -> Section:
        title, meaning = risk.value
        groups = self._alike([each for each in self.grants if risk in each.risks])
        if risk != Risk.NO_OWNER:
            return Section(f"Risk: {title}", list(map(self._bullet, groups)), meaning)
        groups.sort(key=lambda group: (all(each.who.party in ("", each.where.account) for each in group), len(group)))
        return Section(f"Risk: {title}", _first(list(map(self._bullet, groups))), meaning)

    def _by_outsider(self) -> Section:
        outside = [each for each in self.grants if each.who.party and each.who.party not in self.members.inside]
        items = []
        for party, grants in sorted(grouped(outside, lambda each: each.who.party).items()):
            lines = [f"{each.lead} {each.text}" for each in _first(list(map(self._bullet, self._alike(grants))))]
            standing = f"{self._standing(grants)}, with {counted(len(grants), 'grant')}."
            items.append(Bullet(f"{self.members.named(party)}:", standing, lines))
        return Section("By outside account", items)

    def _standing(self, grants: list[FoundGrant]) -> str:
        party = grants[0].who.party
        if party in self.members.closed:
            return f"closed ({self.members.closed[party]})"
        if party in self.members.known:
            return "trusted"
        if not grants[0].who.can_be_an_outsider:
            return "an identity provider or an AWS service"
        return "has left" if any(Risk.LEFT in each.risks for each in grants) else "NOT trusted"

    def _by_owner(self) -> Section:
        items = []
        for owner, grants in sorted(grouped(self.grants, lambda each: each.owner.lower()).items()):
            statements = counted(len({(each.where, each.position) for each in grants}), "statement")
            text = f"{statements} in {self._accounts(each.where.account for each in grants)}."
            if owner:
                lines = [f"{each.lead} {each.text}" for each in _first(list(map(self._bullet, self._alike(grants))))]
                items.append(Bullet(f"{grants[0].owner}:", text, lines))
            else:
                items.append(Bullet("No owner:", f"{text} They are among the risks above."))
        return Section("By owner", items)

    def _what_was_read(self) -> Section:
        coverage, members = self.coverage, self.members
        regions = in_a_sentence(coverage.regions) or "none"
        items = [
            Bullet("Accounts:", f"{in_a_sentence(list(map(members.named, coverage.accounts)))}."),
            Bullet("Regions:", f"{regions}. Buckets and IAM are read whatever their region."),
        ]
        if coverage.inactive:
            items.append(
                Bullet("Not active, and so not read:", f"{in_a_sentence(list(map(members.named, coverage.inactive)))}.")
            )
        if members.unlisted:
            text = f"Any account that was not read counts as an outsider, and none as closed. {members.unlisted}"
            items.append(Bullet("The organisation is unknown.", text))
        return Section("What was read", items)

    def _alike(self, grants: Sequence[FoundGrant]) -> list[list[FoundGrant]]:
        """One statement's grants stay together, and so do statements that differ only in where they are."""

        def shape(statement: list[FoundGrant]) -> Hashable:
            first = statement[0]
            who = tuple(_in_general(each.who.text, first.where) for each in statement)
            details = (_in_general(each, first.where) for each in (first.resources, first.conditions))
            return first.where.kind, first.sid, first.actions, first.not_actions, who, *details

        statements = grouped(grants, lambda each: (each.where, each.position)).values()
        return [[each for one in alike for each in one] for alike in grouped(statements, shape).values()]

    def _bullet(self, alike: list[FoundGrant]) -> Bullet:
        first = alike[0]
        places = list(dict.fromkeys(each.where for each in alike))
        statement = [each for each in alike if (each.where, each.position) == (first.where, first.position)]
        text = f"{self._who(statement)} may {first.what}"
        if first.resources not in ("", "*") and len(statement) <= _MOST_NAMES:
            text += f" on {first.resources}"
        if len({each.conditions for each in statement}) > 1:
            text += ", under conditions of their own"
        elif first.conditions:
            text += f", if {first.conditions}"
        name = "A statement with no Sid" if first.sid == NO_SID else f"Statement {quoted_if_unclear(first.sid)}"
        owner = f"owner {first.owner}" if first.owner else "no owner"
        if len(places) == 1:
            return Bullet(f"{self._place(first.where)}:", f"{text}. {name}, {owner}.")
        shown = list(map(self._place, places[:_MOST_PLACES])) if len(places) <= _MOST_PLACES else []
        accounts = self._accounts(each.account for each in places)
        lead = "; ".join(shown) or f"{len(places)} policies in {accounts}, such as {self._place(first.where)}"
        return Bullet(f"{lead}:", f"{_in_general(text, first.where, places)}. {name}, {owner}.")

    def _who(self, statement: list[FoundGrant]) -> str:
        everyone = list(dict.fromkeys(each.who for each in statement))
        inside = [who for who in everyone if who.party in self.members.inside]
        # Each outsider is named, however many there are.
        left_out = set(inside[1:]) if len(inside) > _MOST_NAMES else set()
        names = []
        for who in (each for each in everyone if each not in left_out):
            name = self.members.names.get(who.party)
            is_anothers = name and who.party != statement[0].where.account
            names.append(f"{who.text} ({quoted_if_unclear(str(name))})" if is_anothers else who.text)
        if left_out:
            names.append(f"{len(left_out)} more in the organisation")
        return in_a_sentence(names)

    def _place(self, where: Where) -> str:
        name = " of ".join(quoted_if_unclear(each) for each in (where.name, _short_name(where.arn)) if each)
        region = f", {where.region}" if where.region else ""
        kind = _NOUNS.get(where.kind, where.kind.replace("_", " "))
        return f"{kind} {name} in {self.members.named(where.account)}{region}"

    def _accounts(self, accounts: Iterable[str]) -> str:
        ids = sorted(set(accounts))
        return in_a_sentence(list(map(self.members.named, ids))) if len(ids) <= _MOST_PLACES else f"{len(ids)} accounts"


def _short_name(arn: str | None) -> str:
    """What follows the account, without the type of resource."""
    resource = (arn or "").split(":", 5)[-1]
    return resource.partition("/")[2] or resource


def _in_general(text: str, where: Where, places: Sequence[Where] = ()) -> str:
    """With placeholders for the policy's own resource and account. The account stays if all `places` are in it."""
    text = text.replace(where.arn, "ITS-ARN") if where.arn else text
    is_the_same = places and all(each.account == where.account for each in places)
    return text if is_the_same else text.replace(where.account, "ITS-ACCOUNT")


def _first(items: list[Bullet]) -> list[Bullet]:
    if len(items) <= _MOST_LINES:
        return items
    return [*items[:_MOST_LINES], Bullet(f"And {len(items) - _MOST_LINES} more.", "They do not fit on this page.")]
