"""The report: its findings, who joins, moves and leaves, and each policy. The console and the plan both show this."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._access.rows import verdict
from .._access.wording import in_a_sentence, quoted_if_unclear
from .._errors import escaped
from .._groups import by_key, grouped
from .accounts import AccountWording
from .entries import CEILING, Entry
from .sentences import sentences

# Longer lists of accounts go to the end, where they push nothing else out of sight.
_MOST_AT_THE_TOP, _MOST_OF_A_PROFILE = 20, 5
_JOINING = "Joining (newly named in one or more policies):"
_LEAVING = "Leaving (taken out of one or more policies, as listed below):"
_OF_A_BUCKET = "the policy of bucket "
NOT_CONSIDERED = "Other policies, SCPs, ACLs and grants were not considered."


@dataclass(frozen=True)
class Bullet:
    # Stressed in Markdown.
    lead: str
    text: str
    details: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    title: str
    items: list[Bullet]
    intro: str = ""


@dataclass(frozen=True)
class PolicyPart:
    """The change to one policy, or the same change to several."""

    entries: list[Entry]
    where: str
    # Whether it is stopped, its effect, its Sids, its size and its id.
    facts: str
    sentences: list[str]

    @property
    def bullet(self) -> Bullet:
        lead = f"{self.where[:1].upper()}{self.where[1:]}:"
        if self.entries[0].type == "attachment":
            return Bullet(lead, " ".join(filter(None, [*self.sentences, self.facts])))  # One line says it all.
        return Bullet(lead, self.facts, self.sentences)


class Outline:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.wording = AccountWording(entries)
        self.findings = _findings(entries, self.wording)
        self.moves, self._long_lists = _who_joins_and_leaves(entries, self.wording)
        self.policies = [_policy(group, self.wording) for group in _equal_changes(entries, self.wording)]

    @property
    def lists(self) -> list[Bullet]:
        """The accounts behind each short phrase that has been used."""
        named = self.wording.lists.items()
        lists = [Bullet(f"In {name}:", f"{self.wording.members(sorted(ids))[0]}.") for name, ids in named]
        return [*self._long_lists, *lists]

    @property
    def sections(self) -> list[Section]:
        sections = [
            Section("Findings", self.findings),
            Section("Who joins, moves and leaves", self.moves),
            Section("Policies", [each.bullet for each in self.policies]),
            Section("Lists of accounts", self.lists),
        ]
        return [each for each in sections if each.items]


def access_lines(entries: Sequence[Entry]) -> list[str]:
    """What equal changes do to access, for a reader who sees nothing else of the report."""
    entry = entries[0]
    details = [f"{each['code'].upper()}: {each['message']}" for each in entry.findings]
    details += _details_of_all(entries, AccountWording(entries, lists_who_moves=False))
    return [_verdict(entry), *(f"  {escaped(each)}" for each in details)]


def equal_changes(entries: Sequence[Entry]) -> list[list[Entry]]:
    return _equal_changes(entries, AccountWording(entries))


def where(entries: Sequence[Entry]) -> str:
    return _where(entries, AccountWording(entries, lists_who_moves=False))


def _findings(entries: Sequence[Entry], wording: AccountWording) -> list[Bullet]:
    found = by_key(
        ((each["accepted"], each["code"], each["message"]), entry) for entry in entries for each in entry.findings
    )
    items = []
    # Those that the playbook accepts come last.
    for (is_accepted, code, message), its_entries in sorted(found.items(), key=lambda each: each[0][0]):
        place = f" This is in {_where(its_entries, wording)}." if len(entries) > 1 else ""
        accepted = " (the playbook accepts it)" if is_accepted else ""
        items.append(Bullet(f"{code.upper()}{accepted}:", f"{message}{place}"))
    return items


def _who_joins_and_leaves(entries: Sequence[Entry], wording: AccountWording) -> tuple[list[Bullet], list[Bullet]]:
    """The bullets for the top, and the long lists for the end."""
    at_the_top, at_the_end = [], []

    def add(lead: str, members: Sequence[str], most: int = _MOST_AT_THE_TOP) -> None:
        accounts = [each for each in members if each.isdigit()]
        shown = wording.members(members)
        if len(accounts) > most:
            at_the_end.append(Bullet(lead, f"{wording.members(accounts)[0]}."))
            shown = wording.members([each for each in members if not each.isdigit()])
            shown.append(f"{len(accounts)} accounts, which are listed at the end")
        if shown:
            at_the_top.append(Bullet(lead, f"{'; '.join(shown)}."))

    for name, accounts in wording.profiles.items():
        add(f"Joining {name}:", sorted(accounts.intersection(wording.joining)), _MOST_OF_A_PROFILE)
    in_a_profile = frozenset().union(*wording.profiles.values())
    add(_JOINING, [each for each in wording.joining if each not in in_a_profile])
    at_the_top += [Bullet("Moving:", wording.told(move)) for entry in entries for move in entry.moves]
    add(_LEAVING, wording.leaving)
    return at_the_top, at_the_end


def _equal_changes(entries: Sequence[Entry], wording: AccountWording) -> list[list[Entry]]:
    """Changes are equal if they read the same, or do so once each one's own ARN and account are taken out."""
    texts = {
        id(each): "\n".join([_verdict(each), _statements(each), _stopped_by(each), *_details(each, wording)])
        for each in entries
    }
    same = grouped(entries, lambda each: texts[id(each)]).values()
    singles = [group[0] for group in same if len(group) == 1]
    groups = [group for group in same if len(group) > 1]
    groups += grouped(singles, lambda each: _in_general(texts[id(each)], each)).values()
    position = {id(each): number for number, each in enumerate(entries)}
    return sorted(groups, key=lambda group: position[id(group[0])])


def _in_general(text: str, entry: Entry) -> str:
    """The text with placeholders for the entry's own ARN and account."""
    if entry.arn:
        text = re.sub(rf"{re.escape(entry.arn)}(?![\w-]|\.\w)", "ITS-OWN-ARN", text)
    return text.replace(entry.account, "ITS-OWN-ACCOUNT") if entry.account else text


def _policy(group: list[Entry], wording: AccountWording) -> PolicyPart:
    entry = group[0]
    facts = [] if entry.type == "attachment" else [_verdict(entry), _statements(entry), _fullness(group)]
    change_id = f"Change id: {entry.change_id}" if len(group) == 1 else ""
    text = " ".join(filter(None, [_stopped_by(entry), *facts, change_id]))
    return PolicyPart(group, _where(group, wording), text, _details_of_all(group, wording))


def _details_of_all(equal: Sequence[Entry], wording: AccountWording) -> list[str]:
    details = _details(equal[0], wording)
    if details == _details(equal[-1], wording):
        return details
    return [_in_general(each, equal[0]) for each in details]


def _where(entries: Sequence[Entry], wording: AccountWording) -> str:
    """Policies that are called the same but for their account are named once."""
    accounts_by_label: dict[str, list[str]] = {}
    for entry in entries:
        label = re.sub(rf" (in|of) (account )?{re.escape(entry.account)}$", "", entry.label)
        accounts = accounts_by_label.setdefault(label, [])
        is_in_the_label = entry.account in re.findall("[0-9]{12}", label)
        if entry.account and entry.account not in accounts and not is_in_the_label:
            accounts.append(entry.account)
    places = [f"{label} in {wording.accounts(ids)}" if ids else label for label, ids in accounts_by_label.items()]
    buckets = [each.removeprefix(_OF_A_BUCKET) for each in places if each.startswith(_OF_A_BUCKET)]
    if len(buckets) == len(places) > 2:
        return f"the policy of each of {len(buckets)} buckets ({in_a_sentence(buckets)})"
    return in_a_sentence(places)


def _stopped_by(entry: Entry) -> str:
    return f"STOPPED by {in_a_sentence(entry.refused_by)}." if entry.refused_by else ""


def _verdict(entry: Entry) -> str:
    return f"{'The ceiling on access' if entry.about == CEILING else 'Access'} is {verdict(entry.access)}."


def _statements(entry: Entry) -> str:
    lists = (("Adds", entry.added), ("Edits", entry.updated), ("Removes", entry.removed))
    return " ".join(
        f"{verb} {'statements' if len(sids) > 1 else 'statement'} {', '.join(map(quoted_if_unclear, sids))}."
        for verb, sids in lists
        if sids
    )


def _fullness(group: list[Entry]) -> str:
    shares = [100 * each.size // each.size_limit for each in group if each.size is not None and each.size_limit]
    if not shares:
        return ""
    share = f"{max(shares)}%" if max(shares) else "under 1%"
    return f"The {'policy' if len(group) == 1 else 'fullest policy'} will be at {share} of its size limit."


def _details(entry: Entry, wording: AccountWording) -> list[str]:
    caveat = [entry.caveat] if entry.caveat else []
    if entry.type == "attachment":
        verb, policies = ("Attaches", entry.added) if entry.added else ("Detaches", entry.removed)
        return [f"{verb} the managed policy {policies[0]}, whose access is not listed here.", *caveat]
    if entry.type == "provisioning":
        return caveat
    return [*caveat, *entry.rewrites, *sentences(entry, wording)]
