"""The statements that may still let someone in after a revocation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._access import principals
from .._access.clauses import PRINCIPAL, Clause, Rule
from .._access.parties import Party
from .._access.readings import Sides, every_reading
from .._access.rules import Reading
from .._access.search import Search
from .._policy import condition_keys as keys
from .._policy.document import CURRENT_VERSION, Policy, Statement, statements_of
from .._review.case import budget, hints_for
from .._review.services import ANY_SERVICE, tests_the_source
from .revocation import Revocation

_NOT_REMOVED = "It still names them, as the change was not made."
_BY_NAME = "It names them in a test that others can pass too, so taking them out could cut those off. Edit it by hand."
_WIDER_GRANT = (
    "It is for a wider group that may include them, such as anyone, an organisation, an account or a pattern. "
    "Narrow it, or add a Deny."
)
_ANY_SOURCE = "It lets an AWS service act for accounts that may include theirs. Tie it to yours with aws:SourceAccount."


class Remaining(NamedTuple):
    statement: Statement
    reason: str
    # Whether it names one of the parties. If not, it is for a wider group.
    is_left_behind: bool


def remaining(policy: Policy, revocation: Revocation, partition: str) -> Iterator[Remaining]:
    """What cannot be decided is listed."""
    statements, dialect = statements_of(policy), revocation.dialect
    readings = every_reading(Sides.read(Reading(partition), None, policy), None, policy)
    has_variables = (policy or {}).get("Version") == CURRENT_VERSION
    # A deleted role or user makes no requests.
    parties = [each for each in revocation.parties if not each.is_deleted]
    for statement, outcome in zip(statements, revocation.outcomes(statements)):
        if outcome.obstacle or outcome.statement != statement:
            yield Remaining(statement, outcome.obstacle or _NOT_REMOVED, is_left_behind=True)
        elif statement.get("Effect") == "Deny":
            continue
        elif revocation.is_named_in(statement):
            yield Remaining(statement, _BY_NAME, is_left_behind=True)
        elif dialect.grammar.has_principal and not dialect.meaning.is_ceiling:
            allows = [(sides, sides.reading.rule(statement, substitutes=has_variables)) for sides in readings]
            reasons = (_way_in(allow, sides, party, revocation) for sides, allow in allows for party in parties)
            if reason := next(filter(None, reasons), None):
                yield Remaining(statement, reason, is_left_behind=False)


def _way_in(allow: Rule, sides: Sides, party: Party, revocation: Revocation) -> str | None:
    partition = sides.reading.partition
    search = Search(sides.denies_after, hints_for(partition), budget())
    of_their_account = _of_the_account(party.account, sides)
    if any(search.find(allow, each, of_their_account).possible for each in _requests_by(party, partition)):
        return _WIDER_GRANT
    # A role that trusts a service is passed to it only from within its own account.
    is_plain_trust = revocation.dialect.action_service == "sts" and not tests_the_source(list(allow.conditions))
    by_a_service = Rule((ANY_SERVICE,))
    if party.is_account and not is_plain_trust and search.find(allow, by_a_service, of_their_account).possible:
        return _ANY_SOURCE
    return None


def _requests_by(party: Party, partition: str) -> Iterator[Rule]:
    kind = "Federated" if "-provider/" in party.name else "AWS"
    yield Rule((Clause(PRINCIPAL, PRINCIPAL, (principals.principal_text(kind, party.name, partition),)),))
    if re.fullmatch("arn:.*:(role|user)/[^/]+", party.name):
        # People often leave the path out of an ARN.
        in_the_account = Clause(PRINCIPAL, PRINCIPAL, (principals.root_of(party.account, partition),))
        yield Rule((in_the_account, Clause(principals.ARN, "ArnLike", (party.name.replace("/", "/*/"),))))


def _of_the_account(account: str, sides: Sides) -> Rule:
    """The requests by or for the account: each key that could name another account is missing, or names this one."""
    # The engine derives aws:PrincipalAccount from the caller.
    names = set(keys.keys_about(keys.CALLER, keys.SOURCE, values=(keys.ACCOUNT,))) - {principals.ACCOUNT}
    tests = [Clause(name, "StringEquals", (account,), if_exists=True) for name in sorted(names)]
    # A bucket's ARN does not tell its account.
    tests.append(Clause("aws:sourcearn", "ArnLike", (f"arn:*:*:*:{account}:*", "arn:*:s3:::*"), if_exists=True))
    tested = {each.name for each in sides.clauses()}
    return Rule(tuple(each for each in tests if each.key in tested))
