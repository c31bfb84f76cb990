"""Whether two statements can be versions of one another, or are probably two teams' that have the same Sid."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .._access.keys import misspelt_key
from .._access.principals import ARN
from .._policy import condition_keys as keys
from .._policy.accounts import account_of_root, accounts_and_organizations_in
from .._policy.canonical import Canon
from .._policy.dialect import Dialect
from .._policy.document import UNIQUE_ID, Statement, principals
from .._policy.lists import Path, all_paths, members
from .._policy.shared import names_everyone
from . import issuers
from .members import other_accounts_in

# What tells whose a statement is, beside its Principal, and what it is about.
_WHOSE = ("callers", "accounts", "sources")
_WHAT = ("actions", "resources")


@dataclass(frozen=True)
class Likeness:
    dialect: Dialect
    canon: Canon
    # Of the resource that has the policy.
    arn: str

    def lacking(self, stored: Statement, ours: Statement) -> tuple[str, set[str]] | None:
        """What `ours` keeps nothing of, as a plural noun and the stored values. None if the two are alike."""
        old, new = self._values_by_noun(stored), self._values_by_noun(ours)
        in_both = {noun for noun in old if old[noun] and new[noun]}
        have_a_star = all(names_everyone(each.get("Principal")) for each in (stored, ours))
        are_for_anyone = have_a_star and in_both.isdisjoint(_WHOSE)
        compared: list[str] = []
        if self.dialect.grammar.has_principal:
            # AWS stores a CanonicalUser as an ARN, so one cannot be matched with the other.
            compared += _WHOSE if principals(ours, "CanonicalUser") else ("principals", *_WHOSE)
        if are_for_anyone or not self.dialect.grammar.has_principal or self.dialect.meaning.is_ceiling:
            compared += _WHAT
        if are_for_anyone:
            compared += ["VPCs", "VPC endpoints"]
        if are_for_anyone and stored.get("Effect") == ours.get("Effect") == "Deny":
            compared.append("conditions")
        for noun in compared:
            overlap = old[noun] & new[noun] if noun == "principals" else _overlap(old[noun], new[noun])
            # A statement that names none any more has lost a limit, which is a matter for `loosens`.
            if noun in in_both and not overlap:
                return noun, old[noun]
        return None

    def are_alike(self, stored: Statement, ours: Statement) -> bool:
        return self.lacking(stored, ours) is None

    def are_about_the_same(self, stored: Statement, ours: Statement) -> bool:
        """Whether they are alike, and also have an action and a resource in common."""
        old, new = self._values_by_noun(stored), self._values_by_noun(ours)
        in_both = (noun for noun in _WHAT if old[noun] and new[noun])
        return self.are_alike(stored, ours) and all(_overlap(old[noun], new[noun]) for noun in in_both)

    def _values_by_noun(self, statement: Statement) -> dict[str, set[str]]:
        def under(*paths: Path) -> set[str]:
            return {value for path in paths for value in members(statement, path, self.canon)}

        def tested(kind: str, *subjects: str) -> set[str]:
            tests = {path: keys.condition_key(path[2]) for path in _tests_that_name(statement)}
            return under(*(path for path, key in tests.items() if key.value == kind and key.about in subjects))

        return {
            "principals": self._principals(statement),
            "callers": self._callers(statement),
            "accounts": self._accounts(statement),
            # The resources for which a service may act, and the access points through which a caller may come.
            "sources": tested(keys.ARN, keys.SOURCE, keys.ACCESS_POINT),
            "actions": under(("Action",), ("NotAction",)),
            "resources": under(("Resource",), ("NotResource",)),
            "VPCs": tested(keys.VPC, keys.NETWORK),
            "VPC endpoints": tested(keys.ENDPOINT, keys.NETWORK),
            "conditions": _subjects_of_conditions(statement),
        }

    def _principals(self, statement: Statement) -> set[str]:
        if not isinstance(statement.get("Principal"), dict):
            return {"*"}
        names = (
            name for kind in statement["Principal"] for name in members(statement, ("Principal", kind), self.canon)
        )
        # The id of a deleted role stands for nobody, and replacing it is a repair.
        return {account_of_root(name) or name for name in names if not UNIQUE_ID.fullmatch(name)}

    def _callers(self, statement: Statement) -> set[str]:
        """The roles and web identities to which a condition narrows the Principal."""
        found = set()
        for path in _tests_that_name(statement):
            if path[2].lower() == ARN:
                found |= members(statement, path, self.canon)
            elif issuers.issuer_and_claim(path[2]) and path[2].lower().endswith(":sub"):
                # As in repo:example/app. A branch or an environment follows, and may well be edited.
                subjects = members(statement, path, self.canon)
                if path[2].lower().startswith(issuers.GITHUB):
                    subjects = {re.sub("^(?=[^:*?$]+/)", "repo:", each) for each in subjects}
                found |= {":".join(each.split(":")[:2]) for each in subjects}
        return found

    def _accounts(self, statement: Statement) -> set[str]:
        found = set()
        for path in (each for each in all_paths(statement) if each[-1].lower() != keys.EXTERNAL_ID):
            for value in members(statement, path, self.canon):
                is_resource = path[0].endswith("Resource")
                found |= other_accounts_in(value, self.arn) if is_resource else accounts_and_organizations_in(value)
        return found


def _as_meant(value: str) -> str:
    """To repair a wrong partition, or a session's ARN in place of its role's, is no takeover."""
    value = re.sub("^arn:aws[a-z-]*:", "arn:aws:", value)
    return re.sub(":sts::([^:]*):assumed-role/([^/]*).*", r":iam::\1:role/\2", value)


def _tests_that_name(statement: Statement) -> list[Path]:
    """The tests whose values are those to whom the statement applies."""
    tests = (path for path in all_paths(statement) if path[0] == "Condition")
    return [path for path in tests if "Not" not in path[1] and not path[1].endswith("Null")]


def _subjects_of_conditions(statement: Statement) -> set[str]:
    """What its conditions are about, such as the network. For a key with no such subject, the key itself."""
    subjects = set()
    for path in all_paths(statement):
        if path[0] == "Condition":
            key = misspelt_key(path[2]) or path[2]
            about = keys.condition_key(key).about
            subjects.add(f"a test on the {about}" if about else f"a test on {key.lower()}")
    return subjects


def _overlap(old: Collection[str], new: Collection[str]) -> bool:
    """Whether they have a value in common, or a pattern in one covers a value in the other."""
    old, new = set(map(_as_meant, old)), set(map(_as_meant, new))
    if not old.isdisjoint(new):
        return True
    for patterns, values in ((old, new), (new, old)):
        globs = [re.sub(r"\$\{[^}]*\}", "*", each).replace("[", "[[]") for each in patterns if re.search("[*?$]", each)]
        if any(fnmatchcase(value, glob) for glob in globs for value in values):
            return True
    return False
