"""The question behind `public` and `outside_account`: what is newly allowed to callers who are not known?"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .._access.clauses import ACTION, RESOURCE, ApiRequest, Clause, Rule
from .._access.moves import not_among, upward
from .._access.readings import Sides
from .._policy import condition_keys as keys
from .case import Case
from .named_values import ORIGINS

KEYS_OF_ACCOUNTS = keys.keys_about(*ORIGINS, values=keys.OF_AN_ACCOUNT)

# From an Allow and the rules that bear on it, to the requests that are no cause for concern.
Known = Callable[[Rule, list[Rule]], list[Rule]]


@dataclass(frozen=True)
class Exposure:
    allow: Rule
    # None if it cannot be decided whether there is such a request.
    example: ApiRequest | None

    @property
    def request_in_words(self) -> str:
        return f"{self.example[ACTION]} on {self.example[RESOURCE]}" if self.example else ""


def exposures(
    case: Case, sides: Sides, known: Known, presumed: Known | None = None, *, by_conditions: bool = False
) -> Iterator[Exposure]:
    """The Allows that newly let through a request that is neither `known` nor `presumed` to be harmless.

    `known` is given an Allow, and the statements that can match the same request. With `by_conditions` it reads only
    their conditions, so unchanged statements that have none are skipped. `presumed` is given the Allow, and the
    statements that the change removes for it.
    """
    anything = case.search()
    every_rule = list({rule.signature: rule for rule in (*sides.old, *sides.new)}.values())
    gone = not_among(every_rule, sides.new)
    if by_conditions:
        every_rule = [rule for rule in every_rule if rule.conditions or rule in gone]

    @functools.cache
    def harmless_requests(allow: Rule) -> list[Rule] | None:
        """None if the Allow alone shows that all its requests are harmless."""
        # That is so for most statements, and spares comparing them with all the others.
        if every_rule and not anything.avoiding(known(allow, [allow])).find(allow).possible:
            return None
        related = [allow, *(rule for rule in every_rule if anything.find(allow, rule).possible)]
        replaced = [rule for rule in gone if rule.sid == allow.sid or rule in related]
        return [*known(allow, related), *presumed(allow, replaced)] if presumed else known(allow, related)

    for move in upward(sides.old, sides.new, anything):
        allow = move.allow or move.part
        if move.high == "allow" and (avoided := harmless_requests(allow)) is not None:
            answer = move.search.avoiding(avoided).find(*move.rules)
            if answer.possible:
                yield Exposure(allow, answer.example)


def tests_on_values(rules: list[Rule]) -> list[Clause]:
    return [clause for rule in rules for clause in rule.conditions if clause.operator != "Null"]
